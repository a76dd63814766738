"""`split_words` at the speed of a byte scan.

A kernel cuts text into runs at the commonest spaces and punctuation, and numbers the distinct ones.
An ASCII run is a word already; each other run goes through `split_words` once.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Bytes, Growing, Ids, Ints, offsets_of
from nearword.core.bits import STRIDE, eq_mask, set_bits
from nearword.core.jit import kernel
from nearword.core.strings import PADDING, Interner, StringTable
from nearword.text.analysis.stream import TokenStream
from nearword.text.analysis.words import split_words

BATCH_CHARACTERS = 2**20


class Cut(NamedTuple):
    """Some rows, as runs."""

    runs: Ids
    ends: Ints
    table: StringTable  # of all runs so far


class Tokeniser:
    """Collects texts, a batch at a time, into one stream of words.

    Each step of `add` takes the batches in order, and may do so on a thread of its own.
    """

    def __init__(self) -> None:
        self._runs, self._words = Interner(), Interner()
        # Run `r` is the words `spellings[firsts[r]:firsts[r + 1]]`. `only` has it if there is one.
        self._spellings, self._firsts = Growing(np.uint32), Growing(np.int64, [0])
        self._only = Growing(np.int32)
        self.tokens, self.starts = Growing(np.uint32), Growing(np.int64, [0])

    @property
    def words(self) -> StringTable:
        """The distinct words so far."""
        return self._words.table()

    def add(self, texts: Sequence[bytes]) -> None:
        """Append one row for each UTF-8 text."""
        cut = self.cut(texts)
        self.learn(cut)
        self.spell(cut)

    def cut(self, texts: Sequence[bytes]) -> Cut:
        """The first step of `add`."""
        text = np.frombuffer(bytearray(b" ").join([*texts, bytes(PADDING)]), np.uint8)
        edges, ends = _fold_and_cut(text, np.fromiter(map(len, texts), np.int64, len(texts)))
        return Cut(self._runs.add(text, edges), ends, self._runs.table())

    def learn(self, cut: Cut) -> None:
        """The second step, and the only one that holds the GIL: find the words of new runs."""
        runs = cut.table.strings(self._only.size)
        sizes, spelled, done = np.ones(len(runs), np.int64), [], 0
        for at in [at for at, run in enumerate(runs) if not run.isascii()]:
            pieces = split_words(runs[at])
            spelled += runs[done:at] + pieces
            sizes[at], done = len(pieces), at + 1
        words, firsts = self._words.add_strings(spelled + runs[done:]), offsets_of(sizes)
        self._only.extend(np.where(sizes == 1, np.append(words, 0)[firsts[:-1]], -1))
        self._firsts.extend(self._spellings.size + firsts[1:])
        self._spellings.extend(words)

    def spell(self, cut: Cut) -> None:
        """The last step."""
        spellings = self._only.array, self._firsts.array, self._spellings.array
        tokens = _spell(cut.runs, cut.ends, *spellings)
        self.starts.extend(self.tokens.size + cut.ends)
        self.tokens.extend(tokens)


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
    return TokenStream(tokeniser.tokens.array, tokeniser.starts.array, tokeniser.words.strings())


@kernel
def _fold_and_cut(text: Bytes, sizes: Ints) -> tuple[Ids, Ints]:
    """Lower-case ASCII in place. Returns the runs' starts and ends, and where each row's stop."""
    for at in range(len(text)):
        byte = text[at]
        lower = np.uint8(byte | 32)
        letter = np.uint8(lower - 97) < 26
        kept = (byte >= 128) | (np.uint8(byte - 48) < 10)
        text[at] = lower if letter else byte if kept else np.uint8(0)
    for first in range(0, len(text), STRIDE):  # dashes and curly quotes, U+2010 to U+2027
        for at in set_bits(eq_mask(text, first, 0xE2), first):
            if text[at + 1] == 0x80 and 0x90 <= text[at + 2] <= 0xA7:
                text[at] = text[at + 1] = text[at + 2] = 0
    edges, ends = np.empty(len(text) + 1, np.uint32), np.empty_like(sizes)
    count, gap_before = 0, 1
    for first in range(0, len(text), STRIDE):
        gaps = eq_mask(text, first, 0)
        for at in set_bits(gaps ^ (gaps << 1 | gap_before), first):
            edges[np.uint64(count)] = at
            count += 1
        gap_before = gaps >> STRIDE - 1 & 1
    runs = end = 0
    for row, size in enumerate(sizes):
        end += size + 1
        while runs < count // 2 and edges[2 * runs] < end:
            runs += 1
        ends[row] = runs
    return edges[: 2 * runs], ends


@kernel
def _spell(runs: Ids, ends: Ints, only: Array, firsts: Ints, words: Ids) -> Ids:
    """Each run's words. The rows' ends are moved to match."""
    room = 0
    for run in runs:
        room += 1 if only[run] >= 0 else firsts[run + 1] - firsts[run]
    tokens, size, begin = np.empty(room, np.uint32), np.uint64(0), 0
    for row, end in enumerate(ends):
        for run in runs[begin:end]:
            if only[run] >= 0:
                tokens[size] = only[run]
                size += np.uint64(1)
                continue
            for at in range(firsts[run], firsts[run + 1]):
                tokens[size] = words[at]
                size += np.uint64(1)
        begin, ends[row] = end, size
    return tokens
