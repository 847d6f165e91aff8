"""Upper bounds on inner products, from vectors rounded to small integers.

Items take one byte an entry and queries two, so a scan reads a quarter of the memory, and the processor
multiplies and adds pairs of entries in one instruction. Each bound allows for all that rounding lost.

Numba's disk cache does not notice edits to the intrinsic here from other files: delete __pycache__.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import ndarray

from gtnrec.kernels.cpu.runtime import CACHE_LINE, kernel, parallel_for, uniform_work
from gtnrec.kernels.cpu.vector import lanes_of

LANES = 32  # items in a block
TILE = 4  # queries that share each load of a block
# The length of a rounded query. Its products with bytes fit 32 bits up to 270,000 dimensions.
QUERY_LENGTH = 32_000


class Codes(NamedTuple):
    """For a query p rounded to P, `⟨p, q_i⟩ ≤ ‖p‖ (scale_i ⟨P, bytes of i⟩ + slack_i)`."""

    blocks: ndarray  # int8: blocks × pairs of dimensions × (LANES items × 2)
    scale: ndarray
    slack: ndarray


def encode(vectors: ndarray) -> Codes:
    shape = -(-len(vectors) // LANES), -(-vectors.shape[1] // 2), 2 * LANES
    memory = np.zeros(np.prod(shape) + CACHE_LINE, np.int8)
    blocks = memory[-memory.ctypes.data % CACHE_LINE :][: np.prod(shape)].reshape(shape)
    codes = Codes(blocks, *np.zeros((2, len(blocks) * LANES), np.float32))
    parallel_for(_encode, uniform_work(len(blocks), 4 * vectors.shape[1]), vectors, codes)
    return codes


@kernel
def _encode(vectors: ndarray, codes: Codes, first: int, end: int) -> None:
    dim = vectors.shape[1]
    # Rounding the query moves it by at most the first term, and float32 sums err by at most the second.
    other_errors = 0.51 * np.sqrt(dim) / QUERY_LENGTH + (dim + 16) * 2.0**-22
    whole = np.zeros(dim + 1, np.int8)
    for item in range(first * LANES, min(end * LANES, len(vectors))):
        vector, peak = vectors[item], np.float32(1e-30)
        for column in range(dim):
            peak = max(peak, abs(vector[column]))
        step, inverse, lost, size = peak / np.float32(127), np.float32(127) / peak, 0.0, 0.0
        for column in range(dim):
            exact = vector[column] * inverse
            rounded = np.rint(exact)
            whole[column] = np.int32(rounded)
            lost += (exact - rounded) ** 2
            size += rounded**2
        codes.scale[item] = step / QUERY_LENGTH
        codes.slack[item] = step * (np.sqrt(lost) + (np.sqrt(size) + np.sqrt(lost)) * other_errors)
        block, lane = codes.blocks[item // LANES], 2 * (item % LANES)
        for pair in range(len(block)):
            block[pair, lane], block[pair, lane + 1] = whole[2 * pair], whole[2 * pair + 1]


@kernel
def bound_products(queries: ndarray, codes: Codes, bounds: ndarray, lengths: ndarray) -> None:
    """Fill `lengths` with each ‖p‖, and `bounds` with what multiplies it, for every item."""
    rounded = np.zeros((len(queries), 2 * codes.blocks.shape[1]), np.int16)
    for row in range(len(queries)):
        square = 0.0
        for column in range(queries.shape[1]):
            square += np.float64(queries[row, column]) ** 2
        lengths[row] = np.sqrt(square)
        factor = QUERY_LENGTH / np.sqrt(square) if square else 0.0
        for column in range(queries.shape[1]):
            rounded[row, column] = np.int32(np.rint(queries[row, column] * factor))
    tiled = len(queries) - len(queries) % TILE
    for block in range(len(codes.blocks)):
        for row in range(0, tiled, TILE):
            _bound_tile(codes.blocks, codes.scale, codes.slack, rounded, bounds, block, row)
        for row in range(tiled, len(queries)):
            _bound_row(codes.blocks, codes.scale, codes.slack, rounded, bounds, block, row)


def _bounder(rows: int) -> Any:
    """An intrinsic for one block and `rows` queries, whose sums stay in registers.

    It is plain LLVM with no instruction named: x86 gets `pmaddwd` or VNNI for it, and ARM gets NEON.
    """
    whole, floats = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.FloatType(), LANES)
    wide = ir.VectorType(ir.IntType(32), 2 * LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds, (block, row) = signature.args[:5], values[5:]
        arrays = [context.make_array(kind)(context, builder, values[n]) for n, kind in enumerate(kinds)]
        blocks, scale, slack, rounded, bounds = range(5)

        def at(array: int, type_: Any, *index: Any) -> Any:
            address = cgutils.get_item_pointer(context, builder, kinds[array], arrays[array], index)
            return builder.bitcast(address, type_.as_pointer())

        def load(array: int, type_: Any, *index: Any) -> Any:
            return builder.load(at(array, type_, *index), align=1)

        queries = [builder.add(row, row.type(offset)) for offset in range(rows)]
        sums = [cgutils.alloca_once_value(builder, whole(None)) for _ in queries]
        with cgutils.for_range(builder, builder.extract_value(arrays[blocks].shape, 1)) as loop:
            bytes_ = load(blocks, ir.VectorType(ir.IntType(8), 2 * LANES), block, loop.index, row.type(0))
            for query, total in zip(queries, sums, strict=True):
                pair = load(
                    rounded, ir.VectorType(ir.IntType(32), 1), query, builder.shl(loop.index, row.type(1))
                )
                pairs = builder.bitcast(
                    lanes_of(builder, pair, [0] * LANES), ir.VectorType(ir.IntType(16), 2 * LANES)
                )
                products = builder.mul(builder.sext(bytes_, wide), builder.sext(pairs, wide))
                both = builder.add(
                    *(lanes_of(builder, products, range(side, 2 * LANES, 2)) for side in (0, 1))
                )
                builder.store(builder.add(builder.load(total), both), total)
        item = builder.mul(block, block.type(LANES))
        for query, total in zip(queries, sums, strict=True):
            product = builder.fmul(builder.sitofp(builder.load(total), floats), load(scale, floats, item))
            bound = builder.fadd(product, load(slack, floats, item))
            builder.store(bound, at(bounds, floats, query, item), align=1)

    @intrinsic
    def bound(
        _: Any, blocks: Any, scale: Any, slack: Any, rounded: Any, out: Any, block: Any, row: Any
    ) -> Any:
        return types.void(blocks, scale, slack, rounded, out, types.intp, types.intp), emit

    return bound


_bound_tile, _bound_row = _bounder(TILE), _bounder(1)
