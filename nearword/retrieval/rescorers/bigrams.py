"""BM25 for the query's neighbouring terms, where a passage has them side by side too."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nearword.arrays import Bools, Floats, Ids, Ints
from nearword.core.array_list import array_at
from nearword.core.jit import kernel
from nearword.core.sparse import idf
from nearword.retrieval.ranker import Coordinator, Ranker, Scorer, ShardContext, TermScorer
from nearword.retrieval.rescorers.forward_index import (
    ForwardIndex,
    count_pair,
    fetch_place,
    fetch_words,
)
from nearword.retrieval.retrievers.lexical import Amount, Fraction, saturation
from nearword.retrieval.retrievers.postings import Inverted, span

_AHEAD = 4  # passages, whose words are fetched before they are needed


@dataclass(frozen=True)
class Pairs(Ranker):
    """Each pair is scored as a term. Stop words between its two halves do not part them."""

    name: ClassVar[str] = "pairs"

    k1: Amount = 1.2
    b: Fraction = 0.75

    def bind(self, coordinator: Coordinator) -> Scorer:
        doc_freqs = np.sum(coordinator.on_shards(_doc_freqs), axis=0)
        return _BoundPairs(self, tuple(idf(doc_freqs, coordinator.query.passages).tolist()))


@dataclass(frozen=True)
class _BoundPairs(TermScorer):
    name: ClassVar[str] = Pairs.name

    ranker: Pairs
    idf: tuple[float, ...]

    def terms(self, context: ShardContext) -> list[str]:
        return [
            " ".join(context.query.terms[half] for half in pair) for pair in context.query.pairs
        ]

    def weights(self, context: ShardContext) -> Floats:
        return np.array(self.idf, np.float32)

    def combine(self, context: ShardContext, weights: Floats) -> Floats:
        values, (pairs, passages, counts) = context.zeros(), _occurrences(context)
        shape = context.query.mean_length, self.ranker.k1, self.ranker.b
        np.add.at(
            values,
            passages,
            weights[pairs] * saturation(counts, context.shard.lengths[passages], *shape),
        )
        return values


def _doc_freqs(context: ShardContext) -> Ints:
    return np.bincount(_occurrences(context)[0], minlength=len(context.query.pairs))


def _occurrences(context: ShardContext) -> Ids:
    """Three rows of numbers: a pair, a live passage that has it, and how often."""

    def find() -> Ids:
        shard, query = context.shard, context.query
        room = query.doc_freqs[query.pairs].min(axis=1).sum()
        found = np.empty((3, room + 1), np.uint32)
        shelves = Inverted.of(shard), ForwardIndex.of(shard)
        return found[:, : _find(*shelves, shard.live_passages, context.terms, query.pairs, found)]

    return context.once(Pairs, find)


@kernel
def _find(
    inverted: Inverted, forward: ForwardIndex, live: Bools, terms: Ints, pairs: Ints, found: Ids
) -> int:
    """Read the words of each live passage that has both terms of a pair."""
    size = 0
    for pair in range(len(pairs)):
        first, second, both = terms[pairs[pair, 0]], terms[pairs[pair, 1]], size
        for segment, offset in enumerate(inverted.bases[:-1]):
            passages = array_at(inverted.passages, segment)
            at, end = span(inverted, segment, first[segment])
            other, other_end = span(inverted, segment, second[segment])
            while at < end and other < other_end:
                passage, other_passage = passages[at], passages[other]
                found[1, np.uint64(both)] = offset + passage
                both += (passage == other_passage) & live[np.uint64(offset + passage)]
                at, other = (
                    at + np.uint64(passage <= other_passage),
                    other + np.uint64(other_passage <= passage),
                )
        for place in range(size, both):
            fetch_place(forward, found[1, min(place + 2 * _AHEAD, both - 1)])
            fetch_words(forward, found[1, min(place + _AHEAD, both - 1)])
            passage = found[1, place]
            count = count_pair(forward, passage, first, second)
            found[0, size], found[1, size], found[2, size] = pair, passage, count
            size += count > 0
    return size
