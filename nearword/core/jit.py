"""The decorators that make a Python function compiled code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import extending

from nearword.core.cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}
ZERO = cast(int, np.int64(0))  # for a literal 0, numba would compile a function over again


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and checks no bounds."""
    return _cached(function, _OPTIONS)


def strict(function: Function) -> Function:
    """A `kernel` without fast math, so that it rounds alike wherever it is inlined."""
    return _cached(function, _OPTIONS | {"fastmath": False})


def _cached(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(**options)(function)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile a step of other kernels. It allocates nothing, so it counts no references."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, _nrt=False)(function))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation of kernels in LLVM's own terms."""
    return cast(Callable[..., Any], extending.intrinsic(typer))
