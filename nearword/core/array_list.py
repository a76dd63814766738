"""Any number of arrays as one argument of a kernel, so that one call can read every segment.

An `ArrayList` is a pointer table: the address and length of each array. It is viewed as their
dtype, so that the compiler knows the type of what `array_at` returns.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearword.arrays import Array, read_only
from nearword.core.jit import intrinsic
from nearword.core.pointers import elements_in, load_at

ArrayList = Array


class _PointerTable(bytearray):
    """The memory of an `ArrayList`, which keeps alive the arrays that it points to."""

    arrays: list[Array]


def array_list(arrays: Iterable[Array], dtype: Any) -> ArrayList:
    """A list of these arrays, flattened. Only those of another dtype or layout are copied."""
    flat = [np.ascontiguousarray(array, dtype).ravel() for array in arrays]
    table = _PointerTable(np.array([(array.ctypes.data, len(array)) for array in flat], np.int64))
    table.arrays = flat
    return read_only(np.frombuffer(table, dtype))


@intrinsic
def array_at(_: Any, arrays: Any, number: Any) -> Any:
    """`arrays[number]`, for an `ArrayList`."""
    kind = arrays.copy(readonly=False)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table = context.make_array(arrays)(context, builder, args[0])
        entry = ir.ArrayType(ir.IntType(64), 2)
        at = builder.mul(args[1], args[1].type(elements_in(context, arrays, entry)))
        address, length = cgutils.unpack_tuple(
            builder, load_at(context, builder, arrays, args[0], at, entry)
        )
        return context.populate_array(
            context.make_array(kind)(context, builder),
            data=builder.inttoptr(address, table.data.type),
            shape=[length],
            strides=[table.itemsize],
            itemsize=table.itemsize,
            meminfo=None,
        )._getvalue()

    return kind(arrays, types.intp), emit
