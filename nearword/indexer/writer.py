"""One write: changes are staged as new parts, and nobody sees them until the commit."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from nearword import progress
from nearword.arrays import Array, Bools
from nearword.indexer.averages import Averages
from nearword.indexer.columns import QUICK_WHEN_INDEXING, Column, Encode, Executor, Need, Tools
from nearword.indexer.encoder import Encodings, encoder_for
from nearword.indexer.merging import to_merge
from nearword.indexer.neighbours import Neighbours
from nearword.indexer.normalisers import Normalisers, Softmax
from nearword.indexer.options import IndexOptions
from nearword.indexer.segments import Written, choose_analyzer, duplicate_id, write_segments
from nearword.indexer.training import train_model
from nearword.store.manifest import Manifest, SegmentEntry
from nearword.store.snapshot import Placed, Snapshot
from nearword.text.analyzer import Analyzer
from nearword.text.documents import Document

Result = TypeVar("Result")

OUTGROWN = 0.5  # text added since training, as a share of the text trained on
_KINDS = Averages | Neighbours | Normalisers | Encodings | Softmax


def run_here(function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> list[Result]:
    """The executor of one machine."""
    return [function(*job) for job in jobs]


def outgrown(snapshot: Snapshot) -> bool:
    """Whether so much has changed since training that it is time to train again."""
    manifest = snapshot.manifest
    if IndexOptions.of(manifest.options).training is None:
        return False
    return not manifest.model or manifest.terms_added > OUTGROWN * manifest.terms_at_training


class Writer:
    """Use it inside `directory.writing()`, on a snapshot that was opened there."""

    def __init__(
        self,
        snapshot: Snapshot,
        run_options: dict[str, Any],
        encode: Encode | None = None,
        executor: Executor = run_here,
    ) -> None:
        self.state = snapshot
        self.directory, self.executor = snapshot.directory, executor
        self.threads: int | None = run_options.get("threads")
        self._run_options, self._encode = run_options, encode
        self._copy_from = snapshot.manifest.segments

    @property
    def options(self) -> IndexOptions:
        """The index's options, with those of this run."""
        return IndexOptions.of(self.state.manifest.options | self._run_options)

    def stage(self, **changes: Any) -> None:
        """Change the manifest that will be committed."""
        self.state = Snapshot(self.directory, replace(self.state.manifest, **changes), self.state)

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
        """Add documents, each in the place of any with its id. Returns how many of both."""
        first, before = len(self.state.segments), self.state.documents
        self.append(
            write_segments(documents, self.directory, *self.settings), self._smallest_shard()
        )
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
            terms = sum(int(placed.segment.lengths.sum()) for placed in self.state.segments[first:])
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
        for placed in self.state.segments:
            entry, here = placed.entry, doomed[placed.documents]
            if here.any():
                dead = np.flatnonzero(here | ~placed.live_documents).astype(np.uint32)
                entry = replace(entry, deleted=self.directory.write("deleted", {"deleted": dead}))
            entries.append(entry)
        self.stage(segments=tuple(entries))

    def rebuild(self, options: dict[str, Any]) -> None:
        """Start again from the stored documents, with these options."""
        old = self.state
        if options.get("encoder") != old.manifest.options.get("encoder") or self._encode:
            self._copy_from = ()
        kept = {name: getattr(old.manifest, name) for name in ("next_serial", "sources", "ranker")}
        self.state = Snapshot(self.directory, Manifest(options, needs=old.manifest.needs, **kept))
        self.agree_on_analyzer(_documents(old.segments))
        count = self.options.shards
        jobs = [(old, shard, count, *self.settings) for shard in range(count)]
        for shard, written in enumerate(self.executor(_rewrite_share, jobs)):
            self.append(written, shard)

    def train(self, useful: Sequence[Need]) -> None:
        """Replace the model. Of the `useful` needs, those that take only seconds are kept met."""
        arrays = train_model(self.state, self.options) if self.options.training else None
        entries = [
            replace(entry, columns=_without_model(entry.columns))
            for entry in self.state.manifest.segments
        ]
        self.stage(
            model=arrays and self.directory.write("model", arrays),
            model_columns={},
            segments=tuple(entries),
            terms_at_training=self.state.size[1],
            terms_added=0,
        )
        del arrays
        needs = {key: True for key, asked in self.state.manifest.needs.items() if asked}
        for need in useful if self.state.model else ():
            if need.cost(self.state, self.state.rows) <= QUICK_WHEN_INDEXING:
                needs.setdefault(need.key, False)
        self.stage(needs=needs)

    def prepare(self, needs: Sequence[Need]) -> None:
        """Meet these needs from now on, whatever they cost."""
        self.stage(needs=self.state.manifest.needs | {need.key: True for need in needs})

    def merge(self) -> None:
        """Merge what is due, and drop segments with no document left."""
        for shard in range(self.options.shards):
            alive = [p for p in self.state.shard(shard) if p.dead < p.segment.documents]
            merged = to_merge(alive)
            if not merged and len(alive) == len(self.state.shard(shard)):
                continue
            written = write_segments(_documents(merged), self.directory, *self.settings)
            kept = {placed.entry.serial for placed in alive if placed not in merged}
            entries = self.state.manifest.segments
            self.stage(segments=tuple(e for e in entries if e.shard != shard or e.serial in kept))
            self.append(written, shard, new_text=False)

    def commit(self) -> Snapshot:
        """Give every segment its columns, and publish."""
        needs = [need_named(key) for key in self.state.manifest.needs] if self.state.model else []
        for need in ([Encodings()] if self.options.encoder else []) + needs:
            self._meet(need)
        if self.state.manifest != self.directory.manifest():
            self.directory.commit(self.state.manifest)
        return self.state

    def _meet(self, need: Need) -> None:
        state, key = self.state, need.key
        if isinstance(need, Softmax):
            if state.model and key not in state.manifest.model_columns:
                part = self.directory.write(
                    "column", need.compute_for_words(state.model, self.threads)
                )
                self.stage(model_columns=state.manifest.model_columns | {key: part})
            return
        assert isinstance(need, Column)
        for earlier in need.needs():
            self._meet(earlier)
        state = self.state
        due = [p for p in state.segments if key not in p.entry.columns or need.outdated(state, p)]
        if not due:
            return
        name = self.options.encoder
        sources = tuple(entry.columns[key] for entry in self._copy_from if key in entry.columns)
        tools = Tools(self.threads, encoder_for(name, self._encode) if name else None, sources)
        with progress.task(f"Working out {type(need).__name__.lower()}"):
            parts = self.executor(
                _write_column, [(state, p.entry.serial, need, tools) for p in due]
            )
        made = {placed.entry.serial: {key: part} for placed, part in zip(due, parts, strict=True)}
        entries = state.manifest.segments
        self.stage(
            segments=tuple(replace(e, columns=e.columns | made.get(e.serial, {})) for e in entries)
        )

    def _smallest_shard(self) -> int:
        shards = range(self.options.shards)
        return min(shards, key=lambda n: sum(p.segment.rows for p in self.state.shard(n)))


def need_named(key: str) -> Need:
    """The need that has this key in a manifest."""
    need: Need = msgspec.json.decode(key, type=_KINDS)
    return need


def _without_model(columns: dict[str, str]) -> dict[str, str]:
    return {key: part for key, part in columns.items() if key == Encodings().key}


def _write_column(snapshot: Snapshot, serial: int, column: Column[Any], tools: Tools) -> str:
    placed: Placed = next(each for each in snapshot.segments if each.entry.serial == serial)
    return snapshot.directory.write("column", column.compute(snapshot, placed, tools))


def _documents(segments: Iterable[Placed]) -> Iterable[Document]:
    return chain.from_iterable(placed.read() for placed in segments)


def _rewrite_share(snapshot: Snapshot, shard: int, shards: int, *settings: Any) -> Written:
    """Write every `shards`-th stored document again."""
    share = np.arange(snapshot.numbered) % shards == shard
    documents = chain.from_iterable(p.read(share[p.documents]) for p in snapshot.segments)
    return write_segments(documents, snapshot.directory, *settings)
