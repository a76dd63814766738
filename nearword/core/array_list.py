"""Any number of arrays as one argument of a kernel, so that one call can read every segment.

A shelf holds the address and the length of each. It has their type, for the compiler to see.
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
    """A shelf's memory, which keeps alive what it points to."""

    arrays: list[Array]


def array_list(arrays: Iterable[Array], dtype: Any) -> ArrayList:
    """A shelf of these arrays, flattened. They are copied only if they have another type."""
    flat = [np.ascontiguousarray(array, dtype).ravel() for array in arrays]
    places = _PointerTable(np.array([(array.ctypes.data, len(array)) for array in flat], np.int64))
    places.arrays = flat
    return read_only(np.frombuffer(places, dtype))


@intrinsic
def array_at(_: Any, arrays: Any, number: Any) -> Any:
    """One array of a shelf."""
    kind = arrays.copy(readonly=False)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        held, array = (
            context.make_array(arrays)(context, builder, args[0]),
            context.make_array(kind),
        )
        place = ir.ArrayType(ir.IntType(64), 2)
        at = builder.mul(args[1], args[1].type(elements_in(context, arrays, place)))
        address, length = cgutils.unpack_tuple(
            builder, load_at(context, builder, arrays, args[0], at, place)
        )
        return context.populate_array(
            array(context, builder),
            data=builder.inttoptr(address, held.data.type),
            shape=[length],
            strides=[held.itemsize],
            itemsize=held.itemsize,
            meminfo=None,
        )._getvalue()

    return kind(arrays, types.intp), emit
