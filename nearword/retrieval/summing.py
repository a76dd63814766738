"""The kernel that ranks by a plain sum over terms, as BM25 does.

It sums a block of rows at a time, so that the sums stay in the processor's cache.
"""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ints
from nearword.core.bits import STRIDE
from nearword.core.jit import ZERO, inlined, kernel
from nearword.core.shelves import Shelf
from nearword.retrieval.postings import Inverted, accumulate, fetch_start, lists_of, span
from nearword.retrieval.rankings import Found, unpack
from nearword.retrieval.topk import POSITIVE, Pool, keep, sweep
from nearword.store.snapshot import Layout

_BLOCK = 16_384  # rows
_ROWS_PER_HIT = 1024  # in a block, so that the first one sets a high bar


class _Room(NamedTuple):
    sums: Floats  # of one block, and zero between blocks
    peaks: Floats
    cursors: Array  # each term's next posting


@kernel
def best_sums(
    inverted: Inverted, tables: Shelf, ends: Ints, terms: Ints, weights: Floats, pool: Pool
) -> Found:
    """The best documents for each query, whose terms are those from one of `ends` to the next."""
    cuts = np.zeros(inverted.firsts[-1] // _BLOCK + len(inverted.firsts), np.int64)
    longest = _cut(inverted.firsts, pool.layout, max(_BLOCK, _ROWS_PER_HIT * pool.k), cuts)
    sums, peaks = np.zeros(longest + STRIDE, np.float32), np.empty(longest, np.float32)
    room = _Room(sums, peaks, np.empty(len(terms), np.uint64))
    keys, sizes = np.empty((len(ends) - 1, pool.k), np.uint64), np.empty(len(ends) - 1, np.int64)
    for query in range(len(keys)):
        own = slice(ends[query], ends[query + 1])
        size = _fill(pool, inverted, tables, terms[own], weights[own], cuts, room)
        sizes[query] = keep(pool.keys, size, keys[query])
    return unpack(keys, sizes, pool.layout)


@inlined
def _cut(firsts: Ints, layout: Layout, rows: int, cuts: Ints) -> int:
    """Cut each segment between documents, about so many rows apart. Returns the longest block."""
    block = longest = 0
    for end in firsts[1:]:
        while cuts[block] < end:
            last = min(cuts[block] + rows, end) - 1
            cuts[block + 1] = layout.first_rows[layout.owners[last] + 1]
            longest, block = max(longest, cuts[block + 1] - cuts[block]), block + 1
    return longest


@inlined
def _fill(
    pool: Pool,
    inverted: Inverted,
    tables: Shelf,
    terms: Ints,
    weights: Floats,
    cuts: Ints,
    room: _Room,
) -> int:
    """Pool one query's best documents. Returns the pool's size."""
    (sums, peaks, cursors), size, bar, block = room, ZERO, POSITIVE, 0
    for segment in range(terms.shape[1]):
        lists, base = lists_of(inverted, tables, segment), inverted.firsts[segment]
        for at in range(len(terms)):
            cursors[at] = span(inverted, segment, terms[at, segment])[0]
            fetch_start(lists, cursors[at])
        while cuts[block] < inverted.firsts[segment + 1]:
            first, rows, block = cuts[block], cuts[block + 1] - cuts[block], block + 1
            for at, weight in enumerate(weights):
                end = span(inverted, segment, terms[at, segment])[1]
                cursors[at] = accumulate(lists, cursors[at], end, weight, sums[:rows], first - base)
            size, bar = sweep(sums, first, peaks[: -(-rows // STRIDE)], bar, pool, size)
    return size
