"""Products along edges that have one value for each of four intents. Column c belongs to intent c % 4."""

import numpy as np
from numpy import ndarray

from gtnrec.kernels.cpu.compiling import kernel
from gtnrec.kernels.cpu.vector import WIDTH, fold, load, splat, store, tile

INTENTS = 4


@kernel
def dots(
    indptr: ndarray, neighbour: ndarray, heads: ndarray, tails: ndarray, out: ndarray, first: int, end: int
) -> None:
    for node in range(first, end):
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            total = splat(0)
            for column in range(0, heads.shape[1], WIDTH):
                total = total + load(heads, node, column) * load(tails, neighbour[edge], column)
            out[0, edge], out[1, edge], out[2, edge], out[3, edge] = fold(total)


@kernel
def sums(
    indptr: ndarray, neighbour: ndarray, value: ndarray, table: ndarray, out: ndarray, first: int, end: int
) -> None:
    for column in range(0, table.shape[1], WIDTH):
        for node in range(first, end):
            total = splat(0)
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                factor = tile((value[0, edge], value[1, edge], value[2, edge], value[3, edge]))
                total = total + factor * load(table, neighbour[edge], column)
            store(out, node, column, total)
