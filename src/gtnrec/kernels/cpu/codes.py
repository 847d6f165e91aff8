"""Upper bounds on inner products, from vectors that are rounded to one byte an entry.

A rounded vector is at most LENGTH long, so the product of two fits 16 bits. A scan then reads a quarter of
the memory, and the processor multiplies and adds four times as many entries at once as it would floats.
Each bound allows for all that rounding lost.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import ndarray

from gtnrec.kernels.cpu.buffers import CACHE_LINE
from gtnrec.kernels.cpu.compiling import kernel
from gtnrec.kernels.cpu.parallel import parallel_for, uniform_work
from gtnrec.kernels.cpu.vector import lanes_of

LANES = 32  # items in a block
TILE = 6  # queries that share each load of a block. Their sums fill the registers of AVX2
LENGTH = 181  # the square root of the largest 16-bit number
OFFSET = 128  # is added to an item's entries, because x86 multiplies unsigned bytes by signed ones


class Codes(NamedTuple):
    """For a query p that is rounded to P, `⟨p, q_i⟩ ≤ (⟨P, Q_i⟩ + margin of p) · step of p · steps_i`."""

    blocks: ndarray  # uint8, Q + OFFSET: blocks × pairs of dimensions × (LANES items × 2)
    steps: ndarray  # what 1 in each item's Q stands for
    lost: float  # the most that rounding moved an item, in steps


def encode(vectors: ndarray) -> Codes:
    shape = -(-len(vectors) // LANES), -(-vectors.shape[1] // 2), 2 * LANES
    memory = np.full(np.prod(shape) + CACHE_LINE, OFFSET, np.uint8)
    blocks = memory[-memory.ctypes.data % CACHE_LINE :][: np.prod(shape)].reshape(shape)
    steps = np.zeros(len(blocks) * LANES, np.float32)
    lost = parallel_for(_encode, uniform_work(len(blocks), 4 * vectors.shape[1]), vectors, blocks, steps)
    return Codes(blocks, steps, max(lost))


@kernel
def _encode(vectors: ndarray, blocks: ndarray, steps: ndarray, first: int, end: int) -> float:
    whole, most_lost = np.zeros(2 * blocks.shape[1], np.int8), 0.0
    for item in range(first * LANES, min(end * LANES, len(vectors))):
        steps[item], lost = _round(vectors[item], whole)
        most_lost = max(most_lost, lost)
        block, lane = blocks[item // LANES], 2 * (item % LANES)
        for pair in range(len(block)):
            block[pair, lane], block[pair, lane + 1] = whole[2 * pair] + OFFSET, whole[2 * pair + 1] + OFFSET
    return most_lost


@kernel
def _round(vector: ndarray, whole: ndarray) -> tuple[float, float]:
    """Fill `whole` with the vector in steps. Returns the step, and how many steps rounding moved it.

    No two entries add up to over 128, so their products with any two bytes add up within 16 bits.
    """
    square, peak = 0.0, np.float32(0)
    for column in range(len(vector)):
        square += np.float64(vector[column]) ** 2
        peak = max(peak, abs(vector[column]))
    # Rounding moves each entry by at most a half, and by at most its own size.
    length = max(LENGTH - np.sqrt(len(vector)) / 2, LENGTH / 2)
    step = max(np.sqrt(square) / length, np.float64(peak) / 64)
    inverse, lost = 1 / step if step else 0.0, 0.0
    for column in range(len(vector)):
        exact = vector[column] * inverse
        whole[column] = np.int32(np.rint(exact))
        lost += (exact - np.rint(exact)) ** 2
    return step, np.sqrt(lost)


@kernel
def scan(queries: ndarray, codes: Codes, products: ndarray, steps: ndarray, margins: ndarray) -> None:
    """Fill a row of `products` with each query's ⟨P, Q_i⟩, and `steps` and `margins` with its own."""
    whole = np.zeros(2 * codes.blocks.shape[1], np.int8)
    # Each pair of entries twice over, since 32 bits are spread over a register for the price of a load.
    pairs = np.empty((len(queries), codes.blocks.shape[1], 2), np.int16)
    starts = np.empty(len(queries), np.int16)
    for row in range(len(queries)):
        steps[row], lost = _round(queries[row], whole)
        margins[row] = LENGTH * (lost + codes.lost) + 1  # the 1 covers the errors of float32
        starts[row] = -OFFSET * whole.sum()
        for pair, entries in enumerate(whole.view(np.int16)):
            pairs[row, pair, 0] = pairs[row, pair, 1] = entries
    tiled = len(queries) - len(queries) % TILE
    for block in range(len(codes.blocks)):
        for row in range(0, tiled, TILE):
            _multiply_tile(codes.blocks, pairs, starts, products, block, row)
        for row in range(tiled, len(queries)):
            _multiply_row(codes.blocks, pairs, starts, products, block, row)


