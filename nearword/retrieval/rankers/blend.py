"""The default ranker: words and meaning, with costly evidence sought only where it can matter."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta

from nearword.arrays import Bools, Floats, Ids, Ints, offsets_of, unit
from nearword.core.dense import rounded
from nearword.core.shelves import shelve
from nearword.indexer.averages import Averages
from nearword.indexer.columns import Need, model_of
from nearword.indexer.neighbours import Neighbours
from nearword.retrieval import blending
from nearword.retrieval.adjacency import Streams
from nearword.retrieval.batch import Batch
from nearword.retrieval.leaders import add_pairs, borrow
from nearword.retrieval.links import Links
from nearword.retrieval.postings import Inverted, by_term
from nearword.retrieval.query import mean_length, neighbouring
from nearword.retrieval.rankers.exact import exact_rows
from nearword.retrieval.rankers.lexical import BM25, Amount, Fraction, damping
from nearword.retrieval.rankers.vectors import (
    Cosine,
    Embedded,
    cosines,
    query_vectors,
    row_directions,
    with_vectors,
)
from nearword.retrieval.scoring import Nothing, Ranker, Scorer, Scores, Search, Share, Work
from nearword.retrieval.topk import Podium, Ranking
from nearword.store.snapshot import Snapshot

_LEAST_HALF = np.float32(1e-6)  # with k1=0, a ratio is large and not infinite


@dataclass(frozen=True)
class Blend(Ranker):
    """`(1 - meaning) * words + meaning * cosine + exact`, each of the two 1 for the best leader.

    The leaders are the first `depth` documents by BM25. `words` is that BM25, plus what leaders
    lend to and borrow from their neighbours, plus the query's word pairs in the leaders.
    """

    name: ClassVar[str] = "blend"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = BM25.grid | {
        "meaning": (0.1, 0.2, 0.3, 0.4, 0.5, 0.7),
        "neighbours": (0, 0.25, 0.5, 1.0),
        "pairs": (0, 0.1, 0.2, 0.4),
    }
    weighing: ClassVar[tuple[str, ...]] = "meaning", "neighbours", "pairs"

    meaning: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    neighbours: Amount = 0.55
    pairs: Amount = 0.22  # a pair's weight, as a share of the highest idf
    depth: Annotated[int, Meta(ge=1, le=10_000)] = 64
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
        top = search.top(self.lexical, self.depth, search.scope)
        if not top.ids:
            return Nothing()
        words = _Words(replace(self, meaning=0), tuple(top.ids), tuple(top.passages.tolist()))
        best_words, best_cosine = np.max(search.on_shards(_bests, words), axis=0)
        return _Blended(words, blending.scale_of(best_words, best_cosine, np.float32(self.meaning)))

    def rank_many(
        self, snapshot: Snapshot, texts: Sequence[str], k: int, scope: Bools | None, allowed: Bools
    ) -> list[Ranking]:
        """The same rankings as query by query, with one kernel call for all of them."""
        batch, podium = Batch.of(snapshot, texts, scope), Podium(snapshot.layout, len(texts), k)
        places, bounds, ends = batch.places.tolist(), batch.sequence_ends.tolist(), batch.ends
        model, pairs, exact = model_of(snapshot), [], []
        for text, first, end, term, last in zip(
            texts, bounds, bounds[1:], ends.tolist(), ends[1:].tolist(), strict=False
        ):
            pairs.append(neighbouring(places[first:end]))
            exact.append(exact_rows(snapshot, text, batch.terms[term:last]))
        queries = blending.Queries(
            ends,
            batch.terms,
            self.lexical.weigh(batch.counts, batch.frequencies, batch.totals, snapshot.size[0]),
            offsets_of(list(map(len, pairs))),
            np.array([pair for own in pairs for pair in own], np.int64).reshape(-1, 2),
            offsets_of(list(map(len, exact))),
            np.concatenate(exact),
            *rounded(query_vectors(model, batch), model.dim),
        )
        rows = self.rows(snapshot, snapshot.size)
        within = snapshot.live_rows if scope is None else scope
        blending.rank(
            rows, queries, np.float32(self.meaning), self.depth, within, allowed, podium.places
        )
        return podium.rankings()

    def rows(self, shard: Snapshot, size: tuple[int, int]) -> blending.Rows:
        """A shard as the kernels read it, in a collection of this size."""
        return shard.memo.get(self, self._rows, shard, size)

    def _rows(self, shard: Snapshot, size: tuple[int, int]) -> blending.Rows:
        def halves(lengths: Ids) -> Floats:
            return np.maximum(damping(lengths, mean_length(*size), self.k1, self.b), _LEAST_HALF)

        ratios = (
            self.lexical.counts(p) / halves(p.segment.impacts.lengths) for p in shard.segments
        )
        directions = row_directions(shard, Averages())
        return blending.Rows(
            Inverted.of(shard),
            self.lexical.tables(shard, mean_length(*size)),
            Links.of(shard),
            shelve(ratios, np.float32),
            np.float32(self.neighbours),
            Streams.of(shard),
            halves(shard.lengths),
            np.float32(self.pairs * math.log(size[0] + 1)),
            shelve((each.codes for each in directions), np.int8),
            shelve((each.scales for each in directions), np.float32),
        )


class _Stages(NamedTuple):
    """A shard's leaders, and its rows' scores after each kind of evidence."""

    leaders: Ids
    own: Floats
    borrowed: Floats
    paired: Floats


@dataclass(frozen=True)
class _Words:
    """The words' side of a blend, once the leaders of the whole collection are known."""

    ranker: Blend
    ids: tuple[str, ...]
    passages: tuple[int, ...]

    def stages(self, work: Work) -> _Stages:
        return work.once(self, self._stages, work)

    def _stages(self, work: Work) -> _Stages:
        shard, query, lexical = work.shard, work.query, self.ranker.lexical
        leaders = np.sort(work.rows_of(self.ids, np.array(self.passages))[1]).astype(np.uint32)
        rows = self.ranker.rows(shard, (query.rows, query.length))
        terms, own = by_term(work.numbers, len(query.terms)), work.scores(lexical).values
        weights, borrowed = lexical.weights(work), own.copy()
        lending = rows.links, rows.inverted, rows.ratios
        holds = borrow(*lending, terms, weights, rows.strength, leaders, borrowed)
        reading, paired = (rows.streams, rows.halves), borrowed.copy()
        add_pairs(*reading, terms, query.pairs, rows.pair_weight, leaders, holds, paired)
        return _Stages(leaders, own, borrowed, paired)


