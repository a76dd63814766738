"""A table of distinct strings in three flat arrays, so that it can be mapped from a file."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from nearword.arrays import Array, Bytes, Ids, Ints, offsets_of, read_only
from nearword.core.jit import inlined, intrinsic, kernel
from nearword.core.pointers import load_at
from nearword.core.simd import prefetch

PADDING = 8  # strings are read eight bytes at a time, so buffers end with this many spare ones
_RECENT_BITS = 14
_BLOCK = 256
_U64 = np.uint64
_MIX = _U64(0x9E3779B97F4A7C15)


class StringTable(NamedTuple):
    """Strings by number and numbers by string. No string may hold a NUL."""

    data: Bytes  # UTF-8, each string followed by a NUL
    offsets: Ints
    slots: Ids  # open addressing: a string's number plus one, or 0 where free

    @property
    def size(self) -> int:
        """How many strings there are."""
        return len(self.offsets) - 1

    def string(self, number: int) -> str:
        """The string with this number."""
        return self.data[self.offsets[number] : self.offsets[number + 1] - 1].tobytes().decode()

    def strings(self, first: int = 0) -> list[str]:
        """Every string from the `first` on, in order."""
        return _split(self.data[self.offsets[first] : self.offsets[-1]])

    def take(self, numbers: Ints) -> list[str]:
        """The strings with these numbers."""
        return _split(_gather(self.data, self.offsets, numbers))

    def find(self, strings: Sequence[str]) -> Ints:
        """The number of each string, or -1."""
        found = np.empty(len(strings), np.int64)
        find_joined(*self, joined(strings), found)
        return found

    def find_table(self, other: "StringTable") -> Ints:
        """The number here of each string of another table, or -1."""
        found = np.empty(other.size, np.int64)
        find_joined(*self, other.data, found)
        return found

    def starting_with(self, prefix: str) -> Ints:
        """The numbers of the strings that have this prefix."""
        return _starting_with(self.data, self.offsets, joined([prefix])[: -1 - PADDING])


class Interner:
    """A string table that grows. Strings are numbered in order of first occurrence."""

    def __init__(self, capacity: int = 1) -> None:
        self._size = 0
        self._data = np.zeros(PADDING, np.uint8)
        self._offsets = np.zeros(1, np.int64)
        self._recent = np.zeros((1 << _RECENT_BITS, 2), np.uint64)
        self._grow(max(capacity, 1))

    def add(self, text: Bytes, edges: Ids) -> Ids:
        """The number of each `text[edges[2 * i]:edges[2 * i + 1]]`. `text` ends with padding."""
        numbers, done = np.empty(len(edges) // 2, np.uint32), 0
        self._reserve_bytes(len(text) + len(numbers))
        while done < len(numbers):
            if self._size == len(self._offsets) - 1:
                self._grow(2 * self._size)
            table = self._data, self._offsets, self._slots, self._recent
            done, self._size = _intern(*table, self._size, text, edges, numbers, done)
        return numbers

    def add_strings(self, strings: Sequence[str]) -> Ids:
        """The number of each string."""
        text, edges = joined(strings).copy(), np.zeros(2 * len(strings), np.uint32)
        edges[1::2] = np.flatnonzero(text == 0)[: len(strings)]
        edges[2::2] = edges[1:-1:2] + 1
        return self.add(text, edges)

    def add_table(self, other: StringTable, chosen: Array) -> Ids:
        """The number of each of another table's chosen strings."""
        edges = np.column_stack([other.offsets[chosen], other.offsets[chosen + 1] - 1])
        return self.add(other.data.copy(), edges.astype(np.uint32).ravel())

    def table(self) -> StringTable:
        """The strings so far, read-only like a table from a file."""
        offsets = self._offsets[: self._size + 1]
        data = self._data[: offsets[-1] + PADDING]
        return StringTable(read_only(data), read_only(offsets), read_only(self._slots))

    def _reserve_bytes(self, more: int) -> None:
        needed = self._offsets[self._size] + more + PADDING
        if needed > len(self._data):
            self._data = np.pad(self._data, (0, needed))

    def _grow(self, capacity: int) -> None:
        self._offsets = np.pad(self._offsets, (0, capacity - self._size))
        self._slots = np.zeros(1 << (2 * capacity - 1).bit_length(), np.uint32)
        _rehash(self._data, self._offsets, self._slots, self._size)


