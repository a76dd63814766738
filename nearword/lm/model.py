"""A language model as users see it: words in, probabilities out."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from nearword.arrays import Array, Ids, greatest
from nearword.errors import InputError, UsageError
from nearword.lm.archive import Archive, text_array, write_archive
from nearword.lm.neural import NeuralModel
from nearword.lm.ngram import KneserNey
from nearword.lm.options import SubmodelName
from nearword.lm.sentences import END, MARKERS, UNKNOWN, encode, read_sentences, split_sentences
from nearword.text.analysis.words import split_words

Submodel = KneserNey | NeuralModel


class Prediction(NamedTuple):
    """A word, and its probability where it stands."""

    word: str
    probability: float


class Perplexity(NamedTuple):
    """How well a model predicts a text. Each sentence's end counts as one more prediction."""

    perplexity: float
    sentences: int
    words: int
    unknown: int  # the words that were predicted as `<unk>`


class LanguageModel:
    """A linear interpolation of one or more models over the same vocabulary."""

    def __init__(
        self, words: list[str], parts: Sequence[Submodel], weights: Sequence[float]
    ) -> None:
        self.words = words
        self.parts = parts
        self.weights = np.array(weights) / sum(weights)

    @classmethod
    def load(cls, path: str | Path) -> "LanguageModel":
        """Read what `save` wrote."""
        archive = Archive.read(Path(path))
        words, names = archive.lines("words"), archive.lines("models")
        archive.require(words[: len(MARKERS)] == MARKERS, "words")
        archive.require(set(names) <= set(get_args(SubmodelName)), "models")
        weights = archive.array("weights", np.float64, len(names))
        archive.require((weights > 0).all(), "weights")
        parts = [
            KneserNey.load(archive.within(f"{name}."), len(words))
            if name == KneserNey.name
            else NeuralModel.load(name, archive.within(f"{name}."), len(words))
            for name in names
        ]
        return cls(words, parts, weights.tolist())

    def save(self, path: str | Path) -> None:
        """Write the model to one file."""
        arrays = {
            "words": text_array(self.words),
            "models": text_array([part.name for part in self.parts]),
            "weights": self.weights,
        }
        for part in self.parts:
            arrays |= {f"{part.name}.{name}": array for name, array in part.arrays().items()}
        write_archive(Path(path), arrays)

    def perplexity(self, texts: Iterable[str]) -> Perplexity:
        """The inverse of the geometric mean probability of the words of these texts."""
        stream = read_sentences(texts)
        if not stream.rows:
            raise InputError("the sources hold no words to measure perplexity on")
        text = encode(stream, self._ids(stream.vocabulary))
        perplexity = float(np.exp(-np.log(self._probabilities(text)).mean()))
        return Perplexity(perplexity, stream.rows, len(stream.tokens), int((text == UNKNOWN).sum()))

    def score(self, text: str) -> list[Prediction]:
        """Each word of a text and each sentence's `</s>`. Their product is its probability."""
        words = []
        for sentence in filter(None, map(split_words, split_sentences(text))):
            words += [*sentence, MARKERS[END]]
        if not words:
            raise UsageError(f"there are no words to score in {text!r}")
        ids = self._ids([MARKERS[END], *words])
        return self._predictions(ids[1:], self._probabilities(ids))

    def next_words(self, text: str = "", k: int = 10) -> list[Prediction]:
        """The likeliest words after a text's last, unfinished sentence. `<unk>` is left out."""
        if k < 1:
            raise UsageError(f"k must be at least 1, not {k}")
        probabilities = self.distribution(text)
        best = greatest(probabilities, k + 1)
        best = best[best != UNKNOWN][:k]
        return self._predictions(best, probabilities[best])

    def distribution(self, text: str = "") -> Array:
        """The probability that each of `words` comes next."""
        history = self._ids([MARKERS[END], *split_words(split_sentences(text)[-1])])
        return np.asarray(self.weights @ [part.distribution(history) for part in self.parts])

    def _probabilities(self, text: Ids) -> Array:
        return np.asarray(self.weights @ [part.probabilities(text) for part in self.parts])

    def _predictions(self, ids: Array, probabilities: Array) -> list[Prediction]:
        pairs = zip(ids.tolist(), probabilities.tolist(), strict=True)
        return [Prediction(self.words[id], probability) for id, probability in pairs]

    def _ids(self, words: list[str]) -> Ids:
        return np.array([self._word_ids.get(word, UNKNOWN) for word in words], np.uint32)

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self.words)}