def _cosines(work: Work) -> Floats:
    def scan() -> Floats:
        model = model_of(work.shard)
        vector = Embedded.of(model, work.query, "idf").vector(model)
        return cosines(work.shard, Averages(), unit(vector))

    return work.once(_cosines, scan)


def _bests(work: Work, words: _Words) -> tuple[Any, Any]:
    leaders, _, _, paired = words.stages(work)
    return paired[leaders].max(initial=0), _cosines(work)[leaders].max(initial=0)


@dataclass(frozen=True)
class _Blended(Scorer):
    words: _Words
    scale: blending.Scale

    def score(self, work: Work) -> Scores:
        values, nearness = self.words.stages(work).paired.copy(), _cosines(work)
        found = (values > 0) | with_vectors(work.shard, Averages(), bool(nearness.any()))
        blending.mix_all(values, nearness, self._exact(work), self.scale)
        return Scores(values, found)

    def shares(self, work: Work, rows: Ints) -> Iterator[Share]:
        words, cosine, cap = self.scale
        for share in self.words.ranker.lexical.shares(work, rows):
            yield share._replace(value=words * share.value)
        own, borrowed, paired = (each[rows] for each in self.words.stages(work)[1:])
        yield Share("neighbours", None, words * (borrowed - own))
        yield Share("pairs", None, words * (paired - borrowed))
        capped = np.minimum(cosine, cap / np.maximum(_cosines(work)[rows], 1e-20))
        for share in Cosine().shares(work, rows):
            yield share._replace(value=capped * share.value)
        yield Share("exact", None, np.isin(rows, self._exact(work)))

    @staticmethod
    def _exact(work: Work) -> Ids:
        query = work.query
        return exact_rows(work.shard, query.text, by_term(work.numbers, len(query.terms)))
