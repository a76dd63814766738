"""Floats and comparisons as bits, in kernels."""

from typing import Any

from llvmlite import ir
from numba import types

from nearword.core.jit import intrinsic

STRIDE = 64  # scores that `reaching` compares at once


@intrinsic
def reaching(_: Any, scores: Any, at: Any, bar: Any) -> Any:
    """A bit for each of `STRIDE` scores from `at` on: whether it is at least `bar`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, place = ir.VectorType(ir.FloatType(), STRIDE), ir.IntType(32)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())
        one = builder.insert_element(kind(None), args[2], place(0))
        bars = builder.shuffle_vector(one, one, ir.VectorType(place, STRIDE)(None))
        reached = builder.fcmp_ordered(">=", builder.load(address, align=4), bars)
        return builder.bitcast(reached, ir.IntType(STRIDE))

    return types.int64(scores, types.int64, types.float32), emit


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
