"""Vectors of 8 or 16 numbers for kernels, for loops that the compiler cannot vectorise unaided.

They are plain LLVM vectors, so they compile for any CPU. Nothing here checks bounds or wraps negative indices:
callers pad their arrays. An index counts items from the start of a contiguous array.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
WIDE = 16
"""One register with AVX-512. Elsewhere it is two or four, whose sums do not wait for one another."""
_INT = ir.IntType(32)
intrinsic: Callable[[Any], Any] = extending.intrinsic  # callers omit the first argument, which numba's types miss


def aligned_rows(rows: int, length: int) -> Any:
    """Uninitialised float32 rows of at least `length`, each a whole number of cache lines."""
    shape = rows, -(-length // 16) * 16
    memory = np.empty(math.prod(shape) + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + math.prod(shape)].reshape(shape)


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.width))


def _operator(function: Callable[..., Any], on_floats: str, on_integers: str) -> None:
    @type_callable(function)
    def _typing(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) and left == right else None

    @lower_builtin(function, Lanes, Lanes)
    def _code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(signature.return_type.dtype, types.Float):
            return getattr(builder, on_floats)(*values, flags=("contract",))
        return getattr(builder, on_integers)(*values)


for _functions, _names in {
    (operator.add, operator.iadd): ("fadd", "add"),
    (operator.sub, operator.isub): ("fsub", "sub"),
    (operator.mul, operator.imul): ("fmul", "mul"),
    (operator.truediv, operator.itruediv): ("fdiv", "sdiv"),
    (operator.and_, operator.iand): ("", "and_"),
}.items():
    for _function in _functions:
        _operator(_function, *_names)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of `array[index]`, these being the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)], inbounds=True)


def _repeat(builder: Any, value: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, width), ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, width), None))


def _loader(width: int) -> Any:
    """Of `array[index : index + width]`."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(_address(context, builder, signature, values), pointer), align=1)

    def load(typing: Any, array: Any, index: Any) -> Any:
        return Lanes(array.dtype, width)(array, index), code

    return intrinsic(load)


load = _loader(WIDTH)
load_wide = _loader(WIDE)


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write `lanes` into `array` from `index` on."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.void(array, index, Lanes(array.dtype, lanes.width)), code


@intrinsic
def item(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the test for a negative index."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values))

    return array.dtype(array, index), code


def _filler(dtype: Any, width: int = WIDTH) -> Any:
    def fill(typing: Any, value: Any) -> Any:
        return Lanes(dtype, width)(dtype), lambda context, builder, _, values: _repeat(builder, values[0], width)

    return intrinsic(fill)


floats = _filler(types.float32)
wide = _filler(types.float32, WIDE)
integers = _filler(types.int32)
bitsets = _filler(types.int64)


@intrinsic
def ramp(typing: Any) -> Any:
    """0.0, 1.0, ... 7.0"""
    counting = ir.Constant(ir.VectorType(ir.FloatType(), WIDTH), [float(lane) for lane in range(WIDTH)])
    return Lanes(types.float32)(), lambda *_: counting


@intrinsic
def to_floats(typing: Any, lanes: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], ir.VectorType(ir.FloatType(), WIDTH))

    return Lanes(types.float32)(lanes), code


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of float lanes, always added in the same order."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = values[0]
        width = lanes.width
        for distance in (width >> halvings for halvings in range(1, width.bit_length())):
            partners = ir.Constant(ir.VectorType(_INT, width), [lane ^ distance for lane in range(width)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _INT(0))

    return lanes.dtype(lanes), code


def _comparison(relation: str) -> Any:
    """Of float lanes. The result is an integer whose bit i answers for lane i."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        answers = builder.bitcast(builder.fcmp_ordered(relation, *values), ir.IntType(WIDTH))
        return builder.zext(answers, ir.IntType(64))

    def compare(typing: Any, left: Any, right: Any) -> Any:
        return types.int64(left, left), code

    return intrinsic(compare)


above = _comparison(">")
equal = _comparison("==")


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """How many bits are set in a 64-bit integer, or in all of some `bitsets`."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(bits, Lanes):
            return builder.ctpop(values[0])
        return reduce(builder.add, [builder.ctpop(builder.extract_element(values[0], _INT(i))) for i in range(WIDTH)])

    return types.int64(bits), code


@intrinsic
def take_ticket(typing: Any, counter: Any) -> Any:
    """Read `counter[0]` and raise it by one, atomically, so that threads can share out work."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, data.type.pointee(1), "monotonic")

    return counter.dtype(counter), code
