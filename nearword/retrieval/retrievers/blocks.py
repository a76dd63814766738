"""The kernel that ranks by a plain sum over terms, as BM25 does.

It sums a block of passages at a time, so that the sums stay in the processor's cache.
"""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ints
from nearword.core.array_list import ArrayList
from nearword.core.bits import STRIDE
from nearword.core.jit import ZERO, inlined, kernel
from nearword.retrieval.collectors.rankings import Found, unpack
from nearword.retrieval.collectors.topk import POSITIVE, TopK, keep, sweep
from nearword.retrieval.retrievers.postings import Inverted, accumulate, fetch_start, lists_of, span
from nearword.store.snapshot import PassageMap

_BLOCK = 16_384  # passages
_PASSAGES_PER_HIT = 1024  # in a block, so that the first one sets a high bar


class _Scratch(NamedTuple):
    sums: Floats  # of one block, and zero between blocks
    block_maxima: Floats
    cursors: Array  # each term's next posting


@kernel
def best_sums(
    inverted: Inverted, tables: ArrayList, ends: Ints, terms: Ints, weights: Floats, collector: TopK
) -> Found:
    """The best documents for each query, whose terms are those from one of `ends` to the next."""
    cuts = np.zeros(inverted.bases[-1] // _BLOCK + len(inverted.bases), np.int64)
    longest = _cut(
        inverted.bases, collector.passage_map, max(_BLOCK, _PASSAGES_PER_HIT * collector.k), cuts
    )
    sums, block_maxima = np.zeros(longest + STRIDE, np.float32), np.empty(longest, np.float32)
    room = _Scratch(sums, block_maxima, np.empty(len(terms), np.uint64))
    keys, sizes = (
        np.empty((len(ends) - 1, collector.k), np.uint64),
        np.empty(len(ends) - 1, np.int64),
    )
    for query in range(len(keys)):
        own = slice(ends[query], ends[query + 1])
        size = _fill(collector, inverted, tables, terms[own], weights[own], cuts, room)
        sizes[query] = keep(collector.keys, size, keys[query])
    return unpack(keys, sizes, collector.passage_map)


@inlined
def _cut(bases: Ints, passage_map: PassageMap, passages: int, cuts: Ints) -> int:
    """Cut each segment between documents, about so many passages apart. Returns the longest block."""
    block = longest = 0
    for end in bases[1:]:
        while cuts[block] < end:
            last = min(cuts[block] + passages, end) - 1
            cuts[block + 1] = passage_map.first_passages[passage_map.documents_of[last] + 1]
            longest, block = max(longest, cuts[block + 1] - cuts[block]), block + 1
    return longest


@inlined
def _fill(
    collector: TopK,
    inverted: Inverted,
    tables: ArrayList,
    terms: Ints,
    weights: Floats,
    cuts: Ints,
    room: _Scratch,
) -> int:
    """Pool one query's best documents. Returns the pool's size."""
    (sums, block_maxima, cursors), size, threshold, block = room, ZERO, POSITIVE, 0
    for segment in range(terms.shape[1]):
        lists, base = lists_of(inverted, tables, segment), inverted.bases[segment]
        for at in range(len(terms)):
            cursors[at] = span(inverted, segment, terms[at, segment])[0]
            fetch_start(lists, cursors[at])
        while cuts[block] < inverted.bases[segment + 1]:
            first, passages, block = cuts[block], cuts[block + 1] - cuts[block], block + 1
            for at, weight in enumerate(weights):
                end = span(inverted, segment, terms[at, segment])[1]
                cursors[at] = accumulate(
                    lists, cursors[at], end, weight, sums[:passages], first - base
                )
            size, threshold = sweep(
                sums, first, block_maxima[: -(-passages // STRIDE)], threshold, collector, size
            )
    return size
