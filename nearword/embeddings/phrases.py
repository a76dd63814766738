"""Collocations: bigrams that occur far more often than by chance, joined into one token."""

from dataclasses import dataclass

import numpy as np

from nearword.arrays import Ids
from nearword.embeddings.cooccurrence import Window, count_neighbours
from nearword.errors import UsageError
from nearword.text.analysis.phrases import JOINER, join_pairs
from nearword.text.analysis.stream import TokenStream
from nearword.text.analysis.words import split_words


@dataclass(frozen=True)
class Phrases:
    """Sorted pairs of token ids. Pair `i` becomes token `len(vocabulary) + i`."""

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
    """The pairs seen `min_count` times whose normalised PMI (Bouma, 2009) is above `threshold`.

    That score is 0 for words that meet by chance and 1 for words never seen apart, whatever the
    size of the text.
    """
    counts, total = stream.counts, stream.counts.sum()
    found = [np.empty((0, 2), np.int64)]
    for block in count_neighbours(stream, Window(before=0, after=1)):
        common = block.values >= min_count
        first, second = block.cell_rows()[common], block.columns[common]
        joint = block.values[common].astype(np.float64) / total
        pmi = np.log(joint / (counts[first] / total) / (counts[second] / total))
        chosen = (pmi > -threshold * np.log(joint)) & (first != second)
        found.append(np.column_stack([first[chosen], second[chosen]]))
    pairs = np.unique(np.concatenate(found), axis=0)
    spaced = [all(_is_spaced(stream.vocabulary[word]) for word in pair) for pair in pairs.tolist()]
    return Phrases(pairs[np.array(spaced, bool)].astype(np.uint32), stream.vocabulary)


def _is_spaced(word: str) -> bool:
    """Scripts without spaces are cut into overlapping pieces, which always occur together."""
    return word.isascii() or len(split_words(word * 2)) <= 1
