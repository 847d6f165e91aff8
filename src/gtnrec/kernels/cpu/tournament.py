"""Taking a row's scores best first, while some of them change. Of equal scores, the lower column is first.

The lowest level of the tree has a key for each score, and each node above has the largest of FAN keys below.
A key is an integer in the order of the scores, because maxima of integers are taken in vector registers.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import ndarray

from gtnrec.kernels.cpu.compiling import kernel
from gtnrec.kernels.cpu.vector import lanes_of

FAN = np.uint64(32)
OUT = np.int32(-0x7F800001)  # the key of -inf
_KEYS = ir.VectorType(ir.IntType(32), int(FAN))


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
        node = node * FAN + _offset_of(keys, starts[level] + node * FAN, key)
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


def _children(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """FAN keys as one vector, from an intrinsic's first two arguments: the keys and a place."""
    keys = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.load(builder.bitcast(builder.gep(keys.data, [values[1]]), _KEYS.as_pointer()), align=4)


@intrinsic
def _largest(_: Any, keys: Any, first: Any) -> Any:
    """`keys[first : first + FAN].max()`. LLVM would unroll a loop this short, and not vectorise it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_KEYS.element, [_KEYS])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.smax.v{FAN}i32")
        return builder.call(reduce, [_children(context, builder, signature, values)])

    return types.int32(keys, types.uint64), emit


@intrinsic
def _offset_of(_: Any, keys: Any, first: Any, key: Any) -> Any:
    """Where the key first is in `keys[first : first + FAN]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted = builder.insert_element(_KEYS(None), values[2], _KEYS.element(0))
        children = _children(context, builder, signature, values)
        is_equal = builder.icmp_signed("==", children, lanes_of(builder, wanted, [0] * int(FAN)))
        bits = builder.bitcast(is_equal, ir.IntType(int(FAN)))
        return builder.zext(builder.cttz(bits, cgutils.false_bit), ir.IntType(64))

    return types.uint64(keys, types.uint64, types.int32), emit
