"""Document expansion: BM25 on counts that are smoothed with those of the nearest neighbours."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.bits import float_of
from nearword.core.jit import kernel
from nearword.core.simd import prefetch
from nearword.retrieval.coordinator import ShardContext
from nearword.retrieval.ranker import Amount, Fraction
from nearword.retrieval.rescorers.knn_graph import KnnGraph
from nearword.retrieval.retrievers.bm25 import Okapi, length_norm
from nearword.store.derived.base import DerivedData
from nearword.store.derived.graph import NeighbourGraph
from nearword.store.snapshot import Snapshot

_AHEAD = 8  # postings, whose edges are fetched before they are needed


@dataclass(frozen=True)
class Smooth(Okapi):
    """BM25 with document expansion over the k-NN graph.

    A count becomes `own * count + neighbours * their mean count`. So does a length, but not idf.
    """

    name: ClassVar[str] = "smooth"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = Okapi.grid | {"neighbours": (0.15, 0.35, 0.6, 1.0)}

    k1: Amount = 0.8
    b: Fraction = 0.65
    k3: Amount | None = 8.0
    title: Amount = 1.0
    burst: Fraction = 0.35
    own: Amount = 0.7
    neighbours: Amount = 0.35

    def needs(self) -> tuple[DerivedData, ...]:
        return (NeighbourGraph(),)

    def combine(self, context: ShardContext, weights: Floats) -> Floats:
        shard, values, counts = context.shard, context.zeros(), context.zeros()
        knn, mean = KnnGraph.of(shard), context.query.mean_length
        length_norms = shard.memo.variants.get(self, self._length_norms, shard, knn, mean)
        mix = np.float32(self.own), np.float32(self.neighbours)
        for at in np.flatnonzero(weights):
            for reader, terms in zip(shard.segments, context.numbers, strict=True):
                table = reader.memo.variants.get(self, self.counts, reader)
                postings = *reader.segment.postings, table
                _spread(*postings, terms[at], reader.passages.start, *knn[1:], *mix, counts)
            _saturate(counts, length_norms, weights[at], values)
        return values

    def _length_norms(self, shard: Snapshot, knn: KnnGraph, mean: float) -> Floats:
        lengths = self.own * shard.lengths + self.neighbours * knn.neighbour_means(shard.lengths)
        mean = max(mean * (self.own + self.neighbours), 1e-9)
        return np.maximum(length_norm(lengths, mean, self.k1, self.b), np.float32(1e-20))


@kernel
def _spread(
    starts: Ints,
    passages: Ids,
    impact_ids: Array,
    impact_counts: Floats,
    term: int,
    base: int,
    edge_starts: Ints,
    edges: Ids,
    own: Any,
    neighbours: Any,
    counts: Floats,
) -> None:
    """Add a term's count in each passage to that passage and to its in-neighbours."""
    if term < 0:
        return
    end = starts[term + 1]
    for at in range(starts[term], end):
        prefetch(edge_starts, base + passages[min(at + 2 * _AHEAD, end - 1)])
        soon = 2 * edge_starts[base + passages[min(at + _AHEAD, end - 1)]]
        for line in range(4):
            prefetch(edges, soon + 16 * line)
        passage, count = np.uint64(base + passages[at]), impact_counts[impact_ids[at]]
        counts[passage] += own * count
        spread = neighbours * count
        first, last = edge_starts[passage], edge_starts[passage + np.uint64(1)]
        for edge in range(np.uint64(first), np.uint64(last)):
            counts[edges[edge, 0]] += spread * float_of(edges[edge, 1])


@kernel
def _saturate(counts: Floats, length_norms: Floats, weight: Any, values: Floats) -> None:
    """Add one term's score, and clear its counts for the next."""
    for passage in range(len(counts)):
        values[passage] += weight * counts[passage] / (counts[passage] + length_norms[passage])
        counts[passage] = 0
