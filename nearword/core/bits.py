"""Bit masks from SIMD comparisons, loops over their set bits, and bit casts, for kernels."""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils

from nearword.arrays import Array
from nearword.core.jit import inlined, intrinsic
from nearword.core.pointers import load_at

STRIDE = 64  # numbers that are compared at once


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    kind = ir.VectorType(context.get_value_type(array.dtype), STRIDE)
    return load_at(context, builder, array, args[0], args[1], kind)


def _comparison(symbol: str, passes: Any) -> Any:
    """`compare(numbers, at, other)`: a mask of up to `STRIDE` numbers from `at` on."""

    @intrinsic
    def whole(_: Any, numbers: Any, at: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            loaded, i32 = _load(context, builder, signature, args), ir.IntType(32)
            one = builder.insert_element(loaded.type(None), args[2], i32(0))
            others = builder.shuffle_vector(one, one, ir.VectorType(i32, STRIDE)(None))
            test = builder.fcmp_ordered if numbers.dtype == types.float32 else builder.icmp_unsigned
            passed = test(symbol, loaded, others)
            return builder.bitcast(passed, ir.IntType(STRIDE))

        return types.int64(numbers, types.int64, numbers.dtype), emit

    @inlined
    def compare(numbers: Array, at: int, other: Any) -> Any:
        if at + STRIDE <= len(numbers):
            return whole(numbers, at, other)
        bits = 0
        for bit in range(len(numbers) - at):
            bits |= passes(numbers[at + bit], other) << bit
        return bits

    return compare


ge_mask, eq_mask = _comparison(">=", operator.ge), _comparison("==", operator.eq)


@intrinsic
def highest(_: Any, scores: Any, at: Any) -> Any:
    """The highest of `STRIDE` scores from `at` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scores = _load(context, builder, signature, args)
        name = f"llvm.vector.reduce.fmax.v{STRIDE}f32"
        kind = ir.FunctionType(ir.FloatType(), [scores.type])
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [scores], fastmath=("nnan", "nsz"))

    return types.float32(scores, types.int64), emit


@intrinsic
def four(_: Any, numbers: Any, at: Any) -> Any:
    """Four unsigned numbers from `at` on, unpacked from 64-bit loads."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, width = ir.IntType(64), numbers.dtype.bitwidth
        parts = []
        for which, shift in (divmod(width * n, 64) for n in range(4)):
            start = builder.add(args[1], word(which * 64 // width))
            loaded = load_at(context, builder, numbers, args[0], start, word)
            parts.append(builder.and_(builder.lshr(loaded, word(shift)), word(2**width - 1)))
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(types.uint64, 4)(numbers, types.int64), emit


class _SetBitsType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("SetBits", types.int64)


class _SetBitsModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        members = [("bits", types.EphemeralPointer(types.int64)), ("first", types.int64)]
        super().__init__(manager, kind, members)


_SET_BITS = _SetBitsType()
extending.register_model(_SetBitsType)(_SetBitsModel)


@intrinsic
def set_bits(_: Any, bits: Any, first: Any) -> Any:
    """An iterator over `first` plus the position of each set bit, from the lowest up."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        state = context.make_helper(builder, _SET_BITS)
        state.bits, state.first = cgutils.alloca_once_value(builder, args[0]), args[1]
        return state._getvalue()

    return _SET_BITS(types.int64, types.int64), emit


@extending.lower_builtin("iternext", _SetBitsType)  # type: ignore[untyped-decorator]
@imputils.iternext_impl(imputils.RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_set_bit(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    state = context.make_helper(builder, _SET_BITS, args[0])
    bits = builder.load(state.bits, typ=ir.IntType(64))
    result.set_valid(builder.icmp_unsigned("!=", bits, bits.type(0)))
    result.yield_(builder.add(state.first, builder.cttz(bits, ir.IntType(1)(0))))
    builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), state.bits)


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
