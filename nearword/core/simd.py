"""SIMD vectors of eight float32 for kernels. LLVM lowers them to whatever the processor has.

Vectors have `+`, `-`, `*` and `/`. An offset `at` counts elements from the start of a C-contiguous
array of any shape, so row `r` of a matrix starts at `r * matrix.shape[1]`.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from nearword.arrays import Array, Floats
from nearword.core.jit import inlined, intrinsic
from nearword.core.pointers import element_pointer, load_at, store_at

WIDTH = 8
CACHE_LINE = 64  # bytes

Vector = Any  # for annotations: the value exists only in compiled code

_F32, _I32 = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_F32, WIDTH), ir.VectorType(_I32, WIDTH)


def padded(size: int) -> int:
    """`size`, rounded up to a multiple of `WIDTH`."""
    return -(-size // WIDTH) * WIDTH


def aligned_zeros(rows: int, columns: int) -> Floats:
    """A matrix that starts on a cache line, with `padded(columns)` columns."""
    size = rows * padded(columns)
    spare = np.zeros(size + CACHE_LINE // 4, np.float32)
    skip = -spare.ctypes.data % CACHE_LINE // 4
    return spare[skip : skip + size].reshape(rows, padded(columns))


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Vector")


class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_VECTOR = _VectorType()
extending.register_model(_VectorType)(_VectorModel)


def _define_operator(symbol: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=("contract",))

    extending.type_callable(symbol)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    extending.lower_builtin(symbol, _VectorType, _VectorType)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _call(builder: Any, name: str, result: Any, args: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


def _all(value: float) -> Any:
    return ir.Constant(_FLOATS, [value] * WIDTH)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The vector at offset `at` of a float32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return load_at(context, builder, array, args[0], args[1], _FLOATS)

    return (_VECTOR(array, types.intp), emit) if array.dtype == types.float32 else None


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Write a vector at offset `at` of a float32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        store_at(context, builder, array, *args)

    return (types.void(array, types.intp, _VECTOR), emit) if array.dtype == types.float32 else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Broadcast one number to every element of a vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_all(0), args[0], _I32(0))
        return builder.shuffle_vector(first, first, ir.Constant(_INTS, [0] * WIDTH))

    return _VECTOR(types.float32), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{WIDTH}f32", _FLOATS, args)

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR), emit


@intrinsic
def pair_products(_: Any, codes: Any, at: Any, query: Any, axis: Any) -> Any:
    """Sixteen products of int8 and int16 numbers, added in pairs, as x86's `vpmaddwd` does."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def widened(first: int, bits: int) -> Any:
            kind = ir.VectorType(ir.IntType(bits), 2 * WIDTH)
            numbers = load_at(
                context, builder, signature.args[first], args[first], args[first + 1], kind
            )
            return builder.sext(numbers, ir.VectorType(_I32, 2 * WIDTH))

        products = builder.mul(widened(0, 8), widened(2, 16))
        even, odd = (
            builder.shuffle_vector(products, products, _INTS(list(range(first, 2 * WIDTH, 2))))
            for first in (0, 1)
        )
        return builder.sitofp(builder.add(even, odd), _FLOATS)

    return _VECTOR(codes, types.intp, query, types.intp), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The horizontal sum of a vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        return _call(builder, name, _F32, [_F32(0), args[0]], fastmath=("reassoc", "nsz"))

    return types.float32(_VECTOR), emit


@intrinsic
def totals(_: Any, values: Any) -> Any:
    """The horizontal sums of a tuple of up to `WIDTH` vectors, as one vector padded with zeros."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def fold(a: Any, b: Any, left: list[int], apart: int) -> Any:
            picks = (ir.Constant(_INTS, [at + shift for at in left]) for shift in (0, apart))
            return builder.fadd(*(builder.shuffle_vector(a, b, pick) for pick in picks))

        parts = cgutils.unpack_tuple(builder, args[0]) + [_all(0)] * (WIDTH - len(values))
        while len(parts) > 2:  # neighbours first, within each half, where shuffles are cheap
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [fold(a, b, [0, 2, 8, 10, 4, 6, 12, 14], 1) for a, b in pairs]
        return fold(parts[0], parts[1], [0, 1, 2, 3, 8, 9, 10, 11], 4)

    return _VECTOR(values), emit


@intrinsic
def exp(_: Any, power: Any) -> Any:
    """`e ** power`, to five digits. Powers are held within ±40, so no result is denormal."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        held = args[0]
        for beyond, limit in ((">", _all(40)), ("<", _all(-40))):
            held = builder.select(builder.fcmp_ordered(beyond, held, limit), limit, held)
        twos = builder.fmul(held, _all(math.log2(math.e)))
        rounder = _all(1.5 * 2**23)  # adding this leaves the nearest integer in the low bits
        shifted = builder.bitcast(builder.fadd(twos, rounder), _INTS)
        whole = builder.sub(shifted, builder.bitcast(rounder, _INTS))
        rest = builder.fsub(twos, builder.sitofp(whole, _FLOATS))
        series = _all(math.log(2) ** 5 / math.factorial(5))
        for degree in reversed(range(5)):
            term = _all(math.log(2) ** degree / math.factorial(degree))
            series = _call(builder, f"llvm.fmuladd.v{WIDTH}f32", _FLOATS, [series, rest, term])
        exponent = builder.shl(whole, ir.Constant(_INTS, [23] * WIDTH))
        return builder.bitcast(builder.add(builder.bitcast(series, _INTS), exponent), _FLOATS)

    return _VECTOR(_VECTOR), emit


def _hint(write: int, locality: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        byte = element_pointer(context, builder, signature.args[0], *args)
        flags = _I32(write), _I32(locality), _I32(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [byte, *flags])

    return emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to load the cache line at `at`. Any offset is safe, even outside the array."""
    return types.void(array, types.intp), _hint(write=1, locality=3)


@intrinsic
def prefetch_once(_: Any, array: Any, at: Any) -> Any:
    """A non-temporal `prefetch`, for a line that is read once and should evict no other."""
    return types.void(array, types.intp), _hint(write=0, locality=0)


@inlined
def prefetch_row(matrix: Array, row: int) -> None:
    """Prefetch a whole row of a matrix."""
    start = np.int64(row) * matrix.shape[1]
    for column in range(0, matrix.shape[1], CACHE_LINE // matrix.itemsize):
        prefetch(matrix, start + column)
