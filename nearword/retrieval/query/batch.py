"""Queries' terms, looked up in the whole collection by one kernel call, however many there are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearword.arrays import Bools, Bytes, Floats, Ints, read_only
from nearword.core.array_list import ArrayList, array_at, array_list
from nearword.core.jit import inlined, kernel
from nearword.core.random import below
from nearword.core.strings import find_joined, joined
from nearword.retrieval.retrievers.postings import Inverted, Tallies, count_live, span
from nearword.store.snapshot import Snapshot

_EVERYWHERE = read_only(np.empty(0, bool))  # as a scope


class Lexicon(NamedTuple):
    """The terms of every segment, with their postings."""

    data: ArrayList
    offsets: ArrayList
    slots: ArrayList
    inverted: Inverted
    tallies: Tallies

    @classmethod
    def of(cls, snapshot: Snapshot, walked: bool = True) -> "Lexicon":
        """That of a commit. A cluster's client is spared reading postings that are not `walked`."""
        return snapshot.memo.get((cls, walked), cls._listed, snapshot, walked)

    @classmethod
    def _listed(cls, snapshot: Snapshot, walked: bool) -> "Lexicon":
        tables = [reader.segment.terms for reader in snapshot.segments]
        return cls(
            array_list((table.data for table in tables), np.uint8),
            array_list((table.offsets for table in tables), np.int64),
            array_list((table.slots for table in tables), np.uint32),
            Inverted.of(snapshot, walked),
            Tallies.of(snapshot),
        )


class Batch(NamedTuple):
    """Query `q` has the distinct terms `ends[q]:ends[q + 1]`, which some live passage holds."""

    sequence: list[str]  # every term of every query, in order
    sequence_ends: Ints
    places: Ints  # of each of those among its query's distinct terms, or -1
    ends: Ints
    terms: Ints  # each one's number in each segment, or -1
    counts: Floats  # in its query
    doc_freqs: Ints  # the passages that hold it
    total_term_freqs: Ints  # its occurrences in them

    @classmethod
    def of(cls, snapshot: Snapshot, texts: Sequence[str], scope: Bools | None = None) -> "Batch":
        """Analyse texts. With a `scope`, terms that occur only in other passages count as unknown."""
        sequence, ends = analysed(snapshot, texts)
        passages = _EVERYWHERE if scope is None else scope
        lexicon = Lexicon.of(snapshot, walked=scope is not None)
        return cls(sequence, ends, *look_up(lexicon, passages, joined(sequence), ends))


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
    """The rest of a `Batch`, given its sequence."""
    data, offsets, slots, inverted, tallies = lexicon
    length, segments, size = sequence_ends[-1], len(inverted.bases) - 1, 0
    terms, places = np.empty((length, segments), np.int64), np.empty(length, np.int64)
    for n in range(segments):
        find_joined(array_at(data, n), array_at(offsets, n), array_at(slots, n), text, terms[:, n])
    ends, counts = np.zeros(len(sequence_ends), np.int64), np.zeros(length, np.float32)
    doc_freqs, total_term_freqs = np.empty(length, np.int64), np.empty(length, np.int64)
    seen = np.zeros(2 * length, np.int64)  # a hash table of places, each plus one
    for query in range(len(ends) - 1):
        own = seen[2 * sequence_ends[query] : 2 * sequence_ends[query + 1]]
        for at in range(sequence_ends[query], sequence_ends[query + 1]):
            slot = _slot(own, terms, at)
            if not own[slot]:
                doc_freqs[size], total_term_freqs[size] = count_live(inverted, tallies, terms[at])
                if doc_freqs[size] and (not len(scope) or _occurs(inverted, terms[at], scope)):
                    for n in range(segments):
                        terms[size, n] = terms[at, n]
                    own[slot] = size = size + 1
            places[at] = max(own[slot] - 1 - ends[query], -1)
            if own[slot]:
                counts[own[slot] - 1] += 1
        ends[query + 1] = size
    return places, ends, terms[:size], counts[:size], doc_freqs[:size], total_term_freqs[:size]


@inlined
def _slot(seen: Ints, terms: Ints, at: int) -> int:
    """The slot that has the place of a term's first sight, or the free one where that belongs."""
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
def _occurs(inverted: Inverted, term: Ints, scope: Bools) -> bool:
    for segment, number in enumerate(term):
        (first, end), passages = (
            span(inverted, segment, number),
            array_at(inverted.passages, segment),
        )
        for at in range(first, end):
            if scope[inverted.bases[segment] + passages[at]]:
                return True
    return False