def _multiplier(rows: int) -> Any:
    """An intrinsic for one block and `rows` queries. A sum may wrap round, but its result cannot."""
    sums = ir.VectorType(ir.IntType(16), LANES)
    bytes_ = ir.VectorType(ir.IntType(8), 2 * LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds, (block, row) = signature.args[:4], values[4:]
        arrays = [context.make_array(kind)(context, builder, values[n]) for n, kind in enumerate(kinds)]
        blocks, pairs, starts, products = range(4)

        def at(array: int, type_: Any, *index: Any) -> Any:
            address = cgutils.get_item_pointer(context, builder, kinds[array], arrays[array], index)
            return builder.bitcast(address, type_.as_pointer())

        def repeated(array: int, bits: int, *index: Any) -> Any:
            one = builder.load(at(array, ir.VectorType(ir.IntType(bits), 1), *index), align=2)
            return lanes_of(builder, one, [0] * (LANES * 16 // bits))

        queries = [builder.add(row, row.type(offset)) for offset in range(rows)]
        totals = [cgutils.alloca_once_value(builder, repeated(starts, 16, query)) for query in queries]
        with cgutils.for_range(builder, builder.extract_value(arrays[blocks].shape, 1)) as loop:
            unsigned = builder.load(at(blocks, bytes_, block, loop.index, row.type(0)), align=1)
            for query, total in zip(queries, totals, strict=True):
                signed = builder.bitcast(repeated(pairs, 32, query, loop.index, row.type(0)), bytes_)
                added = _pair_sums(builder, unsigned, signed)
                builder.store(builder.add(builder.load(total), added), total)
        item = builder.mul(block, block.type(LANES))
        for query, total in zip(queries, totals, strict=True):
            builder.store(builder.load(total), at(products, sums, query, item), align=2)

    @intrinsic
    def multiply(_: Any, blocks: Any, pairs: Any, starts: Any, products: Any, block: Any, row: Any) -> Any:
        return types.void(blocks, pairs, starts, products, types.intp, types.intp), emit

    return multiply


def _pair_sums(builder: Any, unsigned: Any, signed: Any) -> Any:
    """The products of two vectors of bytes, added in pairs, as 16 bits.

    No sum is out of range. They are clamped all the same, because LLVM then sees x86's `pmaddubsw` in this.
    """
    wide = ir.VectorType(ir.IntType(32), LANES)
    halves = [
        builder.mul(
            builder.zext(lanes_of(builder, unsigned, range(side, 2 * LANES, 2)), wide),
            builder.sext(lanes_of(builder, signed, range(side, 2 * LANES, 2)), wide),
        )
        for side in (0, 1)
    ]
    total = builder.add(*halves)
    for beyond, limit in ((">", wide([2**15 - 1] * LANES)), ("<", wide([-(2**15)] * LANES))):
        total = builder.select(builder.icmp_signed(beyond, total, limit), limit, total)
    return builder.trunc(total, ir.VectorType(ir.IntType(16), LANES))


_multiply_tile, _multiply_row = _multiplier(TILE), _multiplier(1)
