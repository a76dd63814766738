"""`split_words` at the speed of a byte scan.

A kernel splits text into pre-tokens at the commonest spaces and punctuation, and interns them.
An ASCII pre-token is a word already; each distinct other one goes through `split_words` once.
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


class ScannedBatch(NamedTuple):
    """A batch of texts as pre-tokens."""

    pre_tokens: Ids  # their numbers in `table`
    ends: Ints  # of each text in `pre_tokens`
    table: StringTable  # the distinct pre-tokens of all batches so far


class Tokeniser:
    """Collects texts, a batch at a time, into one stream of words.

    `add` is a pipeline of three stages. Each takes the batches in order, on any one thread.
    """

    def __init__(self) -> None:
        self._pre_tokens, self._words = Interner(), Interner()
        # Pre-token `p` splits into the words `splits[offsets[p]:offsets[p + 1]]`.
        self._splits, self._offsets = Growing(np.uint32), Growing(np.int64, [0])
        self._only = Growing(np.int32)  # a pre-token's word if it has just one, or else -1
        self.tokens, self.starts = Growing(np.uint32), Growing(np.int64, [0])

    @property
    def words(self) -> StringTable:
        """The distinct words so far."""
        return self._words.table()

    def add(self, texts: Sequence[bytes]) -> None:
        """Append one row for each UTF-8 text."""
        batch = self.scan(texts)
        self.split_new(batch)
        self.append(batch)

    def scan(self, texts: Sequence[bytes]) -> ScannedBatch:
        """Stage 1: split UTF-8 texts into pre-tokens, and number those."""
        text = np.frombuffer(bytearray(b" ").join([*texts, bytes(PADDING)]), np.uint8)
        edges, ends = _fold_and_scan(text, np.fromiter(map(len, texts), np.int64, len(texts)))
        return ScannedBatch(self._pre_tokens.add(text, edges), ends, self._pre_tokens.table())

    def split_new(self, batch: ScannedBatch) -> None:
        """Stage 2, the only one that holds the GIL: split the unseen pre-tokens into words."""
        new = batch.table.strings(self._only.size)
        sizes, split, done = np.ones(len(new), np.int64), [], 0
        for at in [at for at, pre_token in enumerate(new) if not pre_token.isascii()]:
            pieces = split_words(new[at])
            split += new[done:at] + pieces
            sizes[at], done = len(pieces), at + 1
        words, offsets = self._words.add_strings(split + new[done:]), offsets_of(sizes)
        self._only.extend(np.where(sizes == 1, np.append(words, 0)[offsets[:-1]], -1))
        self._offsets.extend(self._splits.size + offsets[1:])
        self._splits.extend(words)

    def append(self, batch: ScannedBatch) -> None:
        """Stage 3: append the words of the batch's pre-tokens to the stream."""
        splits = self._only.array, self._offsets.array, self._splits.array
        tokens = _expand(batch.pre_tokens, batch.ends, *splits)
        self.starts.extend(self.tokens.size + batch.ends)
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
def _fold_and_scan(text: Bytes, sizes: Ints) -> tuple[Ids, Ints]:
    """Lower-case ASCII in place. Returns the pre-tokens' spans, and each text's end among them."""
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
    found = end = 0
    for row, size in enumerate(sizes):
        end += size + 1
        while found < count // 2 and edges[2 * found] < end:
            found += 1
        ends[row] = found
    return edges[: 2 * found], ends


@kernel
def _expand(pre_tokens: Ids, ends: Ints, only: Array, offsets: Ints, words: Ids) -> Ids:
    """Replace each pre-token with its words. The texts' `ends` are moved to match."""
    capacity = 0
    for pre_token in pre_tokens:
        capacity += 1 if only[pre_token] >= 0 else offsets[pre_token + 1] - offsets[pre_token]
    tokens, size, begin = np.empty(capacity, np.uint32), np.uint64(0), 0
    for row, end in enumerate(ends):
        for pre_token in pre_tokens[begin:end]:
            if only[pre_token] >= 0:
                tokens[size] = only[pre_token]
                size += np.uint64(1)
                continue
            for at in range(offsets[pre_token], offsets[pre_token + 1]):
                tokens[size] = words[at]
                size += np.uint64(1)
        begin, ends[row] = end, size
    return tokens
