"""A closer look at the few passages that lead on a query's words: their neighbours, and word pairs."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints
from nearword.core.array_list import ArrayList, array_at
from nearword.core.bits import STRIDE, float_of, four, set_bits
from nearword.core.jit import inlined, strict
from nearword.core.simd import WIDTH, fma, load, prefetch_once, splat, store, total
from nearword.retrieval.rescorers.forward_index import (
    ForwardIndex,
    count_pair,
    fetch_place,
    fetch_words,
)
from nearword.retrieval.rescorers.knn_graph import KnnGraph
from nearword.retrieval.retrievers.postings import Inverted, span
from nearword.store.derived.graph import COUNT

_U64 = np.uint64
_AHEAD = 6  # passages, whose words are fetched before they are needed


class Words(NamedTuple):
    """What the words' side of `blend` reads of a shard, under some parameters."""

    inverted: Inverted
    knn: KnnGraph
    forward: ForwardIndex
    tables: ArrayList  # BM25's part for each posting code
    ratios: ArrayList  # each code's count, over the count that earns half of a term's weight
    length_norms: Floats  # that count, in each passage
    strength: Any  # of the neighbours' words
    pair_weight: Any


@strict
def borrow(words: Words, terms: Ints, weights: Floats, candidates: Ids, sums: Floats) -> Bools:
    """Add what passages gain from their neighbours' words, along the edges that touch a leader.

    A term earns `x / (1 + x)` of its weight, where `x` is the ratio of its posting's code. A passage
    adds `strength` times its lenders' mean `x` to its own. Returns which terms each leader has.
    """
    knn, room = words.knn, 1 + (1 + COUNT) * len(candidates)
    for passage in candidates:
        room += knn.starts[passage + 1] - knn.starts[passage]
    for passage in candidates:
        for line in range(3):
            prefetch_once(knn.out_neighbours, 2 * COUNT * np.int64(passage) + 14 * line)
            prefetch_once(knn.in_neighbours, 2 * knn.starts[passage] + 16 * line)
    # Each passage that takes part gets a seat. Its sum moves there, and leaves a mark behind.
    marks, slots = sums.view(np.int32), np.empty((room + 1, 2), np.int32)
    edges = np.empty((room, 3), np.uint32)
    in_neighbours, seated, linked = _link(knn, candidates, marks, slots, edges)
    own, lent = np.empty(seated * WIDTH, np.float32), np.empty(in_neighbours * WIDTH, np.float32)
    holds, lanes = np.empty((len(candidates), len(terms)), np.bool_), np.empty(WIDTH, np.float32)
    scores, one, strength = slots.view(np.float32), splat(1), splat(words.strength)
    for first in range(0, len(terms), WIDTH):
        some = terms[first : first + WIDTH]
        _gather(words.inverted, words.ratios, some, marks, own)
        for at in range(len(lent)):
            lent[at] = 0
        for edge in range(linked):
            to, source, share = WIDTH * edges[edge, 0], WIDTH * edges[edge, 1], edges[edge, 2]
            store(lent, to, fma(splat(float_of(share)), load(own, source), load(lent, to)))
        for lane in range(WIDTH):
            lanes[lane] = weights[first + lane] if lane < len(some) else 0
        for slot in range(1, in_neighbours):
            before, more = one + load(own, slot * WIDTH), strength * load(lent, slot * WIDTH)
            scores[slot, 1] += total(load(lanes, 0) * (more / (before * (before + more))))
        for at in range(len(candidates)):
            for lane in range(len(some)):
                holds[at, first + lane] = own[(at + 1) * WIDTH + lane] > 0
    for slot in range(1, seated):
        marks[np.uint32(slots[slot, 0])] = slots[slot, 1]
    return holds


@inlined
def _link(
    knn: KnnGraph, candidates: Ids, marks: Array, slots: Array, edges: Ids
) -> tuple[int, ...]:
    """Seat the leaders, their borrowers and their lenders, in that order, and list the edges.

    Returns where the borrowers' seats end, where all seats end, and how many edges there are.
    """
    seated, linked = 1, 0  # there is no seat 0, as its mark would be no negative number
    for passage in candidates:
        seated = _assign_slot(passage, marks, slots, seated)[1]
    for at, passage in enumerate(candidates):
        for edge in range(_U64(knn.starts[passage]), _U64(knn.starts[passage + 1])):
            slot, seated = _assign_slot(knn.in_neighbours[edge, 0], marks, slots, seated)
            _note(edges, linked, slot, at + 1, knn.in_neighbours[edge, 1])
            linked += slot > len(candidates)  # an edge between two leaders is listed below
    in_neighbours = seated
    for at, passage in enumerate(candidates):
        for edge in range(COUNT):
            slot, seated = _assign_slot(knn.out_neighbours[passage, edge, 0], marks, slots, seated)
            _note(edges, linked, at + 1, slot, knn.out_neighbours[passage, edge, 1])
            linked += 1
    return in_neighbours, seated, linked


@inlined
def _assign_slot(passage: Any, marks: Array, slots: Array, seated: int) -> tuple[int, int]:
    """A passage's seat, and how many are then taken. No sum is negative, so marks of seats are."""
    mark = marks[passage]
    slots[_U64(seated), 0], slots[_U64(seated), 1] = passage, mark
    known = mark >> 31  # all ones or none, which spares a branch
    marks[passage] = mark = mark & known | -seated & ~known
    return -mark, seated + 1 + known


@inlined
def _note(edges: Ids, at: int, borrower: int, lender: int, share: Any) -> None:
    edges[_U64(at), 0], edges[_U64(at), 1], edges[_U64(at), 2] = borrower, lender, share


@inlined
def _gather(inverted: Inverted, ratios: ArrayList, terms: Ints, marks: Array, own: Floats) -> None:
    """Give each seat its passage's ratio for each term, a term to a lane."""
    for at in range(len(own)):
        own[at] = 0
    for segment in range(terms.shape[1]):
        passages, codes = array_at(inverted.passages, segment), array_at(inverted.codes, segment)
        table, here = array_at(ratios, segment), marks[inverted.bases[segment] :]
        for lane in range(len(terms)):
            first, end = span(inverted, segment, terms[lane, segment])
            for start in range(first, end, _U64(STRIDE)):
                for posting in set_bits(_seated(here, passages[start:end]), start):
                    slot = -here[passages[_U64(posting)]]
                    own[_U64(slot * WIDTH + lane)] = table[codes[_U64(posting)]]


@inlined
def _seated(marks: Array, passages: Ids) -> int:
    """A bit for each of the first `STRIDE` passages: whether it has a seat."""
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
def add_pairs(
    words: Words, terms: Ints, sequence: Ints, candidates: Ids, holds: Bools, sums: Floats
) -> None:
    """Add BM25's part for each two terms in `sequence` that a leader has side by side too."""
    both = np.empty(len(candidates), np.uint32)
    for place in range(1, len(sequence)):
        first, second, size = sequence[place - 1], sequence[place], 0
        for at in range(len(candidates) if min(first, second) >= 0 else 0):
            both[size] = candidates[at]
            size += holds[at, first] & holds[at, second]
        for passage in both[:size]:
            fetch_place(words.forward, passage)
            prefetch_once(words.length_norms, passage)
        for passage in both[: min(size, _AHEAD)]:
            fetch_words(words.forward, passage)
        for at, passage in enumerate(both[:size]):
            if at + _AHEAD < size:
                fetch_words(words.forward, both[at + _AHEAD])
            count = np.float32(count_pair(words.forward, passage, terms[first], terms[second]))
            sums[passage] += words.pair_weight * count / (count + words.length_norms[passage])
