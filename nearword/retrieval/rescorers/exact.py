"""Queries for which only the thing itself will do: one word, or a part or case number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from nearword.arrays import Ids, Ints, offsets_of
from nearword.retrieval.query.filters import allowed_passages
from nearword.retrieval.query.matching import HasWords
from nearword.retrieval.ranker import Coordinator, Nothing, Ranker, Scorer, Scores, ShardContext
from nearword.store.snapshot import Snapshot
from nearword.text.analysis.words import split_words

_MOST_PIECES = 4
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class Exact(Ranker, Scorer):
    """1 for a passage that has the query, if that is one term or a code. Other queries get nothing."""

    name: ClassVar[str] = "exact"

    def bind(self, coordinator: Coordinator) -> Scorer:
        return self if _applies(coordinator.query.text, len(coordinator.query.terms)) else Nothing()

    def score(self, context: ShardContext) -> Scores:
        values = context.zeros()
        values[exact_in(context)] = 1
        return Scores(values, values > 0)


def exact_in(context: ShardContext) -> Ids:
    """The passages that have the query, if only those will do."""
    return exact_passages(
        context.shard, [context.query.text], context.terms, np.array([0, len(context.terms)])
    )[1]


def exact_passages(
    shard: Snapshot, texts: Sequence[str], terms: Ints, ends: Ints
) -> tuple[Ints, Ids]:
    """The same for a `Batch`: where each query's passages end, and all of them."""
    sizes, found = np.zeros(len(texts), np.int64), [np.empty(0, np.uint32)]
    for query, (text, (first, end)) in enumerate(zip(texts, pairwise(ends.tolist()), strict=True)):
        if _applies(text, end - first):
            found.append(_with_code(shard, text) if _is_code(text) else _with(shard, terms[first]))
            sizes[query] = len(found[-1])
    return offsets_of(sizes), np.concatenate(found)


def _with(shard: Snapshot, term: Ints) -> Ids:
    passages = [np.empty(0, np.uint32)]
    for reader, number in zip(shard.segments, term.tolist(), strict=True):
        starts, postings, _ = reader.segment.postings
        passages.append(
            postings[starts[max(number, 0)] : starts[number + 1]] + reader.passages.start
        )
    return np.concatenate(passages)


def _with_code(shard: Snapshot, text: str) -> Ids:
    found = allowed_passages(shard, HasWords(tuple(split_words(text))))
    return np.flatnonzero(found).astype(np.uint32)


def _applies(text: str, terms: int) -> bool:
    return terms == 1 or (terms > 1 and _is_code(text))


def _is_code(text: str) -> bool:
    """A code has a digit, and each of its few pieces has one or is in capitals: `XK 4471-b`."""
    pieces = text.split(maxsplit=_MOST_PIECES)
    if len(pieces) > _MOST_PIECES or not _DIGIT.search(text):
        return False
    return all(piece.isupper() or _DIGIT.search(piece) for piece in pieces)
