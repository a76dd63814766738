"""The default ranker: words and meaning, with costly evidence sought only where it can matter."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta

from nearword.arrays import Array, Bools, Floats, Ids, Ints, unit
from nearword.core.dense import Directions
from nearword.core.shelves import shelve
from nearword.indexer.averages import Averages
from nearword.indexer.columns import Need, model_of
from nearword.indexer.neighbours import Neighbours
from nearword.retrieval import blending
from nearword.retrieval.adjacency import Streams
from nearword.retrieval.batch import Batch
from nearword.retrieval.leaders import Words, add_pairs, borrow
from nearword.retrieval.links import Links
from nearword.retrieval.meaning import NO_VECTOR, Scale, Vectors, aim
from nearword.retrieval.postings import Inverted
from nearword.retrieval.query import mean_length
from nearword.retrieval.rankers.exact import exact_in, exact_rows
from nearword.retrieval.rankers.lexical import BM25, Amount, Fraction, damping
from nearword.retrieval.rankers.vectors import Cosine, Embedded, directions_at, query_vectors
from nearword.retrieval.rankings import Ranking, ranked
from nearword.retrieval.scoring import (
    Batched,
    Nothing,
    Scorer,
    Scores,
    Search,
    Share,
    Work,
    rows_of,
)
from nearword.store.snapshot import Snapshot

_LEAST_HALF = np.float32(1e-6)  # with k1=0, a ratio is large and not infinite


@dataclass(frozen=True)
class Blend(Batched):
    """`(1 - meaning) * words + meaning * cosine + exact`, each of the two 1 for the best leader.

    The leaders are the first `depth` documents by BM25. `words` is that BM25, plus what leaders
    lend to and borrow from their neighbours, plus the query's word pairs in the leaders.
    `cosine` is with the query's vector, moved by `pull` toward the best leaders.
    """

    name: ClassVar[str] = "blend"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = BM25.grid | {
        "meaning": (0.1, 0.2, 0.3, 0.4, 0.5, 0.7),
        "pull": (0, 0.2, 0.4, 0.7),
        "neighbours": (0, 0.3, 0.65, 1.0),
        "pairs": (0, 0.1, 0.25, 0.5),
    }
    weighing: ClassVar[tuple[str, ...]] = "meaning", "neighbours", "pairs"

    meaning: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    pull: Fraction = 0.4
    neighbours: Amount = 0.65
    pairs: Amount = 0.25  # a pair's weight, as a share of the highest idf
    depth: Annotated[int, Meta(ge=1, le=10_000)] = 50
    k1: Amount = 1.2
    b: Fraction = 0.65
    k3: Amount | None = 8.0
    title: Amount = 1.0
    burst: Fraction = 0.35

    def needs(self) -> tuple[Need, ...]:
        return Averages(), Neighbours()

    @cached_property
    def lexical(self) -> BM25:
        """The ranker that chooses the leaders."""
        return BM25(self.k1, self.b, self.k3, self.title, self.burst)

    def bind(self, search: Search) -> Scorer:
        snapshot, model = search.snapshot, model_of(search.snapshot)
        top = search.top(self.lexical, self.depth, search.scope)
        if not top.ids:
            return Nothing()
        led = _Led(replace(self, meaning=0, pull=0), tuple(top.ids), tuple(top.passages.tolist()))
        found = {each.id: each for part in search.on_shards(_leaders, led) for each in part}
        leaders = [found[top.ids[at]] for at in np.argsort(snapshot.find(top.ids))]
        _, words, codes, scales = map(np.array, zip(*leaders, strict=True))
        vector, scale = aim(
            Vectors.holding([Directions(codes, scales)], np.array([0, len(leaders)])),
            np.arange(len(leaders), dtype=np.uint32),
            words,
            unit(Embedded.of(model, search.query, "idf").vector(model)),
            *self._mixing,
        )
        return _Blended(led, vector.tobytes(), Scale(*map(np.float32, scale)), self.pull)

    def rank_many(
        self, snapshot: Snapshot, texts: Sequence[str], k: int, scope: Bools | None, allowed: Bools
    ) -> list[Ranking]:
        batch = Batch.of(snapshot, texts, scope)
        exact = exact_rows(snapshot, texts, batch.terms, batch.ends)
        queries = blending.Queries(
            batch.ends,
            batch.terms,
            self.lexical.weigh(batch.counts, batch.frequencies, batch.totals, snapshot.size[0]),
            batch.sequence_ends,
            batch.places,
            *exact,
            query_vectors(model_of(snapshot), batch),
        )
        sides = self.words(snapshot, snapshot.size), Vectors.of(snapshot)
        rows = snapshot.live_rows if scope is None else scope, allowed, snapshot.layout
        settings = self.depth, *self._mixing
        return ranked(snapshot.ids, k, blending.rank, *sides, queries, *settings, *rows)

    def words(self, shard: Snapshot, size: tuple[int, int]) -> Words:
        """A shard as the words' side reads it, in a collection of this size."""
        return shard.memo.get((self.lexical, self.neighbours, self.pairs), self._words, shard, size)

    def _words(self, shard: Snapshot, size: tuple[int, int]) -> Words:
        def halves(lengths: Ids) -> Floats:
            return np.maximum(damping(lengths, mean_length(*size), self.k1, self.b), _LEAST_HALF)

        ratios = (
            self.lexical.counts(p) / halves(p.segment.impacts.lengths) for p in shard.segments
        )
        return Words(
            Inverted.of(shard),
            Links.of(shard),
            Streams.of(shard),
            self.lexical.tables(shard, mean_length(*size)),
            shelve(ratios, np.float32),
            halves(shard.lengths),
            np.float32(self.neighbours),
            np.float32(self.pairs * math.log(size[0] + 1)),
        )

    @property
    def _mixing(self) -> tuple[Any, Any]:
        return np.float32(self.meaning), np.float32(self.pull)


