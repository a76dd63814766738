"""Opening, building and changing an index."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import Stemmer

from nearword.arguments import several
from nearword.embeddings.options import TrainingOptions
from nearword.engine.inputs import Record, Source, as_documents, as_id, as_paths, listed
from nearword.engine.reader import Reader
from nearword.errors import StoreError, UsageError
from nearword.indexer.columns import Encode
from nearword.indexer.encoder import encoder_for
from nearword.indexer.options import RUN_OPTIONS, IndexOptions, normalised, rebuilt, refuse_changes
from nearword.progress import log
from nearword.retrieval.hits import Setting
from nearword.retrieval.rankers.defaults import resolve, useful_needs
from nearword.retrieval.scoring import Ranker
from nearword.store.directory import Directory, Folder, Memory
from nearword.store.manifest import Manifest
from nearword.store.snapshot import Snapshot

if TYPE_CHECKING:
    from nearword.cluster import Cluster
    from nearword.indexer.sync import Changes
    from nearword.indexer.writer import Writer


class Index(Reader):
    """A searchable collection. Get one from `Index.build` or `Index.open`.

    Every change is one commit: durable on return, and all there or not at all.
    """

    def __init__(
        self, snapshot: Snapshot, encoder: Encode | None = None, cluster: str | None = None
    ) -> None:
        self._directory, self._encoder = snapshot.directory, encoder
        self._cluster = _connect(cluster, snapshot.directory) if cluster else None
        self._current: Setting | None = None
        self._adopt(snapshot)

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
        from nearword.indexer.sync import SyncOptions, sync
        from nearword.text.sources import ReadOptions

        directory = Memory() if path is None else Folder(path)
        reading, paths = ReadOptions(id_field, listed(text_fields)), as_paths(source)
        index = cls(_empty(directory), cluster=cluster)
        with index._closed_on_error(), index._writing(options, fresh=True) as writer:
            if directory.manifest() and not overwrite:
                raise StoreError(
                    f"there is an index at {path} already; pass overwrite=True to replace it"
                )
            if paths:
                sync(writer, paths, SyncOptions(reading, listed(exclude), listed(include)))
            else:
                writer.add(as_documents(source, reading))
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
        snapshot = _empty(folder) if create and not folder.manifest() else Snapshot.latest(folder)
        analyzer = snapshot.manifest.analyzer
        if analyzer and analyzer.stem and analyzer.stemmer_version != Stemmer.version():
            log.warning(
                "The index was built with PyStemmer %s, and this is %s, which may stem some words "
                "differently. `nearword index --rebuild` brings them in step.",
                analyzer.stemmer_version,
                Stemmer.version(),
            )
        return cls(snapshot, encoder, cluster)

    def add(self, documents: Iterable[Record]) -> None:
        """Add documents. Each takes the place of any that has its id."""
        self.update(add=documents)

    def delete(self, ids: Iterable[str]) -> int:
        """Delete the documents with these ids. Returns how many there were."""
        return self.update(delete=ids).removed

    def update(self, add: Iterable[Record] = (), delete: Iterable[str] = ()) -> "Changes":
        """Delete some documents and add others, in one commit. It never stops to train."""
        from nearword.indexer.sync import Changes

        ids = [as_id(id) for id in several(delete, "ids")]
        with self._writing() as writer:
            numbers = np.unique(writer.state.find(ids))
            writer.delete(numbers[numbers >= 0])
            added, replaced = writer.add(as_documents(add, after=writer.state))
            if not self._directory.manifest():  # this first change is the index's build
                _train(writer)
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
        from nearword.indexer.sync import SyncOptions, sync
        from nearword.indexer.writer import outgrown
        from nearword.text.sources import ReadOptions

        with self._writing(options) as writer:
            before, chosen = writer.state.manifest, _kept(options)
            if rebuild:
                IndexOptions.of(after := rebuilt(before.options, chosen))
            else:
                refuse_changes(before, chosen)
            reading = ReadOptions(id_field, listed(text_fields))
            patterns = listed(exclude), listed(include)
            how = SyncOptions(reading, *patterns, listed(forget), prune, replace, rebuild)
            changes = sync(writer, sources, how)
            if rebuild:
                writer.rebuild(after)
            if outgrown(writer.state):
                changes.trained = _train(writer)
            for ranker in listed(prepare):
                writer.prepare(resolve(writer.state, ranker).needs())
        return changes

    def rebuild(self, **options: Any) -> None:
        """Build the index again from its stored documents, with any options changed."""
        self.sync(rebuild=True, **options)

    def retrain(self, **options: Any) -> None:
        """Train the word vectors again, on the documents as they are now."""
        with self._writing(options) as writer:
            refuse_changes(writer.state.manifest, _kept(options))
            _train(writer)

    def prepare(self, ranker: str | Ranker) -> None:
        """Store what a ranker reads, now and for later documents, however long it takes."""
        with self._writing() as writer:
            writer.prepare(resolve(writer.state, ranker).needs())

    def set_default_ranker(self, ranker: str | Ranker | None) -> None:
        """Make a ranker this index's `default`; None brings back the usual one."""
        with self._writing() as writer:
            chosen = None if ranker is None else resolve(writer.state, ranker)
            writer.prepare(chosen.needs() if chosen else ())
            writer.stage(ranker=chosen and str(chosen))

    def refresh(self) -> bool:
        """Pick up other processes' commits. Returns whether there were any."""
        before = self._setting()
        latest = Snapshot.latest(self._directory, before.snapshot)
        if latest is not before.snapshot and self._current is before:
            self._adopt(latest)
        return latest is not before.snapshot

    def warm(self) -> None:
        """Load the search kernels and check what they read, so that no search waits for that."""
        text = next((each.text[:200] for each in self.documents()), "")
        for ranker in ("default", "bm25"):
            for hit in self.search(text, 1, ranker):
                hit.record()

    def info(self) -> dict[str, Any]:
        """Figures about the index, and its options."""
        from nearword.engine.upkeep import describe

        return describe(self._setting().snapshot)

    def skipped(self) -> dict[str, str]:
        """The files that could not be read when last tried, and why."""
        from nearword.indexer.sync import known_files

        files = known_files(self._setting().snapshot)
        return {path: file.error for path, file in files.items() if file.error}

    def check(self) -> None:
        """Read every byte of the index. Any damage is a `StoreError` that names the file."""
        from nearword.engine.upkeep import check

        self._setting()
        check(Snapshot.latest(self._directory))

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the languages that it stems in; none until it has had a document."""
        analyzer = self._setting().snapshot.manifest.analyzer
        return analyzer.languages if analyzer else ()

    @property
    def path(self) -> Path | None:
        """Its folder, unless it is in memory."""
        return self._directory.path

    def close(self) -> None:
        """Let go of the files. Hits that are still held go on working."""
        self._current = None
        if self._cluster:
            self._cluster.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __bool__(self) -> bool:
        return True  # though it has a length, which may be 0

    def _setting(self) -> Setting:
        if self._current is None:
            raise StoreError("this index has been closed; open it again")
        return self._current

    def _adopt(self, snapshot: Snapshot) -> None:
        name = snapshot.manifest.options.get("encoder")
        encode = encoder_for(name, self._encoder) if name else None
        self._current = Setting(snapshot, None, self._cluster, encode)

    @contextmanager
    def _writing(self, options: Mapping[str, Any] = {}, fresh: bool = False) -> Iterator["Writer"]:
        """A writer on the latest commit, or on nothing, whose work is committed at the end."""
        from nearword.indexer.writer import Writer, run_here

        known, directory = self._setting().snapshot, self._directory
        kept = normalised(options)
        run_options = {name: kept.pop(name) for name in RUN_OPTIONS if name in kept}
        encoder = options.get("encoder") if callable(options.get("encoder")) else self._encoder
        if "device" in run_options:
            from nearword.embeddings.training import check_device

            check_device(TrainingOptions(device=run_options["device"]))
        with directory.writing():
            if fresh or not directory.manifest():
                IndexOptions.of(kept | run_options)
                start = _empty(directory, kept)
            else:
                start = Snapshot.latest(directory, known)
            writer = Writer(start, run_options, encoder, self._cluster or run_here)
            yield writer
            writer.merge()
            committed, self._encoder = writer.commit(), encoder
            self._adopt(committed)

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


def _connect(address: str, directory: Directory) -> "Cluster":
    from nearword.cluster import Cluster

    if directory.path is None:
        raise UsageError("an index on a cluster needs a folder that every worker can reach")
    return Cluster(address)


def _empty(directory: Directory, options: dict[str, Any] | None = None) -> Snapshot:
    return Snapshot(directory, Manifest(options or {}))


def _kept(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in normalised(options).items() if name not in RUN_OPTIONS}


def _train(writer: "Writer") -> bool:
    writer.merge()
    writer.train(useful_needs())
    return writer.state.model is not None
