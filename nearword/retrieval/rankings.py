"""From the keys that kernels find to documents' ids and scores."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.jit import kernel
from nearword.retrieval.keys import place_of, score_of, sort
from nearword.store.snapshot import Layout

Found = tuple[Ints, Floats, Ids, Ints]  # each hit's document, score and passage; each query's end


class Ranking(NamedTuple):
    """Documents, the best first."""

    ids: list[str]
    scores: Floats
    passages: Ids  # which of its rows ranks each


def ranked(ids: Array, k: int, rank: Callable[..., Found], *arguments: Any) -> list[Ranking]:
    """Each query's ranking, as the kernel `rank(*arguments, k)` finds it among these ids."""
    documents, scores, passages, ends = rank(*arguments, min(int(k), len(ids) or 1))
    if len(ends) == 2:
        return [Ranking(ids.take(documents).tolist(), scores, passages)]
    bounds = list(pairwise(ends.tolist()))
    if len(documents) > 64 * len(bounds):  # one at a time, so its ids stay in the cache
        return [
            Ranking(ids.take(documents[a:b]).tolist(), scores[a:b], passages[a:b])
            for a, b in bounds
        ]
    named = ids.take(documents).tolist()
    return [Ranking(named[a:b], scores[a:b], passages[a:b]) for a, b in bounds]


def merged(rankings: list[Ranking], k: int) -> Ranking:
    """The best k of several shards' rankings."""
    if len(rankings) == 1:
        return rankings[0]
    ids = [id for ranking in rankings for id in ranking.ids]
    scores = np.concatenate([ranking.scores for ranking in rankings])
    passages = np.concatenate([ranking.passages for ranking in rankings])
    keys = list(zip(scores.tolist(), ids, strict=True))
    order = sorted(range(len(ids)), key=keys.__getitem__, reverse=True)[:k]
    return Ranking([ids[at] for at in order], scores[order], passages[order])


@kernel
def unpack(keys: Array, sizes: Ints, layout: Layout) -> Found:
    """What was found, given that query `q` has the first `sizes[q]` of `keys[q]`, in any order."""
    (first_rows, owners, _, by_place), at = layout, 0
    documents, scores = np.empty(keys.size, np.int64), np.empty(keys.size, np.float32)
    passages, ends = np.zeros(keys.size, np.uint32), np.zeros(len(keys) + 1, np.int64)
    for query, size in enumerate(sizes):
        sort(keys[query, :size], documents[at:])
        for key in keys[query, :size]:
            documents[at] = row = by_place[place_of(key)]
            if len(owners) >= len(first_rows):
                documents[at] = owners[row]
                passages[at] = row - first_rows[owners[row]]
            scores[at] = score_of(key)
            at += 1
        ends[query + 1] = at
    return documents[:at], scores[:at], passages[:at], ends
