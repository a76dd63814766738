"""A snapshot: one commit, opened. Its segments' passages and documents are numbered end to end."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from nearword.arrays import Array, Bools, Ids, Ints, offsets_of, ranges, read_only
from nearword.core.memo import Memo
from nearword.core.strings import merged_order
from nearword.errors import StoreError
from nearword.store.directory import Directory
from nearword.store.manifest import Manifest, SegmentEntry
from nearword.store.model import Model
from nearword.store.parts import Part, remedy
from nearword.store.segment import Segment
from nearword.text.analysis.analyzer import Analyzer
from nearword.text.analysis.languages import NO_LANGUAGE
from nearword.text.documents import Document


class SegmentReader:
    """A segment in a snapshot: its range of passage and document numbers, and its live docs."""

    def __init__(
        self,
        entry: SegmentEntry,
        segment: Segment,
        deleted: Part | None,
        passage_base: int,
        document_base: int,
    ) -> None:
        self.entry, self.segment, self._deleted = entry, segment, deleted
        self.passages = slice(passage_base, passage_base + segment.passages)
        self.documents = slice(document_base, document_base + segment.documents)
        self.dead = deleted.shape("deleted")[0] if deleted else 0
        self.memo = Memo()  # for what others work out from it in this commit

    @cached_property
    def live_documents(self) -> Bools:
        """Whether each document lives."""
        live = np.ones(self.segment.documents, bool)
        if self._deleted:
            live[self._deleted.array("deleted", np.uint32, None, below=len(live))] = False
        return live

    @cached_property
    def live_passages(self) -> Bools:
        """Whether each passage lives."""
        return read_only(self.live_documents.repeat(np.diff(self.segment.first_passages)))

    def hide(self, hidden: Bools) -> None:
        """Treat more documents as deleted. Call it before anything else reads this."""
        self.live_documents = self.live_documents & ~hidden
        self.dead = self.segment.documents - int(self.live_documents.sum())

    def read(self, chosen: Bools | bool = True) -> Iterator[Document]:
        """The live documents, or those of them that are chosen."""
        return self.segment.read(np.flatnonzero(self.live_documents & chosen))


class PassageMap(NamedTuple):
    """The passage-to-document map, both ways, and the id ranks that break ties between passages."""

    first_passages: Ints
    documents_of: Ids
    id_ranks: Ids  # of each passage, when passages are in the order of their documents' ids
    by_id_rank: Ids


class Parts(dict[str, Part]):
    """A commit's parts. One that could not be opened is an error only for those who need it."""

    def __init__(self, directory: Directory, names: set[str], opened: Mapping[str, Part]) -> None:
        self.lost: dict[str, str] = {}  # and why
        for name in names:
            try:
                self[name] = opened.get(name) or directory.read(name)
            except FileNotFoundError as error:
                self.lost[name] = f"the index has lost {error.filename or name}. {remedy(name)}"
            except StoreError as error:
                self.lost[name] = str(error)

    def __missing__(self, name: str) -> Part:
        raise StoreError(self.lost[name])

    def require_all(self) -> None:
        """Raise the error of any part that is lost."""
        if self.lost:
            raise StoreError(min(self.lost.values()))


