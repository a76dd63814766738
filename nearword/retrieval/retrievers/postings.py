"""The inverted index: terms' statistics, and term-at-a-time sums over their postings.

A posting holds a passage and an impact id, which stands for a term frequency and a length. So a
ranker scores each impact once, in a table, and a posting costs one look-up.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.array_list import ArrayList, array_at, array_list
from nearword.core.bits import four
from nearword.core.jit import ZERO, inlined, kernel
from nearword.core.simd import prefetch_once
from nearword.core.strings import StringTable
from nearword.store.snapshot import SegmentReader, Snapshot

_U64 = np.uint64
_UNROLL, _AHEAD = 16, _U64(256)  # postings
PostingLists = tuple[
    Ids, Array, Floats
]  # each posting's passage and impact id, and each id's score


class InvertedIndex(NamedTuple):
    """The postings of every segment."""

    bases: Ints  # where each segment's passages start
    starts: ArrayList
    passages: ArrayList
    impact_ids: ArrayList

    @classmethod
    def of(cls, snapshot: Snapshot, with_postings: bool = True) -> "InvertedIndex":
        """The index of a commit or a shard; or without postings, just enough for `count_live`."""
        return snapshot.memo.get((cls, with_postings), cls._listed, snapshot, with_postings)

    @classmethod
    def _listed(cls, snapshot: Snapshot, with_postings: bool) -> "InvertedIndex":
        none = np.empty(0, np.uint16)
        lists = [
            reader.segment.postings[1:] if with_postings or reader.dead else (none, none)
            for reader in snapshot.segments
        ]
        id_type = np.result_type(none, *{impact_ids.dtype for _, impact_ids in lists})
        return cls(
            snapshot.bases,
            array_list((reader.segment.posting_starts for reader in snapshot.segments), np.int64),
            array_list((passages for passages, _ in lists), np.uint32),
            array_list((impact_ids for _, impact_ids in lists), id_type),
        )


class LiveCounts(NamedTuple):
    """What it takes to count a term in the live passages of every segment."""

    total_term_freqs: ArrayList  # with deleted passages
    counts: ArrayList  # the term frequency that each impact id stands for
    live: ArrayList
    # In a segment with deletions, each term's two live statistics plus one, or 0 until asked for.
    known: ArrayList

    @classmethod
    def of(cls, snapshot: Snapshot) -> "LiveCounts":
        """The counts of a commit."""
        return snapshot.memo.get(cls, cls._listed, snapshot.segments)

    @classmethod
    def _listed(cls, readers: list[SegmentReader]) -> "LiveCounts":
        sizes = (2 * reader.segment.terms.size if reader.dead else 0 for reader in readers)
        return cls(
            array_list((reader.segment.term_counts for reader in readers), np.int64),
            array_list((reader.segment.impacts.counts for reader in readers), np.uint32),
            array_list((reader.live_passages for reader in readers), bool),
            array_list((np.zeros(size, int) for size in sizes), int),
        )


def find_terms(snapshot: Snapshot, terms: Sequence[str]) -> list[Ints]:
    """For each segment, each term's number there, or -1."""
    return [reader.segment.terms.find(terms) for reader in snapshot.segments]


def by_term(numbers: list[Ints], terms: int) -> Ints:
    """Terms' numbers as kernels take them: a row for each term, and a column for each segment."""
    return np.array(numbers, np.int64).reshape(len(numbers), terms).T.copy()


def live_statistics(snapshot: Snapshot, terms: StringTable) -> tuple[Ints, Ints]:
    """Each term's document frequency and total term frequency, over the live passages."""
    numbers = [reader.segment.terms.find_table(terms) for reader in snapshot.segments]
    found = np.empty((2, terms.size), np.int64)
    arrays = InvertedIndex.of(snapshot, with_postings=False), LiveCounts.of(snapshot)
    _count_each(*arrays, by_term(numbers, terms.size), found)
    return found[0], found[1]


def add_postings(
    reader: SegmentReader, terms: Ints, weights: Floats, table: Floats, sums: Floats
) -> None:
    """For each posting of each term, add `weight * table[impact id]` to its passage's sum."""
    _add_postings(*reader.segment.postings, table, terms, weights, sums[reader.passages])


@inlined
def segment_of(bases: Ints, passage: Any) -> int:
    """The segment that a passage is in. The large ones come first."""
    segment = 0
    while bases[segment + 1] <= passage:
        segment += 1
    return segment


