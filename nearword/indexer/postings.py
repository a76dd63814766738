"""From rows of terms to the inverted index."""

import numpy as np

from nearword.arrays import Array, Ids, Ints, offsets_of
from nearword.core.jit import kernel
from nearword.text.bags import count_rows
from nearword.text.stream import count_tokens


def invert(terms: Ids, starts: Ints, vocabulary_size: int) -> dict[str, Array]:
    """The postings arrays of a segment."""
    lengths = np.diff(starts).astype(np.uint32)
    bags = count_rows(terms, starts, vocabulary_size)
    impacts = np.empty((2, len(bags.counts)), np.uint32)
    known = np.full(int(bags.counts.max(initial=0)) + 1, -1)
    kinds = _encode(
        bags.counts, bags.starts, lengths, np.argsort(lengths, kind="stable"), known, impacts
    )
    posting_starts = offsets_of(count_tokens(bags.tokens, vocabulary_size))
    rows = np.empty(len(bags.tokens), np.uint32)
    codes = np.empty(len(rows), np.uint16 if kinds <= 2**16 else np.uint32)
    _transpose(*bags, posting_starts.copy(), rows, codes)
    return {
        "lengths": lengths,
        "term_counts": count_tokens(terms, vocabulary_size),
        "impacts": impacts[:, :kinds].copy(),
        "postings.starts": posting_starts,
        "postings.rows": rows,
        "postings.codes": codes,
    }


@kernel
def _encode(
    counts: Ids, starts: Ints, lengths: Ids, by_length: Ints, known: Ints, impacts: Ids
) -> int:
    """Replace each count by a code for it and its row's length, and list what the codes mean.

    Rows come in order of length, so the codes of the current length are the newest ones.
    """
    kinds, first_of_length, length = 0, 0, -1
    for row in by_length:
        if lengths[row] != length:
            length, first_of_length = lengths[row], kinds
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            if known[counts[at]] < first_of_length:
                impacts[0, kinds], impacts[1, kinds] = counts[at], length
                known[counts[at]] = kinds
                kinds += 1
            counts[at] = known[counts[at]]
    return kinds


@kernel
def _transpose(tokens: Ids, values: Ids, ends: Ints, free: Ints, rows: Ids, codes: Array) -> None:
    for row in range(len(ends) - 1):
        for at in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
            place = np.uint64(free[tokens[at]])
            free[tokens[at]] += 1
            rows[place], codes[place] = row, values[at]
