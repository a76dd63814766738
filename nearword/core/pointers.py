"""Raw reads and writes of arrays, for intrinsics. They obey `NUMBA_BOUNDSCHECK`, as indexing does.

Pointers are opaque, so each access names its type.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils


def element_pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    """The address of element `at` of a C-contiguous array, which may lie outside it."""
    data = context.make_array(array_type)(context, builder, array).data
    pointer = builder.gep(data, [at], source_etype=context.get_data_type(array_type.dtype))
    pointer.type = ir.PointerType()  # numba's own pointers are typed, and a bitcast would keep that
    return pointer


def elements_in(context: Any, array_type: Any, kind: Any) -> Any:
    """How many of an array's elements one value of the LLVM type `kind` covers."""
    element = context.get_data_type(array_type.dtype)
    return context.get_abi_sizeof(kind) // context.get_abi_sizeof(element)


def load_at(context: Any, builder: Any, array_type: Any, array: Any, at: Any, kind: Any) -> Any:
    """A value of the LLVM type `kind`, read from element `at` on."""
    _check_bounds(context, builder, array_type, array, at, kind)
    pointer = element_pointer(context, builder, array_type, array, at)
    return builder.load(pointer, typ=kind, align=1)


def store_at(context: Any, builder: Any, array_type: Any, array: Any, at: Any, value: Any) -> None:
    """Write an LLVM value from element `at` on."""
    _check_bounds(context, builder, array_type, array, at, value.type)
    builder.store(value, element_pointer(context, builder, array_type, array, at), align=1)


def _check_bounds(
    context: Any, builder: Any, array_type: Any, array: Any, at: Any, kind: Any
) -> None:
    if context.enable_boundscheck:
        size = context.make_array(array_type)(context, builder, array).nitems
        for index in (at, builder.add(at, at.type(elements_in(context, array_type, kind) - 1))):
            cgutils.do_boundscheck(context, builder, index, size)
