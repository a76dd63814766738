"""Walking postings: terms' statistics, and their scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints
from nearword.core.jit import inlined, kernel
from nearword.core.lanes import prefetch
from nearword.store.snapshot import Placed, Snapshot

_UNROLL, _AHEAD = 16, np.uint64(256)  # postings


def find_terms(snapshot: Snapshot, terms: Sequence[str]) -> list[Ints]:
    """For each segment, each term's number there, or -1."""
    return [placed.segment.terms.find(terms) for placed in snapshot.segments]


def term_statistics(snapshot: Snapshot, numbers: list[Ints], terms: int) -> Ints:
    """In how many live rows each term occurs, and how often in all: two rows of counts."""
    statistics = np.zeros((2, terms), np.int64)
    for placed, found in zip(snapshot.segments, numbers, strict=True):
        segment = placed.segment
        if not placed.dead:
            _add_stored(segment.posting_starts, segment.term_counts, found, statistics)
            continue
        known = placed.memo.get(term_statistics, np.full, (segment.terms.size, 2), -1)
        live = placed.live_rows
        _add_live(*segment.postings, segment.impacts.counts, live, known, found, statistics)
    return statistics


def occurring(snapshot: Snapshot, numbers: list[Ints], terms: int, rows: Bools) -> Bools:
    """Whether each term occurs in any of these rows."""
    occurs = np.zeros(terms, bool)
    for placed, found in zip(snapshot.segments, numbers, strict=True):
        for at in np.flatnonzero(found >= 0):
            occurs[at] |= rows[placed.rows][rows_with(placed, found[at])].any()
    return occurs


def rows_with(placed: Placed, term: int) -> Ids:
    """The rows of a segment, live or not, that hold a term."""
    starts, rows, _ = placed.segment.postings
    return rows[starts[term] : starts[term + 1]]


def add_postings(placed: Placed, terms: Ints, weights: Floats, table: Floats, sums: Floats) -> None:
    """For each posting of each term, add `weight * table[code]` to its row's sum."""
    _add_postings(*placed.segment.postings, table, terms, weights, sums[placed.rows])


@inlined
def accumulate(
    starts: Ints, rows: Ids, codes: Array, table: Floats, term: int, weight: Any, sums: Floats
) -> None:
    """`add_postings` for one term, inside a kernel."""
    if term < 0 or weight == 0:
        return
    at, end = np.uint64(starts[term]), np.uint64(starts[term + 1])
    while at + np.uint64(_UNROLL) <= end:
        prefetch(rows, at + _AHEAD)
        prefetch(codes, at + _AHEAD)
        for _ in range(_UNROLL):
            sums[rows[at]] += weight * table[codes[at]]
            at += np.uint64(1)
    for last in range(at, end):
        sums[rows[last]] += weight * table[codes[last]]


@kernel
def _add_postings(
    starts: Ints, rows: Ids, codes: Array, table: Floats, terms: Ints, weights: Floats, sums: Floats
) -> None:
    for at, term in enumerate(terms):
        accumulate(starts, rows, codes, table, term, weights[at], sums)


@kernel
def _add_stored(starts: Ints, totals: Ints, terms: Ints, statistics: Ints) -> None:
    for at, term in enumerate(terms):
        if term >= 0:
            statistics[0, at] += starts[term + 1] - starts[term]
            statistics[1, at] += totals[term]


@kernel
def _add_live(
    starts: Ints,
    rows: Ids,
    codes: Array,
    counts: Ids,
    live: Bools,
    known: Ints,
    terms: Ints,
    statistics: Ints,
) -> None:
    """Count a term's live postings the first time that it is asked for."""
    for at, term in enumerate(terms):
        if term < 0:
            continue
        frequency, total = known[term, 0], known[term, 1]
        if frequency < 0 or total < 0:  # another thread may have written just one of them
            frequency = total = 0
            for posting in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                frequency += live[rows[posting]]
                total += live[rows[posting]] * np.int64(counts[codes[posting]])
            known[term, 0], known[term, 1] = frequency, total
        statistics[0, at] += frequency
        statistics[1, at] += total
