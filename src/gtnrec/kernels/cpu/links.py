"""Rows of a product of two sparse matrices, one at a time, so that the product is never held."""

import numpy as np
from numpy import ndarray

from gtnrec.core.rows import Rows
from gtnrec.kernels.cpu.buffers import CACHE_LINE
from gtnrec.kernels.cpu.compiling import kernel
from gtnrec.kernels.cpu.parallel import parallel_for, uniform_work
from gtnrec.kernels.cpu.topk import select_unsorted
from gtnrec.kernels.cpu.vector import prefetch_entry

# The rows of a table lie far apart, so so many entries of each are fetched this many rows before their turn.
FETCHED, ROWS_AHEAD = 256, 2
SIZE_BITS = 0x7FFFFFFF  # of a float32


def largest_of_product(left: Rows, right: Rows, count: int, rows: ndarray | None = None) -> Rows:
    """The `count` largest entries off the diagonal in each row of a square product with no negative entry.

    With `rows`, only those rows of it are made.
    """
    width, rows = left.n_rows, np.arange(left.n_rows) if rows is None else rows.astype(np.int64)
    best, top = np.empty((len(rows), count), np.int32), np.empty((len(rows), count), np.float32)
    work = np.append(0, np.cumsum(np.diff(product_work(left, right))[rows]))
    parallel_for(_largest_of_product, work, left, right, rows, width, best, top)
    return Rows(np.arange(len(rows) + 1) * count, best.ravel(), top.ravel()).keep(best.ravel() >= 0)


def largest_in_rows(matrix: ndarray, count: int) -> ndarray:
    """The ascending columns of each row's `count` entries that are largest in size: (rows, count)."""
    best, matrix = np.empty((len(matrix), count), np.int32), np.ascontiguousarray(matrix, np.float32)
    parallel_for(_largest_in_rows, uniform_work(len(matrix), matrix.shape[1] // 8), matrix, best)
    return best


def product_at(left: Rows, right: Rows, places: Rows, width: int) -> ndarray:
    """`left @ right`, which has `width` columns, at each entry of `places`: (entries,)."""
    out = np.empty(len(places.column), np.float32)
    parallel_for(_product_at, product_work(left, right), left, right, places, width, out)
    return out


def product_work(left: Rows, right: Rows) -> ndarray:
    return np.concatenate([[0], np.cumsum(right.lengths()[left.column])])[left.indptr]


@kernel
def add_product(left: Rows, row: int, right: Rows, line: ndarray) -> None:
    """`line += left[row] @ right`."""
    for entry in range(left.indptr[row], left.indptr[row + 1]):
        ahead = left.column[min(entry + ROWS_AHEAD, len(left.column) - 1)]
        first = right.indptr[ahead]
        for link in range(first, min(right.indptr[ahead + 1], first + FETCHED), CACHE_LINE // 4):
            prefetch_entry(right.column, link)
            prefetch_entry(right.value, link)
        middle, weight = left.column[entry], left.value[entry]
        for link in range(np.uint64(right.indptr[middle]), np.uint64(right.indptr[middle + 1])):
            line[np.uint32(right.column[link])] += weight * right.value[link]


@kernel
def clear_product(left: Rows, row: int, right: Rows, line: ndarray) -> None:
    """Zero what `add_product` touched, in time that does not grow with a wide line."""
    if (left.indptr[row + 1] - left.indptr[row]) * len(right.column) * 16 > len(line) * len(right.indptr):
        for column in range(len(line)):
            line[column] = 0
        return
    for middle in left.column[left.indptr[row] : left.indptr[row + 1]]:
        for column in right.column[right.indptr[middle] : right.indptr[middle + 1]]:
            line[column] = 0


@kernel
def _largest_of_product(
    left: Rows, right: Rows, rows: ndarray, width: int, best: ndarray, top: ndarray, first: int, end: int
) -> None:
    line = np.zeros(width, np.float32)
    columns, values = np.empty(width + 1, np.int32), np.empty(width + 1, np.float32)
    for place in range(first, end):
        row = rows[place]
        add_product(left, row, right, line)
        line[row], found = 0, np.uint64(0)
        for middle in left.column[left.indptr[row] : left.indptr[row + 1]]:
            for link in range(np.uint64(right.indptr[middle]), np.uint64(right.indptr[middle + 1])):
                column = np.uint32(right.column[link])
                columns[found], values[found] = column, line[column]
                found += np.uint64(line[column] > 0)
                line[column] = 0
        select_unsorted(values[:found], best[place])
        for slot in range(min(np.int64(found), best.shape[1])):
            top[place, slot], best[place, slot] = values[best[place, slot]], columns[best[place, slot]]


@kernel
def _largest_in_rows(matrix: ndarray, best: ndarray, first: int, end: int) -> None:
    """The columns are dealt into as many groups as are kept. What is below every group's largest is out."""
    width, count = matrix.shape[1], best.shape[1]
    peaks = np.empty(count, np.int32)
    columns, sizes = np.empty(width + 1, np.int32), np.empty(width + 1, np.int32)
    for row in range(first, end):
        bits, found = matrix[row].view(np.int32), np.uint64(0)  # without its sign, in the order of the sizes
        peaks[:] = 0
        for start in range(0, width - count + 1, count):
            hand = bits[start : start + count]
            for group in range(count):
                peaks[group] = max(peaks[group], np.int32(hand[group] & SIZE_BITS))
        floor = peaks.min()
        for column in range(width):
            size = np.int32(bits[column] & SIZE_BITS)
            columns[found], sizes[found] = column, size
            found += np.uint64(size >= floor)
        select_unsorted(sizes[:found].view(np.float32), best[row])
        for slot in range(min(np.int64(found), count)):
            best[row, slot] = columns[best[row, slot]]


@kernel
def _product_at(
    left: Rows, right: Rows, places: Rows, width: int, out: ndarray, first: int, end: int
) -> None:
    line = np.zeros(width, np.float32)
    for row in range(first, end):
        add_product(left, row, right, line)
        for entry in range(places.indptr[row], places.indptr[row + 1]):
            out[entry] = line[places.column[entry]]
        clear_product(left, row, right, line)