def intern(strings: Sequence[str]) -> tuple[StringTable, Ids]:
    """A table of the distinct strings, in order of first occurrence, and each one's number."""
    interner = Interner(len(strings))
    numbers = interner.add_strings(strings)
    return interner.table(), numbers


def merged_order(sorted_tables: Sequence[tuple[StringTable, Ids]]) -> Ids:
    """The order of several tables' strings, numbered end to end, given the order within each."""
    if len(sorted_tables) == 1:
        return sorted_tables[0][1]
    tables = [table for table, _ in sorted_tables]
    firsts, bases = offsets_of([t.size for t in tables]), offsets_of([len(t.data) for t in tables])
    data = np.concatenate([np.empty(0, np.uint8), *(table.data for table in tables)])
    starts = np.concatenate([bases[:0], *(t.offsets[:-1] + bases[n] for n, t in enumerate(tables))])
    order = np.empty(0, np.uint32)
    for number in np.argsort(np.diff(firsts)):  # the small ones first, so few are moved often
        more = sorted_tables[number][1] + np.uint32(firsts[number])
        earlier, order = order, np.empty(len(order) + len(more), np.uint32)
        _merge(data, starts, earlier, more, order)
    return order


def joined(strings: Sequence[str]) -> Bytes:
    """Strings as kernels read them: UTF-8, each ended by a NUL, and then the padding."""
    text = "\0".join(strings).encode(errors="surrogatepass")
    if text.count(0) > max(len(strings) - 1, 0):  # 0xFF is in no UTF-8, so this matches nothing
        text = b"\0".join(s.encode(errors="surrogatepass").replace(b"\0", b"\xff") for s in strings)
    return np.frombuffer(text + bytes(1 + PADDING), np.uint8)


def _split(text: Bytes) -> list[str]:
    return text.tobytes().decode().split("\0")[:-1]


