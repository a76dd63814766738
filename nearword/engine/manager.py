"""Which commit an open index reads, and the way to the next. Lucene's is `SearcherManager`."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from nearword.embeddings.options import TrainingOptions
from nearword.engine.inputs import after_numbered_ids
from nearword.errors import StoreError, UsageError
from nearword.indexer.options import RUN_OPTIONS, IndexOptions, normalised
from nearword.retrieval.results.hits import Searcher
from nearword.store.derived.base import Encode
from nearword.store.derived.encodings import encoder_for
from nearword.store.directory import Directory
from nearword.store.manifest import Manifest
from nearword.store.snapshot import Snapshot

if TYPE_CHECKING:
    from nearword.cluster import Cluster
    from nearword.indexer.writer import Writer

UNWRITTEN = Manifest({})  # stands for an index before its first commit


class CommitManager:
    """Holds the current commit of one directory. Any number of threads may use it."""

    def __init__(self, snapshot: Snapshot, encoder: Encode | None, cluster: str | None) -> None:
        self.directory, self._encoder = snapshot.directory, encoder
        self.cluster = _connect(cluster, snapshot.directory) if cluster else None
        self._adopting = threading.Lock()  # so that no commit is adopted after a later one
        self._current: Searcher | None = self._searcher(snapshot)

    @property
    def current(self) -> Searcher:
        """The commit to read."""
        if (current := self._current) is None:
            raise StoreError("this index has been closed; open it again")
        return current

    def refresh(self) -> bool:
        """Move on to the latest commit, if it is whole. Returns whether that is another."""
        with self._adopting:
            before = self.current.snapshot
            if before.manifest is UNWRITTEN and not self.directory.manifest():
                return False
            latest = Snapshot.latest(self.directory, before)
            if latest is not before:
                latest.parts.require_all()
                self._current = self._searcher(latest)
        return latest is not before

    @contextmanager
    def writing(self, options: Mapping[str, Any] = {}, fresh: bool = False) -> Iterator["Writer"]:
        """A writer on the latest commit, or on nothing, whose work is committed at the end."""
        from nearword.indexer.writer import Writer, run_here

        known, directory = self.current.snapshot, self.directory
        kept = normalised(options)
        run_options = {name: kept.pop(name) for name in RUN_OPTIONS if name in kept}
        given = options.get("encoder")
        encoder = given if callable(given) else None if given else self._encoder
        if "device" in run_options:
            from nearword.embeddings.training import check_device

            check_device(TrainingOptions(device=run_options["device"]))
        if known.manifest is not UNWRITTEN and not directory.manifest():
            raise StoreError(f"the index at {directory.path} was removed while it was open")
        with directory.writing():
            if fresh or (known.manifest is UNWRITTEN and not directory.manifest()):
                IndexOptions.of(kept | run_options)
                start = Snapshot(directory, Manifest(kept))
            else:
                start = Snapshot.latest(directory, known)
            executor = self.cluster.build if self.cluster else run_here
            writer = Writer(start, run_options, encoder, executor)
            if start.manifest.next_id is None:  # before any document can go
                writer.stage(next_id=after_numbered_ids(start))
            yield writer
            writer.merge()
            committed = writer.commit()
            with self._adopting:
                self._encoder = encoder
                self._current = self._current and self._searcher(committed)

    def close(self) -> None:
        """Let go of the commit, and of any cluster."""
        with self._adopting:
            self._current = None
        if self.cluster:
            self.cluster.close()

    def _searcher(self, snapshot: Snapshot) -> Searcher:
        name = snapshot.manifest.options.get("encoder")
        encode = encoder_for(name, self._encoder) if name else None
        return Searcher(snapshot, None, self.cluster.search if self.cluster else None, encode)


def _connect(address: str, directory: Directory) -> "Cluster":
    from nearword.cluster import Cluster

    if directory.path is None:
        raise UsageError("an index on a cluster needs a folder that every worker can reach")
    return Cluster(address)
