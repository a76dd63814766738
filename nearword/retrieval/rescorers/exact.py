"""Queries for which only the thing itself will do: one word, or a part or case number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import ClassVar

import numpy as np

from nearword.arrays import Ids, Ints
from nearword.retrieval.coordinator import Coordinator, ShardContext
from nearword.retrieval.query.batch import Batch
from nearword.retrieval.query.filters import allowed_passages
from nearword.retrieval.query.matching import HasWords
from nearword.retrieval.ranker import Nothing, Ranker, Scorer, Scores
from nearword.store.snapshot import Snapshot
from nearword.text.analysis.words import split_words

_MOST_PIECES = 4
_DIGIT = re.compile("[0-9]")
_NONE = np.empty(0, np.uint32)


@dataclass(frozen=True)
class Exact(Ranker, Scorer):
    """1 for a passage that has the query, if that is one word or an identifier; or else nothing."""

    name: ClassVar[str] = "exact"

    def bind(self, coordinator: Coordinator) -> Scorer:
        query = coordinator.query
        return self if _applies(query.text, len(query.terms), query.positions) else Nothing()

    def score(self, context: ShardContext) -> Scores:
        values = context.zeros()
        values[exact_in(context)] = 1
        return Scores(values, values > 0)


def exact_in(context: ShardContext) -> Ids:
    """A shard's exact matches for a query; none unless it is one word or an identifier."""
    return _matches(context.shard, context.query.text, context.terms, context.query.positions)


def exact_passages(shard: Snapshot, texts: Sequence[str], batch: Batch) -> tuple[Ints, Ids]:
    """The exact matches for a batch: where each query's passages end, and all of them."""
    bounds = pairwise(batch.ends.tolist()), pairwise(batch.position_ends.tolist())
    found = [
        _matches(shard, text, batch.terms[first:last], batch.positions[start:end])
        for text, (first, last), (start, end) in zip(texts, *bounds, strict=True)
    ]
    return np.array([0, *accumulate(map(len, found))]), np.concatenate([_NONE, *found])


def _matches(shard: Snapshot, text: str, terms: Ints, positions: Ints) -> Ids:
    if not _applies(text, len(terms), positions):
        return _NONE
    if _is_identifier(text):
        found = allowed_passages(shard, HasWords(tuple(split_words(text))))
        return np.flatnonzero(found).astype(np.uint32)
    return reduce(np.union1d, (_passages_with(shard, term) for term in terms))


def _passages_with(shard: Snapshot, term: Ints) -> Ids:
    passages = [_NONE]
    for reader, number in zip(shard.segments, term.tolist(), strict=True):
        starts, postings, _ = reader.segment.postings
        first, end = starts[max(number, 0)], starts[number + 1]
        passages.append(postings[first:end] + reader.passages.start)
    return np.concatenate(passages)


def _applies(text: str, terms: int, positions: Ints) -> bool:
    """Whether the query's known terms are all stems of one word, or it is an identifier."""
    if terms <= 1:
        return terms == 1
    one_word = terms <= positions.shape[1] and terms in (positions >= 0).sum(axis=1)
    return one_word or _is_identifier(text)


def _is_identifier(text: str) -> bool:
    """Whether a text has a digit, and each of its few pieces has one or is in capitals: `XK 41`."""
    pieces = text.split(maxsplit=_MOST_PIECES)
    if len(pieces) > _MOST_PIECES or not _DIGIT.search(text):
        return False
    return all(piece.isupper() or _DIGIT.search(piece) for piece in pieces)
