"""`split_words` at the speed of a byte scan.

A kernel cuts text into runs at ASCII spaces and punctuation and numbers the distinct ones.
An ASCII run is a word already; each other run goes through `split_words` once.
"""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from nearword.arrays import Bytes, Ids, Ints, offsets_of
from nearword.core.jit import kernel
from nearword.core.strings import PADDING, Interner, intern
from nearword.text.stream import TokenStream
from nearword.text.words import split_words

BATCH_CHARACTERS = 2**19  # a batch and its edges stay in the processor's cache


class Tokeniser:
    """Collects texts, a batch at a time, into one stream of words."""

    def __init__(self) -> None:
        self._runs = Interner()
        self._batches: list[tuple[Ids, Ints]] = []

    def add(self, texts: Sequence[bytes]) -> None:
        """Append one row for each UTF-8 text."""
        text = np.frombuffer(bytearray(b" ").join([*texts, bytes(PADDING)]), np.uint8)
        edges = np.empty(len(text) + 1, np.uint32)
        edges = edges[: _fold_and_cut(text, edges)]
        ends = np.cumsum([len(each) + 1 for each in texts], dtype=np.uint32)
        self._batches.append((self._runs.add(text, edges), np.searchsorted(edges, ends) // 2))

    def finish(self) -> TokenStream:
        """The rows so far. Words are unstemmed, and stop words are among them."""
        runs = self._runs.table().strings()
        spelled = [(run,) if run.isascii() else split_words(run) for run in runs]
        table, words = intern(list(chain.from_iterable(spelled)))
        firsts = offsets_of(np.fromiter(map(len, spelled), np.int64, len(runs)))
        places = firsts.astype(np.uint32)
        size = sum(_spelled_size(batch, places) for batch, _ in self._batches)
        tokens = np.empty(size, np.uint32)
        starts = np.zeros(1 + sum(len(ends) for _, ends in self._batches), np.int64)
        row = 0
        self._batches.reverse()
        while self._batches:  # each batch is freed as its words are written
            batch, ends = self._batches.pop()
            _spell(batch, ends, places, words, tokens, starts[row:])
            row += len(ends)
        return TokenStream(tokens, starts, table.strings())


def tokenise(texts: Iterable[str]) -> TokenStream:
    """The words of these texts, a row for each."""
    tokeniser, size = Tokeniser(), 0
    batch: list[bytes] = []
    for text in texts:
        batch.append(text.encode(errors="replace"))
        size += len(text)
        if size >= BATCH_CHARACTERS:
            tokeniser.add(batch)
            batch, size = [], 0
    tokeniser.add(batch)
    return tokeniser.finish()


@kernel
def _fold_and_cut(text: Bytes, edges: Ids) -> int:
    """Lower-case ASCII in place, and list where each run starts and ends."""
    for at in range(len(text)):
        byte = text[at]
        lower = np.uint8(byte | 32)
        letter = np.uint8(lower - 97) < 26
        kept = (byte >= 128) | (np.uint8(byte - 48) < 10)
        text[at] = lower if letter else byte if kept else np.uint8(0)
    count, inside = 0, False
    for at in range(len(text)):
        edges[np.uint64(count)] = at
        count += inside != (text[at] != 0)
        inside = text[at] != 0
    return count


@kernel
def _spelled_size(runs: Ids, firsts: Ids) -> int:
    size = 0
    for run in runs:
        size += firsts[np.uint32(run + 1)] - firsts[run]
    return size


@kernel
def _spell(runs: Ids, ends: Ints, firsts: Ids, words: Ids, tokens: Ids, starts: Ints) -> None:
    """Write each run's words, from `starts[0]` on."""
    size, begin = starts[0], 0
    for row, end in enumerate(ends):
        for run in runs[begin:end]:
            at, last = firsts[run], firsts[np.uint32(run + 1)]
            while at < last:
                tokens[np.uint64(size)] = words[at]
                size, at = size + 1, np.uint32(at + 1)
        starts[row + 1], begin = size, end
