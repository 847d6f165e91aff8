"""Choosing the best k of a row of scores. Of equal scores, the lower column comes first."""

import numpy as np
from numpy import ndarray

from gtnrec.kernels.cpu.compiling import kernel

# Scores are compared with the k-th best this many at a time, in vector registers.
CHUNK = 64


@kernel
def select(scores: ndarray, best: ndarray, top: ndarray) -> None:
    """Fill `best` with columns and `top` with their scores, best first; then -1 where none is above -inf."""
    for slot in range(len(best)):
        best[slot], top[slot] = -1, -np.inf
    for start in range(0, len(scores), CHUNK):
        chunk, floor, above = scores[start : start + CHUNK], top[0], np.int32(0)
        for offset in range(len(chunk)):
            above |= np.int32(chunk[offset] > floor)
        for offset in range(len(chunk) if above else 0):
            if chunk[offset] > top[0]:
                _replace_worst(best, top, len(best), start + offset, chunk[offset])
    for size in range(len(best) - 1, 0, -1):
        column, score = best[size], top[size]
        best[size], top[size] = best[0], top[0]
        _replace_worst(best, top, size, np.int64(column), score)


@kernel
def select_unsorted(sizes: ndarray, best: ndarray) -> None:
    """Fill `best` with the ascending columns of the largest sizes, none of which is negative; then with -1.

    It bisects for the least size that is kept. Counting in vector registers is far quicker than a heap.
    """
    bits = sizes.view(np.int32)  # which are in the order of the numbers
    low, high, above_high = np.int32(0), np.int32(2**31 - 1), np.int32(0)
    while high - low > 1 and above_high < len(best) < len(bits):
        middle, count = np.int32(low + (high - low) // 2), np.int32(0)
        for column in range(len(bits)):
            count = np.int32(count + np.int32(bits[column] >= middle))
        if count > len(best):
            low = middle
        else:
            high, above_high = middle, count
    filled, ties = 0, len(best) - int(above_high)
    for column in range(len(bits)):
        if bits[column] >= high or (ties > 0 and bits[column] >= low):
            ties -= bits[column] < high
            best[filled] = column
            filled += 1
    for slot in range(filled, len(best)):
        best[slot] = -1


@kernel
def _replace_worst(best: ndarray, top: ndarray, size: int, column: int, score: float) -> None:
    """The first `size` slots are a heap with the worst entry at its root."""
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and (top[child + 1], best[child]) < (top[child], best[child + 1]):
            child += 1
        if (score, best[child]) < (top[child], column):
            break
        best[slot], top[slot] = best[child], top[child]
        slot = child
    best[slot], top[slot] = column, score
