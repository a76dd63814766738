"""The kernel that ranks by a plain sum over terms, as BM25 does.

It sums a window of passages at a time, so that the sums stay in the processor's cache.
"""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ints
from nearword.core.array_list import ArrayList
from nearword.core.bits import STRIDE
from nearword.core.jit import ZERO, inlined, kernel
from nearword.retrieval.collectors.rankings import Found, unpack
from nearword.retrieval.collectors.topk import POSITIVE, TopK, collect_window, select_best
from nearword.retrieval.retrievers.postings import (
    InvertedIndex,
    accumulate,
    lists_of,
    posting_range,
    prefetch_postings,
)
from nearword.store.snapshot import PassageMap

_WINDOW = 16_384  # passages
_PASSAGES_PER_HIT = 1024  # in a window, so that the first one sets a high threshold


class _Scratch(NamedTuple):
    sums: Floats  # of one window, and zero between windows
    block_maxima: Floats
    cursors: Array  # each term's next posting


@kernel
def best_sums(
    inverted: InvertedIndex,
    tables: ArrayList,
    ends: Ints,
    terms: Ints,
    weights: Floats,
    collector: TopK,
) -> Found:
    """The best documents for each query, whose terms are those from one of `ends` to the next."""
    cuts = np.zeros(inverted.bases[-1] // _WINDOW + len(inverted.bases), np.int64)
    window_size = max(_WINDOW, _PASSAGES_PER_HIT * collector.k)
    longest = _cut(inverted.bases, collector.passage_map, window_size, cuts)
    sums, block_maxima = np.zeros(longest + STRIDE, np.float32), np.empty(longest, np.float32)
    scratch = _Scratch(sums, block_maxima, np.empty(len(terms), np.uint64))
    keys = np.empty((len(ends) - 1, collector.k), np.uint64)
    sizes = np.empty(len(keys), np.int64)
    for query in range(len(keys)):
        own = slice(ends[query], ends[query + 1])
        size = _collect_query(collector, inverted, tables, terms[own], weights[own], cuts, scratch)
        sizes[query] = select_best(collector.keys, size, keys[query])
    return unpack(keys, sizes, collector.passage_map)


@inlined
def _cut(bases: Ints, passage_map: PassageMap, passages: int, cuts: Ints) -> int:
    """Cut each segment between documents, into windows of about one size. Returns the longest."""
    window = longest = 0
    for end in bases[1:]:
        while cuts[window] < end:
            last = min(cuts[window] + passages, end) - 1
            cuts[window + 1] = passage_map.first_passages[passage_map.documents_of[last] + 1]
            longest, window = max(longest, cuts[window + 1] - cuts[window]), window + 1
    return longest


@inlined
def _collect_query(
    collector: TopK,
    inverted: InvertedIndex,
    tables: ArrayList,
    terms: Ints,
    weights: Floats,
    cuts: Ints,
    scratch: _Scratch,
) -> int:
    """Collect one query's best documents. Returns how many keys the collector holds."""
    (sums, block_maxima, cursors), size, threshold, window = scratch, ZERO, POSITIVE, 0
    for segment in range(terms.shape[1]):
        lists, base = lists_of(inverted, tables, segment), inverted.bases[segment]
        for at in range(len(terms)):
            cursors[at] = posting_range(inverted, segment, terms[at, segment])[0]
            prefetch_postings(lists, cursors[at])
        while cuts[window] < inverted.bases[segment + 1]:
            first, passages, window = cuts[window], cuts[window + 1] - cuts[window], window + 1
            own = sums[:passages]
            for at, weight in enumerate(weights):
                end = posting_range(inverted, segment, terms[at, segment])[1]
                cursors[at] = accumulate(lists, cursors[at], end, weight, own, first - base)
            maxima = block_maxima[: -(-passages // STRIDE)]
            size, threshold = collect_window(sums, first, maxima, threshold, collector, size)
    return size
