"""From the keys that kernels find to documents' ids and scores."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.jit import kernel
from nearword.retrieval.collectors.packed import id_rank_of, score_of, sort
from nearword.store.snapshot import PassageMap

Found = tuple[Ints, Floats, Ids, Ints]  # each hit's document, score and passage; each query's end


class Ranking(NamedTuple):
    """Documents, the best first."""

    ids: list[str]
    scores: Floats
    ordinals: Ids  # which of its passages ranks each


def ranked(ids: Array, k: int, rank: Callable[..., Found], *arguments: Any) -> list[Ranking]:
    """Each query's ranking, as the kernel `rank(*arguments, k)` finds it among these ids."""
    documents, scores, ordinals, ends = rank(*arguments, min(int(k), len(ids) or 1))
    if len(ends) == 2:
        return [Ranking(ids.take(documents).tolist(), scores, ordinals)]
    bounds = list(pairwise(ends.tolist()))
    if len(documents) > 64 * len(bounds):  # one at a time, so its ids stay in the cache
        return [
            Ranking(ids.take(documents[a:b]).tolist(), scores[a:b], ordinals[a:b])
            for a, b in bounds
        ]
    named = ids.take(documents).tolist()
    return [Ranking(named[a:b], scores[a:b], ordinals[a:b]) for a, b in bounds]


def merged(rankings: list[Ranking], k: int) -> Ranking:
    """The best k of several shards' rankings."""
    if len(rankings) == 1:
        return rankings[0]
    ids = [id for ranking in rankings for id in ranking.ids]
    scores = np.concatenate([ranking.scores for ranking in rankings])
    ordinals = np.concatenate([ranking.ordinals for ranking in rankings])
    keys = list(zip(scores.tolist(), ids, strict=True))
    order = sorted(range(len(ids)), key=keys.__getitem__, reverse=True)[:k]
    return Ranking([ids[at] for at in order], scores[order], ordinals[order])


@kernel
def unpack(keys: Array, sizes: Ints, passage_map: PassageMap) -> Found:
    """Sort and decode the keys of each query `q`, which are the first `sizes[q]` of `keys[q]`."""
    (first_passages, documents_of, _, by_id_rank), at = passage_map, 0
    documents, scores = np.empty(keys.size, np.int64), np.empty(keys.size, np.float32)
    ordinals, ends = np.zeros(keys.size, np.uint32), np.zeros(len(keys) + 1, np.int64)
    for query, size in enumerate(sizes):
        sort(keys[query, :size], documents[at:])
        for key in keys[query, :size]:
            documents[at] = passage = by_id_rank[id_rank_of(key)]
            if len(documents_of) >= len(first_passages):
                documents[at] = documents_of[passage]
                ordinals[at] = passage - first_passages[documents_of[passage]]
            scores[at] = score_of(key)
            at += 1
        ends[query + 1] = at
    return documents[:at], scores[:at], ordinals[:at], ends
