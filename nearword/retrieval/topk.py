"""The best k documents. A document ranks by its best row; ties go to the greater id."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from nearword.arrays import Array, Bools, Bytes, Floats, Ids, Ints, read_only
from nearword.core.jit import inlined, intrinsic, kernel
from nearword.retrieval.postings import accumulate
from nearword.store.snapshot import Layout, Placed

_STRIDE = 32  # scores compared with the bar at once
_SMALLEST = np.finfo(np.float32).tiny


class Ranking(NamedTuple):
    """Documents, the best first."""

    ids: list[str]
    scores: Floats
    passages: Ids  # which of its rows ranks each


class Leaders:
    """For each of some queries, a heap of the best documents so far, with the worst on top."""

    def __init__(self, layout: Layout, queries: int, k: int) -> None:
        self._layout = layout
        shape = queries, max(1, min(k, len(layout.first_rows) - 1))
        self._heaps = np.empty(shape, np.float32), np.empty(shape, np.uint32)
        self._sizes = np.zeros(queries, np.int64)

    def offer(self, scores: Floats, allowed: Bools) -> "Leaders":
        """Consider every allowed row, for the one query."""
        _offer_all(scores, read_only(allowed), *self._layout, *self._heaps, self._sizes)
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
        sums = np.empty(placed.segment.rows, np.float32)
        postings = *placed.segment.postings, table, terms, weights, ends
        leaders = *self._layout, *self._heaps, self._sizes
        _offer_postings(*postings, sums, placed.rows.start, allowed, *leaders)

    def rankings(self) -> list[Ranking]:
        """The result for each query."""
        scores, rows = self._heaps
        size = _sort(*self._layout, scores, rows, self._sizes)
        joined = np.empty(size, np.uint8)
        _name(*self._layout, rows, self._sizes, joined)
        ids, first, rankings = str(joined.data, "utf-8").split("\0"), 0, []
        for query, count in enumerate(self._sizes.tolist()):
            rankings.append(
                Ranking(ids[first : first + count], scores[query, :count], rows[query, :count])
            )
            first += count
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


@intrinsic
def _reaching(_: Any, scores: Any, at: Any, bar: Any) -> Any:
    """A bit for each of `_STRIDE` scores: whether it is at least `bar`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, place = ir.VectorType(ir.FloatType(), _STRIDE), ir.IntType(32)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        values = builder.load(
            builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer()), align=4
        )
        one = builder.insert_element(kind(None), args[2], place(0))
        bars = builder.shuffle_vector(one, one, ir.VectorType(place, _STRIDE)(None))
        bits = builder.bitcast(builder.fcmp_ordered(">=", values, bars), ir.IntType(_STRIDE))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(scores, types.int64, types.float32), emit


@intrinsic
def _lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit


@inlined
def _worse(layout: Any, score: Any, row: Any, other_score: Any, other_row: Any) -> Any:
    if score != other_score:
        return score < other_score
    _, owners, data, offsets = layout
    at, other = offsets[owners[row]], offsets[owners[other_row]]
    while data[at] and data[at] == data[other]:  # UTF-8 sorts as the strings do
        at, other = at + 1, other + 1
    return data[at] < data[other]


@inlined
def _sink(layout: Any, scores: Floats, rows: Ids, size: int, score: Any, row: Any) -> None:
    """Put an entry in the place of the heap's top."""
    at, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _worse(layout, scores[child + 1], rows[child + 1], scores[child], rows[child])
        if not _worse(layout, scores[child], rows[child], score, row):
            break
        scores[at], rows[at] = scores[child], rows[child]
        at, child = child, 2 * child + 1
    scores[at], rows[at] = score, row


@inlined
def _rise(layout: Any, scores: Floats, rows: Ids, at: int, score: Any, row: Any) -> None:
    """Put an entry at the heap's end."""
    while at and _worse(layout, score, row, scores[(at - 1) >> 1], rows[(at - 1) >> 1]):
        scores[at], rows[at] = scores[(at - 1) >> 1], rows[(at - 1) >> 1]
        at = (at - 1) >> 1
    scores[at], rows[at] = score, row


