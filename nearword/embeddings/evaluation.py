"""Scoring word vectors on analogy questions and on people's similarity ratings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from nearword.arrays import Array, Bools, Floats, unit
from nearword.core.threads import blocks
from nearword.embeddings.vectors import WordVectors, folded
from nearword.errors import InputError, UsageError
from nearword.text.sources.files import location
from nearword.text.sources.headers import Row
from nearword.text.sources.numeric_tables import Table, read_cells

ANALOGY_WORDS = 30_000
TOTAL = "total"
Pair = tuple[str, str, float]
_SCORES_AT_ONCE = 2**24


@dataclass(frozen=True)
class Score:
    """A result on the `covered` items that have a vector for every word, out of `items`."""

    section: str
    measure: Literal["accuracy", "spearman"]
    value: float | None  # None when too few items are covered to say
    covered: int
    items: int

    @property
    def coverage(self) -> float:
        """The fraction of the items that were scored."""
        return self.covered / max(self.items, 1)


def evaluate(vectors: WordVectors, path: str | Path, top: int = ANALOGY_WORDS) -> list[Score]:
    """Score on a file of analogies or of similarity ratings, whichever it is. The total is last."""
    rows = read_cells(path)
    table = Table.of(path, rows)
    words = [at for at in range(table.width) if any(table.cells(at)) and not table.is_numeric(at)]
    numbers = [at for at in range(table.width) if table.is_numeric(at)]
    if len(words) < 2 or not numbers:
        return score_analogies(vectors, _sections(path, rows), top)
    first, second = (table.names(column, "a word") for column in words[:2])
    rating = next((at for at in numbers if at > words[1]), numbers[-1])  # a row number comes first
    pairs = zip(first, second, table.numbers(rating, "a rating").tolist(), strict=True)
    return [score_similarities(vectors, list(pairs))]


def score_analogies(
    vectors: WordVectors, sections: Mapping[str, Sequence[Sequence[str]]], top: int = ANALOGY_WORDS
) -> list[Score]:
    """Accuracy on questions `a b c d`, answered by 3CosAdd (Mikolov et al., 2013).

    The word nearest to `b - a + c`, among the `top` commonest, must be exactly `d`.
    """
    if top < 1:
        raise UsageError(f"top must be at least 1, not {top}")
    # Words that differ only in case are one word, for which the commonest stands.
    first_rows: dict[str, int] = {}
    words = enumerate(vectors.words[:top])
    canonical = np.array([first_rows.setdefault(folded(word), row) for row, word in words])

    @cache
    def row_of(word: str) -> int:
        row = first_rows.get(folded(word), vectors.find(word))
        return -1 if row is None or row >= top else int(canonical[row])

    directions, scores, results = unit(vectors.vectors[:top]), [], []
    for name, questions in sections.items():
        rows = np.array([[*map(row_of, question)] for question in questions], int).reshape(-1, 4)
        right = _answered(directions, canonical, rows[(rows >= 0).all(axis=1)])
        scores.append(_accuracy(name, right, len(questions)))
        results.append(right)
    everything = np.concatenate([np.zeros(0, bool), *results])
    total = _accuracy(TOTAL, everything, sum(score.items for score in scores))
    return [score for score in scores if score.section] + [total]


def score_similarities(vectors: WordVectors, pairs: Sequence[Pair]) -> Score:
    """Spearman's correlation of the cosines with the ratings."""
    known = [(a, b, rating) for a, b, rating in pairs if a in vectors and b in vectors]
    cosines = _ranks([vectors.similarity(a, b) for a, b, _ in known])
    ratings = _ranks([rating for _, _, rating in known])
    varied = len(set(cosines)) > 1 and len(set(ratings)) > 1
    value = float(np.corrcoef(cosines, ratings)[0, 1]) if varied else None
    return Score(TOTAL, "spearman", value, len(known), len(pairs))


def _sections(path: str | Path, rows: list[Row]) -> dict[str, list[list[str]]]:
    sections: dict[str, list[list[str]]] = {}
    name = ""
    for line, cells in rows:
        if cells[0].startswith(":"):
            name = " ".join(cells)[1:].strip()
        elif len(cells) == 4:
            sections.setdefault(name, []).append(cells)
        else:
            raise InputError(
                f"{location(path, line)}: expected an analogy of four words, or ': section'. "
                "In a file of similarities, each line has two words and a rating."
            )
    return sections


def _accuracy(section: str, right: Bools, items: int) -> Score:
    value = float(right.mean()) if len(right) else None
    return Score(section, "accuracy", value, len(right), items)


def _answered(directions: Floats, canonical: Array, questions: Array) -> Bools:
    """Whether each question is answered rightly. `canonical` maps case variants to one row."""
    right = np.zeros(len(questions), bool)
    variants = np.flatnonzero(canonical != np.arange(len(canonical)))
    for block in blocks(len(questions), max(_SCORES_AT_ONCE // max(len(canonical), 1), 1)):
        a, b, c, d = questions[block].T
        scores = (directions[b] - directions[a] + directions[c]) @ directions.T
        for given in (a, b, c):
            scores[np.arange(len(given)), given] = -math.inf
            asked, variant = np.nonzero(given[:, None] == canonical[variants])
            scores[asked, variants[variant]] = -math.inf
        right[block] = (canonical[scores.argmax(axis=1)] == d) & (d != a) & (d != b) & (d != c)
    return right


def _ranks(values: Sequence[float]) -> Array:
    """Fractional ranks: ties get the mean of their ranks."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[inverse])
