"""The best k documents. A document ranks by its best row; ties go to the greater id.

A row's score and its place in id order make one 64-bit key, so ranking is just sorting numbers.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints, read_only
from nearword.core.bits import STRIDE, bits_of, float_of, highest, ones, reaching
from nearword.core.jit import inlined, kernel
from nearword.store.snapshot import Layout

POSITIVE = np.finfo(np.float32).tiny
_U32, _U64 = np.uint32, np.uint64
_SIGN = _U32(2**31)


class Ranking(NamedTuple):
    """Documents, the best first."""

    ids: list[str]
    scores: Floats
    passages: Ids  # which of its rows ranks each


class Places(NamedTuple):
    """A podium as kernels see it."""

    keys: Array  # k for each query; 0 where there is none
    first_rows: Ints
    owners: Ids
    places: Ids
    by_place: Ids


class Podium:
    """For each of some queries, the keys of the best documents."""

    def __init__(self, layout: Layout, queries: int, k: int) -> None:
        keys = np.zeros((queries, max(1, min(k, len(layout.ids)))), np.uint64)
        self.places, self._ids = Places(keys, *layout[:4]), layout.ids

    def offer(self, scores: Floats, allowed: Bools) -> "Podium":
        """Consider every allowed row, for the one query."""
        offer(scores, np.float32(-np.inf), read_only(allowed), self.places, self.places.keys[0])
        return self

    def rankings(self) -> list[Ranking]:
        """The result for each query."""
        self.places.keys.sort()
        documents, scores, passages, ends = _unpack(self.places)
        name = self._ids.take
        if len(ends) == 2:
            return [Ranking(name(documents).tolist(), scores, passages)]
        bounds = list(pairwise(ends.tolist()))
        if len(documents) > 64 * len(bounds):  # one at a time, so its ids stay in the cache
            return [
                Ranking(name(documents[a:b]).tolist(), scores[a:b], passages[a:b])
                for a, b in bounds
            ]
        ids = name(documents).tolist()
        return [Ranking(ids[a:b], scores[a:b], passages[a:b]) for a, b in bounds]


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


@inlined
def _key(score: Any, place: Any) -> Any:
    bits = bits_of(score) if score != 0 else _U32(0)  # -0 ties with 0
    return _U64(_U32(~bits) if bits & _SIGN else bits | _SIGN) << _U64(32) | _U64(place)


@inlined
def score_of(key: Any) -> Any:
    bits = _U32(key >> _U64(32))
    return float_of(_U32(bits ^ _SIGN) if bits & _SIGN else _U32(~bits))


@inlined
def _select(keys: Array, size: int, k: int) -> None:
    """Bring the k greatest keys to the front, the least of them last: quickselect, unbranched."""
    low, high, chance = 0, size - 1, _U64(size)
    while low < high:
        chance = chance * _U64(6364136223846793005) + _U64(1442695040888963407)
        picked = low + np.int64((chance >> _U64(32)) * _U64(high - low + 1) >> _U64(32))
        pivot, keys[picked], border = keys[picked], keys[high], _U64(low)
        for at in range(_U64(low), _U64(high)):
            key = keys[at]
            keys[at], keys[border] = keys[border], key
            border += _U64(key > pivot)
        split = int(np.int64(border))
        keys[high], keys[split] = keys[split], pivot
        low, high = split + 1 if split < k else low, split - 1 if split >= k - 1 else high


@kernel
def offer(values: Floats, least: Any, allowed: Bools, podium: Places, best: Array) -> int:
    """Fill `best` with the keys of the best documents that score `least` or more. Returns how many.

    One pass finds the peak of each stretch of rows. Few peaks are high enough to look under.
    """
    peaks, k = np.empty(-(-len(values) // STRIDE), np.float32), len(best)
    for at in range(len(values) // STRIDE):
        peaks[at] = highest(values, at * STRIDE)
    if len(values) % STRIDE:
        peaks[-1] = np.inf
    pool = np.empty(2 * k + 8, np.uint64)
    for bar in (max(_likely_bar(peaks, pool, k + k // 8 + 2), least), least):
        size = _climb(values, peaks, bar, allowed, podium, pool, k)
        if size >= k or bar == least:  # or else too many peaks were not allowed, or one document's
            break
    return _keep(pool, size, best)


@inlined
def _likely_bar(peaks: Floats, pool: Array, count: int) -> Any:
    """A score that `count` peaks reach, and not many more."""
    if len(peaks) < len(pool):
        return np.float32(-np.inf)
    for group in range(len(pool)):
        peak = peaks[group]
        for at in range(group + len(pool), len(peaks), len(pool)):
            peak = max(peak, peaks[_U64(at)])
        pool[group] = _key(peak, group)
    _select(pool, len(pool), count)
    return score_of(pool[count - 1])


@inlined
def _climb(
    values: Floats, peaks: Floats, bar: Any, allowed: Bools, podium: Places, pool: Array, k: int
) -> int:
    """Pool the documents that reach the bar, which rises whenever the pool is cut back to k."""
    (_, first_rows, owners, places, _), size = podium, 0
    split, done = len(owners) >= len(first_rows), 0
    for first in range(0, len(peaks), STRIDE):
        for stretch in ones(reaching(peaks, first, bar), first):
            for row in ones(reaching(values, stretch * STRIDE, bar), stretch * STRIDE):
                if row < done or not (values[_U64(row)] >= bar and allowed[_U64(row)]):
                    continue
                if split:  # the document's earlier rows fell short, so its best is from here on
                    done = first_rows[owners[row] + 1]
                    for at in range(row + 1, done):
                        if values[at] > values[row] and allowed[at]:
                            row = at
                pool[_U64(size)] = _key(values[_U64(row)], places[_U64(row)])
                size += 1
                if size == len(pool):
                    _select(pool, size, k)
                    size, bar = k, score_of(pool[k - 1])
    return size


@inlined
def offer_rows(
    rows: Ids, values: Floats, bar: Any, allowed: Bools, podium: Places, pool: Array, best: Array
) -> int:
    """The same for some rows, in order, and a pool with room for all."""
    size, owner = 0, -1
    for at, row in enumerate(rows):
        if values[at] >= bar and values[at] > -np.inf and allowed[row]:
            if podium.owners[row] != owner:
                owner, size = podium.owners[row], size + 1
            elif values[at] <= score_of(pool[size - 1]):
                continue
            pool[size - 1] = _key(values[at], podium.places[row])
    return _keep(pool, size, best)


@inlined
def rows_in(keys: Array, podium: Places, rows: Ids) -> None:
    """Fill `rows` with those of the first keys, in order."""
    for at in range(len(rows)):
        rows[at] = podium.by_place[_U32(keys[at])]
    for at in range(1, len(rows)):
        row = rows[at]
        while at and rows[at - 1] > row:
            rows[at], at = rows[at - 1], at - 1
        rows[at] = row


@inlined
def _keep(pool: Array, size: int, best: Array) -> int:
    if size >= len(best):
        _select(pool, size, len(best))
    for at in range(min(size, len(best))):
        best[at] = pool[at]
    return min(size, len(best))


@kernel
def _unpack(podium: Places) -> tuple[Ints, Floats, Ids, Ints]:
    """From ascending keys, each hit's document, score and passage, and where each query's end."""
    (keys, first_rows, owners, _, by_place), size = podium, 0
    documents, scores = np.empty(keys.size, np.int64), np.empty(keys.size, np.float32)
    passages, ends = np.zeros(keys.size, np.uint32), np.zeros(len(keys) + 1, np.int64)
    for query in range(len(keys)):
        for key in keys[query, ::-1]:
            if key:
                documents[size] = row = by_place[_U32(key)]
                if len(owners) >= len(first_rows):
                    documents[size] = owners[row]
                    passages[size] = row - first_rows[owners[row]]
                scores[size] = score_of(key)
                size += 1
        ends[query + 1] = size
    return documents[:size], scores[:size], passages[:size], ends
