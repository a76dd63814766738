"""The top-k collector. A document ranks by its best passage; ties go to the greater id.

One pass finds the maximum of each block of `STRIDE` scores. Few blocks reach the threshold, and
only those are read again.
"""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids
from nearword.core.bits import STRIDE, ge_mask, highest, set_bits
from nearword.core.jit import ZERO, inlined, kernel
from nearword.core.simd import WIDTH, splat, store
from nearword.retrieval.collectors.packed import id_rank_of, pack, score_of, select
from nearword.retrieval.collectors.rankings import Found, unpack
from nearword.store.snapshot import PassageMap

POSITIVE = np.finfo(np.float32).tiny
_U64 = np.uint64


class TopK(NamedTuple):
    """A buffer of about 2k keys, which quickselect cuts back to the best k when it is full."""

    keys: Array
    k: int
    allowed: Bools  # passages
    passage_map: PassageMap


@kernel
def new_collector(k: int, allowed: Bools, passage_map: PassageMap) -> TopK:
    """A collector that any number of queries can use in turn."""
    return TopK(np.empty(2 * k + 8, np.uint64), k, allowed, passage_map)


@kernel
def top(values: Floats, allowed: Bools, passage_map: PassageMap, k: int) -> Found:
    """The best documents for one query, which gave each passage this score."""
    keys, sizes = np.empty((1, k), np.uint64), np.empty(1, np.int64)
    sizes[0] = collect(values, np.float32(-np.inf), new_collector(k, allowed, passage_map), keys[0])
    return unpack(keys, sizes, passage_map)


@kernel
def collect(values: Floats, least: Any, collector: TopK, best: Array) -> int:
    """Fill `best` with the keys of the best documents that score `least` or more. Counts them."""
    block_maxima = np.empty(-(-len(values) // STRIDE), np.float32)
    for at in range(len(values) // STRIDE):
        block_maxima[at] = highest(values, at * STRIDE)
    if len(values) % STRIDE:
        block_maxima[-1] = np.inf
    size, _ = _collect_above(values, ZERO, block_maxima, least, collector, ZERO)
    return select_best(collector.keys, size, best)


@inlined
def collect_window(
    values: Floats, first: int, block_maxima: Floats, threshold: Any, collector: TopK, size: int
) -> tuple[int, Any]:
    """Add a window of whole documents to a collector of `size` keys, and zero their scores.

    They start at passage `first`, and are padded with zeros to whole blocks.
    Returns the collector's new size, and the threshold for later passages.
    """
    for at in range(len(block_maxima)):
        block_maxima[at] = highest(values, at * STRIDE)
        if block_maxima[at] < threshold:
            _clear(values, at)
    size, raised = _collect_above(values, first, block_maxima, threshold, collector, size)
    for start in range(0, len(block_maxima), STRIDE):
        for at in set_bits(ge_mask(block_maxima, start, threshold), start):
            _clear(values, at)
    return size, raised


@inlined
def _clear(values: Floats, block: int) -> None:
    for lane in range(0, STRIDE, WIDTH):
        store(values, block * STRIDE + lane, splat(0))


@inlined
def _collect_above(
    values: Floats, first: int, block_maxima: Floats, least: Any, collector: TopK, size: int
) -> tuple[int, Any]:
    """Collect the scores of `least` or more. An empty collector first tries a higher threshold."""
    threshold, wanted = least, collector.k + collector.k // 8 + 2
    if not size:
        threshold = max(_likely_threshold(block_maxima, collector.keys, wanted), least)
    while True:
        grown, raised = _scan_blocks(values, first, block_maxima, threshold, collector, size)
        if grown >= collector.k or threshold == least:
            return grown, raised
        threshold = least  # too many block maxima were not allowed, or were one document's


@inlined
def _likely_threshold(block_maxima: Floats, keys: Array, count: int) -> Any:
    """A score that `count` block maxima reach, and not many more."""
    if len(block_maxima) < len(keys):
        return np.float32(-np.inf)
    for group in range(len(keys)):
        maximum = block_maxima[group]
        for at in range(group + len(keys), len(block_maxima), len(keys)):
            maximum = max(maximum, block_maxima[_U64(at)])
        keys[group] = pack(maximum, group)
    select(keys, len(keys), count)
    return score_of(keys[count - 1])


@inlined
def _scan_blocks(
    values: Floats, first: int, block_maxima: Floats, threshold: Any, collector: TopK, size: int
) -> tuple[int, Any]:
    """Collect the documents that reach the threshold, which rises at each cut back to k."""
    keys, k, allowed, (first_passages, documents_of, id_ranks, _) = collector
    split, done = len(documents_of) >= len(first_passages), 0
    for start in range(0, len(block_maxima), STRIDE):
        for block in set_bits(ge_mask(block_maxima, start, threshold), start):
            for at in set_bits(ge_mask(values, block * STRIDE, threshold), block * STRIDE):
                if at < done or not (values[_U64(at)] >= threshold and allowed[_U64(first + at)]):
                    continue
                if split:  # the document's earlier passages fell short, so its best is from here on
                    done = first_passages[documents_of[first + at] + 1] - first
                    for later in range(at + 1, done):
                        if values[later] > values[at] and allowed[first + later]:
                            at = later
                keys[_U64(size)] = pack(values[_U64(at)], id_ranks[_U64(first + at)])
                size += 1
                if size == len(keys):
                    select(keys, size, k)
                    size, threshold = k, score_of(keys[k - 1])
    return size, threshold


@inlined
def collect_passages(
    passages: Ids,
    values: Floats,
    threshold: Any,
    allowed: Bools,
    passage_map: PassageMap,
    keys: Array,
    best: Array,
) -> int:
    """Fill `best` from some passages in ascending order, with `keys` as scratch. Counts them."""
    size, document = 0, -1
    for at, passage in enumerate(passages):
        if values[at] >= threshold and values[at] > -np.inf and allowed[passage]:
            if passage_map.documents_of[passage] != document:
                document, size = passage_map.documents_of[passage], size + 1
            elif values[at] <= score_of(keys[size - 1]):
                continue
            keys[size - 1] = pack(values[at], passage_map.id_ranks[passage])
    return select_best(keys, size, best)


@inlined
def passages_in(keys: Array, passage_map: PassageMap, passages: Ids) -> None:
    """Fill `passages` with those of the first keys, in ascending order."""
    for at in range(len(passages)):
        passages[at] = passage_map.by_id_rank[id_rank_of(keys[at])]
    for at in range(1, len(passages)):
        passage = passages[at]
        while at and passages[at - 1] > passage:
            passages[at], at = passages[at - 1], at - 1
        passages[at] = passage


@inlined
def select_best(keys: Array, size: int, best: Array) -> int:
    """Fill `best` with the greatest of the first keys, the least last if full. Counts them."""
    if size >= len(best):
        select(keys, size, len(best))
    for at in range(min(size, len(best))):
        best[at] = keys[at]
    return min(size, len(best))
