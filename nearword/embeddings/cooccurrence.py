"""The co-occurrence matrix: how often each word occurs near each other word.

The vocabulary is taken in bands, and a positional index is built for one band at a time. Each
word's row is then summed whole in a dense accumulator, so there is no hash table, sort or merge,
and a finished block of rows can go to disk.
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
_MAX_BANDS = 32  # each band costs a pass over the stream


class Window(NamedTuple):
    """The context window around a word. It never reaches into another row of the stream."""

    before: int
    after: int
    by_distance: bool = False  # a word `d` positions away counts `1 / d`


def count_neighbours(stream: TokenStream, window: Window) -> Iterator[Block]:
    """Each word's counts of its neighbours. Every block mixes common words with rare ones."""
    bands = min(len(stream.tokens) // _BAND_TOKENS + 1, _MAX_BANDS)
    words = np.random.default_rng(0).permutation(len(stream.vocabulary))
    with task("Counting neighbours", len(words)) as advance:
        for band in range(bands):
            for block in _count_band(stream, window, words[band::bands]):
                yield block
                advance(len(block.rows))


def _count_band(stream: TokenStream, window: Window, words: Ints) -> Iterator[Block]:
    size = len(stream.vocabulary)
    text = read_only(stream.tokens), read_only(stream.starts)
    word_starts = offsets_of(stream.counts[words])
    cursors = np.full(size, -1, np.int64)
    cursors[words] = word_starts[:-1]
    positions = np.empty(word_starts[-1], np.int64)
    rows = np.empty(word_starts[-1], np.uint32)
    _invert(*text, cursors, positions, rows)

    longest = int(np.diff(stream.starts).max(initial=0))
    distances = np.abs(np.arange(-min(window.before, longest), min(window.after, longest) + 1))
    weights = (distances > 0) / (np.maximum(distances, 1) if window.by_distance else 1)
    sums, done = np.zeros(size), 0
    contexts = np.empty(BLOCK_CELLS + size + 1, np.uint32)
    values, offsets = np.empty(len(contexts), np.float32), np.zeros(len(words) + 1, np.int64)
    while done < len(words):
        occurrences = word_starts[done:], positions, rows
        count = _sum_rows(
            *text, *occurrences, weights, distances[0], sums, offsets, contexts, values
        )
        cells = slice(offsets[count])
        views = words[done : done + count], offsets[: count + 1], contexts[cells], values[cells]
        yield Block._make(view.copy() for view in views)
        done += count


@kernel
def _invert(tokens: Ids, starts: Ints, cursors: Ints, positions: Ints, rows: Ids) -> None:
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            token = tokens[np.uint64(at)]
            if cursors[token] >= 0:
                positions[cursors[token]], rows[cursors[token]] = at, row
                cursors[token] += 1


@kernel
def _sum_rows(
    tokens: Ids,
    starts: Ints,
    word_starts: Ints,
    positions: Ints,
    rows: Ids,
    weights: Array,
    before: int,
    sums: Array,
    offsets: Ints,
    contexts: Ids,
    values: Floats,
) -> int:
    """Write each word's row of the matrix while another is sure to fit. Returns how many."""
    size, word = 0, 0
    while word < len(word_starts) - 1 and size + len(sums) < len(contexts):
        for occurrence in range(word_starts[word], word_starts[word + 1]):
            left, row = positions[occurrence] - before, rows[occurrence]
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
