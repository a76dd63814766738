"""Queries for which only the thing itself will do: one word, or a part or case number."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nearword.retrieval.filters import allowed_rows
from nearword.retrieval.matching import HasWords
from nearword.retrieval.rankers.lexical import BM25
from nearword.retrieval.scoring import Nothing, Ranker, Scorer, Scores, Search, Work
from nearword.text.words import split_words

_MOST_PIECES = 4
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class Exact(Ranker, Scorer):
    """1 for a row that has the query, if that is one term or a code. Other queries get nothing."""

    name: ClassVar[str] = "exact"

    def bind(self, search: Search) -> Scorer:
        query = search.query
        applies = len(query.terms) == 1 or (query.terms and _is_code(query.text))
        return self if applies else Nothing()

    def score(self, work: Work) -> Scores:
        if _is_code(work.query.text):
            found = allowed_rows(work.shard, HasWords(tuple(split_words(work.query.text))))
        else:
            found = work.scores(BM25()).found
        return Scores(found.astype(np.float32), found)


def _is_code(text: str) -> bool:
    """A code has a digit, and each of its few pieces has one or is in capitals: `XK 4471-b`."""
    pieces = text.split(maxsplit=_MOST_PIECES)
    coded = all(piece.isupper() or _DIGIT.search(piece) for piece in pieces)
    return len(pieces) <= _MOST_PIECES and coded and bool(_DIGIT.search(text))
