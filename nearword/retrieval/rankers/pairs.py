"""BM25 for the query's neighbouring terms, where a row has them side by side too."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.jit import inlined, kernel
from nearword.core.lanes import prefetch
from nearword.retrieval.query import Query
from nearword.retrieval.rankers.lexical import Amount, Fraction, saturation
from nearword.retrieval.scoring import Ranker, Scorer, Search, TermScorer, Work
from nearword.text.bags import idf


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
        return [" ".join(work.query.terms[half] for half in pair) for pair in _pairs(work.query)]

    def weights(self, work: Work) -> Floats:
        return np.array(self.idf, np.float32)

    def combine(self, work: Work, weights: Floats) -> Floats:
        values, (pairs, rows, counts) = work.zeros(), _occurrences(work)
        shape = work.query.mean_length, self.ranker.k1, self.ranker.b
        np.add.at(
            values, rows, weights[pairs] * saturation(counts, work.shard.lengths[rows], *shape)
        )
        return values


def _pairs(query: Query) -> list[tuple[int, int]]:
    """The distinct pairs, as places among the query's terms."""
    places = {term: at for at, term in enumerate(query.terms)}
    known = (pair for pair in pairwise(query.sequence) if pair[0] in places and pair[1] in places)
    return list(dict.fromkeys((places[first], places[second]) for first, second in known))


def _frequencies(work: Work) -> Ints:
    return np.bincount(_occurrences(work)[0], minlength=len(_pairs(work.query)))


def _occurrences(work: Work) -> Ids:
    """Three rows of numbers: a pair, a live row that has it, and how often."""

    def search_segments() -> Ids:
        pairs = np.array(_pairs(work.query), np.int64).reshape(-1, 2)
        found = [np.empty((3, 0), np.uint32)]
        for placed, numbers in zip(work.shard.segments, work.numbers, strict=True):
            (starts, rows, _), terms = placed.segment.postings, numbers[pairs]
            room = np.where(terms >= 0, starts[terms + 1] - starts[terms], 0).min(axis=1).sum()
            if room:
                here = np.empty((3, room + 1), np.uint32)
                size = _find(starts, rows, *placed.segment.stream, placed.live_rows, terms, here)
                here[1, :size] += placed.rows.start
                found.append(here[:, :size])
        return np.concatenate(found, axis=1)

    return work.once(Pairs, search_segments)


@inlined
def _count(words: Ids, word_terms: Array, first: int, second: int) -> int:
    count = 0
    for at in range(len(words)):
        if word_terms[words[at]] == first:
            after = at + 1
            while after < len(words) and word_terms[words[after]] < 0:
                after += 1
            count += after < len(words) and word_terms[words[after]] == second
    return count


@kernel
def _find(
    starts: Ints,
    rows: Ids,
    words: Ids,
    word_starts: Ints,
    languages: Array,
    word_terms: Array,
    live: Array,
    pairs: Ints,
    found: Ids,
) -> int:
    """Read the words of each row that has both terms of a pair."""
    size = 0
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        if first < 0 or second < 0:
            continue
        at, other, both = np.uint64(starts[first]), np.uint64(starts[second]), size
        end, other_end = np.uint64(starts[first + 1]), np.uint64(starts[second + 1])
        while at < end and other < other_end:
            row, other_row = rows[at], rows[other]
            found[1, np.uint64(both)] = row
            both += row == other_row
            at, other = at + np.uint64(row <= other_row), other + np.uint64(other_row <= row)
        for place in range(size, both):
            row, soon = found[1, place], found[1, min(place + 2, both - 1)]
            prefetch(word_starts, 2 * found[1, min(place + 6, both - 1)])
            for word in range(word_starts[2 * soon], word_starts[2 * soon + 2], 16):
                prefetch(words, word)
            text = words[word_starts[2 * row] : word_starts[2 * row + 2]]
            count = _count(text, word_terms[languages[row]], first, second)
            found[0, size], found[1, size], found[2, size] = pair, row, count
            size += count > 0 and live[row]
    return size
