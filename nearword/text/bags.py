"""Rows as bags of words: which tokens each holds, and how often."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, read_only
from nearword.core.jit import kernel


class Bags(NamedTuple):
    """A sparse matrix of counts. Row `r` is entries `starts[r]:starts[r + 1]`."""

    tokens: Ids
    counts: Ids
    starts: Ints

    def log_weights(self, idf: Floats) -> Floats:
        """Each entry's `(1 + log count) * idf`."""
        weights: Floats = (1 + np.log(self.counts, dtype=np.float32)) * idf[self.tokens]
        return weights

    def sums(self, weights: Floats, vectors: Floats) -> Floats:
        """For each row, the weighted sum of its tokens' vectors."""
        sums = np.zeros((len(self.starts) - 1, vectors.shape[1]), np.float32)
        _add_vectors(self.tokens, self.starts, weights, read_only(vectors), sums)
        return sums


def idf(frequencies: Array, rows: int) -> Floats:
    """Lucene's inverse document frequency, for tokens that are in so many of the rows."""
    rarities: Floats = np.log((rows + 1) / (frequencies + 0.5)).astype(np.float32)
    return rarities


def count_rows(tokens: Ids, starts: Ints, vocabulary_size: int) -> Bags:
    """The bag of each row, its tokens in order of first sight."""
    size = starts[-1] - starts[0] + 1
    bags = Bags(np.empty(size, np.uint32), np.empty(size, np.uint32), np.zeros_like(starts))
    _count_rows(read_only(tokens), read_only(starts), np.zeros(vocabulary_size, np.uint32), *bags)
    return Bags(bags.tokens[: bags.starts[-1]], bags.counts[: bags.starts[-1]], bags.starts)


@kernel
def _count_rows(tokens: Ids, starts: Ints, seen: Ids, kinds: Ids, counts: Ids, ends: Ints) -> None:
    size = 0
    for row in range(len(starts) - 1):
        for token in tokens[starts[row] : starts[row + 1]]:
            kinds[np.uint64(size)] = token
            size += seen[token] == 0
            seen[token] += 1
        for at in range(np.uint64(ends[row]), np.uint64(size)):
            counts[at] = seen[kinds[at]]
            seen[kinds[at]] = 0
        ends[row + 1] = size


@kernel
def _add_vectors(tokens: Ids, starts: Ints, weights: Floats, vectors: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            token, weight = tokens[at], weights[at]
            for axis in range(sums.shape[1]):
                sums[row, axis] += weight * vectors[token, axis]
