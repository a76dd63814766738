"""BM25 on counts that are smoothed with those of each row's nearest neighbours."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.bits import float_of
from nearword.core.jit import kernel
from nearword.core.lanes import prefetch
from nearword.indexer.columns import Need
from nearword.indexer.neighbours import Neighbours
from nearword.retrieval.links import Links
from nearword.retrieval.rankers.lexical import Amount, Fraction, Okapi, damping
from nearword.retrieval.scoring import Work
from nearword.store.snapshot import Snapshot

_AHEAD = 8  # postings, whose edges are fetched before they are needed


@dataclass(frozen=True)
class Smooth(Okapi):
    """A count becomes `own * count + neighbours * their mean count`. So does a length; not idf."""

    name: ClassVar[str] = "smooth"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = Okapi.grid | {"neighbours": (0.15, 0.35, 0.6, 1.0)}

    k1: Amount = 0.8
    b: Fraction = 0.65
    k3: Amount | None = 8.0
    title: Amount = 1.0
    burst: Fraction = 0.35
    own: Amount = 0.7
    neighbours: Amount = 0.35

    def needs(self) -> tuple[Need, ...]:
        return (Neighbours(),)

    def combine(self, work: Work, weights: Floats) -> Floats:
        shard, values, counts = work.shard, work.zeros(), work.zeros()
        links = Links.of(shard)
        halves = shard.memo.get(self, self._damping, shard, links, work.query.mean_length)
        mix = np.float32(self.own), np.float32(self.neighbours)
        for at in np.flatnonzero(weights):
            for placed, terms in zip(shard.segments, work.numbers, strict=True):
                postings = *placed.segment.postings, placed.memo.get(self, self.counts, placed)
                _lend(*postings, terms[at], placed.rows.start, *links[1:], *mix, counts)
            _saturate(counts, halves, weights[at], values)
        return values

    def _damping(self, shard: Snapshot, links: Links, mean: float) -> Floats:
        lengths = self.own * shard.lengths + self.neighbours * links.borrowed(shard.lengths)
        mean = max(mean * (self.own + self.neighbours), 1e-9)
        return np.maximum(damping(lengths, mean, self.k1, self.b), np.float32(1e-20))


@kernel
def _lend(
    starts: Ints,
    rows: Ids,
    codes: Array,
    code_counts: Floats,
    term: int,
    offset: int,
    lender_starts: Ints,
    edges: Ids,
    own: Any,
    neighbours: Any,
    counts: Floats,
) -> None:
    if term < 0:
        return
    end = starts[term + 1]
    for at in range(starts[term], end):
        prefetch(lender_starts, offset + rows[min(at + 2 * _AHEAD, end - 1)])
        soon = 2 * lender_starts[offset + rows[min(at + _AHEAD, end - 1)]]
        for line in range(4):
            prefetch(edges, soon + 16 * line)
        row, count = np.uint64(offset + rows[at]), code_counts[codes[at]]
        counts[row] += own * count
        lent = neighbours * count
        first, last = lender_starts[row], lender_starts[row + np.uint64(1)]
        for edge in range(np.uint64(first), np.uint64(last)):
            counts[edges[edge, 0]] += lent * float_of(edges[edge, 1])


@kernel
def _saturate(counts: Floats, halves: Floats, weight: Any, values: Floats) -> None:
    """Add one term's score, and clear its counts for the next."""
    for row in range(len(counts)):
        values[row] += weight * counts[row] / (counts[row] + halves[row])
        counts[row] = 0
