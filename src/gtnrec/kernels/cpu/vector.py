"""A Numba type for 64 floats held in registers. LLVM lowers it to NEON, AVX2 or AVX-512."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 64
_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_FOUR = types.UniTuple(types.float32, 4)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


vector = Vector()


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, front: Vector) -> None:
        super().__init__(manager, front, _FLOATS)


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: vector if a == b == vector else None)
    lower_builtin(operation, vector, vector)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, signature.args[0], table, values[1:3])


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _size(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.fabs.v{WIDTH}f32", _FLOATS, value)


@intrinsic
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), _FLOATS.as_pointer())
        return builder.load(address, align=4)

    return vector(table, types.intp, types.intp), emit


@intrinsic
def store(_: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), _FLOATS.as_pointer())
        builder.store(values[3], address, align=4)

    return types.void(table, types.intp, types.intp, vector), emit


@intrinsic
def prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Start fetching the cache lines of a vector. A row past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        for offset in range(0, 4 * WIDTH, 64):
            _prefetch(builder, builder.gep(address, [_INT(offset)]))

    return types.void(table, types.intp, types.intp), emit


@intrinsic
def prefetch_entry(_: Any, array: Any, entry: Any) -> Any:
    """Start fetching the cache line of one entry of a flat array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _prefetch(
            builder, builder.gep(context.make_array(array)(context, builder, values[0]).data, values[1:])
        )

    return types.void(array, types.intp), emit


def _prefetch(builder: Any, address: Any) -> None:
    line = builder.bitcast(address, cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(3), _INT(1))


@intrinsic
def splat(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), values[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))

    return vector(types.float32), emit


@intrinsic
def clip(_: Any, value: Any, low: Any, high: Any) -> Any:
    """NaN stays NaN, as in torch."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, low, high = values
        value = builder.select(builder.fcmp_ordered(">", low, value), low, value)
        return builder.select(builder.fcmp_ordered("<", high, value), high, value)

    return vector(vector, vector, vector), emit


@intrinsic
def inside(_: Any, value: Any, bound: Any) -> Any:
    """One bit a lane: whether its size is below the bound."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(
            builder.fcmp_ordered("<", _size(builder, values[0]), values[1]), ir.IntType(WIDTH)
        )

    return types.int64(vector, vector), emit


@intrinsic
def masked(_: Any, value: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.bitcast(values[1], _BITS), values[0], _FLOATS(None))

    return vector(vector, types.int64), emit


@intrinsic
def raise_peak(_: Any, peak: Any, value: Any) -> Any:
    """Lane by lane, the larger of `peak` and the size of `value`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = _size(builder, values[1])
        return builder.select(builder.fcmp_ordered(">", size, values[0]), size, values[0])

    return vector(vector, vector), emit


@intrinsic
def largest(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"llvm.vector.reduce.fmax.v{WIDTH}f32", ir.FloatType(), values[0])

    return types.float32(vector), emit


def lanes_of(builder: Any, value: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(_INT, len(lanes))(list(lanes)))


@intrinsic
def tile(_: Any, four: Any) -> Any:
    """Four numbers, over and over."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        short = ir.VectorType(ir.FloatType(), 4)(None)
        for lane in range(4):
            short = builder.insert_element(short, builder.extract_value(values[0], lane), _INT(lane))
        return lanes_of(builder, short, [lane % 4 for lane in range(WIDTH)])

    return vector(_FOUR), emit


@intrinsic
def fold(_: Any, value: Any) -> Any:
    """Four sums, each of every fourth lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        while (half := total.type.count // 2) >= 4:
            total = builder.fadd(
                lanes_of(builder, total, range(half)), lanes_of(builder, total, range(half, 2 * half))
            )
        lanes = [builder.extract_element(total, _INT(lane)) for lane in range(4)]
        return context.make_tuple(builder, _FOUR, lanes)

    return _FOUR(vector), emit
