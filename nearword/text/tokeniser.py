"""`split_words` at the speed of a byte scan.

A kernel cuts text into runs at ASCII spaces and punctuation and numbers the distinct ones.
An ASCII run is a word already; each other run goes through `split_words` once.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from nearword.arrays import Array, Bytes, Ids, Ints, offsets_of, with_room
from nearword.core.jit import kernel
from nearword.core.strings import PADDING, Interner, StringTable, intern
from nearword.text.stream import TokenStream, count_tokens
from nearword.text.words import split_words

BATCH_CHARACTERS = 2**20


class Tokeniser:
    """Collects texts, a batch at a time, into one stream of words."""

    def __init__(self) -> None:
        self._table = Interner()
        self._runs = np.empty(0, np.uint32)
        self._ends = [np.zeros(1, np.int64)]
        self._size = 0

    def add(self, texts: Sequence[bytes]) -> None:
        """Append one row for each UTF-8 text."""
        text = np.frombuffer(bytearray(b" ").join([*texts, bytes(PADDING)]), np.uint8)
        edges = np.empty(len(text) + 1, np.uint32)
        edges = edges[: _fold_and_cut(text, edges)]
        ends = np.cumsum([len(each) + 1 for each in texts], dtype=np.uint32)
        self._ends.append(self._size + np.searchsorted(edges, ends) // 2)
        runs = self._table.add(text, edges)
        self._runs = with_room(self._runs, self._size, len(runs))
        self._runs[self._size : self._size + len(runs)] = runs
        self._size += len(runs)

    def finish(self) -> tuple[StringTable, Callable[[], tuple[Ids, Ints]]]:
        """The distinct words, and what makes the rows of them. That call leaves the GIL free."""
        runs = self._table.table().strings()
        sizes, spelled, done = np.ones(len(runs), np.int64), [], 0
        for at in [at for at, run in enumerate(runs) if not run.isascii()]:
            pieces = split_words(runs[at])
            spelled += runs[done:at] + pieces
            sizes[at], done = len(pieces), at + 1
        table, words = intern(spelled + runs[done:])
        firsts = offsets_of(sizes)
        only_word = np.where(sizes == 1, np.append(words, 0)[firsts[:-1]], -1).astype(np.int32)

        def rows() -> tuple[Ids, Ints]:
            stream, starts = self._runs[: self._size], np.concatenate(self._ends)
            self._runs = stream[:0].copy()
            tokens = np.empty(count_tokens(stream, len(sizes)) @ sizes, np.uint32)
            _spell(stream, starts, only_word, firsts, words, tokens)
            return tokens, starts

        return table, rows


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
    words, rows = tokeniser.finish()
    return TokenStream(*rows(), words.strings())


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
def _spell(runs: Ids, starts: Ints, only: Array, firsts: Ints, words: Ids, tokens: Ids) -> None:
    """Write each run's words, and move the rows' starts to match."""
    size, begin = np.uint64(0), 0
    for row in range(1, len(starts)):
        for run in runs[begin : starts[row]]:
            if only[run] >= 0:
                tokens[size] = only[run]
                size += np.uint64(1)
                continue
            for at in range(firsts[run], firsts[run + 1]):
                tokens[size] = words[at]
                size += np.uint64(1)
        begin, starts[row] = starts[row], size
