"""The best k documents. A document ranks by its best row; ties go to the greater id.

A row's score and its place in id order make one 64-bit key, so ranking is just sorting numbers.
"""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints, read_only
from nearword.core.bits import STRIDE, bits_of, float_of, lowest_bit, reaching
from nearword.core.jit import inlined, kernel
from nearword.core.lanes import prefetch
from nearword.retrieval.postings import accumulate
from nearword.store.snapshot import Layout, Placed

_SMALLEST = np.finfo(np.float32).tiny
_U32, _U64 = np.uint32, np.uint64
_SIGN = _U32(2**31)


class Ranking(NamedTuple):
    """Documents, the best first."""

    ids: list[str]
    scores: Floats
    passages: Ids  # which of its rows ranks each


class Leaders:
    """For each of some queries, the keys of the best documents so far."""

    def __init__(self, layout: Layout, queries: int, k: int) -> None:
        self._layout, self._k = layout, max(1, min(k, len(layout.ids)))
        self._keys = np.zeros((queries, self._k), np.uint64)  # 0 where there is none

    def offer(self, scores: Floats, allowed: Bools) -> "Leaders":
        """Consider every allowed row, for the one query."""
        first_rows, owners, places, _, _ = self._layout
        _offer_all(scores, read_only(allowed), first_rows, owners, places, self._keys[0])
        return self

    def offer_postings(
        self,
        placed: Placed,
        table: Floats,
        terms: Ints,
        weights: Floats,
        ends: Ints,
        allowed: Bools,
    ) -> None:
        """For each query, add up its terms' postings in a segment and consider the rows found."""
        starts, rows, codes = placed.segment.postings
        first_rows, owners, places, _, _ = self._layout
        _offer_postings(
            starts, rows, codes, table, terms, weights, ends, placed.rows.start, placed.rows.stop,
            allowed, first_rows, owners, places, self._keys,
        )  # fmt: skip

    def rankings(self) -> list[Ranking]:
        """The result for each query."""
        first_rows, owners, _, by_place, ids = self._layout
        keys, k = self._keys, self._k
        keys.sort()
        scores, found = np.empty(keys.shape, np.float32), np.zeros((2, *keys.shape), np.uint32)
        sizes = np.zeros(len(keys), np.int64)
        _unpack(keys, first_rows, owners, by_place, scores, found, sizes)
        named = ids.take(found[0]).tolist() if len(ids) else [[]] * len(keys)
        rankings = list(map(Ranking, named, scores, found[1]))
        for query, size in enumerate(sizes.tolist()):
            if size < k:
                rankings[query] = Ranking(
                    named[query][:size], scores[query, :size], found[1, query, :size]
                )
        return rankings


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
def _score(key: Any) -> Any:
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


@inlined
def _offer(
    values: Floats, offset: int, bar: Any, allowed: Bools, layout: Any, pool: Array, leaders: Array
) -> None:
    """Pool the documents that reach the bar, which rises whenever the pool is cut back to k."""
    (first_rows, owners, places), k, size = layout, len(leaders), 0
    split, done = len(owners) >= len(first_rows), 0
    for key in leaders:  # those from earlier segments
        pool[size] = key
        size += key != 0
    for first in range(0, len(values), STRIDE):
        left = len(values) - first
        bits = reaching(values, first, bar) if left >= STRIDE else (1 << left) - 1
        while bits:
            best = first + lowest_bit(bits)
            bits &= bits - 1
            if best < done or not (values[_U64(best)] >= bar and allowed[_U64(offset + best)]):
                continue
            if split:  # the document's earlier rows fell short, so its best is from here on
                done = first_rows[owners[offset + best] + 1] - offset
                for at in range(best + 1, done):
                    if values[at] > values[best] and allowed[offset + at]:
                        best = at
            pool[_U64(size)] = _key(values[_U64(best)], places[_U64(offset + best)])
            size += 1
            if size == len(pool):
                _select(pool, size, k)
                size, bar = k, _score(pool[k - 1])
    if size > k:
        _select(pool, size, k)
    for at in range(min(size, k)):
        leaders[at] = pool[at]


@kernel
def _offer_all(
    values: Floats, allowed: Bools, first_rows: Ints, owners: Ids, places: Ids, leaders: Array
) -> None:
    pool, layout = np.empty(2 * len(leaders) + 8, np.uint64), (first_rows, owners, places)
    _offer(values, 0, np.float32(-np.inf), allowed, layout, pool, leaders)


@kernel
def _offer_postings(
    starts: Ints,
    rows: Ids,
    codes: Array,
    table: Floats,
    terms: Ints,
    weights: Floats,
    ends: Ints,
    offset: int,
    stop: int,
    allowed: Bools,
    first_rows: Ints,
    owners: Ids,
    places: Ids,
    leaders: Array,
) -> None:
    pool, layout = np.empty(2 * leaders.shape[1] + 8, np.uint64), (first_rows, owners, places)
    sums = np.empty(stop - offset, np.float32)
    for query in range(len(leaders)):
        for at in range(ends[query], ends[query + 1]):  # these arrive while the sums are cleared
            for line in range(4):
                prefetch(rows, starts[max(terms[at], 0)] + 16 * line)
                prefetch(codes, starts[max(terms[at], 0)] + 32 * line)
        for row in range(len(sums)):
            sums[row] = 0
        for at in range(ends[query], ends[query + 1]):
            accumulate(starts, rows, codes, table, terms[at], weights[at], sums)
        _offer(sums, offset, _SMALLEST, allowed, layout, pool, leaders[query])


@kernel
def _unpack(
    keys: Array,
    first_rows: Ints,
    owners: Ids,
    by_place: Ids,
    scores: Floats,
    found: Ids,
    sizes: Ints,
) -> None:
    """From ascending keys, each hit's score, document and passage."""
    for query in range(len(keys)):
        for rank in range(keys.shape[1]):
            key = keys[query, keys.shape[1] - 1 - rank]
            if key:
                document = row = by_place[_U32(key)]
                if len(owners) >= len(first_rows):
                    document = owners[row]
                    found[1, query, rank] = row - first_rows[document]
                scores[query, rank], found[0, query, rank] = _score(key), document
                sizes[query] += 1