@inlined
def _offer(
    values: Floats,
    offset: int,
    floor: Any,
    allowed: Bools,
    layout: Any,
    scores: Floats,
    rows: Ids,
    size: int,
) -> int:
    """Consider rows from `offset` on that score at least `floor`. Returns the heap's size."""
    first_rows, owners = layout[0], layout[1]
    split, done = len(owners) >= len(first_rows), 0
    bar = scores[0] if size == len(scores) else floor
    for first in range(0, len(values), _STRIDE):
        left = len(values) - first
        bits = _reaching(values, first, bar) if left >= _STRIDE else (1 << left) - 1
        while bits:
            best = first + _lowest_bit(bits)
            bits &= bits - 1
            if best < done or not (values[best] >= bar and allowed[offset + best]):
                continue
            if split:  # the document's earlier rows fell short, so its best is from here on
                done = first_rows[owners[offset + best] + 1] - offset
                for at in range(best + 1, done):
                    if values[at] > values[best] and allowed[offset + at]:
                        best = at
            score, row = values[best], np.uint32(offset + best)
            if size < len(scores):
                _rise(layout, scores, rows, size, score, row)
                size += 1
            elif _worse(layout, scores[0], rows[0], score, row):
                _sink(layout, scores, rows, size, score, row)
            bar = scores[0] if size == len(scores) else floor
    return size


@kernel
def _offer_all(
    values: Floats,
    allowed: Bools,
    first_rows: Ints,
    owners: Ids,
    data: Bytes,
    offsets: Ints,
    scores: Floats,
    rows: Ids,
    sizes: Ints,
) -> None:
    layout, floor = (first_rows, owners, data, offsets), np.float32(-np.inf)
    sizes[0] = _offer(values, 0, floor, allowed, layout, scores[0], rows[0], sizes[0])


@kernel
def _offer_postings(
    starts: Ints,
    posting_rows: Ids,
    codes: Array,
    table: Floats,
    terms: Ints,
    weights: Floats,
    ends: Ints,
    sums: Floats,
    offset: int,
    allowed: Bools,
    first_rows: Ints,
    owners: Ids,
    data: Bytes,
    offsets: Ints,
    scores: Floats,
    rows: Ids,
    sizes: Ints,
) -> None:
    layout = first_rows, owners, data, offsets
    for query in range(len(sizes)):
        for row in range(len(sums)):
            sums[row] = 0
        for at in range(ends[query], ends[query + 1]):
            accumulate(starts, posting_rows, codes, table, terms[at], weights[at], sums)
        heap = scores[query], rows[query]
        sizes[query] = _offer(
            sums, offset, _SMALLEST, allowed, layout, heap[0], heap[1], sizes[query]
        )


@kernel
def _sort(
    first_rows: Ints,
    owners: Ids,
    data: Bytes,
    offsets: Ints,
    scores: Floats,
    rows: Ids,
    sizes: Ints,
) -> int:
    """Turn each heap into a list, the best first. Returns the size of all of their ids."""
    layout, total = (first_rows, owners, data, offsets), 0
    for query, size in enumerate(sizes):
        ranked, ranked_rows = scores[query], rows[query]
        for last in range(size - 1, -1, -1):
            score, row = ranked[0], ranked_rows[0]
            _sink(layout, ranked, ranked_rows, last, ranked[last], ranked_rows[last])
            ranked[last], ranked_rows[last] = score, row
            total += offsets[owners[row] + 1] - offsets[owners[row]]
    return total


@kernel
def _name(
    first_rows: Ints, owners: Ids, data: Bytes, offsets: Ints, rows: Ids, sizes: Ints, joined: Bytes
) -> None:
    """Write out the ids of the rows' documents, and number each row within its document."""
    written = np.uint64(0)
    for query, size in enumerate(sizes):
        for rank in range(size):
            document = owners[rows[query, rank]]
            rows[query, rank] -= first_rows[document]
            for at in range(np.uint64(offsets[document]), np.uint64(offsets[document + 1])):
                joined[written] = data[at]
                written += np.uint64(1)