@intrinsic
def _load_eight(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return load_at(context, builder, array, args[0], args[1], ir.IntType(64))

    return types.uint64(array, types.int64), emit


@inlined
def _eight(text: Bytes, at: int, left: int) -> Any:
    """The next eight bytes as one number; those past the `left` that remain count as zero."""
    return _load_eight(text, at) << _U64(64 - 8 * min(left, 8))


@inlined
def _home(slots: Ids, text: Bytes, start: int, size: int) -> Any:
    """The first slot to try for `text[start:start + size]`."""
    key, at = _U64(size), 0
    while at < size:
        key = (key ^ _eight(text, start + at, size - at)) * _MIX
        key ^= key >> _U64(32)
        at += 8
    return (key * _U64(0xD6E8FEB86659FD93) >> _U64(32)) & _U64(len(slots) - 1)


@inlined
def _slot(data: Bytes, offsets: Ints, slots: Ids, text: Bytes, start: int, size: int) -> Any:
    """The slot that holds `text[start:start + size]`, or the free one where it belongs."""
    slot, mask = _home(slots, text, start, size), _U64(len(slots) - 1)
    while slots[slot]:
        number = _U64(slots[slot])
        held = offsets[number - _U64(1)]
        if offsets[number] - held == size + 1:
            at = 0
            while at < size and (
                _eight(data, held + at, size - at) == _eight(text, start + at, size - at)
            ):
                at += 8
            if at >= size:
                break
        slot = (slot + _U64(1)) & mask
    return slot


@kernel
def find_joined(data: Bytes, offsets: Ints, slots: Ids, text: Bytes, found: Ints) -> None:
    """The number in a table of each `joined` string, or -1."""
    start = 0
    for i in range(len(found)):
        size = 0
        while text[start + size]:
            size += 1
        found[i] = np.int64(slots[_slot(data, offsets, slots, text, start, size)]) - 1
        start += size + 1


@kernel
def _gather(data: Bytes, offsets: Ints, numbers: Ints) -> Bytes:
    size = 0
    for number in numbers:
        size += offsets[number + 1] - offsets[number]
        prefetch(data, offsets[number])
    text, size = np.empty(size, np.uint8), 0
    for number in numbers:
        for byte in data[offsets[number] : offsets[number + 1]]:
            text[size], size = byte, size + 1
    return text


@kernel
def _starting_with(data: Bytes, offsets: Ints, prefix: Bytes) -> Ints:
    found, count = np.empty(len(offsets), np.int64), 0
    for number, start in enumerate(offsets[:-1]):
        at = 0
        while at < len(prefix) and data[start + at] == prefix[at]:  # its NUL stops it in time
            at += 1
        found[count] = number
        count += at == len(prefix)
    return found[:count]


@kernel
def _merge(data: Bytes, starts: Ints, left: Ids, right: Ids, order: Ids) -> None:
    taken = 0
    for at in range(len(order)):
        from_left = at - taken == len(right)
        if taken < len(left) and not from_left:
            a, b = starts[left[taken]], starts[right[at - taken]]
            while data[a] and data[a] == data[b]:  # UTF-8 sorts as the strings do
                a, b = a + 1, b + 1
            from_left = data[a] < data[b]
        order[at] = left[taken] if from_left else right[at - taken]
        taken += from_left


@kernel
def _rehash(data: Bytes, offsets: Ints, slots: Ids, count: int) -> None:
    for number in range(count):
        size = offsets[number + 1] - offsets[number] - 1
        slots[_slot(data, offsets, slots, data, offsets[number], size)] = number + 1


@inlined
def _span(edges: Ids, i: Any) -> tuple[int, int]:
    start = int(edges[_U64(2 * i)])
    return start, int(edges[_U64(2 * i + 1)]) - start


@inlined
def _short_key(text: Bytes, start: int, size: int) -> tuple[Any, Any]:
    """A short string as a number, else 0; and its line in the table of recent strings."""
    key = _eight(text, start, max(size, 1)) * _U64((size > 0) & (size <= 8))
    return key, key * _MIX >> _U64(64 - _RECENT_BITS)


@kernel
def _intern(
    data: Bytes,
    offsets: Ints,
    slots: Ids,
    recent: Array,
    count: int,
    text: Bytes,
    edges: Ids,
    numbers: Ids,
    first: int,
) -> tuple[int, int]:
    """Number the spans from `first` on, until the table is full. Returns spans done and size.

    Most words are in `recent`, a small direct-mapped cache. Memory for the others is prefetched.
    """
    others, homes = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.uint64)
    for begin in range(first, len(numbers), _BLOCK):
        left = 0
        for i in range(begin, min(begin + _BLOCK, len(numbers))):
            key, line = _short_key(text, _span(edges, i)[0], _span(edges, i)[1])
            numbers[_U64(i)], others[_U64(left)] = recent[line, 1], i
            left += (key == 0) | (recent[line, 0] != key)
        for n in range(left):
            start, size = _span(edges, others[n])
            homes[n] = _home(slots, text, start, size)
            prefetch(slots, homes[n])
        for n in range(left):
            prefetch(offsets, slots[homes[n]])
        for n in range(left):
            prefetch(data, offsets[slots[homes[n]]] - 1)
        for i in others[:left]:
            start, size = _span(edges, i)
            slot = _slot(data, offsets, slots, text, start, size)
            if not slots[slot]:
                if count == len(offsets) - 1:
                    return i, count
                for at in range(size):
                    data[offsets[count] + at] = text[start + at]
                offsets[count + 1] = offsets[count] + size + 1
                count += 1
                slots[slot] = count
            key, line = _short_key(text, start, size)
            numbers[_U64(i)] = recent[line, 1] = slots[slot] - 1
            recent[line, 0] = key
    return len(numbers), count
