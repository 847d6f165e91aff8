"""Compiling kernels, sharing their rows among threads, and reusing their buffers."""

import hashlib
import inspect
import math
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

from gtnrec.core import threads
from gtnrec.core.console import Console
from gtnrec.core.rows import Rows

# Waking a thread costs about as much as this many edges.
LEAST_WORK = 40_000
CACHE_LINE = 64
NOTICE_SECONDS = 2


def kernel(function: Callable[..., Any]) -> Any:
    """Compile at the first call. Sums may be reordered, but NaN and infinity keep their meaning."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc", "nsz"},
    }
    # Numba's cache notices a change only to a kernel's own file, though its code holds that of its helpers.
    # The cache's files are named after the function, so this name keys them on all the source.
    function.__qualname__ += "_" + _source_digest()
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)


def bound(compiled: Any, fixed: Sequence[Any], like: Sequence[Any]) -> Callable[..., Any]:
    """A kernel with its first arguments fixed. The rest must have just the types of `like`.

    It does not look up the arguments' types at each call, which takes a fifth of a short kernel's time.
    """
    return partial(compiled.compile(tuple(map(numba.typeof, (*fixed, *like)))), *fixed)


@cache
def _source_digest() -> str:
    """Of every file that compiled code can come from."""
    paths = [*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(Rows))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


@contextmanager
def compile_notices(console: Console) -> Iterator[None]:
    """Tell of kernels that are compiled inside the block, which are those that the disk cache lacks."""
    with event.install_listener("numba:compile", _Notices(console)):
        yield


class _Notices(event.Listener):
    def __init__(self, console: Console) -> None:
        self.console, self.begun, self.told = console, 0, -math.inf

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.begun += 1
            if time.monotonic() - self.told > NOTICE_SECONDS:
                self.console.print(
                    f"Compiling kernel {self.begun} for this machine, which happens only once."
                )
                self.told = time.monotonic()

    def on_end(self, ended: Any) -> None:
        pass


def partition(work: np.ndarray) -> list[tuple[int, int]]:
    """One range of rows a thread, of about equal work. `work[r]` is the work before row r."""
    if work[-1] < 2 * LEAST_WORK:
        return [(0, len(work) - 1)]
    parts = min(int(work[-1] // LEAST_WORK), threads.count())
    cuts = np.searchsorted(work, np.arange(1, parts) * int(work[-1]) // parts)
    return list(pairwise([0, *cuts.tolist(), len(work) - 1]))


def parallel_for(function: Callable[..., Any], work: np.ndarray, *arguments: Any) -> list[Any]:
    """Call `function(*arguments, first row, end row)` on each thread's share."""
    return threads.run(lambda rows: function(*arguments, *rows), partition(work))


def uniform_work(rows: int, cost: int = 1) -> np.ndarray:
    """The `work` of rows that each cost the same."""
    return np.arange(rows + 1) * cost


class Buffers:
    """Aligned arrays whose memory is handed out again once nothing refers to it.

    The page faults of a fresh table cost more than filtering it.
    """

    def __init__(self) -> None:
        # No finalizer frees a lease: Python would swallow a Ctrl-C that arrived inside it.
        self._leases: defaultdict[int, list[tuple[weakref.ref[np.ndarray], np.ndarray]]] = defaultdict(list)
        self._lock = threading.Lock()

    def empty(self, shape: Sequence[int], dtype: Any) -> np.ndarray:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        with self._lock:
            leases = self._leases[size]
            ended = [number for number, (lease, _) in enumerate(leases) if lease() is None]
            memory = leases.pop(ended[-1])[1] if ended else np.empty(size + CACHE_LINE, np.uint8)
            start = -memory.ctypes.data % CACHE_LINE
            # Going through a memoryview makes every later view keep `lease`, not `memory`, as its base.
            lease = np.frombuffer(memory[start : start + size].data, dtype)
            leases.append((weakref.ref(lease), memory))
        return lease.reshape(shape)
