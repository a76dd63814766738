"""Rescoring the first-stage candidates on terms: document expansion, and ordered bigrams."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints
from nearword.core.array_list import ArrayList
from nearword.core.bits import STRIDE, float_of, four, set_bits
from nearword.core.jit import inlined, strict
from nearword.core.simd import WIDTH, fma, load, prefetch_once, splat, store, total
from nearword.retrieval.rescorers.forward_index import (
    ForwardIndex,
    count_bigram,
    prefetch_offsets,
    prefetch_words,
)
from nearword.retrieval.rescorers.knn_graph import KnnGraph
from nearword.retrieval.retrievers.postings import InvertedIndex, lists_of, posting_range
from nearword.store.derived.graph import COUNT

_U64 = np.uint64
_AHEAD = 6  # passages, whose words are fetched before they are needed


class LexicalIndex(NamedTuple):
    """What the lexical side of `blend` reads of a shard, under one set of parameters."""

    inverted: InvertedIndex
    knn: KnnGraph
    forward: ForwardIndex
    tables: ArrayList  # BM25's tf component for each impact id
    normalised_freqs: ArrayList  # each impact id's term frequency, over its length norm
    length_norms: Floats  # BM25's, for each passage
    expansion_weight: Any
    bigram_weight: Any


@strict
def expand(
    index: LexicalIndex, terms: Ints, weights: Floats, candidates: Ids, sums: Floats
) -> Bools:
    """Add the gain from document expansion, along the k-NN edges that touch a candidate.

    A term earns `x / (1 + x)` of its weight, where `x` is its normalised frequency. To its own `x`,
    a passage adds a multiple of its out-neighbours' mean. Returns which terms each candidate has.
    """
    knn, capacity = index.knn, 1 + (1 + COUNT) * len(candidates)
    for passage in candidates:
        capacity += knn.starts[passage + 1] - knn.starts[passage]
    for passage in candidates:
        for line in range(3):
            prefetch_once(knn.out_neighbours, 2 * COUNT * np.int64(passage) + 14 * line)
            prefetch_once(knn.in_neighbours, 2 * knn.starts[passage] + 16 * line)
    # Each passage that takes part gets a slot. Its sum moves there, and is marked with -slot.
    marks, slots = sums.view(np.int32), np.empty((capacity + 1, 2), np.int32)
    edges = np.empty((capacity, 3), np.uint32)
    expanded, used, linked = _link(knn, candidates, marks, slots, edges)
    own = np.empty(used * WIDTH, np.float32)  # a term to each SIMD lane
    nearby = np.empty(expanded * WIDTH, np.float32)
    holds = np.empty((len(candidates), len(terms)), np.bool_)
    term_weights = np.empty(WIDTH, np.float32)
    scores, one, boost = slots.view(np.float32), splat(1), splat(index.expansion_weight)
    for first in range(0, len(terms), WIDTH):
        some = terms[first : first + WIDTH]
        _gather(index.inverted, index.normalised_freqs, some, marks, own)
        for at in range(len(nearby)):
            nearby[at] = 0
        for edge in range(linked):
            to, source, weight = WIDTH * edges[edge, 0], WIDTH * edges[edge, 1], edges[edge, 2]
            store(nearby, to, fma(splat(float_of(weight)), load(own, source), load(nearby, to)))
        for lane in range(WIDTH):
            term_weights[lane] = weights[first + lane] if lane < len(some) else 0
        for slot in range(1, expanded):
            before, more = one + load(own, slot * WIDTH), boost * load(nearby, slot * WIDTH)
            scores[slot, 1] += total(load(term_weights, 0) * (more / (before * (before + more))))
        for at in range(len(candidates)):
            for lane in range(len(some)):
                holds[at, first + lane] = own[(at + 1) * WIDTH + lane] > 0
    for slot in range(1, used):
        marks[np.uint32(slots[slot, 0])] = slots[slot, 1]
    return holds


@inlined
def _link(
    knn: KnnGraph, candidates: Ids, marks: Array, slots: Array, edges: Ids
) -> tuple[int, ...]:
    """Give slots to the candidates, then their in- and out-neighbours, and list the edges.

    Returns where the in-neighbours' slots end, where all slots end, and how many edges there are.
    """
    used, linked = 1, 0  # there is no slot 0, as its mark would be no negative number
    for passage in candidates:
        used = _assign_slot(passage, marks, slots, used)[1]
    for at, passage in enumerate(candidates):
        for edge in range(_U64(knn.starts[passage]), _U64(knn.starts[passage + 1])):
            slot, used = _assign_slot(knn.in_neighbours[edge, 0], marks, slots, used)
            _set_edge(edges, linked, slot, at + 1, knn.in_neighbours[edge, 1])
            linked += slot > len(candidates)  # an edge between two candidates is listed below
    expanded = used
    for at, passage in enumerate(candidates):
        for edge in range(COUNT):
            slot, used = _assign_slot(knn.out_neighbours[passage, edge, 0], marks, slots, used)
            _set_edge(edges, linked, at + 1, slot, knn.out_neighbours[passage, edge, 1])
            linked += 1
    return expanded, used, linked


@inlined
def _assign_slot(passage: Any, marks: Array, slots: Array, used: int) -> tuple[int, int]:
    """A passage's slot, and how many are then used. No sum is negative, so a mark stands out."""
    mark = marks[passage]
    slots[_U64(used), 0], slots[_U64(used), 1] = passage, mark
    known = mark >> 31  # all ones or none, which spares a branch
    marks[passage] = mark = mark & known | -used & ~known
    return -mark, used + 1 + known


