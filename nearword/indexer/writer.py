"""One write: changes are staged as new parts, and nobody sees them until the commit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from nearword.arrays import Array, Bools
from nearword.indexer.adoption import adopted
from nearword.indexer.builder import Written, choose_analyzer, duplicate_id, write_segments
from nearword.indexer.derived import with_derived, with_edges_redirected, without_model
from nearword.indexer.merge import to_merge
from nearword.indexer.model.training import train_model
from nearword.indexer.model.warm_start import can_start_warm
from nearword.indexer.options import IndexOptions
from nearword.indexer.reanalysis import reanalysed, sample_passages
from nearword.store.derived.base import (
    QUICK_WHEN_INDEXING,
    QUICK_WHEN_SEARCHING,
    DerivedData,
    Encode,
    Executor,
    Tools,
)
from nearword.store.derived.embeddings import DocumentEmbeddings
from nearword.store.derived.encodings import Encodings, encoder_for, require_same_model
from nearword.store.derived.graph import NeighbourGraph
from nearword.store.derived.normalisers import Normalisers, Softmax
from nearword.store.manifest import Manifest, SegmentEntry
from nearword.store.snapshot import SegmentReader, Snapshot
from nearword.text.analysis.analyzer import Analyzer
from nearword.text.analysis.languages import guess_languages
from nearword.text.documents import Document

Result = TypeVar("Result")

_KEPT_BY_REBUILD = "next_serial", "next_id", "needs", "sources", "ranker"
_KINDS = DocumentEmbeddings | NeighbourGraph | Normalisers | Encodings | Softmax


def run_here(function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> list[Result]:
    """The executor of one machine."""
    return [function(*job) for job in jobs]


class Writer:
    """Stages one commit, as Lucene's `IndexWriter` does. `state` has the changes so far.

    Use it inside `directory.writing()`, on a snapshot that was opened there.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        run_options: Mapping[str, Any] = {},
        encode: Encode | None = None,
        executor: Executor = run_here,
    ) -> None:
        self.state = snapshot
        self.directory, self.executor = snapshot.directory, executor
        self.threads: int | None = run_options.get("threads")
        self._run_options, self._encode = run_options, encode
        self._copy_from = snapshot.manifest.segments
        self._retiring = snapshot.manifest.parts()  # readers may be using them at the commit

    @property
    def options(self) -> IndexOptions:
        """The index's options, with those of this run."""
        return IndexOptions.of({**self.state.manifest.options, **self._run_options})

    def stage(self, **changes: Any) -> None:
        """Change the manifest that will be committed."""
        self.state = self.state.changed(**changes)

    @property
    def settings(self) -> tuple[Analyzer | None, IndexOptions, int | None]:
        """What `write_segments` takes after the documents and the directory."""
        return self.state.manifest.analyzer, self.options, self.threads

    def agree_on_analyzer(self, documents: Iterable[Document]) -> None:
        """Shards are written apart, so their analyzer must be chosen first."""
        if self.state.manifest.analyzer is None and self.options.shards > 1:
            analyzer = choose_analyzer(self.options, documents)[0]
            self.stage(analyzer=analyzer)

    def add(self, documents: Iterable[Document]) -> tuple[int, int]:
        """Add documents, each replacing any with its id. Returns how many are new and replaced."""
        if name := self.options.encoder:  # now, as a merge may leave no vector to check it by
            require_same_model(self.state, encoder_for(name, self._encode))
        first, before = len(self.state.segments), self.state.documents
        written = write_segments(documents, self.directory, *self.settings)
        self.append(written, self._smallest_shard())
        replaced = np.array([old for old, _ in self.clashes(first)], np.int64)
        self.delete(replaced)
        return self.state.documents - before, len(replaced)

    def append(self, written: Written, shard: int, new_text: bool = True) -> None:
        """Stage segments that have been written."""
        manifest, first = self.state.manifest, len(self.state.segments)
        serials = enumerate(written.parts, manifest.next_serial)
        self.stage(
            analyzer=manifest.analyzer or written.analyzer,
            segments=(*manifest.segments, *(SegmentEntry(n, part, shard) for n, part in serials)),
            next_serial=manifest.next_serial + len(written.parts),
        )
        if new_text:
            terms = sum(int(reader.segment.lengths.sum()) for reader in self.state.segments[first:])
            self.stage(terms_added=manifest.terms_added + terms)

    def clashes(self, first: int) -> list[tuple[int, int]]:
        """Pairs of live documents with one id: one before segment `first`, one from there on."""
        pairs: list[tuple[int, int]] = []
        segments = self.state.segments
        for at, new in enumerate(segments[first:], first):
            for position, old in enumerate(segments[:at]):
                found = old.segment.ids.find_table(new.segment.ids)
                both = np.flatnonzero((found >= 0) & old.live_documents[found] & new.live_documents)
                olds, news = found[both] + old.documents.start, both + new.documents.start
                if position >= first and len(both):
                    raise duplicate_id(self.state.document(olds[0]), self.state.document(news[0]))
                pairs += zip(olds.tolist(), news.tolist(), strict=True)
        return pairs

    def delete(self, chosen: Array) -> None:
        """Delete the documents with these numbers, or those that a mask chooses."""
        doomed: Bools = np.zeros(self.state.numbered, bool)
        doomed[chosen] = True
        entries = []
        for reader in self.state.segments:
            entry, here = reader.entry, doomed[reader.documents]
            if here.any():
                dead = np.flatnonzero(here | ~reader.live_documents).astype(np.uint32)
                entry = replace(entry, deleted=self.directory.write("deleted", {"deleted": dead}))
            entries.append(entry)
        self.stage(segments=tuple(entries))

    def rebuild(self, options: dict[str, Any]) -> None:
        """Start again from the stored documents, with these options."""
        old = self.state
        if self._encode:  # a sentence model is probed, but a function may be any
            self._copy_from = ()
        kept = {name: getattr(old.manifest, name) for name in _KEPT_BY_REBUILD}
        self.state = Snapshot(self.directory, Manifest(options, **kept))
        self._retiring = set()  # a rebuild is the way to erase deleted text at once
        self.agree_on_analyzer(_documents(old.segments))
        count = self.options.shards
        jobs = [(old, shard, count, *self.settings) for shard in range(count)]
        for shard, written in enumerate(self.executor(_rewrite_shard, jobs)):
            self.append(written, shard)

    def follow_language(self, only_new: bool = False) -> None:
        """Guess the language from the whole collection, unless the user chose it.

        With `only_new`, a guess that just drops a language is ignored, as samples differ by chance.
        """
        analyzer = self.state.manifest.analyzer
        if analyzer and self.state.documents and not self.options.language:
            languages = guess_languages(sample_passages(self.state))
            new, old = set(languages), set(analyzer.languages)
            if new - old if only_new else new != old:
                analyzer = Analyzer.create(languages, self.options.stem)
                entries = (reanalysed(r, analyzer, self.directory) for r in self.state.segments)
                self.stage(analyzer=analyzer, segments=tuple(entries))
                # The model knows none of these terms, so all of the text counts as new.
                self.stage(terms_at_training=0, terms_added=self.state.size[1])

    def train(self, useful: Sequence[DerivedData], afresh: bool = False) -> None:
        """Replace the model. Of the `useful` derived data, keep what takes only seconds."""
        warm = not afresh and can_start_warm(self.state, self.options)
        arrays = train_model(self.state, self.options, warm) if self.options.training else None
        self.stage(
            model=arrays and self.directory.write("model", arrays),
            model_columns={},
            segments=tuple(map(without_model, self.state.manifest.segments)),
            terms_at_training=self.state.size[1],
            terms_added=0,
            serial_at_training=self.state.manifest.next_serial,
        )
        del arrays
        kept = {key: True for key, asked in self.state.manifest.needs.items() if asked}
        for data in useful if self.state.model else ():
            cost = data.cost(self.state, self.state.passages)
            # Warm starts are frequent, so they leave to searches what they can soon work out.
            if cost <= QUICK_WHEN_INDEXING and not (warm and 0 < cost <= QUICK_WHEN_SEARCHING):
                kept.setdefault(data.key, False)
        self.stage(needs=kept)

    def adopt_training(self, before: Snapshot, after: Snapshot) -> None:
        """Take over a training that ran apart on an earlier commit, and keep the changes since."""
        self.state = adopted(self.state, before, after)

    def prepare(self, wanted: Sequence[DerivedData]) -> None:
        """Keep this derived data from now on, whatever it costs."""
        self.stage(needs=self.state.manifest.needs | {data.key: True for data in wanted})

    def merge(self) -> None:
        """Merge what is due, and drop segments with no document left."""
        for shard in range(self.options.shards):
            alive = [r for r in self.state.shard(shard) if r.dead < r.segment.documents]
            merged = to_merge(alive)
            if not merged and len(alive) == len(self.state.shard(shard)):
                continue
            written = write_segments(_documents(merged), self.directory, *self.settings)
            kept = {reader.entry.serial for reader in alive if reader not in merged}
            entries = self.state.manifest.segments
            self.stage(segments=tuple(e for e in entries if e.shard != shard or e.serial in kept))
            first = len(self.state.segments)
            self.append(written, shard, new_text=False)
            self.state = with_edges_redirected(self.state, merged, self.state.segments[first:])

    def fill_derived(self) -> None:
        """Give every segment the derived data that the index keeps."""
        kept = map(derived_named, self.state.manifest.needs if self.state.model else ())
        for data in chain([Encodings()] if self.options.encoder else [], kept):
            self.state = with_derived(self.state, data, self._tools, self.executor)

    def commit(self) -> Snapshot:
        """Publish what is staged, if it is anything new."""
        self.fill_derived()
        if self.state.manifest != self.directory.manifest():
            retired = self._retiring - self.state.manifest.parts()
            self.stage(retired=tuple(sorted(retired)))
            self.directory.commit(self.state.manifest)
        return self.state

    def _tools(self, key: str) -> Tools:
        name = self.options.encoder
        earlier = tuple(entry.columns[key] for entry in self._copy_from if key in entry.columns)
        return Tools(self.threads, encoder_for(name, self._encode) if name else None, earlier)

    def _smallest_shard(self) -> int:
        shards = range(self.options.shards)
        return min(shards, key=lambda n: sum(r.segment.passages for r in self.state.shard(n)))


def derived_named(key: str) -> DerivedData:
    """The derived data that has this key in a manifest."""
    data: DerivedData = msgspec.json.decode(key, type=_KINDS)
    return data


def _documents(segments: Iterable[SegmentReader]) -> Iterable[Document]:
    return chain.from_iterable(reader.read() for reader in segments)


def _rewrite_shard(snapshot: Snapshot, shard: int, shards: int, *settings: Any) -> Written:
    """Write one shard afresh, from every `shards`-th stored document."""
    chosen = np.arange(snapshot.numbered) % shards == shard
    documents = chain.from_iterable(r.read(chosen[r.documents]) for r in snapshot.segments)
    return write_segments(documents, snapshot.directory, *settings)
