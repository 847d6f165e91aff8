"""Inner products of pairs of rows, and their gradient, without a pairs × d array."""

import numpy as np
from numpy import ndarray

from gtnrec.kernels.cpu.compiling import kernel
from gtnrec.kernels.cpu.parallel import parallel_for, uniform_work
from gtnrec.kernels.cpu.vector import WIDTH, prefetch

PAIRS_AHEAD = 4


def dots(first: ndarray, left: ndarray, second: ndarray, right: ndarray) -> ndarray:
    """The inner product of each row `first[left]` and its row `second[right]`: (pairs,)."""
    out = np.empty(len(left), np.float32)
    left, right = left.astype(np.int64, copy=False), right.astype(np.int64, copy=False)
    parallel_for(_dots, uniform_work(len(left), 8), first, left, second, right, out)
    return out


def dots_adjoint(
    table: ndarray, left: ndarray, right: ndarray, grad: ndarray, own: ndarray, out: ndarray
) -> None:
    """`out[v] = own[v] * table[v]`, plus `grad * table[other end]` for each pair that holds v."""
    indptr, other, factor = _by_node(left, right, grad, len(table))
    parallel_for(_combine, 8 * indptr + uniform_work(len(table), 16), table, indptr, other, factor, own, out)


@kernel
def _dots(
    table: ndarray, left: ndarray, other: ndarray, right: ndarray, out: ndarray, first: int, end: int
) -> None:
    for pair in range(first, end):
        for column in range(0, table.shape[1], WIDTH):
            prefetch(other, right[min(pair + PAIRS_AHEAD, end - 1)], column)
        a, b, total = left[pair], right[pair], np.float32(0)
        for column in range(table.shape[1]):
            total += table[a, column] * other[b, column]
        out[pair] = total


@kernel
def _by_node(left: ndarray, right: ndarray, grad: ndarray, nodes: int) -> tuple[ndarray, ndarray, ndarray]:
    ends = np.zeros(nodes + 2, np.int64)
    for pair in range(len(left)):
        ends[left[pair] + 2] += 1
        ends[right[pair] + 2] += 1
    for node in range(nodes):
        ends[node + 2] += ends[node + 1]
    other, factor = np.empty(2 * len(left), np.int32), np.empty(2 * len(left), np.float32)
    for pair in range(len(left)):
        for here, there in ((left[pair], right[pair]), (right[pair], left[pair])):
            other[ends[here + 1]], factor[ends[here + 1]] = there, grad[pair]
            ends[here + 1] += 1
    return ends[:-1], other, factor


@kernel
def _combine(
    table: ndarray,
    indptr: ndarray,
    other: ndarray,
    factor: ndarray,
    own: ndarray,
    out: ndarray,
    first: int,
    end: int,
) -> None:
    for node in range(first, end):
        row, source, scale = out[node], table[node], own[node]
        for column in range(len(row)):
            row[column] = scale * source[column]
        for pair in range(indptr[node], indptr[node + 1]):
            for column in range(0, len(row), WIDTH):
                prefetch(table, other[min(pair + PAIRS_AHEAD, len(other) - 1)], column)
            source, scale = table[other[pair]], factor[pair]
            for column in range(len(row)):
                row[column] += scale * source[column]


@kernel
def add_rows(table: ndarray, index: ndarray, rows: ndarray) -> None:
    """`table[index] += rows`. torch's own spends more on each row than the sum takes."""
    for place in range(len(index)):
        for column in range(0, table.shape[1], WIDTH):
            prefetch(table, index[min(place + PAIRS_AHEAD, len(index) - 1)], column)
        target, source = table[index[place]], rows[place]
        for column in range(len(target)):
            target[column] += source[column]