@inlined
def _set_edge(edges: Ids, at: int, to: int, source: int, weight: Any) -> None:
    edges[_U64(at), 0], edges[_U64(at), 1], edges[_U64(at), 2] = to, source, weight


@inlined
def _gather(
    inverted: InvertedIndex, tables: ArrayList, terms: Ints, marks: Array, own: Floats
) -> None:
    """Give each slot its passage's normalised frequency of each term."""
    for at in range(len(own)):
        own[at] = 0
    for segment in range(terms.shape[1]):
        passages, impact_ids, table = lists_of(inverted, tables, segment)
        here = marks[inverted.bases[segment] :]
        for lane in range(len(terms)):
            first, end = posting_range(inverted, segment, terms[lane, segment])
            for start in range(first, end, _U64(STRIDE)):
                for posting in set_bits(_slot_mask(here, passages[start:end]), start):
                    slot = -here[passages[_U64(posting)]]
                    own[_U64(slot * WIDTH + lane)] = table[impact_ids[_U64(posting)]]


@inlined
def _slot_mask(marks: Array, passages: Ids) -> int:
    """A bit for each of the first `STRIDE` passages: whether it has a slot."""
    bits = 0
    if len(passages) < STRIDE:
        for at, passage in enumerate(passages):
            bits |= (marks[passage] < 0) << at
        return bits
    for at in range(0, STRIDE, 4):
        for n, passage in enumerate(four(passages, at)):
            bits |= (marks[passage] < 0) << at + n
    return bits


@strict
def add_bigrams(
    index: LexicalIndex, terms: Ints, positions: Ints, candidates: Ids, holds: Bools, sums: Floats
) -> None:
    """Add BM25's tf component for each two adjacent query positions that a candidate has so too."""
    both, counts = np.empty(len(candidates), np.int64), np.zeros(len(candidates), np.float32)
    for position in range(1, len(positions)):
        for first in positions[position - 1]:
            for second in positions[position]:
                size = 0
                for at in range(len(candidates) if min(first, second) >= 0 else 0):
                    both[size] = at
                    size += holds[at, first] & holds[at, second]
                _count_in(index, candidates, both[:size], terms[first], terms[second], counts)
        for at, passage in enumerate(candidates):
            count = counts[at]
            if count > 0:
                sums[passage] += index.bigram_weight * count / (count + index.length_norms[passage])
                counts[at] = 0


@inlined
def _count_in(
    index: LexicalIndex, candidates: Ids, chosen: Ints, first: Ints, second: Ints, counts: Floats
) -> None:
    """Add a pair of terms' occurrences to the counts of the chosen candidates."""
    for at in chosen:
        prefetch_offsets(index.forward, candidates[at])
        prefetch_once(index.length_norms, candidates[at])
    for at in chosen[:_AHEAD]:
        prefetch_words(index.forward, candidates[at])
    for done, at in enumerate(chosen):
        if done + _AHEAD < len(chosen):
            prefetch_words(index.forward, candidates[chosen[done + _AHEAD]])
        counts[at] += count_bigram(index.forward, candidates[at], first, second)
