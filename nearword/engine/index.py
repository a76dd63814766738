"""Opening, building and changing an index."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nearword.arguments import several
from nearword.engine.inputs import Numbering, Record, Source, as_id, as_paths, listed
from nearword.engine.manager import UNWRITTEN, CommitManager
from nearword.engine.reader import Reader
from nearword.engine.trainer import Trainer
from nearword.errors import StoreError
from nearword.indexer.options import RUN_OPTIONS, IndexOptions, normalised, rebuilt, refuse_changes
from nearword.progress import log
from nearword.retrieval.presets import resolve, useful_needs
from nearword.retrieval.ranker import Ranker
from nearword.retrieval.results.hits import Searcher
from nearword.store.derived.base import Encode
from nearword.store.directory import Memory
from nearword.store.folder import Folder
from nearword.store.snapshot import Snapshot
from nearword.store.staleness import outgrown
from nearword.text.analysis import snowball

if TYPE_CHECKING:
    from nearword.indexer.sync.changes import Changes
    from nearword.indexer.writer import Writer


class Index(Reader):
    """A searchable collection. Get one from `Index.build` or `Index.open`.

    Every change is one commit: durable on return, and all there or not at all.
    """

    def __init__(
        self, snapshot: Snapshot, encoder: Encode | None = None, cluster: str | None = None
    ) -> None:
        self._commits = CommitManager(snapshot, encoder, cluster)
        self._directory = snapshot.directory
        self._trainer = Trainer()

    @classmethod
    def build(
        cls,
        source: Iterable[Record] | Source | Sequence[os.PathLike[str]],
        path: Source | None = None,
        *,
        overwrite: bool = False,
        id_field: str | None = None,
        text_fields: Sequence[str] = (),
        exclude: Sequence[str] = (),
        include: Sequence[str] = (),
        cluster: str | None = None,
        **options: Any,
    ) -> Self:
        """Index records (mappings or strings), or a path or a list of `Path`s.

        With no `path` the index stays in memory. The options are those of `nearword index`.
        """
        from nearword.indexer.sync.changes import SyncOptions, sync
        from nearword.text.sources.records import ReadOptions

        directory = Memory() if path is None else Folder(path)
        reading, paths = ReadOptions(id_field, listed(text_fields)), as_paths(source)
        index = cls(Snapshot(directory, UNWRITTEN), cluster=cluster)
        with index._closed_on_error(), index._commits.writing(options, fresh=True) as writer:
            if directory.manifest() and not overwrite:
                raise StoreError(
                    f"there is an index at {path} already; pass overwrite=True to replace it"
                )
            if paths:
                sync(writer, paths, SyncOptions(reading, listed(exclude), listed(include)))
            else:
                _add(writer, source, reading)
            writer.follow_language()
            _train(writer)
        return index

    @classmethod
    def open(
        cls,
        path: Source,
        *,
        create: bool = False,
        encoder: Encode | None = None,
        cluster: str | None = None,
    ) -> Self:
        """Map an index's files. With `create`, a missing index comes to be at the first change."""
        folder = Folder(path)
        unwritten = create and not folder.manifest()
        snapshot = Snapshot(folder, UNWRITTEN) if unwritten else Snapshot.latest(folder)
        analyzer = snapshot.manifest.analyzer
        if analyzer and analyzer.stem and analyzer.stemmer_version != snowball.VERSION:
            log.warning(
                "The index was built with Snowball %s, and this is %s, which may stem some words "
                "differently. `nearword index --rebuild` brings them in step.",
                analyzer.stemmer_version,
                snowball.VERSION,
            )
        return cls(snapshot, encoder, cluster)

    @classmethod
    def recover(cls, path: Source) -> Self:
        """Open an index that has lost its manifest or another file, with all that is left of it."""
        from nearword.indexer.recovery import recover

        recover(Folder(path), useful_needs())
        return cls.open(path)

    def add(self, documents: Iterable[Record]) -> None:
        """Add documents. Each takes the place of any that has its id."""
        self.update(add=documents)

    def delete(self, ids: Iterable[str]) -> int:
        """Delete the documents with these ids. Returns how many there were."""
        return self.update(delete=ids).removed

    def update(self, add: Iterable[Record] = (), delete: Iterable[str] = ()) -> "Changes":
        """Delete some documents and add others, in one commit.

        If the index has outgrown its training, it trains again: at once if that takes only
        seconds, or else beside later searches and writes.
        """
        from nearword.indexer.sync.changes import Changes

        ids = [as_id(id) for id in several(delete, "ids")]
        with self._commits.writing() as writer:
            numbers = np.unique(writer.state.find(ids))
            writer.delete(numbers[numbers >= 0])
            added, replaced = _add(writer, add)
        self._trainer.catch_up(writer.state, self._commits.writing)
        return Changes(added, replaced, int((numbers >= 0).sum()))

    def sync(
        self,
        *sources: Source,
        prune: bool = False,
        replace: bool = False,
        rebuild: bool = False,
        prepare: Sequence[str | Ranker] = (),
        id_field: str | None = None,
        text_fields: Sequence[str] = (),
        exclude: Sequence[str] = (),
        include: Sequence[str] = (),
        forget: Sequence[Source] = (),
        **options: Any,
    ) -> "Changes":
        """What `nearword index` does: read what changed in the sources, and train if it is time."""
        from nearword.indexer.sync.changes import SyncOptions, sync
        from nearword.text.sources.records import ReadOptions

        self._trainer.abandon()  # this trains if need be, and shows its progress
        with self._commits.writing(options) as writer:
            before, chosen = writer.state.manifest, _kept(options)
            if rebuild:
                IndexOptions.of(after := rebuilt(before.options, chosen))
            else:
                _keep_options(writer, chosen)
            reading = ReadOptions(id_field, listed(text_fields))
            lists, rankers = (listed(exclude), listed(include), listed(forget)), listed(prepare)
            how = SyncOptions(reading, *lists, prune, replace, rebuild, prepare=bool(rankers))
            changes = sync(writer, sources, how)
            if rebuild:
                writer.rebuild(after)
            if (due := outgrown(writer.state)) or writer.state.manifest.segments != before.segments:
                writer.follow_language(only_new=not due)
            if rebuild or outgrown(writer.state) or not self._directory.manifest():
                changes.trained = _train(writer)
            for ranker in rankers:
                writer.prepare(resolve(writer.state, ranker).needs())
        return changes

    def rebuild(self, **options: Any) -> None:
        """Build the index again from its stored documents, with any options changed."""
        self.sync(rebuild=True, **options)

    def retrain(self, **options: Any) -> None:
        """Guess the language and train the word vectors afresh, on the documents as they are."""
        self._trainer.abandon()  # this trains if need be, and shows its progress
        with self._commits.writing(options) as writer:
            _keep_options(writer, _kept(options))
            writer.follow_language()
            _train(writer, afresh=True)

    def prepare(self, ranker: str | Ranker) -> None:
        """Store what a ranker reads, now and for later documents, however long it takes."""
        with self._commits.writing() as writer:
            writer.prepare(resolve(writer.state, ranker).needs())

    def set_default_ranker(self, ranker: str | Ranker | None) -> None:
        """Make a ranker this index's `default`; None brings back the usual one."""
        with self._commits.writing() as writer:
            chosen = None if ranker is None else resolve(writer.state, ranker)
            writer.prepare(chosen.needs() if chosen else ())
            writer.stage(ranker=chosen and str(chosen))

    def refresh(self) -> bool:
        """Pick up other processes' commits. Returns whether there were any."""
        return self._commits.refresh()

    def warm(self) -> None:
        """Load the search kernels and check what they read, so that no search waits for that."""
        text = next((each.text[:200] for each in self.documents()), "")
        for ranker in ("default", "bm25"):
            for hit in self.search(text, 1, ranker):
                hit.record()

    def info(self) -> dict[str, Any]:
        """Figures about the index, and its options."""
        from nearword.engine.upkeep import describe

        snapshot = self._searcher().snapshot
        return deepcopy(snapshot.memo.get(describe, describe, snapshot))

    def skipped(self) -> dict[str, str]:
        """The files that could not be read when last tried, and why."""
        from nearword.indexer.sync.known import known_files

        files = known_files(self._searcher().snapshot)
        return {path: file.error for path, file in files.items() if file.error}

    def check(self) -> None:
        """Read every byte of the index. Any damage is a `StoreError` that names the file."""
        from nearword.engine.upkeep import check

        self._searcher()
        check(Snapshot.latest(self._directory))

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the languages that it stems in; none until it has had a document."""
        analyzer = self._searcher().snapshot.manifest.analyzer
        return analyzer.languages if analyzer else ()

    @property
    def options(self) -> dict[str, Any]:
        """The options that it was built with, defaults included."""
        return IndexOptions.of(self._searcher().snapshot.manifest.options).flat()

    @property
    def path(self) -> Path | None:
        """Its folder, unless it is in memory."""
        return self._directory.path

    def ping(self) -> None:
        """Raise a `NearwordError` if the index is on a cluster that cannot answer."""
        if self._commits.cluster:
            self._commits.cluster.check()

    def wait(self) -> None:
        """Return when any training that a change has started is done."""
        self._trainer.wait()

    def close(self, wait: bool = True) -> None:
        """Finish any training, or else abandon it, and let go of the files. Hits go on working."""
        try:
            if wait:
                self._trainer.wait()
        finally:
            self._trainer.abandon()
            self._trainer.wait()
            self._commits.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        self.close(wait=kind is None)

    def __bool__(self) -> bool:
        return True  # though it has a length, which may be 0

    def _searcher(self) -> Searcher:
        if self._commits.cluster:  # workers open files by name, and those of old commits go
            self._commits.refresh()
        return self._commits.current

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


def _kept(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in normalised(options).items() if name not in RUN_OPTIONS}


def _keep_options(writer: "Writer", chosen: Mapping[str, Any]) -> None:
    """Refuse options that differ from the index's. Naming the guessed language fixes it."""
    refuse_changes(manifest := writer.state.manifest, chosen)
    if "language" in chosen:
        writer.stage(options=manifest.options | {"language": chosen["language"]})


def _add(writer: "Writer", records: Any, reading: Any = None) -> tuple[int, int]:
    numbering = Numbering(writer.state)
    counts = writer.add(numbering.documents(records, reading))
    writer.stage(next_id=numbering.next_id)
    return counts


def _train(writer: "Writer", afresh: bool = False) -> bool:
    writer.merge()
    writer.train(useful_needs(), afresh)
    return writer.state.model is not None
