"""From rows of terms to the inverted index."""

import numpy as np

from nearword.arrays import Array, Ids, Ints, offsets_of
from nearword.core.jit import kernel
from nearword.text.bags import count_rows
from nearword.text.stream import count_tokens

_TITLE_LEVELS = 4  # a term counts up to three times in a title


def invert(terms: Ids, halves: Ints, vocabulary_size: int) -> dict[str, Array]:
    """The postings arrays of a segment. `halves` has two starts for each row: title and body."""
    lengths = np.diff(halves[::2]).astype(np.uint32)
    bags = count_rows(terms, halves[::2].copy(), vocabulary_size)
    impacts = np.empty((len(bags.counts), 3), np.uint32)
    known = np.full(_TITLE_LEVELS * (int(bags.counts.max(initial=0)) + 1), -1)
    by_length, in_title = np.argsort(lengths, kind="stable"), np.zeros(vocabulary_size, np.uint8)
    kinds = _encode(terms, halves, *bags, by_length, known, in_title, impacts)
    posting_starts = offsets_of(count_tokens(bags.tokens, vocabulary_size))
    rows = np.empty(len(bags.tokens), np.uint32)
    codes = np.empty(len(rows), np.uint16 if kinds <= 2**16 else np.uint32)
    _transpose(*bags, posting_starts.copy(), rows, codes)
    return {
        "lengths": lengths,
        "term_counts": count_tokens(terms, vocabulary_size),
        "impacts": impacts[:kinds].T.copy(),
        "postings.starts": posting_starts,
        "postings.rows": rows,
        "postings.codes": codes,
    }


@kernel
def _encode(
    terms: Ids,
    halves: Ints,
    tokens: Ids,
    counts: Ids,
    starts: Ints,
    by_length: Ints,
    known: Ints,
    in_title: Array,
    impacts: Ids,
) -> int:
    """Replace each count by a code for it, its share in the title and its row's length.

    Rows come in order of length, so the codes of the current length are the newest ones.
    """
    kinds, first_of_length, length = 0, 0, -1
    for row in by_length:
        if halves[2 * row + 2] - halves[2 * row] != length:
            length, first_of_length = halves[2 * row + 2] - halves[2 * row], kinds
        title = terms[halves[2 * row] : halves[2 * row + 1]]
        for term in title:
            in_title[term] = min(in_title[term] + 1, _TITLE_LEVELS - 1)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            count, titled = counts[at], in_title[tokens[at]]
            key = np.uint64(count * _TITLE_LEVELS + titled)
            if known[key] < first_of_length:
                impacts[kinds, 0], impacts[kinds, 1], impacts[kinds, 2] = count, titled, length
                known[key] = kinds
                kinds += 1
            counts[at] = known[key]
        for term in title:
            in_title[term] = 0
    return kinds


@kernel
def _transpose(tokens: Ids, values: Ids, ends: Ints, free: Ints, rows: Ids, codes: Array) -> None:
    for row in range(len(ends) - 1):
        for at in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
            place = np.uint64(free[tokens[at]])
            free[tokens[at]] += 1
            rows[place], codes[place] = row, values[at]
