"""Short names for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ids = NDArray[np.uint32]  # unsigned, which spares kernels the check for negative indices
Ints = NDArray[np.int64]


def offsets_of(sizes: Any) -> Ints:
    """Where consecutive slices of these sizes start, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def ranges(starts: Array, ends: Array) -> Ints:
    """`range(start, end)` for each pair, joined into one array."""
    sizes = ends.astype(np.int64) - starts
    offsets = offsets_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def greatest(values: Array, k: int) -> Ints:
    """The indices of the k greatest values, the greatest first. Ties keep their order."""
    near = np.arange(len(values))
    if k < len(values):
        near = near[values >= np.partition(values, -k)[-k]]
    best: Ints = near[np.argsort(-values[near], kind="stable")[:k]]
    return best


def unit(vectors: Array) -> Floats:
    """Vectors, along the last axis, scaled to length 1. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = (vectors / np.maximum(lengths, 1e-12)).astype(np.float32, copy=False)
    return scaled


def native(value: Any) -> Any:
    """A NumPy scalar as the Python type that matches it, and anything else as it is."""
    return value.item() if isinstance(value, np.generic) else value


def read_only(array: Array) -> Array:
    """A view that looks like a mapped array, so that one compiled kernel serves both kinds."""
    view = array.view()
    view.flags.writeable = False
    return view


class Growing:
    """An append-only array with spare capacity. Other threads may read it meanwhile."""

    def __init__(self, dtype: Any, start: Any = ()) -> None:
        self._buffer, self.size = np.array(start, dtype), len(start)

    @property
    def array(self) -> Array:
        """A view of the values so far."""
        return self._buffer[: self.size]

    def extend(self, values: Any) -> None:
        """Append these values."""
        size = self.size + len(values)
        if size > len(self._buffer):
            larger = np.empty(4 * size, self._buffer.dtype)  # untouched pages cost no memory
            larger[: self.size] = self.array
            self._buffer = larger
        self._buffer[self.size : size] = values
        self.size = size
