"""The Huffman tree of hierarchical softmax, as in word2vec (Mikolov et al., 2013)."""

import numpy as np

from nearword.arrays import Bytes, Ids, Ints, offsets_of
from nearword.core.jit import kernel


def huffman_paths(counts: Ints) -> tuple[Ints, Ids, Bytes]:
    """Each word's path up to the root, as `starts`, `nodes` and `bits`.

    Word `w` has the inner nodes and code bits `starts[w]:starts[w + 1]`. The inner nodes are
    numbered from 0 to `len(counts) - 2`, which is the root.
    """
    words = len(counts)
    weights = np.pad(counts.astype(np.int64), (0, words - 1))
    parents, depths = np.zeros((2, len(weights)), np.int64)
    sides = np.zeros(len(weights), np.uint8)
    _merge(weights, np.argsort(counts, kind="stable"), parents, sides, depths)
    starts = offsets_of(depths[:words])
    nodes, bits = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint8)
    cursors, current = starts[:-1], np.arange(words)
    while (rising := depths[current] > 0).any():
        cursors, current = cursors[rising], current[rising]
        nodes[cursors], bits[cursors] = parents[current] - words, sides[current]
        cursors, current = cursors + 1, parents[current]
    return starts, nodes, bits


@kernel
def _merge(weights: Ints, rarest: Ints, parents: Ints, sides: Bytes, depths: Ints) -> None:
    """Join the two lightest trees until one is left, by the linear-time method of two queues."""
    leaf, inner = 0, len(rarest)
    for parent in range(len(rarest), len(weights)):
        for side in range(2):
            if leaf < len(rarest) and (inner == parent or weights[rarest[leaf]] <= weights[inner]):
                child, leaf = rarest[leaf], leaf + 1
            else:
                child, inner = inner, inner + 1
            parents[child], sides[child] = parent, side
            weights[parent] += weights[child]
    for node in range(len(weights) - 2, -1, -1):
        depths[node] = depths[parents[node]] + 1
