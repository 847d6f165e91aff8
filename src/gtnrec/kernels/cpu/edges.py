"""Products along edges that have one value for each of four intents. Column c belongs to intent c % 4."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import ndarray

from gtnrec.kernels.cpu import vector as simd
from gtnrec.kernels.cpu.runtime import kernel
from gtnrec.kernels.cpu.vector import WIDTH, load, splat, store

INTENTS = 4
_FOUR = types.UniTuple(types.float32, INTENTS)


@kernel
def dots(
    indptr: ndarray, neighbour: ndarray, heads: ndarray, tails: ndarray, out: ndarray, first: int, end: int
) -> None:
    for node in range(first, end):
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            total = splat(0)
            for column in range(0, heads.shape[1], WIDTH):
                total = total + load(heads, node, column) * load(tails, neighbour[edge], column)
            out[0, edge], out[1, edge], out[2, edge], out[3, edge] = _fold(total)


@kernel
def sums(
    indptr: ndarray, neighbour: ndarray, value: ndarray, table: ndarray, out: ndarray, first: int, end: int
) -> None:
    for column in range(0, table.shape[1], WIDTH):
        for node in range(first, end):
            total = splat(0)
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                factor = _tile((value[0, edge], value[1, edge], value[2, edge], value[3, edge]))
                total = total + factor * load(table, neighbour[edge], column)
            store(out, node, column, total)


def _lanes(builder: Any, value: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


@intrinsic
def _tile(_: Any, four: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        short = ir.VectorType(ir.FloatType(), INTENTS)(None)
        for lane in range(INTENTS):
            short = builder.insert_element(
                short, builder.extract_value(values[0], lane), ir.IntType(32)(lane)
            )
        return _lanes(builder, short, [lane % INTENTS for lane in range(WIDTH)])

    return simd.vector(_FOUR), emit


@intrinsic
def _fold(_: Any, value: Any) -> Any:
    """The sum of each intent's lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        while (half := total.type.count // 2) >= INTENTS:
            total = builder.fadd(
                _lanes(builder, total, range(half)), _lanes(builder, total, range(half, 2 * half))
            )
        lanes = [builder.extract_element(total, ir.IntType(32)(lane)) for lane in range(INTENTS)]
        return context.make_tuple(builder, _FOUR, lanes)

    return _FOUR(simd.vector), emit
