"""A query as rankers see it: terms, with their statistics in the whole collection."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from nearword import limits
from nearword.arrays import Bools, Floats, Ints
from nearword.core.sparse import idf
from nearword.errors import UsageError
from nearword.retrieval.query.batch import Batch
from nearword.store.snapshot import Snapshot


@dataclass(frozen=True)
class Query:
    """Terms that no live passage holds are left out, except from `sequence`."""

    text: str
    sequence: list[str]  # every term, in order
    places: Ints  # of each among `terms`, or -1
    terms: list[str]
    counts: Floats  # in the query
    doc_freqs: Ints  # the passages that hold each term
    total_term_freqs: Ints  # its occurrences in them
    passages: int  # of the collection
    length: int  # of the collection, in terms

    @classmethod
    def of(cls, snapshot: Snapshot, text: str, scope: Bools | None = None) -> "Query":
        """Analyse a text. With a `scope`, terms that occur only in other passages count as unknown."""
        batch = Batch.of(snapshot, [text], scope)
        sequence, places = batch.sequence, batch.places
        terms = dict.fromkeys(term for term, at in zip(sequence, places, strict=True) if at >= 0)
        statistics = batch.counts, batch.doc_freqs, batch.total_term_freqs
        return cls(text, sequence, places, list(terms), *statistics, *snapshot.size)

    @cached_property
    def pairs(self) -> Ints:
        """The distinct pairs of terms that stand side by side, as places among `terms`."""
        pairs = dict.fromkeys(pairwise(self.places.tolist()))
        return np.array([pair for pair in pairs if -1 not in pair], np.int64).reshape(-1, 2)

    @cached_property
    def idf(self) -> Floats:
        """Each term's idf."""
        rarities: Floats = idf(self.doc_freqs, self.passages)
        return rarities

    @property
    def mean_length(self) -> float:
        """The mean length of the collection's passages."""
        return mean_length(self.passages, self.length)


def mean_length(passages: int, length: int) -> float:
    """The mean length of passages, which is never 0."""
    return max(length, 1) / max(passages, 1)


def check_text(text: str) -> None:
    """Refuse what cannot be a query."""
    if not isinstance(text, str):
        raise UsageError(f"a query is a string, not {type(text).__name__}")
    if len(text) > limits.QUERY_CHARACTERS:
        raise UsageError(
            f"the query has {len(text):,} characters; the limit is {limits.QUERY_CHARACTERS:,}"
        )
