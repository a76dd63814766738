"""Rankers that match terms: TF-IDF and BM25."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from nearword.arrays import Array, Bools, Bytes, Floats, Ids, Ints
from nearword.core.jit import inlined, kernel, strict
from nearword.core.shelves import Shelf, shelve
from nearword.core.strings import joined
from nearword.retrieval.batch import Lexicon, analysed, look_up
from nearword.retrieval.postings import add_postings, live_frequencies
from nearword.retrieval.query import mean_length
from nearword.retrieval.rankings import Found, Ranking, ranked
from nearword.retrieval.scoring import Batched, TermRanker, Work
from nearword.retrieval.summing import best_sums
from nearword.retrieval.topk import new_pool
from nearword.store.snapshot import Layout, Placed, Snapshot
from nearword.text.bags import idf

Fraction = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=1e6)]
_Weighing = tuple[int, float, float]  # the collection's rows, k3 or -1 for none, and burst
_idf = inlined(idf)


@dataclass(frozen=True)
class TfIdf(TermRanker):
    """The cosine of `(1 + log count) * idf` vectors."""

    name: ClassVar[str] = "tfidf"

    def weights(self, work: Work) -> Floats:
        query = (1 + np.log(work.query.counts)) * work.query.idf
        weights: Floats = query * work.query.idf / max(np.linalg.norm(query), np.float32(1e-20))
        return weights

    def combine(self, work: Work, weights: Floats) -> Floats:
        values = work.zeros()
        for placed, terms in zip(work.shard.segments, work.numbers, strict=True):
            table, norms = placed.memo.get(self, self._norms, work.collection, placed)
            add_postings(placed, terms, weights, table, values)
            values[placed.rows] /= norms
        return values

    @staticmethod
    def _norms(collection: Snapshot, placed: Placed) -> tuple[Floats, Floats]:
        """Each code's `1 + log count`, and the length of each row's vector under today's idf."""
        segment = placed.segment
        frequencies = live_frequencies(collection, segment.terms)
        table = 1 + np.log(segment.impacts.counts, dtype=np.float32)
        squares = np.zeros(segment.rows)
        _add_squares(*segment.postings, table, idf(frequencies, collection.size[0]), squares)
        return table, np.sqrt(np.maximum(squares, 1e-20)).astype(np.float32)


@dataclass(frozen=True)
class Okapi(TermRanker):
    """BM25's parameters, and its weights of terms. The last three are ours, and off by default."""

    grid: ClassVar[dict[str, tuple[Any, ...]]] = {
        "k1": (0.6, 0.9, 1.2, 1.6, 2.0),
        "b": (0.3, 0.5, 0.75, 0.9),
        "title": (0, 1, 3),
        "burst": (0, 0.3, 0.6),
    }

    k1: Amount = 1.2
    b: Fraction = 0.75
    k3: Amount | None = None  # damps a term that the query repeats, as k1 does in a row
    title: Amount = 0.0  # how much more a term counts in the title
    burst: Fraction = 0.0  # favours terms that repeat where they occur, as topical ones do

    def weights(self, work: Work) -> Floats:
        query = work.query
        return self.weigh(query.counts, query.frequencies, query.totals, query.rows)

    def weigh(self, repeats: Floats, frequencies: Ints, totals: Ints, rows: int) -> Floats:
        """The weights of terms that have these statistics."""
        return _weigh(repeats, frequencies, totals, self._weighing(rows))

    def _weighing(self, rows: int) -> _Weighing:
        return rows, -1.0 if self.k3 is None else self.k3, self.burst

    def counts(self, placed: Placed) -> Floats:
        """The count that each posting code stands for."""
        counts, in_title, _ = placed.segment.impacts
        weighted: Floats = (counts + self.title * in_title).astype(np.float32)
        return weighted


@dataclass(frozen=True)
class BM25(Okapi, Batched):
    """Lucene's BM25."""

    name: ClassVar[str] = "bm25"

    def combine(self, work: Work, weights: Floats) -> Floats:
        values, mean = work.zeros(), work.query.mean_length
        for placed, terms in zip(work.shard.segments, work.numbers, strict=True):
            add_postings(placed, terms, weights, self._table(placed, mean), values)
        return values

    def rank_many(
        self, snapshot: Snapshot, texts: Sequence[str], k: int, scope: Bools | None, allowed: Bools
    ) -> list[Ranking]:
        sequence, ends = analysed(snapshot, texts)  # a term not in `scope` is in no allowed row
        index, rows = snapshot.memo.get(self, self._index, snapshot), (allowed, snapshot.layout)
        return ranked(snapshot.ids, k, _rank, *index, joined(sequence), ends, *rows)

    def _index(self, snapshot: Snapshot) -> tuple[Lexicon, Shelf, _Weighing]:
        tables = self.tables(snapshot, mean_length(*snapshot.size))
        return Lexicon.of(snapshot), tables, self._weighing(snapshot.size[0])

    def tables(self, shard: Snapshot, mean: float) -> Shelf:
        """For each segment, the share of a term's weight that each posting code earns."""
        return shelve((self._table(placed, mean) for placed in shard.segments), np.float32)

    def _table(self, placed: Placed, mean: float) -> Floats:
        def table() -> Floats:
            lengths = placed.segment.impacts.lengths
            return saturation(self.counts(placed), lengths, mean, self.k1, self.b)

        return placed.memo.get(self, table)


def damping(lengths: Array, mean: float, k1: float, b: float) -> Floats:
    """The count at which a term earns half of its weight, in rows of these lengths."""
    halves: Floats = (k1 * (1 - b + b / mean * lengths)).astype(np.float32)
    return halves


def saturation(counts: Array, lengths: Array, mean: float, k1: float, b: float) -> Floats:
    """BM25's part for a count in a row of some length."""
    parts: Floats = (counts / (counts + damping(lengths, mean, k1, b))).astype(np.float32)
    return parts


@strict
def _weigh(repeats: Floats, frequencies: Ints, totals: Ints, weighing: _Weighing) -> Floats:
    (rows, k3, burst), weights = weighing, np.empty(len(repeats), np.float32)
    for at, count in enumerate(repeats):
        damped = count if k3 < 0 else count * (k3 + 1) / (k3 + count)
        bursts = ((totals[at] + 1) / (frequencies[at] + 1)) ** burst if burst else 1
        weights[at] = damped * bursts * _idf(frequencies[at], rows)
    return weights


@kernel
def _rank(
    lexicon: Lexicon,
    tables: Shelf,
    weighing: _Weighing,
    text: Bytes,
    sequence_ends: Ints,
    allowed: Bools,
    layout: Layout,
    k: int,
) -> Found:
    _, ends, terms, repeats, frequencies, totals = look_up(
        lexicon, allowed[:0], text, sequence_ends
    )
    weights = _weigh(repeats, frequencies, totals, weighing)
    return best_sums(lexicon.inverted, tables, ends, terms, weights, new_pool(k, allowed, layout))


@kernel
def _add_squares(
    starts: Ints, rows: Ids, codes: Array, table: Floats, idf: Floats, squares: Array
) -> None:
    for term, rarity in enumerate(idf):
        for at in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
            weight = np.float64(rarity * table[codes[at]])
            squares[rows[at]] += weight * weight
