"""Taking a row's scores best first, while some of them change. Of equal scores, the lower column is first.

The lowest level of the tree has a key for each score, and each node above has the largest of FAN keys below.
A key is an integer in the order of the scores, because maxima of integers are taken in vector registers.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from gtnrec.kernels.cpu.runtime import kernel

FAN = np.uint64(32)
OUT = np.int32(-0x7F800001)  # the key of -inf


class Tournament(NamedTuple):
    keys: ndarray  # int32: the levels end to end, from the lowest. Each is a multiple of FAN long
    starts: ndarray  # uint64: where each level begins. The last level has only the winner


@kernel
def new_tournament(columns: int) -> Tournament:
    starts, level, nodes = np.zeros(8, np.uint64), 0, np.uint64(columns)
    while nodes > 1 or level == 0:
        nodes = (nodes + FAN - np.uint64(1)) // FAN
        starts[level + 1] = starts[level] + nodes * FAN
        level += 1
    return Tournament(np.full(starts[level] + FAN, OUT, np.int32), starts[: level + 1])


@kernel
def key_of(score: np.float32) -> np.int32:
    bits = np.float32(score).view(np.int32)
    size, sign = np.int32(bits & 0x7FFFFFFF), np.int32(bits >> 31)
    return np.int32(size ^ (sign if size else np.int32(0)))  # so that -0 and 0 are equal


@kernel
def play(keys: ndarray, starts: ndarray) -> None:
    """Fill the levels above the lowest."""
    for level in range(len(starts) - 1):
        for node in range((starts[level + 1] - starts[level]) // FAN):
            keys[starts[level + 1] + node] = _largest(keys, starts[level] + node * FAN)


@kernel
def winner(keys: ndarray, starts: ndarray) -> int:
    """The column with the largest key, or -1 if all are out."""
    key, node = keys[starts[-1]], np.uint64(0)
    if key <= OUT:
        return -1
    for level in range(len(starts) - 2, -1, -1):
        first, offset = starts[level] + node * FAN, np.int32(FAN)
        for child in range(FAN):
            offset = min(offset, np.int32(child) if keys[first + child] == key else np.int32(FAN))
        node = node * FAN + np.uint64(offset)
    return int(np.int64(node))


@kernel
def lower(keys: ndarray, starts: ndarray, column: int, key: np.int32) -> None:
    """Give a column a key that is no larger than the one that it has."""
    node = np.uint64(column)
    before, keys[node] = keys[node], key
    for level in range(len(starts) - 1):
        node //= FAN
        if keys[starts[level + 1] + node] != before or before == key:
            return
        keys[starts[level + 1] + node] = _largest(keys, starts[level] + node * FAN)


@kernel
def _largest(keys: ndarray, first: np.uint64) -> np.int32:
    largest = OUT
    for child in range(FAN):
        largest = max(largest, keys[first + child])
    return largest
