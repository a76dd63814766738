"""Parts: files of named raw arrays that never change once written.

A part is its arrays, a table of contents in JSON, and that table's offset. The table holds each
array's checksum and the part's name holds the table's, so a name in the manifest vouches for all.
numba checks no bounds, so arrays leave here only with their checksum, shape and range checked.
"""

import io
import math
import mmap
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from nearword.arrays import Array, Ints
from nearword.core.strings import PADDING, StringTable
from nearword.errors import StoreError

SUFFIX = ".part"
_ALIGNMENT = 64
_OFFSET_BYTES = 8

Arrays = Mapping[str, Array] | Iterable[tuple[str, Array]]


class _Entry(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    offset: int
    checksum: int


def write_part(write: Callable[[Any], object], kind: str, arrays: Arrays) -> str:
    """Write a part, each array as soon as it comes, and return its name."""
    entries, offset = {}, 0
    for name, array in arrays.items() if isinstance(arrays, Mapping) else arrays:
        raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        entries[name] = _Entry(array.dtype.str, array.shape, offset, xxh3_64_intdigest(raw))
        write(raw)
        write(padding := bytes(-len(raw) % _ALIGNMENT))
        offset += len(raw) + len(padding)
    contents = msgspec.json.encode(entries)
    write(contents + offset.to_bytes(_OFFSET_BYTES, "little"))
    return f"{kind}-{xxh3_64_hexdigest(contents)}{SUFFIX}"


def kind_of(name: str) -> str:
    """What the part with this name or path holds, such as "segment"."""
    return Path(name).name.partition("-")[0]


def remedy(name: str) -> str:
    """What to do about a part that is lost or damaged."""
    if kind_of(name) in ("model", "column"):
        return "`nearword index --rebuild` makes it again from the stored documents."
    return "Restore it from a copy; or once it is removed, `nearword recover` keeps the rest."


def string_arrays(name: str, table: StringTable) -> dict[str, Array]:
    """A string table as arrays of a part."""
    return {f"{name}.{field}": array for field, array in table._asdict().items()}


def json_array(value: Any) -> Array:
    """A JSON value as an array of a part."""
    return np.frombuffer(msgspec.json.encode(value), np.uint8)


class Part:
    """The arrays of one part, each checked when it is first read."""

    def __init__(self, path: str, buffer: Any) -> None:
        self.path = path  # its path, or in memory its name
        self._buffer = buffer
        self._bytes = np.frombuffer(buffer, np.uint8)
        self.size = len(self._bytes)
        contents = buffer[int.from_bytes(buffer[-_OFFSET_BYTES:], "little") : -_OFFSET_BYTES]
        self.require(path.endswith(f"-{xxh3_64_hexdigest(contents)}{SUFFIX}"), "its contents")
        self._entries: dict[str, _Entry] = self.decode(contents, dict[str, _Entry], "its contents")
        self._verified: set[str] = set()
        self.contents: Any = None  # for its reader to keep, once all is checked

    @classmethod
    def of(cls, kind: str, arrays: Arrays) -> "Part":
        """A part that lives in memory."""
        buffer = io.BytesIO()
        return cls(write_part(buffer.write, kind, arrays), buffer.getvalue())

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def shape(self, name: str) -> tuple[int, ...]:
        """An array's shape, without reading it."""
        self.require(name in self._entries, name)
        return self._entries[name].shape

    def array(self, name: str, dtype: Any, *shape: int | None, below: int | None = None) -> Array:
        """An array of this type and shape (None: any length), its values all under `below`.

        In a signed array with such a bound, -1 stands for "none".
        """
        found = self.shape(name)
        array = self.unchecked(name, dtype)
        sizes = zip(shape, found, strict=False)
        self.require(len(found) == len(shape) and all(a in (None, b) for a, b in sizes), name)
        self._check_sum(name)
        if below is not None and array.size:
            self.require(int(array.max()) < below, name)
            self.require(array.dtype.kind == "u" or array.min() >= -1, name)
        return array

    def unchecked(self, name: str, dtype: Any) -> Array:
        """An array whose contents carry their own checksums. It must not reach a kernel."""
        shape, stored = self.shape(name), np.dtype(self._entries[name].dtype)
        self.require(np.issubdtype(stored, dtype), name)
        return self._raw(name).view(stored).reshape(shape)

    def arrays(self) -> Iterator[tuple[str, Array]]:
        """Every array, as `write_part` takes them."""
        for name in self._entries:
            self._check_sum(name)
            yield name, self.unchecked(name, np.generic)

    def offsets(self, name: str, count: int | None, total: int) -> Ints:
        """The `count + 1` offsets that cut an array of length `total` into consecutive slices."""
        offsets = self.array(name, np.int64, None if count is None else count + 1)
        rising = len(offsets) > 0 and offsets[0] == 0 and (offsets[1:] >= offsets[:-1]).all()
        self.require(rising and offsets[-1] == total, name)
        return offsets

    def strings(self, name: str) -> StringTable:
        """A string table."""
        data = self.array(f"{name}.data", np.uint8, None)
        offsets = self.offsets(f"{name}.offsets", None, len(data) - PADDING)
        slots = self.array(f"{name}.slots", np.uint32, None, below=len(offsets))
        ended = (offsets[1:] > offsets[:-1]).all() and not data[offsets[1:] - 1].any()
        self.require(ended and len(slots).bit_count() == 1 and not slots.all(), name)
        return StringTable(data, offsets, slots)

    def json(self, name: str, kind: Any) -> Any:
        """A JSON value of this type."""
        return self.decode(self.array(name, np.uint8, None).data, kind, name)

    def decode(self, text: Any, kind: Any, name: str) -> Any:
        """JSON that came out of this part."""
        try:
            return msgspec.json.decode(text, type=kind)
        except ValueError as error:
            raise self.damage(name) from error

    def check(self) -> None:
        """Read everything again, and compare it with its checksum."""
        self._verified.clear()
        for name in self._entries:
            self._check_sum(name)

    def release(self) -> None:
        """Give back the memory of what has been read. It comes from the file again when needed."""
        if hasattr(self._buffer, "madvise"):
            self._buffer.madvise(mmap.MADV_DONTNEED)

    def require(self, condition: Any, name: str) -> None:
        """Report damage in `name` unless the condition holds."""
        if not condition:
            raise self.damage(name)

    def damage(self, name: str) -> StoreError:
        """The error for damage in `name`."""
        return StoreError(f"{self.path} is cut off or altered ({name}). {remedy(self.path)}")

    def _raw(self, name: str) -> Array:
        entry = self._entries[name]
        size = math.prod(entry.shape) * np.dtype(entry.dtype).itemsize
        raw = self._bytes[entry.offset :][:size]
        self.require(len(raw) == size, name)
        return raw

    def _check_sum(self, name: str) -> None:
        if name not in self._verified:
            found = xxh3_64_intdigest(self._raw(name).data)
            self.require(found == self._entries[name].checksum, name)
            self._verified.add(name)
