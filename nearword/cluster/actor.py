"""The Dask actor that keeps a worker's shards open, and the requests that it answers."""

import asyncio
import io
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from msgspec.structs import replace
from xxhash import xxh3_128_digest

from nearword.core.memo import Memo
from nearword.extras import needs
from nearword.store.snapshot import Snapshot

with needs("cluster", "--cluster"):
    import cloudpickle
    from distributed.protocol.pickle import dumps

COMMITS_KEPT = 3  # searches under way, and hits yet to be explained, still use earlier ones

# By folder and shard, for all of this process's actors.
_last_opened: WeakValueDictionary[Any, Snapshot] = WeakValueDictionary()


class UnknownCommitError(Exception):
    """The actor must be sent the commit with the request."""


class Request(NamedTuple):
    """A job for one shard, pickled. The commit is large, so it is named by a digest."""

    digest: bytes
    view: bytes  # the snapshot with its commit left out
    shard: int
    call: bytes
    commit: bytes | None


def requests_for(
    function: Callable[..., Any], snapshot: Snapshot, shards: Sequence[int], *arguments: Any
) -> list[Request]:
    """For each shard, a request for `function(snapshot, shard, *arguments)`."""
    digest, view, commit = snapshot.memo.get(Request, _pickled, snapshot)
    call = cloudpickle.dumps((function, arguments))
    return [Request(digest, view, shard, call, commit) for shard in shards]


class ShardActor:
    """One client's searches on one worker. They have threads apart from the worker's tasks."""

    def __init__(self, threads: int) -> None:
        self._commits, self._pool = Memo(COMMITS_KEPT), ThreadPoolExecutor(threads)

    async def search(self, *fields: Any) -> bytes:
        """The pickled result of the `Request` with these fields."""
        return await asyncio.wrap_future(self._pool.submit(self._answer, Request(*fields)))

    def _answer(self, request: Request) -> bytes:
        commit = self._commits.get(request.digest, _Commit, request.commit)
        function, arguments = pickle.loads(request.call)
        result = function(_LazySnapshot(commit, request.view), request.shard, *arguments)
        pickled: bytes = dumps(result)
        return pickled


class _Commit:
    """A commit whose shards are opened as they are asked for."""

    def __init__(self, pickled: bytes | None) -> None:
        if pickled is None:
            raise UnknownCommitError
        self._directory, self._manifest = pickle.loads(pickled)
        self._opened: dict[int | None, Snapshot] = {}

    def snapshot(self, shard: int | None) -> Snapshot:
        """One shard, or with None all of them."""
        snapshot = self._opened.get(shard)
        if snapshot is None or snapshot.parts.lost:
            snapshot = self._opened[shard] = self._open(shard)
        return snapshot

    def _open(self, shard: int | None) -> Snapshot:
        entries = (entry for entry in self._manifest.segments if shard in (None, entry.shard))
        manifest = replace(self._manifest, segments=tuple(entries))
        place = self._directory.path, shard
        last = _last_opened.get(place)
        if last is None or last.manifest != manifest or last.parts.lost:
            last = _last_opened[place] = Snapshot(self._directory, manifest, last)
        return last


class _LazySnapshot:
    """Stands for a snapshot, and opens other shards only for a ranker that reads them."""

    def __init__(self, commit: _Commit, view: bytes) -> None:
        self._commit, self._view = commit, view

    def only(self, shard: int | None) -> Snapshot:
        commit = self._commit.snapshot(shard)
        snapshot: Snapshot = _ViewUnpickler(self._view, commit).load()
        return snapshot

    @cached_property
    def _whole(self) -> Snapshot:
        return self.only(None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)


class _ViewPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out the commit that a snapshot is, or is a view of."""

    commit: Snapshot

    def persistent_id(self, value: Any) -> str | None:
        if type(value) is not Snapshot:
            return None
        self.commit = value
        return "commit"


class _ViewUnpickler(pickle.Unpickler):
    """Puts a commit, or one shard of it, where `_ViewPickler` left one out."""

    def __init__(self, view: bytes, commit: Snapshot) -> None:
        super().__init__(io.BytesIO(view))
        self._commit = commit

    def persistent_load(self, _: Any) -> Snapshot:
        return self._commit


def _pickled(snapshot: Snapshot) -> tuple[bytes, bytes, bytes]:
    pickler = _ViewPickler(view := io.BytesIO())
    pickler.dump(snapshot)
    whole = pickler.commit
    commit = whole.memo.get(_pickled, pickle.dumps, (whole.directory, whole.manifest))
    return xxh3_128_digest(commit), view.getvalue(), commit
