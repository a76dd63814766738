"""Running a query: a coordinator scatters it to the shards, and gathers their answers."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, read_only
from nearword.core.memo import Memo
from nearword.retrieval.collectors.rankings import Ranking, merged, ranked
from nearword.retrieval.collectors.topk import top
from nearword.retrieval.query.filters import Filter, allowed_passages
from nearword.retrieval.query.model import Query
from nearword.retrieval.ranker import Contribution, Scorer, Scores
from nearword.retrieval.retrievers.postings import add_postings, by_term, find_terms
from nearword.store.derived.base import Encode
from nearword.store.snapshot import Snapshot

Result = TypeVar("Result")
Scatter = Callable[..., list[Any]]  # as `Cluster.search`: runs a function on each of some shards


class ShardContext:
    """One query on one shard. What several scorers share is worked out once."""

    def __init__(self, collection: Snapshot, shard: Snapshot, query: Query) -> None:
        self.collection, self.shard, self.query = collection, shard, query
        self.memo = Memo(32)  # tuning asks for the scores of very many scorers

    @cached_property
    def numbers(self) -> list[Ints]:
        """For each segment, the numbers of the query's terms there."""
        return find_terms(self.shard, self.query.terms)

    @cached_property
    def terms(self) -> Ints:
        """For each of the query's terms, its number in each segment, or -1."""
        return by_term(self.numbers, len(self.query.terms))

    def zeros(self) -> Floats:
        """A score of 0 for every passage."""
        return np.zeros(self.shard.passages, np.float32)

    def term_freqs(self, terms: slice) -> Floats:
        """How often each passage has these of the query's terms, in all."""
        freqs = self.zeros()
        for reader, numbers in zip(self.shard.segments, self.numbers, strict=True):
            table = reader.memo.get(ShardContext, reader.segment.impacts.counts.astype, np.float32)
            add_postings(reader, numbers[terms], np.ones(len(numbers), np.float32), table, freqs)
        return freqs

    def scores(self, scorer: Scorer) -> Scores:
        """A scorer's scores, which the caller must not change."""
        return self.memo.get(scorer, scorer.score, self)


class Coordinator:
    """One query on the whole collection: on a cluster's shards, or here on all passages as one."""

    def __init__(
        self,
        snapshot: Snapshot,
        query: Query,
        scope: Filter | None = None,
        cluster: Scatter | None = None,
        encode: Encode | None = None,
    ) -> None:
        self.snapshot, self.query, self.scope, self.encode = snapshot, query, scope, encode
        self._cluster, self._context = cluster, ShardContext(snapshot, snapshot, query)
        self.memo = Memo()

    def on_shards(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """`function(context, *arguments)` for each shard."""
        if self._cluster is None or not self.snapshot.segments:
            return [function(self._context, *arguments)]
        shards = sorted({reader.entry.shard for reader in self.snapshot.segments})
        return self._cluster(_on_shard, self.snapshot, shards, self.query, function, arguments)

    def top(self, scorer: Scorer, k: int, where: Filter | None, every: bool = False) -> Ranking:
        """The best hits that pass a filter; with `every`, all that pass it count as hits."""
        return merged(self.on_shards(_top, scorer, k, where, every), k)

    def explain(self, scorer: Scorer, ranking: Ranking) -> dict[str, list[Contribution]]:
        """The contributions to each ranked document's score."""
        explained = self.on_shards(_explain, scorer, ranking)
        return {id: contributions for part in explained for id, contributions in part.items()}


def passages_of(shard: Snapshot, ids: Sequence[str], ordinals: Array) -> tuple[Ints, Ids]:
    """Which of these hits a shard has, in its own order, and the passage that ranks each."""
    numbers = shard.find(ids)
    here = np.argsort(numbers)[(numbers < 0).sum() :]
    passages = shard.passage_map.first_passages[numbers[here]] + ordinals[here]
    return here, passages.astype(np.uint32)


def _on_shard(
    snapshot: Snapshot, shard: int, query: Query, function: Callable[..., Result], arguments: Any
) -> Result:
    return function(ShardContext(snapshot, snapshot.only(shard), query), *arguments)


def _top(
    context: ShardContext, scorer: Scorer, k: int, where: Filter | None, every: bool
) -> Ranking:
    values, found = context.scores(scorer)
    allowed = read_only(allowed_passages(context.shard, where) & (every or found))
    return ranked(context.shard.ids, k, top, values, allowed, context.shard.passage_map)[0]


def _explain(
    context: ShardContext, scorer: Scorer, ranking: Ranking
) -> dict[str, list[Contribution]]:
    here, passages = passages_of(context.shard, ranking.ids, ranking.ordinals)
    contributions = list(scorer.contributions(context, passages.astype(np.int64)))
    return {
        ranking.ids[rank]: [each._replace(value=float(each.value[at])) for each in contributions]
        for at, rank in enumerate(here)
    }
