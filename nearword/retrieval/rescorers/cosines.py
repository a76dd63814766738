"""The vector side of `blend`: the Rocchio update, and how much a cosine counts."""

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

_FEEDBACK_HITS = 5  # candidates that the query moves toward
NO_VECTOR = np.float32(-np.inf)
_LEAST_COSINE = np.float32(0.1)  # a candidate that is no nearer than this sets no scale
_AHEAD = 8  # passages, whose vectors are fetched before they are needed


class PassageVectors(NamedTuple):
    """The `Int8Vectors` of every segment."""

    bases: Ints  # where each segment's passages start
    codes: ArrayList
    scales: ArrayList
    width: int

    @classmethod
    def of(cls, shard: Snapshot) -> "PassageVectors":
        """The vectors of a commit, or of one of its shards."""
        return shard.memo.get(cls, cls._listed, shard)

    @classmethod
    def holding(cls, stored: list[Int8Vectors], bases: Ints) -> "PassageVectors":
        """A list of stored vectors, whose passages start at these bases."""
        codes, scales = (each.codes for each in stored), (each.scales for each in stored)
        width = stored[0].codes.shape[1] if stored else 0
        return cls(bases, array_list(codes, np.int8), array_list(scales, np.float32), width)

    @classmethod
    def _listed(cls, shard: Snapshot) -> "PassageVectors":
        stored = [DocumentEmbeddings().of(shard, reader).directions for reader in shard.segments]
        return cls.holding(stored, shard.bases)


class Scale(NamedTuple):
    """What a lexical score and a cosine are multiplied by, and the most that the second adds."""

    lexical: Any
    cosine: Any
    cap: Any


@strict
def mixed(lexical: Any, cosine: Any, scale: Scale) -> Any:
    """A passage's whole score. With no word and no vector, it is no hit."""
    if cosine == NO_VECTOR:
        return lexical * scale.lexical if lexical > 0 else NO_VECTOR
    return lexical * scale.lexical + min(cosine * scale.cosine, scale.cap)


@strict
def rocchio_update(
    vectors: PassageVectors,
    candidates: Ids,
    lexical: Floats,
    query: Floats,
    meaning: Any,
    pull: Any,
) -> tuple[Floats, Scale]:
    """The query moved toward the best candidates, each weighted by 1 / rank; and its scale."""
    values, centroid = np.empty(len(candidates), np.float32), np.zeros(len(query), np.float32)
    scale = _fit(vectors, candidates, lexical, query, meaning, values)
    for at in range(len(candidates)):
        values[at] = mixed(lexical[at], values[at], scale) if values[at] > NO_VECTOR else NO_VECTOR
    for rank in range(1, _FEEDBACK_HITS + 1):
        best = 0
        for at in range(len(candidates)):
            best = at if values[at] > values[best] else best
        if values[best] > NO_VECTOR:
            values[best], segment = NO_VECTOR, segment_of(vectors.bases, candidates[best])
            inside = candidates[best] - vectors.bases[segment]
            weight = array_at(vectors.scales, segment)[inside] / np.float32(rank)
            codes = array_at(vectors.codes, segment)
            for axis in range(len(query)):
                centroid[axis] += weight * codes[inside * vectors.width + axis]
    square = np.float32(1e-20)
    for number in centroid:
        square += number * number
    for axis in range(len(query)):
        feedback = pull / np.sqrt(square) * centroid[axis]
        centroid[axis] = (np.float32(1) - pull) * query[axis] + feedback
    return centroid, _fit(vectors, candidates, lexical, centroid, meaning, values)


@strict
def _fit(
    vectors: PassageVectors,
    candidates: Ids,
    lexical: Floats,
    query: Floats,
    meaning: Any,
    cosines: Floats,
) -> Scale:
    """The scale at which the best candidate on each side gets that side's whole weight."""
    cosines_of(vectors, candidates, query, cosines)
    best_lexical, best_cosine = np.float32(0), _LEAST_COSINE
    for at in range(len(candidates)):
        best_lexical, best_cosine = max(best_lexical, lexical[at]), max(best_cosine, cosines[at])
    return Scale((np.float32(1) - meaning) / best_lexical, meaning / best_cosine, meaning)


@strict
def cosines_of(vectors: PassageVectors, passages: Ids, query: Floats, cosines: Floats) -> None:
    """Each of these passages' products with the query; or `NO_VECTOR`, if either has none."""
    bases, width = vectors.bases, vectors.width
    quantised, step = rounded(query, width)
    for at, passage in enumerate(passages):
        segment = segment_of(bases, passage)
        codes, scales = array_at(vectors.codes, segment), array_at(vectors.scales, segment)
        inside = passage - bases[segment]
        soon = passages[min(at + _AHEAD, len(passages) - 1)] - bases[segment]
        prefetch_once(scales, soon)
        for axis in range(0, width, CACHE_LINE):
            prefetch_once(codes, soon * width + axis)
        scale = scales[inside] * step
        cosines[at] = scale * dot(codes, inside, quantised) if scale else NO_VECTOR
