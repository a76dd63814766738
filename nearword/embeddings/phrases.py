"""Phrases: neighbours that occur together far more than by chance, joined into one token."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearword.arrays import Ids, Ints, read_only
from nearword.core.jit import inlined, kernel
from nearword.embeddings.cooccurrence import Window, count_neighbours
from nearword.errors import UsageError
from nearword.text.stream import TokenStream
from nearword.text.words import split_words

JOINER = "_"  # no word holds it, so a phrase never collides with a word


@dataclass(frozen=True)
class Phrases:
    """Pairs of places in a vocabulary, sorted. Pair `i` becomes token `len(vocabulary) + i`."""

    pairs: Ids
    vocabulary: list[str]

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def names(self) -> list[str]:
        """Each phrase as it is written: `mountain_view`."""
        words = self.vocabulary
        return [words[first] + JOINER + words[second] for first, second in self.pairs.tolist()]

    def join(self, stream: TokenStream) -> TokenStream:
        """The stream with each phrase as one token."""
        if stream.vocabulary != self.vocabulary:
            raise UsageError("these phrases were learned on a stream with another vocabulary")
        joined = join_pairs(stream.tokens, stream.starts, self.pairs, len(self.vocabulary))
        return TokenStream(*joined, self.vocabulary + self.names)


def learn_phrases(stream: TokenStream, min_count: int = 5, threshold: float = 0.5) -> Phrases:
    """The pairs seen `min_count` times whose normalised PMI is above `threshold`.

    That score is 0 for words that meet by chance and 1 for words never seen apart, whatever the
    size of the text.
    """
    counts, total = stream.counts, stream.counts.sum()
    found = [np.empty((0, 2), np.int64)]
    for block in count_neighbours(stream, Window(before=0, after=1)):
        common = block.values >= min_count
        first, second = block.cell_rows()[common], block.columns[common]
        share = block.values[common].astype(np.float64) / total
        pmi = np.log(share / (counts[first] / total) / (counts[second] / total))
        chosen = (pmi > -threshold * np.log(share)) & (first != second)
        found.append(np.column_stack([first[chosen], second[chosen]]))
    pairs = np.unique(np.concatenate(found), axis=0)
    spaced = [all(_is_spaced(stream.vocabulary[word]) for word in pair) for pair in pairs.tolist()]
    return Phrases(pairs[np.array(spaced, bool)].astype(np.uint32), stream.vocabulary)


def join_pairs(tokens: Ids, starts: Ints, pairs: Ids, first_phrase_token: int) -> tuple[Ids, Ints]:
    """Rows with each of the sorted `pairs` as one token. Of two that overlap, the first wins."""
    joined, joined_starts = np.empty(len(tokens), np.uint32), np.zeros(len(starts), np.int64)
    inputs = read_only(tokens), read_only(starts), read_only(pairs.reshape(-1))
    _join(*inputs, first_phrase_token, joined, joined_starts)
    return joined[: joined_starts[-1]], joined_starts


def _is_spaced(word: str) -> bool:
    """Scripts without spaces are cut into overlapping pieces, which always occur together."""
    return word.isascii() or len(split_words(word * 2)) <= 1


@inlined
def _key(pairs: Ids, at: int) -> Any:
    return np.uint64(pairs[np.uint64(at)]) << np.uint64(32) | pairs[np.uint64(at + 1)]


@inlined
def _place(pairs: Ids, key: Any) -> int:
    """A pair's number, or -1, by a binary search that has no branch to mispredict."""
    place, size = 0, len(pairs) // 2
    while size > 1:
        half = size // 2
        place += half * (_key(pairs, 2 * (place + half)) <= key)
        size -= half
    return place if size and _key(pairs, 2 * place) == key else -1


@kernel
def _join(tokens: Ids, starts: Ints, pairs: Ids, first: int, out: Ids, out_starts: Ints) -> None:
    size = 0
    for row in range(len(starts) - 1):
        at, end = starts[row], starts[row + 1]
        while at < end:
            phrase = _place(pairs, _key(tokens, at)) if at + 1 < end else -1
            out[size] = tokens[at] if phrase < 0 else first + phrase
            at += 1 if phrase < 0 else 2
            size += 1
        out_starts[row + 1] = size
