"""The vector side of `blend`: where the query points, and how much a cosine counts."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Floats, Ids, Ints
from nearword.core.array_list import ArrayList, array_at, array_list
from nearword.core.int8 import Int8Vectors, dot, rounded
from nearword.core.jit import strict
from nearword.core.simd import CACHE_LINE, prefetch_once
from nearword.retrieval.retrievers.postings import segment_of
from nearword.store.derived.embeddings import DocumentEmbeddings
from nearword.store.snapshot import Snapshot

GUIDES = 5  # leaders that the query moves toward
NO_VECTOR = np.float32(-np.inf)
_LEAST_COSINE = np.float32(0.1)  # a leader that is no nearer than this sets no scale
_AHEAD = 8  # passages, whose vectors are fetched before they are needed


class Vectors(NamedTuple):
    """The `Int8Vectors` of every segment."""

    bases: Ints  # where each segment's passages start
    codes: ArrayList
    scales: ArrayList
    width: int

    @classmethod
    def of(cls, shard: Snapshot) -> "Vectors":
        """Those of a commit, or of one of its shards."""
        return shard.memo.get(cls, cls._listed, shard)

    @classmethod
    def holding(cls, stored: list[Int8Vectors], bases: Ints) -> "Vectors":
        """These directions, as the passages from each of `bases` on."""
        codes, scales = (each.codes for each in stored), (each.scales for each in stored)
        width = stored[0].codes.shape[1] if stored else 0
        return cls(bases, array_list(codes, np.int8), array_list(scales, np.float32), width)

    @classmethod
    def _listed(cls, shard: Snapshot) -> "Vectors":
        stored = [DocumentEmbeddings().of(shard, reader).directions for reader in shard.segments]
        return cls.holding(stored, shard.bases)


class Scale(NamedTuple):
    """What a score for words and a cosine are multiplied by, and the most that the second adds."""

    words: Any
    cosine: Any
    cap: Any


@strict
def mixed(words: Any, cosine: Any, scale: Scale) -> Any:
    """A passage's whole score. With no word and no vector, it is no hit."""
    if cosine == NO_VECTOR:
        return words * scale.words if words > 0 else NO_VECTOR
    return words * scale.words + min(cosine * scale.cosine, scale.cap)


@strict
def rocchio_update(
    vectors: Vectors, candidates: Ids, words: Floats, query: Floats, meaning: Any, pull: Any
) -> tuple[Floats, Scale]:
    """The query moved toward the best leaders, each weighted by 1 / rank, and the scale for it."""
    values, centre = np.empty(len(candidates), np.float32), np.zeros(len(query), np.float32)
    scale = _fit(vectors, candidates, words, query, meaning, values)
    for at in range(len(candidates)):
        values[at] = mixed(words[at], values[at], scale) if values[at] > NO_VECTOR else NO_VECTOR
    for rank in range(1, GUIDES + 1):
        best = 0
        for at in range(len(candidates)):
            best = at if values[at] > values[best] else best
        if values[best] > NO_VECTOR:
            values[best], segment = NO_VECTOR, segment_of(vectors.bases, candidates[best])
            inside = candidates[best] - vectors.bases[segment]
            weight = array_at(vectors.scales, segment)[inside] / np.float32(rank)
            for axis in range(len(query)):
                centre[axis] += (
                    weight * array_at(vectors.codes, segment)[inside * vectors.width + axis]
                )
    square = np.float32(1e-20)
    for number in centre:
        square += number * number
    for axis in range(len(query)):
        centre[axis] = (np.float32(1) - pull) * query[axis] + pull / np.sqrt(square) * centre[axis]
    return centre, _fit(vectors, candidates, words, centre, meaning, values)


@strict
def _fit(
    vectors: Vectors, candidates: Ids, words: Floats, query: Floats, meaning: Any, cosines: Floats
) -> Scale:
    """The scale at which the best leader on each side gets that side's whole weight."""
    cosines_of(vectors, candidates, query, cosines)
    best_words, best_cosine = np.float32(0), _LEAST_COSINE
    for at in range(len(candidates)):
        best_words, best_cosine = max(best_words, words[at]), max(best_cosine, cosines[at])
    return Scale((np.float32(1) - meaning) / best_words, meaning / best_cosine, meaning)


@strict
def cosines_of(vectors: Vectors, passages: Ids, query: Floats, cosines: Floats) -> None:
    """Each of these passages' products with the query; or `NO_VECTOR`, if either has none."""
    bases, width = vectors.bases, vectors.width
    whole, step = rounded(query, width)
    for at, passage in enumerate(passages):
        segment = segment_of(bases, passage)
        codes, scales = array_at(vectors.codes, segment), array_at(vectors.scales, segment)
        inside, soon = (
            passage - bases[segment],
            passages[min(at + _AHEAD, len(passages) - 1)] - bases[segment],
        )
        prefetch_once(scales, soon)
        for axis in range(0, width, CACHE_LINE):
            prefetch_once(codes, soon * width + axis)
        scale = scales[inside] * step
        cosines[at] = scale * dot(codes, inside, whole) if scale else NO_VECTOR
