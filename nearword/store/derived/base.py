"""Derived data: what is computed from the segments and the model, and stored beside them.

Each kind is an immutable value that names its contents, such as `DocumentEmbeddings("idf")`. A
ranker lists those that it reads; one that the index lacks is computed on the spot if that is quick.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from nearword.arrays import Array
from nearword.errors import NearwordError
from nearword.store.model import Model
from nearword.store.parts import Part
from nearword.store.snapshot import SegmentReader, Snapshot

PART_KIND = "column"  # what the stored format calls derived data

Contents = TypeVar("Contents")
Encode = Callable[[list[str]], Any]
# Runs a function on each tuple of arguments: here, or on a cluster's workers.
Executor = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]

# In comparisons of two vectors, of which a core makes a few hundred million a second.
QUICK_WHEN_SEARCHING = 3e8
QUICK_WHEN_INDEXING = 1.5e9


class NotPreparedError(NearwordError):
    """A ranker needs something that the index lacks, and that takes too long to work out now."""


class Tools(NamedTuple):
    """What computing derived data may use, beyond the index."""

    threads: int | None = None
    encode: Encode | None = None
    earlier: tuple[str, ...] = ()  # parts of the same derived data, perhaps with passages to copy


class DerivedData(msgspec.Struct, frozen=True):
    """Something that a ranker reads, and that an index can store. Its `tag` is in the format."""

    @property
    def key(self) -> str:
        """Its name in the manifest."""
        return msgspec.json.encode(self).decode()

    def cost(self, snapshot: Snapshot, passages: int) -> float:
        """How many comparisons of two vectors it takes for so many passages."""
        return 0


class SegmentData(DerivedData, Generic[Contents], frozen=True):
    """Derived data with a part for each segment, and in it a value for each passage."""

    def inputs(self) -> tuple["SegmentData[Any]", ...]:
        """The other derived data that `compute` reads."""
        return ()

    def compute(self, snapshot: Snapshot, reader: SegmentReader, tools: Tools) -> dict[str, Array]:
        """The arrays of its part for one segment."""
        raise NotImplementedError

    def read(self, part: Part, passages: int, snapshot: Snapshot) -> Contents:
        """The contents of a part that `compute` made, with shapes and ranges checked."""
        raise NotImplementedError

    def outdated(self, snapshot: Snapshot, reader: SegmentReader) -> bool:
        """Whether changes to other segments call for computing it again."""
        return False

    def of(self, snapshot: Snapshot, reader: SegmentReader) -> Contents:
        """Its contents for one segment, from the stored part, or else computed and cached."""
        return reader.memo.get(self, self._open, snapshot, reader)

    def _open(self, snapshot: Snapshot, reader: SegmentReader) -> Contents:
        if name := reader.entry.columns.get(self.key):
            part = snapshot.parts[name]
        else:
            lacking = (each for each in snapshot.segments if self.key not in each.entry.columns)
            require_quick(self.cost(snapshot, sum(each.segment.passages for each in lacking)))
            key = self, snapshot.manifest.model  # it depends on no more, so it outlasts the commit
            part = reader.segment.memo.get(key, self._computed, snapshot, reader)
        if part.contents is None:
            part.contents = self.read(part, reader.segment.passages, snapshot)
        contents: Contents = part.contents
        return contents

    def _computed(self, snapshot: Snapshot, reader: SegmentReader) -> Part:
        return Part.of(PART_KIND, self.compute(snapshot, reader, Tools()))


def require_quick(cost: float) -> None:
    """Raise `NotPreparedError` if so many vector comparisons would keep a search waiting."""
    if cost > QUICK_WHEN_SEARCHING:
        raise NotPreparedError


def model_of(snapshot: Snapshot) -> Model:
    """The model, for code that runs only where there is one."""
    assert snapshot.model
    return snapshot.model
