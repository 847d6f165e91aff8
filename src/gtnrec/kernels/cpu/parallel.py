"""Sharing a kernel's rows among threads."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from gtnrec.core import threads

# Waking a thread costs about as much as this many edges.
LEAST_WORK = 40_000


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
