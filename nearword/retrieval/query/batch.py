"""Queries' terms, looked up in the whole collection by one kernel call, however many there are."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nearword.arrays import Bools, Bytes, Floats, Ints, offsets_of, read_only
from nearword.core.array_list import ArrayList, array_at, array_list
from nearword.core.jit import inlined, kernel
from nearword.core.random import below
from nearword.core.strings import find_joined, joined
from nearword.retrieval.retrievers.postings import (
    InvertedIndex,
    LiveCounts,
    count_live,
    posting_range,
)
from nearword.store.snapshot import Snapshot

_EVERYWHERE = read_only(np.empty(0, bool))  # as a scope


class Lexicon(NamedTuple):
    """The term dictionary of every segment, with its postings."""

    data: ArrayList
    offsets: ArrayList
    slots: ArrayList
    inverted: InvertedIndex
    live_counts: LiveCounts

    @classmethod
    def of(cls, snapshot: Snapshot, with_postings: bool = True) -> "Lexicon":
        """A commit's lexicon. A cluster's client needs only statistics, and so no postings."""
        return snapshot.memo.get((cls, with_postings), cls._listed, snapshot, with_postings)

    @classmethod
    def _listed(cls, snapshot: Snapshot, with_postings: bool) -> "Lexicon":
        tables = [reader.segment.terms for reader in snapshot.segments]
        return cls(
            array_list((table.data for table in tables), np.uint8),
            array_list((table.offsets for table in tables), np.int64),
            array_list((table.slots for table in tables), np.uint32),
            InvertedIndex.of(snapshot, with_postings),
            LiveCounts.of(snapshot),
        )


class Batch(NamedTuple):
    """Analysed queries in flat arrays. Query `q` has `ends[q]:ends[q + 1]` of each kind of entry.

    A query's distinct terms are those that some live passage holds. A term's ordinal is its index
    among them, or -1 if it is not one.
    """

    sequence: list[str]  # every term of every query, in order
    sequence_ends: Ints
    positions: Ints  # for each word, the ordinals of its stems, padded with -1
    position_ends: Ints
    ordinals: Ints  # of each term in `sequence`
    ends: Ints  # of the distinct terms, which the rest describe
    terms: Ints  # each one's number in each segment, or -1
    counts: Floats  # in its query
    doc_freqs: Ints
    total_term_freqs: Ints

    @classmethod
    def of(cls, snapshot: Snapshot, texts: Sequence[str], scope: Bools | None = None) -> "Batch":
        """Analyse texts. Terms that occur only outside the `scope` count as unknown."""
        lexicon = Lexicon.of(snapshot, with_postings=scope is not None)
        scope, languages = _EVERYWHERE if scope is None else scope, len(snapshot.analyzer.languages)
        if languages == 1:
            sequence, ends = analysed(snapshot, texts)
            found = look_up(lexicon, scope, joined(sequence), ends)
            return cls(sequence, ends, found[0].reshape(-1, 1), ends, *found)
        queries = list(map(snapshot.analyzer.query_positions, texts))
        groups = list(chain.from_iterable(queries))
        sequence, sizes = list(chain.from_iterable(groups)), np.fromiter(map(len, groups), np.int64)
        position_ends = offsets_of(list(map(len, queries)))
        ends = offsets_of(sizes)[position_ends]
        found = look_up(lexicon, scope, joined(sequence), ends)
        positions = np.full((len(groups), languages), -1, np.int64)
        positions[np.arange(languages) < sizes[:, None]] = found[0]
        return cls(sequence, ends, positions, position_ends, *found)


def analysed(snapshot: Snapshot, texts: Sequence[str]) -> tuple[list[str], Ints]:
    """Every term of every text, in order, and where each text's end."""
    sequence: list[str] = []
    ends, query_terms = [0], snapshot.analyzer.query_terms
    for text in texts:
        sequence += query_terms(text)
        ends.append(len(sequence))
    return sequence, np.array(ends)


@kernel
def look_up(
    lexicon: Lexicon, scope: Bools, text: Bytes, sequence_ends: Ints
) -> tuple[Ints, Ints, Ints, Floats, Ints, Ints]:
    """A `Batch`'s fields from `ordinals` on, given its `sequence` as one text."""
    data, offsets, slots, inverted, live_counts = lexicon
    length, segments, size = sequence_ends[-1], len(inverted.bases) - 1, 0
    terms, ordinals = np.empty((length, segments), np.int64), np.empty(length, np.int64)
    for n in range(segments):
        find_joined(array_at(data, n), array_at(offsets, n), array_at(slots, n), text, terms[:, n])
    ends, counts = np.zeros(len(sequence_ends), np.int64), np.zeros(length, np.float32)
    doc_freqs, total_term_freqs = np.empty(length, np.int64), np.empty(length, np.int64)
    seen = np.zeros(2 * length, np.int64)  # a hash table of indices in `terms`, each plus one
    for query in range(len(ends) - 1):
        own = seen[2 * sequence_ends[query] : 2 * sequence_ends[query + 1]]
        for at in range(sequence_ends[query], sequence_ends[query + 1]):
            slot = _slot(own, terms, at)
            if not own[slot]:
                doc_freqs[size], total_term_freqs[size] = count_live(
                    inverted, live_counts, terms[at]
                )
                if doc_freqs[size] and (not len(scope) or _occurs(inverted, terms[at], scope)):
                    for n in range(segments):
                        terms[size, n] = terms[at, n]
                    own[slot] = size = size + 1
            ordinals[at] = max(own[slot] - 1 - ends[query], -1)
            if own[slot]:
                counts[own[slot] - 1] += 1
        ends[query + 1] = size
    return ordinals, ends, terms[:size], counts[:size], doc_freqs[:size], total_term_freqs[:size]


@inlined
def _slot(seen: Ints, terms: Ints, at: int) -> int:
    """A term's slot in the hash table, or the free one where it belongs, by linear probing."""
    key = np.uint64(0)
    for number in terms[at]:
        key = (key + np.uint64(number)) * np.uint64(0x9E3779B97F4A7C15)
    slot = int(below(key, len(seen)))
    while seen[slot]:
        same = True
        for n in range(terms.shape[1]):
            same &= terms[seen[slot] - 1, n] == terms[at, n]
        if same:
            break
        slot = slot + 1 if slot + 1 < len(seen) else 0
    return slot


@inlined
def _occurs(inverted: InvertedIndex, term: Ints, scope: Bools) -> bool:
    for segment, number in enumerate(term):
        first, end = posting_range(inverted, segment, number)
        passages = array_at(inverted.passages, segment)
        for at in range(first, end):
            if scope[inverted.bases[segment] + passages[at]]:
                return True
    return False
