"""Floats and comparisons as bits, in kernels."""

from typing import Any

from llvmlite import ir
from numba import types

from nearword.arrays import Array
from nearword.core.jit import inlined, intrinsic

STRIDE = 64  # numbers that are compared at once


def _comparison(symbol: str) -> Any:
    @intrinsic
    def compare(_: Any, numbers: Any, at: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind, place = ir.VectorType(args[2].type, STRIDE), ir.IntType(32)
            data = context.make_array(numbers)(context, builder, args[0]).data
            address = builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())
            one = builder.insert_element(kind(None), args[2], place(0))
            others = builder.shuffle_vector(one, one, ir.VectorType(place, STRIDE)(None))
            test = builder.fcmp_ordered if numbers.dtype == types.float32 else builder.icmp_unsigned
            passed = test(symbol, builder.load(address, align=4), others)
            return builder.bitcast(passed, ir.IntType(STRIDE))

        return types.int64(numbers, types.int64, numbers.dtype), emit

    return compare


_at_least, _same = _comparison(">="), _comparison("==")


@inlined
def reaching(scores: Array, at: int, bar: Any) -> Any:
    """A bit for each of up to `STRIDE` scores from `at` on: whether it is at least `bar`."""
    if at + STRIDE <= len(scores):
        return _at_least(scores, at, bar)
    bits = 0
    for place in range(len(scores) - at):
        bits |= (scores[at + place] >= bar) << place
    return bits


@inlined
def equalling(numbers: Array, at: int, number: Any) -> Any:
    """A bit for each of up to `STRIDE` numbers from `at` on: whether it is this one."""
    if at + STRIDE <= len(numbers):
        return _same(numbers, at, number)
    bits = 0
    for place in range(len(numbers) - at):
        bits |= (numbers[at + place] == number) << place
    return bits


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(
        args[0], ir.IntType(1)(1)
    )


@intrinsic
def bits_of(_: Any, value: Any) -> Any:
    """A float32's bits."""
    return types.uint32(types.float32), _reinterpret


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    """The float32 with these bits."""
    return types.float32(types.uint32), _reinterpret


def _reinterpret(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))
