"""From passages of words to the inverted index."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Ids, Ints, offsets_of
from nearword.core.jit import kernel
from nearword.store.segment import WordStream

_TITLE_LEVELS = 4  # a term counts up to three times in a title


class Tally(NamedTuple):
    """Each passage's distinct terms, with a code for each one's counts and the passage's length."""

    lengths: Ids
    spans: Ints  # of each passage in the next two
    terms: Ids
    codes: Ids
    impacts: Ids  # what each code stands for
    statistics: Ints  # for each term, the passages that hold it and its occurrences


def tally(stream: WordStream, vocabulary_size: int) -> Tally:
    """The first half of the work, after which the stream is no longer needed."""
    lengths = _lengths(stream)
    room = int(lengths.sum()) + 1  # what is never written costs no memory
    found = Tally(
        lengths,
        np.empty((len(lengths), 2), np.int64),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty((room, 3), np.uint32),
        np.zeros((vocabulary_size, 2), np.int64),
    )
    known = np.zeros(_TITLE_LEVELS * (int(lengths.max()) + 1), np.uint32)
    kinds = _count(stream, np.argsort(lengths, kind="stable"), known, found)
    return found._replace(impacts=found.impacts[:kinds])


def invert(found: Tally) -> dict[str, Array]:
    """The postings arrays of a segment."""
    starts = offsets_of(found.statistics[:, 0])
    passages = np.empty(starts[-1], np.uint32)
    codes = np.empty(len(passages), np.uint16 if len(found.impacts) <= 2**16 else np.uint32)
    order = np.lexsort(found.impacts.T[:2])  # the commonest codes together, in few cache lines
    _transpose(*found[1:4], np.argsort(order).astype(np.uint32), starts.copy(), passages, codes)
    return {
        "lengths": found.lengths,
        "term_counts": found.statistics[:, 1],
        "impacts": found.impacts[order].T,
        "postings.starts": starts,
        "postings.rows": passages,
        "postings.codes": codes,
    }


@kernel
def _lengths(stream: WordStream) -> Ids:
    words, halves, languages, word_terms = stream
    lengths = np.empty(len(languages), np.uint32)
    for passage, language in enumerate(languages):
        terms, length = word_terms[language], 0
        for word in words[halves[2 * passage] : halves[2 * passage + 2]]:
            length += terms[word] >= 0
        lengths[passage] = length
    return lengths


@kernel
def _count(stream: WordStream, by_length: Ints, known: Ids, found: Tally) -> int:
    """Passages come in order of length, so the codes of the current length are the newest ones.

    `known` has the latest code, plus one, for each count and share in the title.
    """
    (words, halves, languages, word_terms), (lengths, spans, terms, codes, impacts, _) = (
        stream,
        found,
    )
    seen = np.zeros(len(found.statistics), np.uint32)  # a count, times the levels, plus the title's
    size, kinds, first_of_length, length = np.uint64(0), 0, 0, -1
    for passage in by_length:
        if lengths[passage] != length:
            length, first_of_length = lengths[passage], kinds
        first, table = size, word_terms[languages[passage]]
        for word in words[halves[2 * passage] : halves[2 * passage + 2]]:
            term = terms[size] = np.uint32(max(table[word], 0))  # no passage holds term 0
            size += np.uint64((seen[term] == 0) & (term > 0))
            seen[term] += _TITLE_LEVELS
        for word in words[halves[2 * passage] : halves[2 * passage + 1]]:
            term = np.uint32(max(table[word], 0))
            seen[term] += seen[term] % _TITLE_LEVELS < _TITLE_LEVELS - 1
        for at in range(first, size):
            term = terms[at]
            key, seen[term] = seen[term], 0
            if known[key] <= first_of_length:
                impacts[kinds, 0], impacts[kinds, 1] = divmod(key, _TITLE_LEVELS)
                impacts[kinds, 2] = length
                known[key] = kinds = kinds + 1
            codes[at] = known[key] - 1
            found.statistics[term, 0] += 1
            found.statistics[term, 1] += key // _TITLE_LEVELS
        spans[passage, 0], spans[passage, 1] = first, size
    return kinds


@kernel
def _transpose(
    spans: Ints, terms: Ids, old: Ids, new: Ids, free: Ints, passages: Ids, codes: Array
) -> None:
    for passage in range(len(spans)):
        for at in range(np.uint64(spans[passage, 0]), np.uint64(spans[passage, 1])):
            place = np.uint64(free[terms[at]])
            free[terms[at]] += 1
            passages[place], codes[place] = passage, new[old[at]]
