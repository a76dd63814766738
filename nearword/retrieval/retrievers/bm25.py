"""Okapi BM25. Each impact's score is worked out once, so a search only adds up postings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nearword.arrays import Array, Bools, Bytes, Floats, Ints
from nearword.core.array_list import ArrayList, array_list
from nearword.core.jit import inlined, kernel, strict
from nearword.core.sparse import idf
from nearword.core.strings import joined
from nearword.retrieval.collectors.rankings import Found, Ranking, ranked
from nearword.retrieval.collectors.topk import new_collector
from nearword.retrieval.coordinator import ShardContext
from nearword.retrieval.query.batch import Lexicon, analysed, look_up
from nearword.retrieval.query.model import mean_length
from nearword.retrieval.ranker import Amount, Batched, Fraction, TermRanker
from nearword.retrieval.retrievers.blocks import best_sums
from nearword.retrieval.retrievers.postings import add_postings
from nearword.store.snapshot import PassageMap, SegmentReader, Snapshot

_Weighing = tuple[int, float, float]  # the collection's passages, k3 or -1 for none, and burst
_idf = inlined(idf)


@dataclass(frozen=True)
class Okapi(TermRanker):
    """What the BM25 rankers have in common: their parameters, and the weights of terms."""

    grid: ClassVar[dict[str, tuple[Any, ...]]] = {
        "k1": (0.6, 0.9, 1.2, 1.6, 2.0),
        "b": (0.3, 0.5, 0.75, 0.9),
        "title": (0, 1, 3),
        "burst": (0, 0.3, 0.6),
    }

    k1: Amount = 1.2
    b: Fraction = 0.75
    k3: Amount | None = None  # damps a term that the query repeats, as k1 does in a passage
    title: Amount = 0.0  # how much more a term counts in the title
    burst: Fraction = 0.0  # favours terms that repeat where they occur, as topical ones do

    def weights(self, context: ShardContext) -> Floats:
        query = context.query
        return self.weigh(query.counts, query.doc_freqs, query.total_term_freqs, query.passages)

    def weigh(
        self, query_freqs: Floats, doc_freqs: Ints, total_term_freqs: Ints, passages: int
    ) -> Floats:
        """The weights of terms that have these statistics."""
        return _weigh(query_freqs, doc_freqs, total_term_freqs, self._weighing(passages))

    def _weighing(self, passages: int) -> _Weighing:
        return passages, -1.0 if self.k3 is None else self.k3, self.burst

    def counts(self, reader: SegmentReader) -> Floats:
        """The term frequency that each impact id stands for, with the title's boost."""
        counts, in_title, _ = reader.segment.impacts
        weighted: Floats = (counts + self.title * in_title).astype(np.float32)
        return weighted


@dataclass(frozen=True)
class BM25(Okapi, Batched):
    """Okapi BM25, in Lucene's form. `k3`, `title` and `burst` are off by default."""

    name: ClassVar[str] = "bm25"

    def combine(self, context: ShardContext, weights: Floats) -> Floats:
        values, mean = context.zeros(), context.query.mean_length
        for reader, terms in zip(context.shard.segments, context.numbers, strict=True):
            add_postings(reader, terms, weights, self._table(reader, mean), values)
        return values

    def rank_many(
        self, snapshot: Snapshot, texts: Sequence[str], k: int, scope: Bools | None, allowed: Bools
    ) -> list[Ranking]:
        sequence, ends = analysed(snapshot, texts)  # a term not in `scope` is in no allowed passage
        index = snapshot.memo.variants.get(self, self._index, snapshot)
        passages = allowed, snapshot.passage_map
        return ranked(snapshot.ids, k, _rank, *index, joined(sequence), ends, *passages)

    def _index(self, snapshot: Snapshot) -> tuple[Lexicon, ArrayList, _Weighing]:
        tables = self.tables(snapshot, mean_length(*snapshot.size))
        return Lexicon.of(snapshot), tables, self._weighing(snapshot.size[0])

    def tables(self, shard: Snapshot, mean: float) -> ArrayList:
        """For each segment, the fraction of a term's weight that each impact id earns."""
        return array_list((self._table(reader, mean) for reader in shard.segments), np.float32)

    def _table(self, reader: SegmentReader, mean: float) -> Floats:
        def table() -> Floats:
            lengths = reader.segment.impacts.lengths
            return saturation(self.counts(reader), lengths, mean, self.k1, self.b)

        return reader.memo.variants.get(self, table)


def length_norm(lengths: Array, mean: float, k1: float, b: float) -> Floats:
    """BM25's length norm: the count at which a term earns half of its weight."""
    length_norms: Floats = (k1 * (1 - b + b / mean * lengths)).astype(np.float32)
    return length_norms


def saturation(counts: Array, lengths: Array, mean: float, k1: float, b: float) -> Floats:
    """BM25's tf component, from 0 to 1, for these counts in passages of these lengths."""
    parts: Floats = (counts / (counts + length_norm(lengths, mean, k1, b))).astype(np.float32)
    return parts


@strict
def _weigh(
    query_freqs: Floats, doc_freqs: Ints, total_term_freqs: Ints, weighing: _Weighing
) -> Floats:
    (passages, k3, burst), weights = weighing, np.empty(len(query_freqs), np.float32)
    for at, count in enumerate(query_freqs):
        damped = count if k3 < 0 else count * (k3 + 1) / (k3 + count)
        bursts = ((total_term_freqs[at] + 1) / (doc_freqs[at] + 1)) ** burst if burst else 1
        weights[at] = damped * bursts * _idf(doc_freqs[at], passages)
    return weights


@kernel
def _rank(
    lexicon: Lexicon,
    tables: ArrayList,
    weighing: _Weighing,
    text: Bytes,
    sequence_ends: Ints,
    allowed: Bools,
    passage_map: PassageMap,
    k: int,
) -> Found:
    _, ends, terms, counts, doc_freqs, totals = look_up(lexicon, allowed[:0], text, sequence_ends)
    weights = _weigh(counts, doc_freqs, totals, weighing)
    collector = new_collector(k, allowed, passage_map)
    return best_sums(lexicon.inverted, tables, ends, terms, weights, collector)
