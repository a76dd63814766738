"""Ordered bigrams, as in Metzler and Croft's sequential dependence model."""

from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np

from nearword.arrays import Bools, Floats, Ids, Ints
from nearword.core.array_list import array_at
from nearword.core.jit import kernel
from nearword.core.sparse import idf
from nearword.retrieval.coordinator import Coordinator, ShardContext
from nearword.retrieval.ranker import Amount, Fraction, Ranker, Scorer, TermScorer
from nearword.retrieval.rescorers.forward_index import (
    ForwardIndex,
    count_bigram,
    prefetch_offsets,
    prefetch_words,
)
from nearword.retrieval.retrievers.bm25 import saturation
from nearword.retrieval.retrievers.postings import InvertedIndex, posting_range

_AHEAD = 4  # passages, whose words are fetched before they are needed


@dataclass(frozen=True)
class Pairs(Ranker):
    """BM25 with the query's ordered bigrams as terms, as in the sequential dependence model.

    A bigram skips stop words, and lies within one field.
    """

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
        terms = context.query.terms
        return [f"{terms[first[0]]} {terms[second[0]]}" for first, second in context.query.bigrams]

    def weights(self, context: ShardContext) -> Floats:
        return np.array(self.idf, np.float32)

    def combine(self, context: ShardContext, weights: Floats) -> Floats:
        values, (bigrams, passages, counts) = context.zeros(), _postings(context)
        norm = context.query.mean_length, self.ranker.k1, self.ranker.b
        saturated = saturation(counts, context.shard.lengths[passages], *norm)
        np.add.at(values, passages, weights[bigrams] * saturated)
        return values


def _doc_freqs(context: ShardContext) -> Ints:
    return np.bincount(_postings(context)[0], minlength=len(context.query.bigrams))


def _postings(context: ShardContext) -> Ids:
    """Three rows of numbers: a bigram, a live passage that has it, and how often."""
    return context.memo.get(Pairs, _find_postings, context)


def _find_postings(context: ShardContext) -> Ids:
    shard, query = context.shard, context.query
    listed = [(at, *pair) for at, groups in enumerate(query.bigrams) for pair in product(*groups)]
    pairs = np.array(listed, np.int64).reshape(-1, 3)
    found = np.empty((3, query.doc_freqs[pairs[:, 1:]].min(axis=1).sum() + 1), np.uint32)
    indexes = InvertedIndex.of(shard), ForwardIndex.of(shard)
    found = found[:, : _find(*indexes, shard.live_passages, context.terms, pairs, found)]
    if len(pairs) == len(query.bigrams):
        return found
    # A passage may have one bigram under several pairs of stems, whose counts add up.
    keys = found[0].astype(np.int64) * shard.passages + found[1]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.vstack([found[:2, first], np.bincount(inverse, found[2]).astype(np.uint32)])


@kernel
def _find(
    inverted: InvertedIndex,
    forward: ForwardIndex,
    live: Bools,
    terms: Ints,
    pairs: Ints,
    found: Ids,
) -> int:
    """Intersect the postings of each pair of terms, then count it in the passages that remain."""
    size = 0
    for pair in range(len(pairs)):
        first, second, both = terms[pairs[pair, 1]], terms[pairs[pair, 2]], size
        for segment, base in enumerate(inverted.bases[:-1]):
            passages = array_at(inverted.passages, segment)
            at, end = posting_range(inverted, segment, first[segment])
            other, other_end = posting_range(inverted, segment, second[segment])
            while at < end and other < other_end:
                passage, other_passage = passages[at], passages[other]
                found[1, np.uint64(both)] = base + passage
                both += (passage == other_passage) & live[np.uint64(base + passage)]
                at += np.uint64(passage <= other_passage)
                other += np.uint64(other_passage <= passage)
        for entry in range(size, both):
            prefetch_offsets(forward, found[1, min(entry + 2 * _AHEAD, both - 1)])
            prefetch_words(forward, found[1, min(entry + _AHEAD, both - 1)])
            passage = found[1, entry]
            count = count_bigram(forward, passage, first, second)
            found[0, size], found[1, size], found[2, size] = pairs[pair, 0], passage, count
            size += count > 0
    return size
