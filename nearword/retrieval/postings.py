"""Walking postings: terms' statistics, and their scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.bits import four
from nearword.core.jit import ZERO, inlined, kernel
from nearword.core.lanes import glance
from nearword.core.shelves import Shelf, shelve, take
from nearword.core.strings import StringTable
from nearword.store.snapshot import Placed, Snapshot

_U64 = np.uint64
_UNROLL, _AHEAD = 16, _U64(256)  # postings
Lists = tuple[Ids, Array, Floats]  # each posting's row and code, and what each code earns


class Inverted(NamedTuple):
    """The postings of every segment."""

    firsts: Ints  # where each segment's rows start
    starts: Shelf
    rows: Shelf
    codes: Shelf

    @classmethod
    def of(cls, snapshot: Snapshot, walked: bool = True) -> "Inverted":
        """Those of a commit or a shard. Unless `walked`, just enough of them for `count_live`."""
        return snapshot.memo.get((cls, walked), cls._shelved, snapshot, walked)

    @classmethod
    def _shelved(cls, snapshot: Snapshot, walked: bool) -> "Inverted":
        none = np.empty(0, np.uint16)
        lists = [
            p.segment.postings[1:] if walked or p.dead else (none, none) for p in snapshot.segments
        ]
        return cls(
            snapshot.firsts,
            shelve((placed.segment.posting_starts for placed in snapshot.segments), np.int64),
            shelve((rows for rows, _ in lists), np.uint32),
            shelve(
                (codes for _, codes in lists), np.result_type(none, *{c.dtype for _, c in lists})
            ),
        )


class Tallies(NamedTuple):
    """What it takes to count a term in the live rows of every segment."""

    totals: Shelf
    counts: Shelf  # that each code stands for
    live: Shelf
    known: (
        Shelf  # both counts of each term plus one, or 0 until asked for; empty where all rows live
    )

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Tallies":
        """Those of a commit."""
        return snapshot.memo.get(cls, cls._shelved, snapshot.segments)

    @classmethod
    def _shelved(cls, segments: list[Placed]) -> "Tallies":
        return cls(
            shelve((placed.segment.term_counts for placed in segments), np.int64),
            shelve((placed.segment.impacts.counts for placed in segments), np.uint32),
            shelve((placed.live_rows for placed in segments), bool),
            shelve((np.zeros(2 * p.segment.terms.size * (p.dead > 0), int) for p in segments), int),
        )


def find_terms(snapshot: Snapshot, terms: Sequence[str]) -> list[Ints]:
    """For each segment, each term's number there, or -1."""
    return [placed.segment.terms.find(terms) for placed in snapshot.segments]


def by_term(numbers: list[Ints], terms: int) -> Ints:
    """The same numbers as kernels take them: a row for each term, and a column for each segment."""
    return np.array(numbers, np.int64).reshape(len(numbers), terms).T.copy()


def live_frequencies(snapshot: Snapshot, terms: StringTable) -> Ints:
    """In how many live rows each of these terms occurs."""
    numbers = [placed.segment.terms.find_table(terms) for placed in snapshot.segments]
    found = np.empty(terms.size, np.int64)
    shelves = Inverted.of(snapshot, walked=False), Tallies.of(snapshot)
    _count_each(*shelves, by_term(numbers, terms.size), found)
    return found


def add_postings(placed: Placed, terms: Ints, weights: Floats, table: Floats, sums: Floats) -> None:
    """For each posting of each term, add `weight * table[code]` to its row's sum."""
    _add_postings(*placed.segment.postings, table, terms, weights, sums[placed.rows])


@inlined
def segment_of(firsts: Ints, row: Any) -> int:
    """The segment that a row is in. The large ones come first."""
    segment = 0
    while firsts[segment + 1] <= row:
        segment += 1
    return segment


@inlined
def span(inverted: Inverted, segment: int, term: int) -> tuple[Any, Any]:
    """Where a term's postings start and end in a segment."""
    starts = take(inverted.starts, segment)
    return _U64(starts[max(term, 0)]), _U64(starts[term + 1])


