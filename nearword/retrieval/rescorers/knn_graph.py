"""The neighbour graph as searches use it: which live passages lend words to which, and how much."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, offsets_of
from nearword.core.bits import bits_of
from nearword.core.jit import kernel
from nearword.store.derived.graph import COUNT, NeighbourGraph
from nearword.store.snapshot import Snapshot


class KnnGraph(NamedTuple):
    """An edge is a passage and the bits of a share, so that one cache line has both."""

    out_neighbours: Ids  # `COUNT` edges for each passage. Its shares sum to 1, or are all 0
    starts: Ints
    in_neighbours: (
        Ids  # the same edges turned round: those of passage `r` are `starts[r]:starts[r + 1]`
    )

    @classmethod
    def of(cls, shard: Snapshot) -> "KnnGraph":
        """Those of a commit, or of one of its shards."""
        return shard.memo.get(cls, cls._made, shard)

    @classmethod
    def _made(cls, shard: Snapshot) -> "KnnGraph":
        out_neighbours, sizes = (
            np.zeros((shard.passages, COUNT, 2), np.uint32),
            np.zeros(shard.passages, np.int64),
        )
        for reader in shard.segments:
            graph = NeighbourGraph().of(shard, reader)
            numbers = graph.renumbering(shard)
            _share_out(
                graph.targets, graph.similarities, numbers, out_neighbours[reader.passages], sizes
            )
        starts = offsets_of(sizes)
        in_neighbours = np.empty((starts[-1], 2), np.uint32)
        _turn_round(out_neighbours, starts.copy(), in_neighbours)
        return cls(out_neighbours, starts, in_neighbours)

    def borrowed(self, amounts: Array) -> Floats:
        """For each passage, the mean of its lenders' amounts."""
        passages, contributions = (
            self.out_neighbours[..., 0],
            self.out_neighbours[..., 1].view(np.float32),
        )
        means: Floats = np.einsum("ij,ij->i", amounts.astype(np.float32)[passages], contributions)
        return means


@kernel
def _share_out(targets: Ids, similarities: Array, numbers: Array, edges: Ids, sizes: Ints) -> None:
    """A passage borrows from its live neighbours in proportion to their similarity cubed."""
    for passage in range(len(targets)):
        total = np.int64(0)
        for at in range(COUNT):
            total += np.int64(similarities[passage, at]) ** 3 * (numbers[targets[passage, at]] >= 0)
        for at in range(COUNT):
            lender = numbers[targets[passage, at]]
            if similarities[passage, at] and lender >= 0:
                share = np.int64(similarities[passage, at]) ** 3 / total
                edges[passage, at, 0], edges[passage, at, 1] = lender, bits_of(np.float32(share))
                sizes[lender] += 1


@kernel
def _turn_round(out_neighbours: Ids, free: Ints, in_neighbours: Ids) -> None:
    for passage in range(len(out_neighbours)):
        for at in range(COUNT):
            lender, share = out_neighbours[passage, at, 0], out_neighbours[passage, at, 1]
            if share:
                in_neighbours[free[lender], 0], in_neighbours[free[lender], 1] = passage, share
                free[lender] += 1
