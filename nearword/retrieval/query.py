"""A query as rankers see it: terms, with their statistics in the whole collection."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearword import limits
from nearword.arrays import Bools, Floats, Ints
from nearword.errors import UsageError
from nearword.retrieval.postings import find_terms, occurring, term_statistics
from nearword.store.snapshot import Snapshot
from nearword.text.bags import idf


@dataclass(frozen=True)
class Query:
    """Terms that no live row holds are left out, except from `sequence`."""

    text: str
    sequence: list[str]  # every term, in order
    terms: list[str]
    counts: Floats  # in the query
    frequencies: Ints  # the rows that hold each term
    totals: Ints  # its occurrences in them
    rows: int  # of the collection
    length: int  # of the collection, in terms

    @classmethod
    def of(cls, snapshot: Snapshot, text: str, scope: Bools | None = None) -> "Query":
        """Analyse a text. With a `scope`, terms that occur only in other rows count as unknown."""
        sequence = snapshot.analyzer.query_terms(text)
        counts = count_terms(sequence)
        terms = list(counts)
        numbers = find_terms(snapshot, terms)
        statistics = term_statistics(snapshot, numbers, len(terms))
        known = (
            statistics[0] > 0 if scope is None else occurring(snapshot, numbers, len(terms), scope)
        )
        terms = [term for term, is_known in zip(terms, known.tolist(), strict=True) if is_known]
        repeats = np.array([counts[term] for term in terms], np.float32)
        frequencies, totals = statistics[:, known]
        return cls(text, sequence, terms, repeats, frequencies, totals, *snapshot.size)

    @cached_property
    def idf(self) -> Floats:
        """Each term's idf."""
        return idf(self.frequencies, self.rows)

    @property
    def mean_length(self) -> float:
        """The mean length of the collection's rows."""
        return mean_length(self.rows, self.length)


def count_terms(sequence: list[str]) -> dict[str, int]:
    """How often each term occurs. Few queries repeat one, and a `Counter` is slow to make."""
    once = dict.fromkeys(sequence, 1)
    return once if len(once) == len(sequence) else Counter(sequence)


def mean_length(rows: int, length: int) -> float:
    """The mean length of rows, which is never 0."""
    return max(length, 1) / max(rows, 1)


def check_text(text: str) -> None:
    """Refuse what cannot be a query."""
    if not isinstance(text, str):
        raise UsageError(f"a query is a string, not {type(text).__name__}")
    if len(text) > limits.QUERY_CHARACTERS:
        raise UsageError(
            f"the query has {len(text):,} characters; the limit is {limits.QUERY_CHARACTERS:,}"
        )
