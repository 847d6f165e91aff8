"""Compiling kernels, sharing their rows among threads, and reusing their buffers."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from gtnrec import threads

# Waking a thread costs about as much as this many edges.
LEAST_WORK = 40_000
CACHE_LINE = 64


def kernel(function: Callable[..., Any]) -> Any:
    """Compile at the first call. Sums may be reordered, but NaN and infinity keep their meaning."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc", "nsz"},
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)


def shares(work: np.ndarray) -> list[tuple[int, int]]:
    """One range of rows a thread, of about equal work. `work[r]` is the work before row r."""
    parts = int(np.clip(work[-1] // LEAST_WORK, 1, threads.count()))
    cuts = np.searchsorted(work, np.arange(1, parts) * int(work[-1]) // parts)
    return list(pairwise([0, *cuts.tolist(), len(work) - 1]))


def spread(function: Callable[..., Any], work: np.ndarray, *arguments: Any) -> list[Any]:
    """Call `function(*arguments, first row, end row)` on each thread's share."""
    return threads.run(lambda rows: function(*arguments, *rows), shares(work))


def even(rows: int, cost: int = 1) -> np.ndarray:
    """The `work` of rows that each cost the same."""
    return np.arange(rows + 1) * cost


class Buffers:
    """Aligned arrays whose memory is handed out again once nothing refers to it.

    The page faults of a fresh table cost more than filtering it.
    """

    def __init__(self) -> None:
        self._free: defaultdict[int, list[np.ndarray]] = defaultdict(list)

    def empty(self, shape: Sequence[int], dtype: Any) -> np.ndarray:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        free = self._free[size]
        try:
            memory = free.pop()
        except IndexError:
            memory = np.empty(size + CACHE_LINE, np.uint8)
        start = -memory.ctypes.data % CACHE_LINE
        # Going through a memoryview makes every later view keep `lease`, not `memory`, as its base.
        lease = np.frombuffer(memory[start : start + size].data, dtype)
        weakref.finalize(lease, free.append, memory)
        return lease.reshape(shape)
