"""Bags of words as a sparse matrix: which tokens each row holds, and how often."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Floats, Ids, Ints, read_only
from nearword.core.jit import inlined, kernel
from nearword.core.simd import WIDTH, fma, load, prefetch_row, splat, store

AHEAD = 6  # the prefetch distance, in tokens


class Bags(NamedTuple):
    """A CSR matrix of counts. Row `r` is entries `starts[r]:starts[r + 1]`."""

    tokens: Ids
    counts: Ids
    starts: Ints

    def log_weights(self, idf: Floats) -> Floats:
        """Each entry's sublinear TF-IDF weight, `(1 + log count) * idf`."""
        weights: Floats = (1 + np.log(self.counts, dtype=np.float32)) * idf[self.tokens]
        return weights

    def sums(self, weights: Floats, vectors: Floats) -> Floats:
        """For each row, the weighted sum of its tokens' vectors."""
        sums = np.zeros((len(self.starts) - 1, vectors.shape[1]), np.float32)
        _add_vectors(self.tokens, self.starts, weights, read_only(vectors), sums)
        return sums


def idf(doc_freq: Any, rows: int) -> Any:
    """Lucene's inverse document frequency, for tokens that are in `doc_freq` of the rows."""
    return np.float32(np.log((rows + 1) / (doc_freq + 0.5)))


def count_rows(tokens: Ids, starts: Ints, vocabulary_size: int) -> Bags:
    """The bag of each row, its tokens in order of first occurrence."""
    size = starts[-1] - starts[0] + 1
    bags = Bags(np.empty(size, np.uint32), np.empty(size, np.uint32), np.zeros_like(starts))
    _count_rows(read_only(tokens), read_only(starts), np.zeros(vocabulary_size, np.uint32), *bags)
    return Bags(bags.tokens[: bags.starts[-1]], bags.counts[: bags.starts[-1]], bags.starts)


@kernel
def _count_rows(tokens: Ids, starts: Ints, seen: Ids, found: Ids, counts: Ids, ends: Ints) -> None:
    size = 0
    for row in range(len(starts) - 1):
        for token in tokens[starts[row] : starts[row + 1]]:
            found[np.uint64(size)] = token
            size += seen[token] == 0
            seen[token] += 1
        for at in range(np.uint64(ends[row]), np.uint64(size)):
            counts[at] = seen[found[at]]
            seen[found[at]] = 0
        ends[row + 1] = size


@kernel
def _add_vectors(tokens: Ids, starts: Ints, weights: Floats, vectors: Floats, sums: Floats) -> None:
    last = len(tokens) - 1
    for row in range(len(sums)):
        total = sums[row]
        for at in range(starts[row], starts[row + 1]):
            prefetch_row(vectors, tokens[min(at + AHEAD, last)])
            add_scaled(total, weights[at], vectors[tokens[at]])


@inlined
def add_scaled(total: Floats, weight: Any, vector: Floats) -> None:
    """`total += weight * vector`."""
    whole, weights = len(total) - len(total) % WIDTH, splat(weight)
    for axis in range(0, whole, WIDTH):
        store(total, axis, fma(weights, load(vector, axis), load(total, axis)))
    for axis in range(whole, len(total)):
        total[axis] += weight * vector[axis]
