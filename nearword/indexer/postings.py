"""From the word stream to the inverted index, in two passes: count, and then transpose."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Ids, Ints, offsets_of
from nearword.core.jit import kernel
from nearword.store.segment import WordStream

_TITLE_LEVELS = 4  # a term counts up to three times in a title


class TermVectors(NamedTuple):
    """Postings in the order of passages: each passage's distinct terms, with their impact ids."""

    lengths: Ids
    spans: Ints  # of each passage in `terms` and `impact_ids`
    terms: Ids
    impact_ids: Ids
    impacts: Ids  # for each impact id: the term frequency, that in the title, and the length
    statistics: Ints  # for each term, its `doc_freq` and `total_term_freq`


def count_terms(stream: WordStream, vocabulary_size: int) -> TermVectors:
    """Count each passage's terms. The caller may then free the stream, before `invert`."""
    lengths = _lengths(stream)
    capacity = int(lengths.sum()) + 1  # untouched pages cost no memory
    counted = TermVectors(
        lengths,
        np.empty((len(lengths), 2), np.int64),
        np.empty(capacity, np.uint32),
        np.empty(capacity, np.uint32),
        np.empty((capacity, 3), np.uint32),
        np.zeros((vocabulary_size, 2), np.int64),
    )
    known = np.zeros(_TITLE_LEVELS * (int(lengths.max()) + 1), np.uint32)
    distinct = _count(stream, np.argsort(lengths, kind="stable"), known, counted)
    return counted._replace(impacts=counted.impacts[:distinct])


def invert(counted: TermVectors) -> dict[str, Array]:
    """The postings arrays of a segment."""
    starts = offsets_of(counted.statistics[:, 0])
    passages = np.empty(starts[-1], np.uint32)
    ids = np.empty(len(passages), np.uint16 if len(counted.impacts) <= 2**16 else np.uint32)
    order = np.lexsort(counted.impacts.T[:2])  # the commonest impacts together, in few cache lines
    _transpose(*counted[1:4], np.argsort(order).astype(np.uint32), starts.copy(), passages, ids)
    return {
        "lengths": counted.lengths,
        "term_counts": counted.statistics[:, 1],
        "impacts": counted.impacts[order].T,
        "postings.starts": starts,
        "postings.rows": passages,
        "postings.codes": ids,
    }


@kernel
def _lengths(stream: WordStream) -> Ids:
    words, starts, languages, word_terms = stream
    lengths = np.empty(len(languages), np.uint32)
    for passage, language in enumerate(languages):
        terms, length = word_terms[language], 0
        for word in words[starts[2 * passage] : starts[2 * passage + 2]]:
            length += terms[word] >= 0
        lengths[passage] = length
    return lengths


@kernel
def _count(stream: WordStream, by_length: Ints, known: Ids, counted: TermVectors) -> int:
    """Fill `counted`, and return the number of distinct impacts.

    Passages come in order of length, so the impact ids of the current length are the newest ones.
    `known` has the latest id, plus one, for each pair of term frequency and title frequency.
    """
    words, starts, languages, word_terms = stream
    lengths, spans, terms, impact_ids, impacts, _ = counted
    seen = np.zeros(
        len(counted.statistics), np.uint32
    )  # a count, times the levels, plus the title's
    size, distinct, first_of_length, length = np.uint64(0), 0, 0, -1
    for passage in by_length:
        if lengths[passage] != length:
            length, first_of_length = lengths[passage], distinct
        first, table = size, word_terms[languages[passage]]
        for word in words[starts[2 * passage] : starts[2 * passage + 2]]:
            term = terms[size] = np.uint32(max(table[word], 0))  # no passage holds term 0
            size += np.uint64((seen[term] == 0) & (term > 0))
            seen[term] += _TITLE_LEVELS
        for word in words[starts[2 * passage] : starts[2 * passage + 1]]:
            term = np.uint32(max(table[word], 0))
            seen[term] += seen[term] % _TITLE_LEVELS < _TITLE_LEVELS - 1
        for at in range(first, size):
            term = terms[at]
            key, seen[term] = seen[term], 0
            if known[key] <= first_of_length:
                impacts[distinct, 0], impacts[distinct, 1] = divmod(key, _TITLE_LEVELS)
                impacts[distinct, 2] = length
                known[key] = distinct = distinct + 1
            impact_ids[at] = known[key] - 1
            counted.statistics[term, 0] += 1
            counted.statistics[term, 1] += key // _TITLE_LEVELS
        spans[passage, 0], spans[passage, 1] = first, size
    return distinct


@kernel
def _transpose(
    spans: Ints, terms: Ids, old: Ids, new: Ids, free: Ints, passages: Ids, impact_ids: Array
) -> None:
    for passage in range(len(spans)):
        for at in range(np.uint64(spans[passage, 0]), np.uint64(spans[passage, 1])):
            slot = np.uint64(free[terms[at]])
            free[terms[at]] += 1
            passages[slot], impact_ids[slot] = passage, new[old[at]]
