"""A query as rankers see it: terms, with their statistics in the whole collection."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

from nearword import limits
from nearword.arrays import Bools, Floats, Ints
from nearword.core.sparse import idf
from nearword.errors import UsageError
from nearword.retrieval.query.batch import Batch
from nearword.store.snapshot import Snapshot


@dataclass(frozen=True)
class Query:
    """An analysed query. Its `terms` are the distinct ones that some live passage holds."""

    text: str
    sequence: list[str]  # every term, in order
    ordinals: Ints  # the index of each in `terms`, or -1
    positions: Ints  # for each word, the ordinals of its stems, padded with -1
    terms: list[str]
    counts: Floats  # in the query
    doc_freqs: Ints  # the passages that hold each term
    total_term_freqs: Ints  # its occurrences in them
    passages: int  # of the collection
    length: int  # of the collection, in terms

    @classmethod
    def of(cls, snapshot: Snapshot, text: str, scope: Bools | None = None) -> "Query":
        """Analyse a text. Terms that occur only outside the `scope` count as unknown."""
        batch = Batch.of(snapshot, [text], scope)
        terms = list(dict.fromkeys(compress(batch.sequence, batch.ordinals >= 0)))
        order = batch.sequence, batch.ordinals, batch.positions
        statistics = batch.counts, batch.doc_freqs, batch.total_term_freqs
        return cls(text, *order, terms, *statistics, *snapshot.size)

    @cached_property
    def bigrams(self) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """The distinct pairs of adjacent positions, each as the ordinals of its known terms."""
        groups = (tuple(at for at in group if at >= 0) for group in self.positions.tolist())
        return list(filter(all, dict.fromkeys(pairwise(groups))))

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
