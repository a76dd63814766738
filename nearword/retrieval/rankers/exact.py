"""Queries for which only the thing itself will do: one word, or a part or case number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from nearword.arrays import Ids, Ints, offsets_of
from nearword.retrieval.filters import allowed_rows
from nearword.retrieval.matching import HasWords
from nearword.retrieval.scoring import Nothing, Ranker, Scorer, Scores, Search, Work
from nearword.store.snapshot import Snapshot
from nearword.text.words import split_words

_MOST_PIECES = 4
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class Exact(Ranker, Scorer):
    """1 for a row that has the query, if that is one term or a code. Other queries get nothing."""

    name: ClassVar[str] = "exact"

    def bind(self, search: Search) -> Scorer:
        return self if _applies(search.query.text, len(search.query.terms)) else Nothing()

    def score(self, work: Work) -> Scores:
        values = work.zeros()
        values[exact_in(work)] = 1
        return Scores(values, values > 0)


def exact_in(work: Work) -> Ids:
    """The rows that have the query, if only those will do."""
    return exact_rows(work.shard, [work.query.text], work.terms, np.array([0, len(work.terms)]))[1]


def exact_rows(shard: Snapshot, texts: Sequence[str], terms: Ints, ends: Ints) -> tuple[Ints, Ids]:
    """The same for a `Batch`: where each query's rows end, and all of them."""
    sizes, found = np.zeros(len(texts), np.int64), [np.empty(0, np.uint32)]
    for query, (text, (first, end)) in enumerate(zip(texts, pairwise(ends.tolist()), strict=True)):
        if _applies(text, end - first):
            found.append(_with_code(shard, text) if _is_code(text) else _with(shard, terms[first]))
            sizes[query] = len(found[-1])
    return offsets_of(sizes), np.concatenate(found)


def _with(shard: Snapshot, term: Ints) -> Ids:
    rows = [np.empty(0, np.uint32)]
    for placed, number in zip(shard.segments, term.tolist(), strict=True):
        starts, postings, _ = placed.segment.postings
        rows.append(postings[starts[max(number, 0)] : starts[number + 1]] + placed.rows.start)
    return np.concatenate(rows)


def _with_code(shard: Snapshot, text: str) -> Ids:
    found = allowed_rows(shard, HasWords(tuple(split_words(text))))
    return np.flatnonzero(found).astype(np.uint32)


def _applies(text: str, terms: int) -> bool:
    return terms == 1 or (terms > 1 and _is_code(text))


def _is_code(text: str) -> bool:
    """A code has a digit, and each of its few pieces has one or is in capitals: `XK 4471-b`."""
    pieces = text.split(maxsplit=_MOST_PIECES)
    if len(pieces) > _MOST_PIECES or not _DIGIT.search(text):
        return False
    return all(piece.isupper() or _DIGIT.search(piece) for piece in pieces)