@inlined
def posting_range(inverted: InvertedIndex, segment: int, term: int) -> tuple[Any, Any]:
    """Where a term's postings start and end in a segment."""
    starts = array_at(inverted.starts, segment)
    return _U64(starts[max(term, 0)]), _U64(starts[term + 1])


@inlined
def count_live(inverted: InvertedIndex, live_counts: LiveCounts, term: Ints) -> tuple[int, int]:
    """In how many live passages a term occurs, and how often in all."""
    doc_freq = total = 0
    for segment, number in enumerate(term):
        if number < 0:
            continue
        first, end = posting_range(inverted, segment, number)
        known = array_at(live_counts.known, segment)
        if not len(known):
            doc_freq += int(np.int64(end - first))
            total += array_at(live_counts.total_term_freqs, segment)[number]
            continue
        if not min(known[2 * number], known[2 * number + 1]):  # another thread may be between them
            passages = array_at(inverted.passages, segment)
            impact_ids = array_at(inverted.impact_ids, segment)
            live, counts = (
                array_at(live_counts.live, segment),
                array_at(live_counts.counts, segment),
            )
            holders = occurrences = 0
            for at in range(first, end):
                holders += live[passages[at]]
                occurrences += live[passages[at]] * np.int64(counts[impact_ids[at]])
            known[2 * number], known[2 * number + 1] = holders + 1, occurrences + 1
        doc_freq, total = doc_freq + known[2 * number] - 1, total + known[2 * number + 1] - 1
    return doc_freq, total


@inlined
def sum_terms(
    inverted: InvertedIndex, tables: ArrayList, terms: Ints, weights: Floats, sums: Floats
) -> None:
    """Set every passage's sum, as `add_postings` does from zero."""
    for segment in range(terms.shape[1]):
        own = sums[inverted.bases[segment] : inverted.bases[segment + 1]]
        lists = lists_of(inverted, tables, segment)
        for term in terms:  # these arrive while the sums are cleared
            prefetch_postings(lists, posting_range(inverted, segment, term[segment])[0])
        for passage in range(len(own)):
            own[passage] = 0
        for at, weight in enumerate(weights):
            start, end = posting_range(inverted, segment, terms[at, segment])
            accumulate(lists, start, end, weight, own, ZERO)


@inlined
def lists_of(inverted: InvertedIndex, tables: ArrayList, segment: int) -> PostingLists:
    """One segment's postings, with its table of scores."""
    passages, table = array_at(inverted.passages, segment), array_at(tables, segment)
    return passages, array_at(inverted.impact_ids, segment), table


@inlined
def prefetch_postings(lists: PostingLists, at: Any) -> None:
    """Ask for the first postings of a list, which `accumulate` would otherwise wait for."""
    for line in range(4):
        prefetch_once(lists[0], np.int64(at) + 16 * line)
        prefetch_once(lists[1], np.int64(at) + 32 * line)


@inlined
def accumulate(
    lists: PostingLists, at: Any, end: Any, weight: Any, sums: Floats, first: int
) -> Any:
    """Add postings to the sums of the passages from `first` on. Returns the next posting."""
    (passages, impact_ids, table), base, limit = lists, _U64(first), _U64(first + len(sums))
    while at + _U64(_UNROLL) <= end and passages[at + _U64(_UNROLL - 1)] < limit:
        prefetch_once(passages, at + _AHEAD)
        prefetch_once(impact_ids, at + _AHEAD)
        for _ in range(_UNROLL // 4):  # loads are what limits this loop
            some_passages, some_ids = four(passages, at), four(impact_ids, at)
            for n in range(4):
                sums[some_passages[n] - base] += weight * table[some_ids[n]]
            at += _U64(4)
    prefetch_once(passages, at + _AHEAD)
    prefetch_once(impact_ids, at + _AHEAD)
    while at < end and passages[at] < limit:
        sums[passages[at] - base] += weight * table[impact_ids[at]]
        at += _U64(1)
    return at


@kernel
def _add_postings(
    starts: Ints,
    passages: Ids,
    impact_ids: Array,
    table: Floats,
    terms: Ints,
    weights: Floats,
    sums: Floats,
) -> None:
    for at, term in enumerate(terms):
        if term >= 0 and weights[at]:
            start, end = _U64(starts[term]), _U64(starts[term + 1])
            accumulate((passages, impact_ids, table), start, end, weights[at], sums, ZERO)


@kernel
def _count_each(inverted: InvertedIndex, live_counts: LiveCounts, terms: Ints, found: Ints) -> None:
    for at in range(len(terms)):
        found[0, at], found[1, at] = count_live(inverted, live_counts, terms[at])
