"""What a ranker outside this package needs: a base class, and a way to give it a name."""

import re
from abc import abstractmethod
from dataclasses import MISSING, fields
from keyword import iskeyword
from typing import NamedTuple, TypeVar

import numpy as np

from nearword.arrays import Array, Bools, Floats
from nearword.errors import UsageError
from nearword.retrieval.coordinator import ShardContext
from nearword.retrieval.parsing import RESERVED
from nearword.retrieval.presets import add_ranker
from nearword.retrieval.ranker import Ranker, TermRanker

Kind = TypeVar("Kind", bound=type[Ranker])
_NAME = re.compile("[a-z][a-z0-9_]*")  # a ranker's text is read in lower case


class TermStatistics(NamedTuple):
    """A query term's figures in the live passages of the whole collection."""

    doc_freq: int
    total_term_freq: int
    passages: int
    mean_length: float


class Similarity(TermRanker):
    """A ranker that is a formula for one term, as Lucene's `Similarity` is.

    A passage is a hit if it has a query term. Its score is the sum over the query's terms.
    """

    @abstractmethod
    def score_term(self, term: TermStatistics, freqs: Floats, lengths: Floats) -> Array:
        """The term's score in each passage that has it, from its count and the passage's length."""

    def combine(self, context: ShardContext, weights: Floats) -> Floats:
        query, shard, values = context.query, context.shard, context.zeros()
        for at in np.flatnonzero(weights):
            counts = int(query.doc_freqs[at]), int(query.total_term_freqs[at])
            term = TermStatistics(*counts, query.passages, query.mean_length)
            freqs = context.term_freqs(slice(at, at + 1))
            passages = np.flatnonzero((freqs > 0) & shard.live_passages)
            lengths = shard.lengths[passages].astype(np.float32)
            values[passages] += weights[at] * self.score_term(term, freqs[passages], lengths)
        if not np.isfinite(values).all():
            raise UsageError(f"the ranker {self} gave a score that is not a finite number")
        return values

    def found(self, context: ShardContext, values: Floats) -> Bools:
        return context.term_freqs(slice(None)) > 0


def register(kind: Kind) -> Kind:
    """A class decorator that makes a ranker's `name` work in rankers' texts, in this process."""
    if not issubclass(kind, Ranker) or "__dataclass_fields__" not in vars(kind):
        raise UsageError(f"{kind.__name__} must be a Ranker, with @dataclass(frozen=True) on it")
    name = getattr(kind, "name", "")
    if name in RESERVED:
        raise UsageError(f"{name!r} is one of nearword's own rankers; choose another name")
    for word in (name, *(each.name for each in fields(kind))):
        if not _NAME.fullmatch(word) or iskeyword(word):
            raise UsageError(
                f"{kind.__name__} needs a `name`, and parameters, in lower case like 'bm25' "
                f"and 'k1'; {word!r} will not do"
            )
    for each in fields(kind):
        if each.default is MISSING:
            raise UsageError(f"the parameter {each.name} of {name} needs a default")
    add_ranker(kind)
    return kind
