"""How often each word occurs near each other word.

The places of a band of words are listed first. Each word's row is then summed whole, in one dense
array, so there is no hash table, sort or merge, and a finished block of rows can go to disk.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, offsets_of, read_only
from nearword.core.jit import kernel
from nearword.embeddings.blocks import BLOCK_CELLS, Block
from nearword.progress import task
from nearword.text.analysis.stream import TokenStream

_BAND_TOKENS = 2**21
_MOST_BANDS = 32  # each band costs a pass over the stream


class Window(NamedTuple):
    """The neighbours that count. A window ends with its row."""

    before: int
    after: int
    by_distance: bool = False  # a word `d` places away counts `1 / d`


def count_neighbours(stream: TokenStream, window: Window) -> Iterator[Block]:
    """Each word's counts of its neighbours. Every block mixes common words with rare ones."""
    bands = min(len(stream.tokens) // _BAND_TOKENS + 1, _MOST_BANDS)
    words = np.random.default_rng(0).permutation(len(stream.vocabulary))
    with task("Counting neighbours", len(words)) as advance:
        for band in range(bands):
            for block in _count_band(stream, window, words[band::bands]):
                yield block
                advance(len(block.rows))


def _count_band(stream: TokenStream, window: Window, words: Ints) -> Iterator[Block]:
    size = len(stream.vocabulary)
    text = read_only(stream.tokens), read_only(stream.starts)
    firsts = offsets_of(stream.counts[words])
    cursors = np.full(size, -1, np.int64)
    cursors[words] = firsts[:-1]
    places, rows = np.empty(firsts[-1], np.int64), np.empty(firsts[-1], np.uint32)
    _list_places(*text, cursors, places, rows)

    longest = int(np.diff(stream.starts).max(initial=0))
    distances = np.abs(np.arange(-min(window.before, longest), min(window.after, longest) + 1))
    weights = (distances > 0) / (np.maximum(distances, 1) if window.by_distance else 1)
    sums, done = np.zeros(size), 0
    contexts = np.empty(BLOCK_CELLS + size + 1, np.uint32)
    values, offsets = np.empty(len(contexts), np.float32), np.zeros(len(words) + 1, np.int64)
    while done < len(words):
        occurrences = firsts[done:], places, rows
        count = _sum_rows(
            *text, *occurrences, weights, distances[0], sums, offsets, contexts, values
        )
        cells = slice(offsets[count])
        parts = words[done : done + count], offsets[: count + 1], contexts[cells], values[cells]
        yield Block._make(part.copy() for part in parts)
        done += count


@kernel
def _list_places(tokens: Ids, starts: Ints, cursors: Ints, places: Ints, rows: Ids) -> None:
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            token = tokens[np.uint64(at)]
            if cursors[token] >= 0:
                places[cursors[token]], rows[cursors[token]] = at, row
                cursors[token] += 1


@kernel
def _sum_rows(
    tokens: Ids,
    starts: Ints,
    firsts: Ints,
    places: Ints,
    rows: Ids,
    weights: Array,
    before: int,
    sums: Array,
    offsets: Ints,
    contexts: Ids,
    values: Floats,
) -> int:
    """Write words' rows while any row is sure to fit. Returns how many were written."""
    size, word = 0, 0
    while word < len(firsts) - 1 and size + len(sums) < len(contexts):
        for occurrence in range(firsts[word], firsts[word + 1]):
            left, row = places[occurrence] - before, rows[occurrence]
            for at in range(max(left, starts[row]), min(left + len(weights), starts[row + 1])):
                context, weight = tokens[np.uint64(at)], weights[np.uint64(at - left)]
                contexts[np.uint64(size)] = context  # always written, so no branch to mispredict
                size += (sums[context] == 0) & (weight > 0)
                sums[context] += weight
        for cell in range(offsets[word], size):
            values[cell], sums[contexts[cell]] = sums[contexts[cell]], 0
        word += 1
        offsets[word] = size
    return word
