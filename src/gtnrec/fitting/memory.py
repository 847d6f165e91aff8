"""The memory that a fit will need. docs/scaling.md checks the formula against measurements."""

from contextlib import suppress
from pathlib import Path

import psutil
import torch

from gtnrec.data.interactions import Interactions
from gtnrec.errors import InputError
from gtnrec.fitting.device import choose_device
from gtnrec.fitting.efforts import EFFORTS
from gtnrec.fitting.job import Job
from gtnrec.fitting.recipes import settings_for
from gtnrec.models import MODELS
from gtnrec.training import cluster

LIBRARIES = 500e6
BYTES_A_PAIR = {"auto": 130, "other": 110}
STUDY, STUDY_AN_ITEM_PAIR = 500e6, 28  # cleaning and EASE, but for `quick`
# Float32 tables of nodes × d alive at the peak of a step, and more for each layer.
TABLES = {"gcmc": (12, 0), "ngcf": (8, 10), "dgcf": (10, 14), "multvae": (10, 0)}
PLAIN_TABLES, SSL_TABLES = (7, 0), (14, 0)
RESULT_TABLES = 5  # whole ones, which the first process holds after training


def estimate(log: Interactions, job: Job) -> tuple[float, float]:
    """Bytes for the log and the libraries, and bytes for the tables that training keeps."""
    run = job.run
    fixed = LIBRARIES + len(log) * BYTES_A_PAIR["auto" if run.recipe == "auto" else "other"]
    if run.recipe == "auto" and run.effort != "quick":
        fixed += min(STUDY, STUDY_AN_ITEM_PAIR * len(log.items) ** 2)
    if run.model not in MODELS:
        return fixed, 0
    settings = job.training(
        EFFORTS[run.effort].training if run.recipe == "auto" else settings_for(run.model, run.recipe)
    )
    tables, a_layer = TABLES.get(run.model, SSL_TABLES if settings.ssl else PLAIN_TABLES)
    count: float = tables + a_layer * settings.layers
    if run.model not in TABLES and not settings.ssl:
        count = max(count / cluster.size(), RESULT_TABLES)
    return fixed, count * 4 * sum(log.shape) * settings.dim


def check_memory(log: Interactions, job: Job) -> None:
    (fixed, tables), device = estimate(log, job), choose_device(job.run.device)
    needs = [("this machine", fixed + tables, ceiling())]
    if device.type == "cuda":
        needs.append(("the GPU", tables, torch.cuda.mem_get_info(device)[1]))
    for place, needed, present in needs:
        if needed > present:
            smaller = "a smaller --dim or --effort quick" if job.run.recipe == "auto" else "a smaller --dim"
            advice = "a shorter log" if fixed > present else f"{smaller}, or a shorter log"
            raise InputError(
                f"This fit needs about {needed / 1e9:.1f} GB of memory, "
                f"and {place} allows {present / 1e9:.1f} GB. Use {advice}."
            )


def ceiling() -> float:
    """The machine's memory, or a container's or this process's limit where that is lower."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):  # no container, or one whose limit is "max"
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if psutil.LINUX:
        limits += [psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)