@inlined
def count_live(inverted: Inverted, tallies: Tallies, term: Ints) -> tuple[int, int]:
    """In how many live rows a term occurs, and how often in all."""
    frequency = total = 0
    for segment, number in enumerate(term):
        if number < 0:
            continue
        (first, end), known = span(inverted, segment, number), take(tallies.known, segment)
        if not len(known):
            frequency += int(np.int64(end - first))
            total += take(tallies.totals, segment)[number]
            continue
        if not min(known[2 * number], known[2 * number + 1]):  # another thread may be between them
            rows, codes = take(inverted.rows, segment), take(inverted.codes, segment)
            live, counts = take(tallies.live, segment), take(tallies.counts, segment)
            holders = occurrences = 0
            for at in range(first, end):
                holders += live[rows[at]]
                occurrences += live[rows[at]] * np.int64(counts[codes[at]])
            known[2 * number], known[2 * number + 1] = holders + 1, occurrences + 1
        frequency, total = frequency + known[2 * number] - 1, total + known[2 * number + 1] - 1
    return frequency, total


@inlined
def sum_terms(
    inverted: Inverted, tables: Shelf, terms: Ints, weights: Floats, sums: Floats
) -> None:
    """Set every row's sum, as `add_postings` does from zero."""
    for segment in range(terms.shape[1]):
        own = sums[inverted.firsts[segment] : inverted.firsts[segment + 1]]
        lists = lists_of(inverted, tables, segment)
        for term in terms:  # these arrive while the sums are cleared
            fetch_start(lists, span(inverted, segment, term[segment])[0])
        for row in range(len(own)):
            own[row] = 0
        for at, weight in enumerate(weights):
            start, end = span(inverted, segment, terms[at, segment])
            accumulate(lists, start, end, weight, own, ZERO)


@inlined
def lists_of(inverted: Inverted, tables: Shelf, segment: int) -> Lists:
    """One segment's `Lists`."""
    return take(inverted.rows, segment), take(inverted.codes, segment), take(tables, segment)


@inlined
def fetch_start(lists: Lists, at: Any) -> None:
    """Ask for the first postings of a list, which `accumulate` would otherwise wait for."""
    for line in range(4):
        glance(lists[0], np.int64(at) + 16 * line)
        glance(lists[1], np.int64(at) + 32 * line)


@inlined
def accumulate(lists: Lists, at: Any, end: Any, weight: Any, sums: Floats, first: int) -> Any:
    """Add postings to the sums of the rows from `first` on. Returns the first that is past them."""
    (rows, codes, table), base, limit = lists, _U64(first), _U64(first + len(sums))
    while at + _U64(_UNROLL) <= end and rows[at + _U64(_UNROLL - 1)] < limit:
        glance(rows, at + _AHEAD)
        glance(codes, at + _AHEAD)
        for _ in range(_UNROLL // 4):  # loads are what limits this loop
            some_rows, some_codes = four(rows, at), four(codes, at)
            for n in range(4):
                sums[some_rows[n] - base] += weight * table[some_codes[n]]
            at += _U64(4)
    glance(rows, at + _AHEAD)
    glance(codes, at + _AHEAD)
    while at < end and rows[at] < limit:
        sums[rows[at] - base] += weight * table[codes[at]]
        at += _U64(1)
    return at


@kernel
def _add_postings(
    starts: Ints, rows: Ids, codes: Array, table: Floats, terms: Ints, weights: Floats, sums: Floats
) -> None:
    for at, term in enumerate(terms):
        if term >= 0 and weights[at]:
            start, end = _U64(starts[term]), _U64(starts[term + 1])
            accumulate((rows, codes, table), start, end, weights[at], sums, ZERO)


@kernel
def _count_each(inverted: Inverted, tallies: Tallies, terms: Ints, found: Ints) -> None:
    for at in range(len(terms)):
        found[at] = count_live(inverted, tallies, terms[at])[0]
