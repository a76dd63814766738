"""The best k documents. A document ranks by its best row; ties go to the greater id.

One pass finds the peak of each stretch of rows. Few peaks are high enough to look under.
"""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids
from nearword.core.bits import STRIDE, highest, ones, reaching
from nearword.core.jit import ZERO, inlined, kernel
from nearword.core.lanes import WIDTH, splat, store
from nearword.retrieval.keys import key_of, place_of, score_of, select
from nearword.retrieval.rankings import Found, unpack
from nearword.store.snapshot import Layout

POSITIVE = np.finfo(np.float32).tiny
_U64 = np.uint64


class Pool(NamedTuple):
    """Room for the keys of the best k documents, and for as many challengers."""

    keys: Array
    k: int
    allowed: Bools  # rows
    layout: Layout


@kernel
def new_pool(k: int, allowed: Bools, layout: Layout) -> Pool:
    """A pool that any number of queries can use in turn."""
    return Pool(np.empty(2 * k + 8, np.uint64), k, allowed, layout)


@kernel
def top(values: Floats, allowed: Bools, layout: Layout, k: int) -> Found:
    """The best documents for one query, which gave each row this score."""
    keys, sizes = np.empty((1, k), np.uint64), np.empty(1, np.int64)
    sizes[0] = offer(values, np.float32(-np.inf), new_pool(k, allowed, layout), keys[0])
    return unpack(keys, sizes, layout)


@kernel
def offer(values: Floats, least: Any, pool: Pool, best: Array) -> int:
    """Fill `best` with the keys of the best documents that score `least` or more. Counts them."""
    peaks = np.empty(-(-len(values) // STRIDE), np.float32)
    for at in range(len(values) // STRIDE):
        peaks[at] = highest(values, at * STRIDE)
    if len(values) % STRIDE:
        peaks[-1] = np.inf
    return keep(pool.keys, _admit(values, ZERO, peaks, least, pool, ZERO)[0], best)


@inlined
def sweep(
    values: Floats, first: int, peaks: Floats, bar: Any, pool: Pool, size: int
) -> tuple[int, Any]:
    """Add a block of whole documents to a pool of some size, and leave its scores at zero.

    They start at row `first`, and are padded with zeros to a stretch for each peak.
    Returns the pool's new size, and the bar for later rows.
    """
    for at in range(len(peaks)):
        peaks[at] = highest(values, at * STRIDE)
        if peaks[at] < bar:
            _clear(values, at)
    size, raised = _admit(values, first, peaks, bar, pool, size)
    for start in range(0, len(peaks), STRIDE):
        for at in ones(reaching(peaks, start, bar), start):
            _clear(values, at)
    return size, raised


@inlined
def _clear(values: Floats, stretch: int) -> None:
    for lane in range(0, STRIDE, WIDTH):
        store(values, stretch * STRIDE + lane, splat(0))


@inlined
def _admit(
    values: Floats, first: int, peaks: Floats, least: Any, pool: Pool, size: int
) -> tuple[int, Any]:
    """`_climb`. An empty pool tries a higher bar first, which most likely lets enough pass."""
    bar = least if size else max(_likely_bar(peaks, pool.keys, pool.k + pool.k // 8 + 2), least)
    while True:
        grown, raised = _climb(values, first, peaks, bar, pool, size)
        if grown >= pool.k or bar == least:
            return grown, raised
        bar = least  # too many peaks were not allowed, or were one document's


@inlined
def _likely_bar(peaks: Floats, keys: Array, count: int) -> Any:
    """A score that `count` peaks reach, and not many more."""
    if len(peaks) < len(keys):
        return np.float32(-np.inf)
    for group in range(len(keys)):
        peak = peaks[group]
        for at in range(group + len(keys), len(peaks), len(keys)):
            peak = max(peak, peaks[_U64(at)])
        keys[group] = key_of(peak, group)
    select(keys, len(keys), count)
    return score_of(keys[count - 1])


@inlined
def _climb(
    values: Floats, first: int, peaks: Floats, bar: Any, pool: Pool, size: int
) -> tuple[int, Any]:
    """Pool the documents that reach the bar, which rises whenever the pool is cut back to k."""
    keys, k, allowed, (first_rows, owners, places, _) = pool
    split, done = len(owners) >= len(first_rows), 0
    for start in range(0, len(peaks), STRIDE):
        for stretch in ones(reaching(peaks, start, bar), start):
            for at in ones(reaching(values, stretch * STRIDE, bar), stretch * STRIDE):
                if at < done or not (values[_U64(at)] >= bar and allowed[_U64(first + at)]):
                    continue
                if split:  # the document's earlier rows fell short, so its best is from here on
                    done = first_rows[owners[first + at] + 1] - first
                    for later in range(at + 1, done):
                        if values[later] > values[at] and allowed[first + later]:
                            at = later
                keys[_U64(size)] = key_of(values[_U64(at)], places[_U64(first + at)])
                size += 1
                if size == len(keys):
                    select(keys, size, k)
                    size, bar = k, score_of(keys[k - 1])
    return size, bar


@inlined
def offer_rows(
    rows: Ids, values: Floats, bar: Any, allowed: Bools, layout: Layout, keys: Array, best: Array
) -> int:
    """`offer` for some rows, in order, with room in `keys` for all."""
    size, owner = 0, -1
    for at, row in enumerate(rows):
        if values[at] >= bar and values[at] > -np.inf and allowed[row]:
            if layout.owners[row] != owner:
                owner, size = layout.owners[row], size + 1
            elif values[at] <= score_of(keys[size - 1]):
                continue
            keys[size - 1] = key_of(values[at], layout.places[row])
    return keep(keys, size, best)


@inlined
def rows_in(keys: Array, layout: Layout, rows: Ids) -> None:
    """Fill `rows` with those of the first keys, in order."""
    for at in range(len(rows)):
        rows[at] = layout.by_place[place_of(keys[at])]
    for at in range(1, len(rows)):
        row = rows[at]
        while at and rows[at - 1] > row:
            rows[at], at = rows[at - 1], at - 1
        rows[at] = row


@inlined
def keep(keys: Array, size: int, best: Array) -> int:
    """Fill `best` with the greatest of the first keys, the least last if full. Counts them."""
    if size >= len(best):
        select(keys, size, len(best))
    for at in range(min(size, len(best))):
        best[at] = keys[at]
    return min(size, len(best))
