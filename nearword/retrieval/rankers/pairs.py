"""BM25 for the query's neighbouring terms, where a row has them side by side too."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nearword.arrays import Bools, Floats, Ids, Ints
from nearword.core.jit import kernel
from nearword.core.shelves import take
from nearword.retrieval.adjacency import Streams, count_pair, fetch_place, fetch_words
from nearword.retrieval.postings import Inverted, span
from nearword.retrieval.rankers.lexical import Amount, Fraction, saturation
from nearword.retrieval.scoring import Ranker, Scorer, Search, TermScorer, Work
from nearword.text.bags import idf

_AHEAD = 4  # rows, whose words are fetched before they are needed


@dataclass(frozen=True)
class Pairs(Ranker):
    """Each pair is scored as a term. Stop words between its two halves do not part them."""

    name: ClassVar[str] = "pairs"

    k1: Amount = 1.2
    b: Fraction = 0.75

    def bind(self, search: Search) -> Scorer:
        frequencies = np.sum(search.on_shards(_frequencies), axis=0)
        return _BoundPairs(self, tuple(idf(frequencies, search.query.rows).tolist()))


@dataclass(frozen=True)
class _BoundPairs(TermScorer):
    name: ClassVar[str] = Pairs.name

    ranker: Pairs
    idf: tuple[float, ...]

    def terms(self, work: Work) -> list[str]:
        return [" ".join(work.query.terms[half] for half in pair) for pair in work.query.pairs]

    def weights(self, work: Work) -> Floats:
        return np.array(self.idf, np.float32)

    def combine(self, work: Work, weights: Floats) -> Floats:
        values, (pairs, rows, counts) = work.zeros(), _occurrences(work)
        shape = work.query.mean_length, self.ranker.k1, self.ranker.b
        np.add.at(
            values, rows, weights[pairs] * saturation(counts, work.shard.lengths[rows], *shape)
        )
        return values


def _frequencies(work: Work) -> Ints:
    return np.bincount(_occurrences(work)[0], minlength=len(work.query.pairs))


def _occurrences(work: Work) -> Ids:
    """Three rows of numbers: a pair, a live row that has it, and how often."""

    def search() -> Ids:
        shard, query = work.shard, work.query
        room = query.frequencies[query.pairs].min(axis=1).sum()
        found = np.empty((3, room + 1), np.uint32)
        shelves = Inverted.of(shard), Streams.of(shard)
        return found[:, : _find(*shelves, shard.live_rows, work.terms, query.pairs, found)]

    return work.once(Pairs, search)


@kernel
def _find(
    inverted: Inverted, streams: Streams, live: Bools, terms: Ints, pairs: Ints, found: Ids
) -> int:
    """Read the words of each live row that has both terms of a pair."""
    size = 0
    for pair in range(len(pairs)):
        first, second, both = terms[pairs[pair, 0]], terms[pairs[pair, 1]], size
        for segment, offset in enumerate(inverted.firsts[:-1]):
            rows = take(inverted.rows, segment)
            at, end = span(inverted, segment, first[segment])
            other, other_end = span(inverted, segment, second[segment])
            while at < end and other < other_end:
                row, other_row = rows[at], rows[other]
                found[1, np.uint64(both)] = offset + row
                both += (row == other_row) & live[np.uint64(offset + row)]
                at, other = at + np.uint64(row <= other_row), other + np.uint64(other_row <= row)
        for place in range(size, both):
            fetch_place(streams, found[1, min(place + 2 * _AHEAD, both - 1)])
            fetch_words(streams, found[1, min(place + _AHEAD, both - 1)])
            row = found[1, place]
            count = count_pair(streams, row, first, second)
            found[0, size], found[1, size], found[2, size] = pair, row, count
            size += count > 0
    return size
