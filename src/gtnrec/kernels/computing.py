"""Setting torch and the kernels up for work that trains."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch

from gtnrec.core import threads
from gtnrec.core.console import Console
from gtnrec.kernels.cpu.compiling import compile_notices


@contextmanager
def computing(most_threads: int | None, console: Console) -> Iterator[None]:
    """The setting for all work that trains: a limit on threads, notices of compilation, and plain torch."""
    with threads.limit(most_threads), compile_notices(console), _plain_torch():
        yield


@contextmanager
def _plain_torch() -> Iterator[None]:
    """Set aside the caller's modes and defaults of torch, and raise its lack of memory as Python's."""
    _stop_spinning()
    with ExitStack() as stack:
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        stack.enter_context(torch.inference_mode(False))
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # the context slows every call
            stack.enter_context(torch.device("cpu"))
        try:
            yield
        except RuntimeError as error:
            # On the CPU, only the words tell.
            if isinstance(error, torch.OutOfMemoryError) or re.search(
                "DefaultCPUAllocator|bad_alloc", str(error)
            ):
                raise MemoryError(str(error)) from None
            raise


@cache
def _stop_spinning() -> None:
    """Keep OpenMP's idle threads from spinning, where it was loaded too early to read OMP_WAIT_POLICY.

    GNU OpenMP stops spinning once it has more threads than there are cores (its manual, GOMP_SPINCOUNT).
    Each thread that calls it keeps a team of its own, so some that sleep for good tip that balance.
    """
    helpers = torch.get_num_threads() - 1  # in a team
    if not threads.OPENMP_MAY_SPIN or not helpers:
        return

    def keep_a_team(has_a_team: threading.Event) -> None:
        torch.ones(1 << 20, device="cpu").sum()  # large enough to be shared out
        has_a_team.set()
        threading.Event().wait()

    for _ in range((threads.cores() - 1) // helpers):
        has_a_team = threading.Event()
        threading.Thread(target=keep_a_team, args=[has_a_team], name="gtnrec-openmp", daemon=True).start()
        has_a_team.wait(timeout=5)