class _Stages(NamedTuple):
    """The rows' scores for words, after each kind of evidence."""

    own: Floats
    borrowed: Floats
    paired: Floats


@dataclass(frozen=True)
class _Led:
    """The words' side of a blend, once the leaders of the whole collection are known."""

    ranker: Blend
    ids: tuple[str, ...]
    passages: tuple[int, ...]

    def leaders(self, work: Work) -> tuple[Ints, Ids]:
        return rows_of(work.shard, self.ids, np.array(self.passages))

    def stages(self, work: Work) -> _Stages:
        return work.once(self, self._stages, work)

    def _stages(self, work: Work) -> _Stages:
        query, lexical, leaders = work.query, self.ranker.lexical, self.leaders(work)[1]
        words = self.ranker.words(work.shard, (query.rows, query.length))
        borrowed = work.scores(lexical).values.copy()
        holds = borrow(words, work.terms, lexical.weights(work), leaders, borrowed)
        paired = borrowed.copy()
        add_pairs(words, work.terms, query.places, leaders, holds, paired)
        return _Stages(work.scores(lexical).values, borrowed, paired)


class _Leader(NamedTuple):
    """What a shard tells of one of its leaders."""

    id: str
    words: Any  # its score for them
    codes: Array  # its vector, as stored
    scale: Any


def _leaders(work: Work, led: _Led) -> list[_Leader]:
    places, rows = led.leaders(work)
    ids, words = (led.ids[at] for at in places), led.stages(work).paired[rows]
    return list(map(_Leader, ids, words, *directions_at(work.shard, Averages(), rows)))


@dataclass(frozen=True)
class _Blended(Scorer):
    led: _Led
    vector: bytes
    scale: Scale
    pull: float

    def score(self, work: Work) -> Scores:
        sums, exact = self.led.stages(work).paired.copy(), exact_in(work)
        values = blending.score_all(Vectors.of(work.shard), sums, exact, self._vector, self.scale)
        found = values > NO_VECTOR
        return Scores(np.where(found, values, np.float32(0)), found)

    def shares(self, work: Work, rows: Ints) -> Iterator[Share]:
        words, cosine, cap = self.scale
        for share in self.led.ranker.lexical.shares(work, rows):
            yield share._replace(value=words * share.value)
        own, borrowed, paired = (each[rows] for each in self.led.stages(work))
        yield Share("neighbours", None, words * (borrowed - own))
        yield Share("pairs", None, words * (paired - borrowed))
        vectors = directions_at(work.shard, Averages(), rows).floats(slice(None))
        rest = vectors[:, : len(self._vector)] @ self._vector
        capped = np.minimum(cosine, cap / np.maximum(rest, 1e-20))
        for share in Cosine().shares(work, rows):
            rest = rest - (1 - self.pull) * share.value
            yield share._replace(value=capped * (1 - self.pull) * share.value)
        yield Share("feedback", None, capped * rest)
        yield Share("exact", None, np.isin(rows, exact_in(work)))

    @property
    def _vector(self) -> Floats:
        return np.frombuffer(self.vector, np.float32).copy()