class Snapshot:
    """One commit. It holds all of its files open, so later commits do not disturb it."""

    isolated = False  # whether it is a view, which hides the other documents

    def __init__(
        self, directory: Directory, manifest: Manifest, earlier: "Snapshot | None" = None
    ) -> None:
        """Open a commit. What an `earlier` snapshot has opened and checked is shared with it."""
        self.directory, self.manifest = directory, manifest
        self.parts: Parts = Parts(directory, manifest.parts(), earlier.parts if earlier else {})
        segments = {each.entry.part: each.segment for each in earlier.segments} if earlier else {}
        self.segments: list[SegmentReader] = []
        self.passages = self.numbered = 0  # the latter is Lucene's `maxDoc`: deleted ones count
        for entry in manifest.segments:
            segment = segments.get(entry.part) or Segment(self.parts[entry.part])
            deleted = self.parts[entry.deleted] if entry.deleted else None
            reader = SegmentReader(entry, segment, deleted, self.passages, self.numbered)
            self.segments.append(reader)
            self.passages += segment.passages
            self.numbered += segment.documents
        same_model = earlier and earlier.manifest.model == manifest.model
        self._model: Model | None = earlier._model if earlier and same_model else None
        self.analyzer: Analyzer = manifest.analyzer or Analyzer.create(
            manifest.options.get("language", NO_LANGUAGE).split(",")
        )
        if earlier and earlier.analyzer == self.analyzer:
            self.analyzer = earlier.analyzer  # which knows some words already
        self.memo = Memo()  # for what others work out from this commit
        self.filtered = Memo(128)  # the same by filter, apart, as an app may have many

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens the same files."""
        return _reopen, (self.directory, self.manifest)

    @classmethod
    def latest(cls, directory: Directory, earlier: "Snapshot | None" = None) -> "Snapshot":
        """The latest commit, which is `earlier` itself if nothing has changed."""
        manifest = directory.manifest()
        while manifest is not None:
            if earlier and earlier.manifest == manifest and not earlier.parts.lost:
                return earlier
            # Parts are missing if they are lost, or if a writer has just moved on.
            tried = manifest
            try:
                snapshot = cls(directory, tried, earlier)
                if not snapshot.parts.lost or (manifest := directory.manifest()) == tried:
                    return snapshot
            except StoreError:
                if (manifest := directory.manifest()) == tried:
                    raise
        raise StoreError(
            f"there is no index at {directory.path}. "
            "Make one with `nearword index SOURCE`, or name another with --index."
        )

    def changed(self, **changes: Any) -> "Snapshot":
        """A snapshot of this manifest with some fields replaced. Nothing is committed."""
        return Snapshot(self.directory, replace(self.manifest, **changes), self)

    @property
    def model(self) -> Model | None:
        """The word vectors, if any have been trained."""
        if self._model is None and self.manifest.model:
            self._model = Model(self.parts[self.manifest.model])
        return self._model

    @cached_property
    def documents(self) -> int:
        """How many documents live."""
        return self.numbered - sum(reader.dead for reader in self.segments)

    @cached_property
    def bases(self) -> Ints:
        """The doc bases: where each segment's passages start, and where the last one's end."""
        return offsets_of([reader.segment.passages for reader in self.segments])

    @cached_property
    def live_passages(self) -> Bools:
        """Whether each passage lives."""
        return self.join([reader.live_passages for reader in self.segments], bool)

    @cached_property
    def lengths(self) -> Ids:
        """The number of terms in each passage."""
        return self.join([reader.segment.lengths for reader in self.segments], np.uint32)

    @cached_property
    def size(self) -> tuple[int, int]:
        """How many passages live, and how many terms they hold."""
        live = [reader.segment.lengths[reader.live_passages] for reader in self.segments]
        return sum(map(len, live)), sum(int(each.sum(dtype=np.int64)) for each in live)

    @cached_property
    def passage_map(self) -> PassageMap:
        """Which passages make which document."""
        segments = [reader.segment for reader in self.segments]
        sizes = self.join([np.diff(segment.first_passages) for segment in segments], np.int64)
        first_passages = offsets_of(sizes)
        documents_of = np.arange(self.numbered, dtype=np.uint32).repeat(sizes)
        by_id_rank: Array = merged_order([(each.ids, each.id_order) for each in segments])
        if self.passages != self.numbered:
            by_id_rank = ranges(first_passages[by_id_rank], first_passages[by_id_rank + 1])
        id_ranks = np.zeros(self.passages, np.uint32)
        id_ranks[by_id_rank] = np.arange(self.passages)
        return PassageMap(first_passages, documents_of, id_ranks, by_id_rank.astype(np.uint32))

    @cached_property
    def ids(self) -> Array:
        """Each document's id, as an array of strings."""
        return self.join([reader.segment.id_strings for reader in self.segments], object)

    @staticmethod
    def join(arrays: Sequence[Array], dtype: Any) -> Array:
        """The segments' arrays end to end, read-only. A single one is not copied."""
        if len(arrays) > 1:
            return read_only(np.concatenate(arrays))
        return read_only(arrays[0] if arrays else np.empty(0, dtype))

    def shard(self, number: int) -> list[SegmentReader]:
        """The segments of one shard."""
        return [reader for reader in self.segments if reader.entry.shard == number]

    def only(self, shard: int) -> "Snapshot":
        """The same commit, as if it had just one of its shards."""
        entries = (entry for entry in self.manifest.segments if entry.shard == shard)
        return self.memo.get((Snapshot, shard), lambda: self.changed(segments=tuple(entries)))

    def find(self, ids: Sequence[str]) -> Ints:
        """The number of the live document with each id, or -1."""
        numbers = np.full(len(ids), -1)
        for reader in self.segments:
            found = reader.segment.ids.find(ids)
            here = (found >= 0) & reader.live_documents[found]
            numbers[here] = found[here] + reader.documents.start
        return numbers

    def locate(self, number: int) -> tuple[SegmentReader, int]:
        """A document's segment, and its number there."""
        reader = self.segments[bisect_right(self._document_ends, number)]
        return reader, number - reader.documents.start

    def document(self, number: int) -> Document:
        """A stored document."""
        reader, inside = self.locate(number)
        return next(reader.segment.read(np.array([inside])))

    @cached_property
    def _document_ends(self) -> list[int]:
        return list(accumulate(reader.segment.documents for reader in self.segments))


_last_sent: Snapshot | None = None


def _reopen(directory: Directory, manifest: Manifest) -> Snapshot:
    """A worker keeps the snapshot that it was last sent, so its segments stay open and checked."""
    global _last_sent
    last = _last_sent if _last_sent and _last_sent.directory.path == directory.path else None
    if last is None or last.manifest != manifest:
        last = _last_sent = Snapshot(directory, manifest, last)
    return last
