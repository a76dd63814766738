"""The k-NN graph as searches use it: weighted edges between live passages, in both directions."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, offsets_of
from nearword.core.bits import bits_of
from nearword.core.jit import kernel
from nearword.store.derived.graph import COUNT, NeighbourGraph
from nearword.store.snapshot import Snapshot


class KnnGraph(NamedTuple):
    """An edge is a passage and the bits of a float weight, so that one cache line has both."""

    out_neighbours: Ids  # `COUNT` edges for each passage, whose weights sum to 1 or are all 0
    starts: Ints  # where each passage's in-neighbours start
    in_neighbours: Ids  # the same edges, transposed

    @classmethod
    def of(cls, shard: Snapshot) -> "KnnGraph":
        """The graph of a commit, or of one of its shards."""
        return shard.memo.get(cls, cls._made, shard)

    @classmethod
    def _made(cls, shard: Snapshot) -> "KnnGraph":
        out_neighbours = np.zeros((shard.passages, COUNT, 2), np.uint32)
        in_degrees = np.zeros(shard.passages, np.int64)
        for reader in shard.segments:
            graph, edges = NeighbourGraph().of(shard, reader), out_neighbours[reader.passages]
            _weigh(graph.targets, graph.similarities, graph.renumbering(shard), edges, in_degrees)
        starts = offsets_of(in_degrees)
        in_neighbours = np.empty((starts[-1], 2), np.uint32)
        _transpose(out_neighbours, starts.copy(), in_neighbours)
        return cls(out_neighbours, starts, in_neighbours)

    def neighbour_means(self, amounts: Array) -> Floats:
        """For each passage, the weighted mean of its out-neighbours' amounts."""
        passages = self.out_neighbours[..., 0]
        weights = self.out_neighbours[..., 1].view(np.float32)
        means: Floats = np.einsum("ij,ij->i", amounts.astype(np.float32)[passages], weights)
        return means


@kernel
def _weigh(targets: Ids, similarities: Array, numbers: Array, edges: Ids, in_degrees: Ints) -> None:
    """Weigh each passage's live out-neighbours in proportion to their similarity cubed."""
    for passage in range(len(targets)):
        total = np.int64(0)
        for at in range(COUNT):
            total += np.int64(similarities[passage, at]) ** 3 * (numbers[targets[passage, at]] >= 0)
        for at in range(COUNT):
            target = numbers[targets[passage, at]]
            if similarities[passage, at] and target >= 0:
                weight = np.int64(similarities[passage, at]) ** 3 / total
                edges[passage, at, 0], edges[passage, at, 1] = target, bits_of(np.float32(weight))
                in_degrees[target] += 1


@kernel
def _transpose(out_neighbours: Ids, free: Ints, in_neighbours: Ids) -> None:
    for passage in range(len(out_neighbours)):
        for at in range(COUNT):
            target, weight = out_neighbours[passage, at, 0], out_neighbours[passage, at, 1]
            if weight:
                in_neighbours[free[target], 0], in_neighbours[free[target], 1] = passage, weight
                free[target] += 1
