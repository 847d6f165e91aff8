"""Refusing work that cannot fit in memory, before it starts."""

import proclimits
import psutil

from gtnrec.core.errors import InputError

LIBRARIES = 500e6  # bytes that Python and the libraries take


def ceiling() -> float:
    """The machine's memory in bytes, or a container's or this process's limit where that is lower."""
    limits = [psutil.virtual_memory().total]
    if container := proclimits.get_memory_budget():
        limits.append(container.limit)
    if psutil.LINUX:
        limits += [psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def check_memory(work: str, needed: float, advice: str) -> None:
    """Refuse `work`, such as a "fit", if it needs more bytes than there are."""
    if needed > (present := ceiling()):
        raise InputError(
            f"This {work} needs about {needed / 1e9:.1f} GB of memory, "
            f"and this machine allows {present / 1e9:.1f} GB. Use {advice}."
        )
