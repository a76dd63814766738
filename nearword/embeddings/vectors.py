"""Word vectors: look-up, nearest neighbours and analogies."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import groupby
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, greatest, unit
from nearword.embeddings.vector_files import VectorFormat, read_vectors, write_vectors
from nearword.errors import NearwordError, UsageError
from nearword.text.analysis.words import stream_safe

_SIGNS = {"+": 1, "-": -1, "−": -1}
_SIGN = re.compile(r"(\+|^[-−])")  # a hyphen inside a word is no minus


class UnknownWordError(NearwordError, LookupError):
    """A word that has no vector."""


class Neighbour(NamedTuple):
    """A word, and its cosine with what was asked for."""

    word: str
    similarity: float


class WordVectors:
    """A vector for each word. Trainers and vector files put the commonest words first.

    A typed word is looked up as written, then by `word_form`, then whatever its case.
    """

    def __init__(
        self,
        words: list[str],
        vectors: Floats,
        word_form: Callable[[str], str | None] | None = None,
    ) -> None:
        self.words = words
        self.vectors: Floats = np.ascontiguousarray(vectors, np.float32)
        self.word_form = word_form
        if self.vectors.ndim != 2 or len(self.vectors) != len(words):
            raise UsageError(
                f"{len(words)} words need a matrix of {len(words)} rows, "
                f"not an array of shape {self.vectors.shape}"
            )

    @classmethod
    def load(cls, path: str | Path, limit: int | None = None) -> "WordVectors":
        """Read a word2vec (binary or text), GloVe or fastText `.vec` file, or its first words."""
        return cls(*read_vectors(Path(path), limit))

    def save(self, path: str | Path, format: VectorFormat | None = None) -> None:
        """Write a vector file: by default word2vec binary for `.bin`, else word2vec text."""
        write_vectors(Path(path), self.words, self.vectors, format)

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return self.find(word) is not None

    def __getitem__(self, word: str) -> Floats:
        vector: Floats = self.vectors[self.row(word)]
        return vector

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self)} words, {self.dim} dimensions>"

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return int(self.vectors.shape[1])

    @cached_property
    def directions(self) -> Floats:
        """The vectors scaled to length 1."""
        return unit(self.vectors)

    def find(self, word: str) -> int | None:
        """The row that stands for a typed word or phrase, if any."""
        row = self._rows.get(word)
        if row is None and self.word_form and (form := self.word_form(word)):
            row = self._rows.get(form)
        return self._folded_rows.get(folded(word)) if row is None else row

    def row(self, word: str) -> int:
        """The row that stands for a typed word or phrase, which must have one."""
        row = self.find(word)
        if row is None:
            from rapidfuzz import fuzz, process

            alike = process.extract(word, self.words, scorer=fuzz.ratio, limit=3, score_cutoff=75)
            advice = "Did you mean " + ", ".join(repr(found[0]) for found in alike) + "?"
            rare = "Words that were rare in the training text get none."
            raise UnknownWordError(f"{word!r} has no vector. {advice if alike else rare}")
        return row

    def similarity(self, first: str, second: str) -> float:
        """The cosine of two words."""
        return float(unit(self[first]) @ unit(self[second]))

    def nearest(self, query: str | Array, k: int = 10) -> list[Neighbour]:
        """The words nearest to a vector, a word, or a sum such as `king - man + woman`.

        Each word of a sum counts at length 1, and is left out of the answer.
        """
        if isinstance(query, str):
            return self._nearest_to_sum(self._terms(query), k)
        if np.shape(query) != (self.dim,):
            raise UsageError(f"expected a vector of {self.dim} numbers, not {np.shape(query)}")
        return self._nearest(np.asarray(query), k, ())

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> list[Neighbour]:
        """The best answers to "`a` is to `b` as `c` is to what?"."""
        return self._nearest_to_sum([(self.row(b), 1), (self.row(a), -1), (self.row(c), 1)], k)

    def _terms(self, expression: str) -> list[tuple[int, int]]:
        """The row and the sign of each word of a sum."""
        pieces: list[str] = []
        for piece in expression.split():  # a known word stays whole, even `c++`
            known = piece in self._rows
            pieces += [piece] if known else filter(None, _SIGN.split(piece))
        terms, sign = [], 1
        for is_sign, run in groupby(pieces, _SIGNS.__contains__):
            words = list(run)
            if is_sign:
                sign = prod(_SIGNS[word] for word in words)
            elif (phrase := " ".join(words)) in self:
                terms.append((self.row(phrase), sign))
            else:
                terms.append((self.row(words[0]), sign))
                terms += [(self.row(word), 1) for word in words[1:]]
        if not terms:
            raise UsageError("give a word, or a sum such as 'king - man + woman'")
        return terms

    def _nearest_to_sum(self, terms: list[tuple[int, int]], k: int) -> list[Neighbour]:
        rows, signs = map(list, zip(*terms, strict=True))
        return self._nearest(np.array(signs) @ unit(self.vectors[rows]), k, set(rows))

    def _nearest(self, vector: Array, k: int, left_out: Collection[int]) -> list[Neighbour]:
        if k < 1:
            raise UsageError(f"k must be at least 1, not {k}")
        if not vector.any():  # it has no direction, so nothing is near it
            return []
        cosines = self.directions @ unit(vector)
        ranked = greatest(cosines, k + len(left_out)).tolist()
        best = [row for row in ranked if row not in left_out][:k]
        return [Neighbour(self.words[row], float(cosines[row])) for row in best]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(reversed(self.words), reversed(range(len(self))), strict=True))

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        return {folded(word): row for word, row in self._rows.items()}  # the commonest comes last


def folded(word: str) -> str:
    """A word or phrase as the trainers spell it: `New York` is `new_york`."""
    return "_".join(unicodedata.normalize("NFKC", stream_safe(word)).casefold().split())
