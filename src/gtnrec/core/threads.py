"""One thread budget for kernels, torch, BLAS and DuckDB.

Kernels are serial and release the GIL; they run side by side on the pool here. Numba's own pools
abort under concurrent callers, die in forked children and reset torch's thread count.
"""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache

# Between its own calls, torch's OpenMP pool would otherwise spin on the cores that kernels need.
# It reads this once, when it is loaded, which another library may have done already.
OPENMP_MAY_SPIN = "OMP_WAIT_POLICY" not in os.environ
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Huge pages for its large tensors, on Linux: a fresh one's page faults cost more than its arithmetic.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

_budget: ContextVar[int | None] = ContextVar("threads", default=None)
_blas_turn = threading.RLock()


def count() -> int:
    """The threads that the current call may use."""
    return _budget.get() or min(cores(), _container_cores())


@contextmanager
def limit(threads: int | None) -> Iterator[None]:
    """Hold every library that is loaded by now to `threads`, and restore each afterwards.

    None leaves them as they are, unless a container allows fewer cores than they see.
    """
    from threadpoolctl import threadpool_limits

    if threads is None and _container_cores() < cores():
        threads = count()
    with ExitStack() as stack:
        if threads is not None:
            stack.callback(_budget.reset, _budget.set(threads))
            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(threads)
            stack.enter_context(threadpool_limits(threads))
        yield


@contextmanager
def serial_blas() -> Iterator[None]:
    """For tasks that each call BLAS. Its limit is process-wide, so callers take turns with it."""
    from threadpoolctl import threadpool_limits

    with _blas_turn, threadpool_limits(1, "blas"):
        yield


def run[T, R](task: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Run at most `count()` parts at once, one of them on this thread. Each has a budget of one thread."""

    def alone(part: T) -> R:
        _budget.set(1)
        return task(part)

    if len(parts) == 1:
        return [copy_context().run(alone, parts[0])]
    futures = [_pool(os.getpid()).submit(alone, part) for part in parts[1:]]
    try:
        return [copy_context().run(alone, parts[0]), *(future.result() for future in futures)]
    finally:
        wait(futures)  # no kernel may still be writing once the caller goes on


def each[T, R](task: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """As `run`, for any number of parts of about equal size."""
    step = math.ceil(len(parts) / count())
    shares = [parts[start : start + step] for start in range(0, len(parts), step)]
    return [result for results in run(lambda share: list(map(task, share)), shares) for result in results]


def cores() -> int:
    """Those that the process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _container_cores() -> int:
    """What a quota, such as that of `docker --cpus`, allows."""
    import proclimits

    return math.ceil(proclimits.get_cpu_limit() or sys.maxsize)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool without its threads.
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="gtnrec")
