"""A closer look at the few rows that lead on a query's words: their neighbours, and word pairs."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints
from nearword.core.bits import STRIDE, float_of, four, ones
from nearword.core.jit import inlined, strict
from nearword.core.lanes import WIDTH, fma, glance, load, splat, store, total
from nearword.core.shelves import Shelf, take
from nearword.indexer.neighbours import COUNT
from nearword.retrieval.adjacency import Streams, count_pair, fetch_place, fetch_words
from nearword.retrieval.links import Links
from nearword.retrieval.postings import Inverted, span

_U64 = np.uint64
_AHEAD = 6  # rows, whose words are fetched before they are needed


class Words(NamedTuple):
    """What the words' side of `blend` reads of a shard, under some parameters."""

    inverted: Inverted
    links: Links
    streams: Streams
    tables: Shelf  # BM25's part for each posting code
    ratios: Shelf  # each code's count, over the count that earns half of a term's weight
    halves: Floats  # that count, in each row
    strength: Any  # of the neighbours' words
    pair_weight: Any


@strict
def borrow(words: Words, terms: Ints, weights: Floats, leaders: Ids, sums: Floats) -> Bools:
    """Add what rows gain from their neighbours' words, along the edges that touch a leader.

    A term earns `x / (1 + x)` of its weight, where `x` is the ratio of its posting's code. A row
    adds `strength` times its lenders' mean `x` to its own. Returns which terms each leader has.
    """
    links, room = words.links, 1 + (1 + COUNT) * len(leaders)
    for row in leaders:
        room += links.starts[row + 1] - links.starts[row]
    for row in leaders:
        for line in range(3):
            glance(links.lenders, 2 * COUNT * np.int64(row) + 14 * line)
            glance(links.borrowers, 2 * links.starts[row] + 16 * line)
    # Each row that takes part gets a seat. Its sum moves there, and leaves a mark behind.
    marks, seats = sums.view(np.int32), np.empty((room + 1, 2), np.int32)
    edges = np.empty((room, 3), np.uint32)
    borrowers, seated, linked = _link(links, leaders, marks, seats, edges)
    own, lent = np.empty(seated * WIDTH, np.float32), np.empty(borrowers * WIDTH, np.float32)
    holds, lanes = np.empty((len(leaders), len(terms)), np.bool_), np.empty(WIDTH, np.float32)
    scores, one, strength = seats.view(np.float32), splat(1), splat(words.strength)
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
        for seat in range(1, borrowers):
            before, more = one + load(own, seat * WIDTH), strength * load(lent, seat * WIDTH)
            scores[seat, 1] += total(load(lanes, 0) * (more / (before * (before + more))))
        for at in range(len(leaders)):
            for lane in range(len(some)):
                holds[at, first + lane] = own[(at + 1) * WIDTH + lane] > 0
    for seat in range(1, seated):
        marks[np.uint32(seats[seat, 0])] = seats[seat, 1]
    return holds


@inlined
def _link(links: Links, leaders: Ids, marks: Array, seats: Array, edges: Ids) -> tuple[int, ...]:
    """Seat the leaders, their borrowers and their lenders, in that order, and list the edges.

    Returns where the borrowers' seats end, where all seats end, and how many edges there are.
    """
    seated, linked = 1, 0  # there is no seat 0, as its mark would be no negative number
    for row in leaders:
        seated = _seat(row, marks, seats, seated)[1]
    for at, row in enumerate(leaders):
        for edge in range(_U64(links.starts[row]), _U64(links.starts[row + 1])):
            seat, seated = _seat(links.borrowers[edge, 0], marks, seats, seated)
            _note(edges, linked, seat, at + 1, links.borrowers[edge, 1])
            linked += seat > len(leaders)  # an edge between two leaders is listed below
    borrowers = seated
    for at, row in enumerate(leaders):
        for edge in range(COUNT):
            seat, seated = _seat(links.lenders[row, edge, 0], marks, seats, seated)
            _note(edges, linked, at + 1, seat, links.lenders[row, edge, 1])
            linked += 1
    return borrowers, seated, linked


@inlined
def _seat(row: Any, marks: Array, seats: Array, seated: int) -> tuple[int, int]:
    """A row's seat, and how many are then taken. No sum is negative, so marks of seats are."""
    mark = marks[row]
    seats[_U64(seated), 0], seats[_U64(seated), 1] = row, mark
    known = mark >> 31  # all ones or none, which spares a branch
    marks[row] = mark = mark & known | -seated & ~known
    return -mark, seated + 1 + known


@inlined
def _note(edges: Ids, at: int, borrower: int, lender: int, share: Any) -> None:
    edges[_U64(at), 0], edges[_U64(at), 1], edges[_U64(at), 2] = borrower, lender, share


@inlined
def _gather(inverted: Inverted, ratios: Shelf, terms: Ints, marks: Array, own: Floats) -> None:
    """Give each seat its row's ratio for each term, a term to a lane."""
    for at in range(len(own)):
        own[at] = 0
    for segment in range(terms.shape[1]):
        rows, codes = take(inverted.rows, segment), take(inverted.codes, segment)
        table, here = take(ratios, segment), marks[inverted.firsts[segment] :]
        for lane in range(len(terms)):
            first, end = span(inverted, segment, terms[lane, segment])
            for start in range(first, end, _U64(STRIDE)):
                for posting in ones(_seated(here, rows[start:end]), start):
                    seat = -here[rows[_U64(posting)]]
                    own[_U64(seat * WIDTH + lane)] = table[codes[_U64(posting)]]


@inlined
def _seated(marks: Array, rows: Ids) -> int:
    """A bit for each of the first `STRIDE` rows: whether it has a seat."""
    bits = 0
    if len(rows) < STRIDE:
        for at, row in enumerate(rows):
            bits |= (marks[row] < 0) << at
        return bits
    for at in range(0, STRIDE, 4):
        for n, row in enumerate(four(rows, at)):
            bits |= (marks[row] < 0) << at + n
    return bits


@strict
def add_pairs(
    words: Words, terms: Ints, sequence: Ints, leaders: Ids, holds: Bools, sums: Floats
) -> None:
    """Add BM25's part for each two terms in `sequence` that a leader has side by side too."""
    both = np.empty(len(leaders), np.uint32)
    for place in range(1, len(sequence)):
        first, second, size = sequence[place - 1], sequence[place], 0
        for at in range(len(leaders) if min(first, second) >= 0 else 0):
            both[size] = leaders[at]
            size += holds[at, first] & holds[at, second]
        for row in both[:size]:
            fetch_place(words.streams, row)
            glance(words.halves, row)
        for row in both[: min(size, _AHEAD)]:
            fetch_words(words.streams, row)
        for at, row in enumerate(both[:size]):
            if at + _AHEAD < size:
                fetch_words(words.streams, both[at + _AHEAD])
            count = np.float32(count_pair(words.streams, row, terms[first], terms[second]))
            sums[row] += words.pair_weight * count / (count + words.halves[row])
