"""The neighbour graph as searches use it: which live rows lend words to which, and how much."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, offsets_of
from nearword.core.bits import bits_of
from nearword.core.jit import kernel
from nearword.indexer.neighbours import COUNT, Neighbours
from nearword.store.snapshot import Snapshot


class Links(NamedTuple):
    """An edge is a row and the bits of a share, so that one cache line has both."""

    lenders: Ids  # `COUNT` edges for each row. Its shares sum to 1, or are all 0
    starts: Ints
    borrowers: Ids  # the same edges turned round: those of row `r` are `starts[r]:starts[r + 1]`

    @classmethod
    def of(cls, shard: Snapshot) -> "Links":
        """Those of a commit, or of one of its shards."""
        return shard.memo.get(cls, cls._made, shard)

    @classmethod
    def _made(cls, shard: Snapshot) -> "Links":
        lenders, sizes = np.zeros((shard.rows, COUNT, 2), np.uint32), np.zeros(shard.rows, np.int64)
        for placed in shard.segments:
            graph = Neighbours().of(shard, placed)
            numbers = graph.renumbering(shard)
            _share_out(graph.targets, graph.similarities, numbers, lenders[placed.rows], sizes)
        starts = offsets_of(sizes)
        borrowers = np.empty((starts[-1], 2), np.uint32)
        _turn_round(lenders, starts.copy(), borrowers)
        return cls(lenders, starts, borrowers)

    def borrowed(self, amounts: Array) -> Floats:
        """For each row, the mean of its lenders' amounts."""
        rows, shares = self.lenders[..., 0], self.lenders[..., 1].view(np.float32)
        means: Floats = np.einsum("ij,ij->i", amounts.astype(np.float32)[rows], shares)
        return means


@kernel
def _share_out(targets: Ids, similarities: Array, numbers: Array, edges: Ids, sizes: Ints) -> None:
    """A row borrows from its live neighbours in proportion to their similarity cubed."""
    for row in range(len(targets)):
        total = np.int64(0)
        for at in range(COUNT):
            total += np.int64(similarities[row, at]) ** 3 * (numbers[targets[row, at]] >= 0)
        for at in range(COUNT):
            lender = numbers[targets[row, at]]
            if similarities[row, at] and lender >= 0:
                share = np.int64(similarities[row, at]) ** 3 / total
                edges[row, at, 0], edges[row, at, 1] = lender, bits_of(np.float32(share))
                sizes[lender] += 1


@kernel
def _turn_round(lenders: Ids, free: Ints, borrowers: Ids) -> None:
    for row in range(len(lenders)):
        for at in range(COUNT):
            lender, share = lenders[row, at, 0], lenders[row, at, 1]
            if share:
                borrowers[free[lender], 0], borrowers[free[lender], 1] = row, share
                free[lender] += 1
