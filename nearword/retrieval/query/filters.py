"""Filters: values that say which documents may be hits. They never change a score."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearword.arrays import Bools, read_only
from nearword.store.snapshot import SegmentReader, Snapshot


class Filter(ABC):
    """A condition on documents. It is hashable, and can be sent to a worker."""

    @abstractmethod
    def documents(self, snapshot: Snapshot, reader: SegmentReader) -> Bools:
        """Which of a segment's documents pass, whether live or not."""

    def fields(self) -> Iterator[str]:
        """The fields that it names."""
        return iter(())


@dataclass(frozen=True)
class All(Filter):
    """Passes what every part passes."""

    parts: tuple[Filter, ...]

    def documents(self, snapshot: Snapshot, reader: SegmentReader) -> Bools:
        passed = np.ones(reader.segment.documents, bool)
        for part in self.parts:
            passed &= part.documents(snapshot, reader)
        return passed

    def fields(self) -> Iterator[str]:
        return (name for part in self.parts for name in part.fields())


@dataclass(frozen=True)
class Not(Filter):
    """Passes what its part does not."""

    part: Filter

    def documents(self, snapshot: Snapshot, reader: SegmentReader) -> Bools:
        return ~self.part.documents(snapshot, reader)

    def fields(self) -> Iterator[str]:
        return self.part.fields()


def any_of(*parts: Filter) -> Filter:
    """What passes at least one part."""
    return parts[0] if len(parts) == 1 else Not(All(tuple(map(Not, parts))))


def all_of(*parts: Filter | None) -> Filter | None:
    """What passes every part that is not None."""
    given = tuple(part for part in parts if part is not None)
    return All(given) if len(given) > 1 else next(iter(given), None)


def allowed_passages(snapshot: Snapshot, where: Filter | None) -> Bools:
    """The live passages of the documents that pass."""
    if where is None:
        return snapshot.live_passages
    return snapshot.filtered.get(where, _passages, snapshot, where)


def _passages(snapshot: Snapshot, where: Filter) -> Bools:
    passed = snapshot.join([where.documents(snapshot, each) for each in snapshot.segments], bool)
    return read_only(passed.take(snapshot.passage_map.documents_of) & snapshot.live_passages)
