"""Vectors of numbers for kernels, for loops that the compiler cannot vectorise unaided.

They are plain LLVM vectors, of 16 lanes with AVX-512 and of 8 on any other CPU. Nothing here checks bounds or wraps
negative indices: callers pad their arrays. An index counts items from the start of a contiguous array.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

# These are the features that numba compiles for, and that it keeps its cached code apart by.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
WIDTH = 16 if "+avx512f" in _FEATURES else 8
PICKS_AT_ONCE = "+avx2" in _FEATURES
"""Whether `pick` is one instruction. Elsewhere it takes a lane at a time."""
_INT = ir.IntType(32)
_INTEGERS = ir.VectorType(_INT, WIDTH)
intrinsic: Callable[[Any], Any] = extending.intrinsic  # callers omit the first argument, which numba's types miss


def aligned_rows(rows: int, length: int) -> Any:
    """Uninitialised float32 rows of at least `length`, each a whole number of cache lines."""
    shape = rows, -(-length // 16) * 16
    memory = np.empty(math.prod(shape) + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + math.prod(shape)].reshape(shape)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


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


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, _INTEGERS(None))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index : index + WIDTH]`"""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(_address(context, builder, signature, values), pointer), align=1)

    return Lanes(array.dtype)(array, index), code


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array[index : index + WIDTH] = lanes`"""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.void(array, index, Lanes(array.dtype)), code


@intrinsic
def item(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the test for a negative index."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values))

    return array.dtype(array, index), code


def _filler(dtype: Any) -> Any:
    def fill(typing: Any, value: Any) -> Any:
        return Lanes(dtype)(dtype), lambda context, builder, signature, values: _repeat(builder, values[0])

    return intrinsic(fill)


floats = _filler(types.float32)
integers = _filler(types.int32)
bitsets = _filler(types.int64)


@intrinsic
def ramp(typing: Any) -> Any:
    """The integers 0, 1, 2 ..."""
    return Lanes(types.int32)(), lambda *_: _INTEGERS(list(range(WIDTH)))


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
        for distance in (WIDTH >> halvings for halvings in range(1, WIDTH.bit_length())):
            partners = _INTEGERS([lane ^ distance for lane in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _INT(0))

    return lanes.dtype(lanes), code


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@intrinsic
def delayed(typing: Any, previous: Any, lanes: Any) -> Any:
    """The last lane of `previous`, then all but the last of `lanes`."""
    chosen = _INTEGERS(list(range(WIDTH - 1, 2 * WIDTH - 1)))
    return lanes(lanes, lanes), lambda context, builder, signature, values: builder.shuffle_vector(*values, chosen)


@intrinsic
def pick(typing: Any, lanes: Any, indices: Any) -> Any:
    """`lanes[indices]`"""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        picked = values[0]
        for lane in map(_INT, range(WIDTH)):
            value = builder.extract_element(values[0], builder.extract_element(values[1], lane))
            picked = builder.insert_element(picked, value, lane)
        return picked

    return lanes(lanes, Lanes(types.int32)), code


def _look_up(builder: Any, name: str, table: Any, bits: Any) -> Any:
    """The row of a table of 256 x 8 small numbers that the lowest byte of `bits` names."""
    data = bytearray(np.array(table, np.uint8))
    rows = builder.module.globals.get(name) or cgutils.global_constant(builder, name, cgutils.make_bytearray(data))
    rows = builder.bitcast(rows, ir.VectorType(ir.IntType(8), 8).as_pointer())
    return builder.zext(builder.load(builder.gep(rows, [builder.and_(bits, bits.type(255))]), align=1), _INTEGERS)


@intrinsic
def set_bits(typing: Any, bits: Any) -> Any:
    """The places of those of the lowest WIDTH bits that are set, in order. The other lanes hold some valid place."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if WIDTH == 8:
            table = [sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(256)]
            return _look_up(builder, "set_bits", table, values[0])
        mask = builder.bitcast(builder.trunc(values[0], ir.IntType(WIDTH)), ir.VectorType(ir.IntType(1), WIDTH))
        places = _INTEGERS(list(range(WIDTH)))
        return _call(builder, "llvm.x86.avx512.mask.compress.v16i32", _INTEGERS, places, places, mask)

    return Lanes(types.int32)(types.int64), code


@intrinsic
def bits_below(typing: Any, bits: Any) -> Any:
    """For lane i, how many of the lowest i bits are set."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        masks = [(1 << lane) - 1 for lane in range(WIDTH)]
        if WIDTH == 8:
            table = [[(byte & mask).bit_count() for mask in masks] for byte in range(256)]
            return _look_up(builder, "bits_below", table, values[0])
        below = builder.and_(_repeat(builder, builder.trunc(values[0], _INT)), _INTEGERS(masks))
        return _call(builder, "llvm.ctpop.v16i32", _INTEGERS, below)

    return Lanes(types.int32)(types.int64), code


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
        counts = _call(builder, f"llvm.ctpop.v{WIDTH}i64", values[0].type, values[0])
        return _call(builder, f"llvm.vector.reduce.add.v{WIDTH}i64", ir.IntType(64), counts)

    return types.int64(bits), code


@intrinsic
def take_ticket(typing: Any, counter: Any) -> Any:
    """Read `counter[0]` and raise it by one, atomically, so that threads can share out work."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, data.type.pointee(1), "monotonic")

    return counter.dtype(counter), code
