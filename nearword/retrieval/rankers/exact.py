"""Queries for which only the thing itself will do: one word, or a part or case number."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nearword.arrays import Ids, Ints
from nearword.retrieval.filters import allowed_rows
from nearword.retrieval.matching import HasWords
from nearword.retrieval.postings import by_term
from nearword.retrieval.scoring import Nothing, Ranker, Scorer, Scores, Search, Work
from nearword.store.snapshot import Snapshot
from nearword.text.words import split_words

_MOST_PIECES = 4
_DIGIT = re.compile("[0-9]")
_NONE = np.empty(0, np.uint32)


@dataclass(frozen=True)
class Exact(Ranker, Scorer):
    """1 for a row that has the query, if that is one term or a code. Other queries get nothing."""

    name: ClassVar[str] = "exact"

    def bind(self, search: Search) -> Scorer:
        return self if _applies(search.query.text, len(search.query.terms)) else Nothing()

    def score(self, work: Work) -> Scores:
        values, query = work.zeros(), work.query
        values[exact_rows(work.shard, query.text, by_term(work.numbers, len(query.terms)))] = 1
        return Scores(values, values > 0)


def exact_rows(shard: Snapshot, text: str, terms: Ints) -> Ids:
    """The rows that have a query, if only those will do. `terms` are its numbers, `by_term`."""
    if not _applies(text, len(terms)):
        return _NONE
    if _is_code(text):
        found = allowed_rows(shard, HasWords(tuple(split_words(text))))
        return np.flatnonzero(found).astype(np.uint32)
    rows = [_NONE]
    for placed, term in zip(shard.segments, terms[0].tolist(), strict=True):
        starts, postings, _ = placed.segment.postings
        rows.append(postings[starts[max(term, 0)] : starts[term + 1]] + placed.rows.start)
    return np.concatenate(rows)


def _applies(text: str, terms: int) -> bool:
    return terms == 1 or (terms > 1 and _is_code(text))


def _is_code(text: str) -> bool:
    """A code has a digit, and each of its few pieces has one or is in capitals: `XK 4471-b`."""
    pieces = text.split(maxsplit=_MOST_PIECES)
    if len(pieces) > _MOST_PIECES or not _DIGIT.search(text):
        return False
    return all(piece.isupper() or _DIGIT.search(piece) for piece in pieces)
