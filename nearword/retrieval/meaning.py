"""The vector side of `blend`: where the query points, and how much a cosine counts."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Floats, Ids, Ints
from nearword.core.dense import Directions, dot, rounded
from nearword.core.jit import strict
from nearword.core.lanes import CACHE_LINE, glance
from nearword.core.shelves import Shelf, shelve, take
from nearword.indexer.averages import Averages
from nearword.retrieval.postings import segment_of
from nearword.store.snapshot import Snapshot

GUIDES = 5  # leaders that the query moves toward
NO_VECTOR = np.float32(-np.inf)
_LEAST_COSINE = np.float32(0.1)  # a leader that is no nearer than this sets no scale
_AHEAD = 8  # rows, whose vectors are fetched before they are needed


class Vectors(NamedTuple):
    """The `Directions` of every segment."""

    firsts: Ints  # where each segment's rows start
    codes: Shelf
    scales: Shelf
    width: int

    @classmethod
    def of(cls, shard: Snapshot) -> "Vectors":
        """Those of a commit, or of one of its shards."""
        return shard.memo.get(cls, cls._shelved, shard)

    @classmethod
    def holding(cls, stored: list[Directions], firsts: Ints) -> "Vectors":
        """These directions, as the rows from each of `firsts` on."""
        codes, scales = (each.codes for each in stored), (each.scales for each in stored)
        width = stored[0].codes.shape[1] if stored else 0
        return cls(firsts, shelve(codes, np.int8), shelve(scales, np.float32), width)

    @classmethod
    def _shelved(cls, shard: Snapshot) -> "Vectors":
        stored = [Averages().of(shard, placed).directions for placed in shard.segments]
        return cls.holding(stored, shard.firsts)


class Scale(NamedTuple):
    """What a score for words and a cosine are multiplied by, and the most that the second adds."""

    words: Any
    cosine: Any
    cap: Any


@strict
def mixed(words: Any, cosine: Any, scale: Scale) -> Any:
    """A row's whole score. With no word and no vector, it is no hit."""
    if cosine == NO_VECTOR:
        return words * scale.words if words > 0 else NO_VECTOR
    return words * scale.words + min(cosine * scale.cosine, scale.cap)


@strict
def aim(
    vectors: Vectors, leaders: Ids, words: Floats, query: Floats, meaning: Any, pull: Any
) -> tuple[Floats, Scale]:
    """The query moved toward the best leaders, each weighted by 1 / rank, and the scale for it."""
    values, centre = np.empty(len(leaders), np.float32), np.zeros(len(query), np.float32)
    scale = _fit(vectors, leaders, words, query, meaning, values)
    for at in range(len(leaders)):
        values[at] = mixed(words[at], values[at], scale) if values[at] > NO_VECTOR else NO_VECTOR
    for rank in range(1, GUIDES + 1):
        best = 0
        for at in range(len(leaders)):
            best = at if values[at] > values[best] else best
        if values[best] > NO_VECTOR:
            values[best], segment = NO_VECTOR, segment_of(vectors.firsts, leaders[best])
            inside = leaders[best] - vectors.firsts[segment]
            weight = take(vectors.scales, segment)[inside] / np.float32(rank)
            for axis in range(len(query)):
                centre[axis] += weight * take(vectors.codes, segment)[inside * vectors.width + axis]
    square = np.float32(1e-20)
    for number in centre:
        square += number * number
    for axis in range(len(query)):
        centre[axis] = (np.float32(1) - pull) * query[axis] + pull / np.sqrt(square) * centre[axis]
    return centre, _fit(vectors, leaders, words, centre, meaning, values)


@strict
def _fit(
    vectors: Vectors, leaders: Ids, words: Floats, query: Floats, meaning: Any, cosines: Floats
) -> Scale:
    """The scale at which the best leader on each side gets that side's whole weight."""
    cosines_of(vectors, leaders, query, cosines)
    best_words, best_cosine = np.float32(0), _LEAST_COSINE
    for at in range(len(leaders)):
        best_words, best_cosine = max(best_words, words[at]), max(best_cosine, cosines[at])
    return Scale((np.float32(1) - meaning) / best_words, meaning / best_cosine, meaning)


@strict
def cosines_of(vectors: Vectors, rows: Ids, query: Floats, cosines: Floats) -> None:
    """Each of these rows' products with the query; or `NO_VECTOR`, if either has none."""
    firsts, width = vectors.firsts, vectors.width
    whole, step = rounded(query, width)
    for at, row in enumerate(rows):
        segment = segment_of(firsts, row)
        codes, scales = take(vectors.codes, segment), take(vectors.scales, segment)
        inside, soon = (
            row - firsts[segment],
            rows[min(at + _AHEAD, len(rows) - 1)] - firsts[segment],
        )
        glance(scales, soon)
        for axis in range(0, width, CACHE_LINE):
            glance(codes, soon * width + axis)
        scale = scales[inside] * step
        cosines[at] = scale * dot(codes, inside, whole) if scale else NO_VECTOR
