"""A view's documents as an index of their own."""

from functools import cached_property
from typing import Any

from msgspec.structs import replace

from nearword.arrays import Array
from nearword.retrieval.query.filters import Filter
from nearword.store.snapshot import PassageMap, Snapshot


class Isolated(Snapshot):
    """A commit as if what fails a filter were deleted, and no word vectors had been trained.

    Statistics leave out deleted documents, so nothing that it answers depends on the others.
    """

    isolated = True

    def __init__(self, whole: Snapshot, scope: Filter) -> None:
        super().__init__(whole.directory, replace(whole.manifest, model=None), whole)
        self._whole, self._scope = whole, scope
        for own, reader in zip(self.segments, whole.segments, strict=True):
            own.hide(~(reader.live_documents & scope.documents(whole, reader)))

    def __reduce__(self) -> tuple[Any, ...]:
        return isolate, (self._whole, self._scope)

    @cached_property
    def passage_map(self) -> PassageMap:
        return self._whole.passage_map

    @cached_property
    def ids(self) -> Array:
        return self._whole.ids

    def only(self, shard: int) -> Snapshot:
        return isolate(self._whole.only(shard), self._scope)


def isolate(whole: Snapshot, scope: Filter) -> Snapshot:
    """The part of a commit that passes a filter, kept for the next reads."""
    return whole.filtered.get((Isolated, scope), Isolated, whole, scope)
