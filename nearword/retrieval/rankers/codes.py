"""Part numbers, case numbers and the like, where only the exact thing will do."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nearword.retrieval.filters import allowed_rows
from nearword.retrieval.matching import HasWords
from nearword.retrieval.scoring import Nothing, Ranker, Scorer, Scores, Search, Work
from nearword.text.words import split_words

_MOST_PIECES = 4
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class Code(Ranker, Scorer):
    """1 for a document that has the query as written, if the query is a code; else nothing.

    A code has a digit, and each of its few pieces has a digit or is in capitals: `XK 4471-b`.
    """

    name: ClassVar[str] = "code"

    def bind(self, search: Search) -> Scorer:
        text = search.query.text
        pieces = text.split(maxsplit=_MOST_PIECES)
        coded = all(piece.isupper() or _DIGIT.search(piece) for piece in pieces)
        is_code = len(pieces) <= _MOST_PIECES and coded and _DIGIT.search(text)
        return self if is_code and search.query.terms else Nothing()

    def score(self, work: Work) -> Scores:
        found = allowed_rows(work.shard, HasWords(tuple(split_words(work.query.text))))
        return Scores(found.astype(np.float32), found)
