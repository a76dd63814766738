"""The interface of rankers, the same on one machine and on many.

A `Ranker` is what the user names. Bound to a query it gives a `Scorer`, which holds all that it
needs from the collection as a whole, and so can score any shard alone.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, get_type_hints

import msgspec
import numpy as np

from nearword.arrays import Bools, Floats, Ints, native
from nearword.errors import UsageError
from nearword.retrieval.collectors.rankings import Ranking
from nearword.store.derived.base import DerivedData
from nearword.store.snapshot import Snapshot

if TYPE_CHECKING:
    from nearword.retrieval.coordinator import Coordinator, ShardContext

Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class Scores(NamedTuple):
    """A score for every passage, and whether the passage is a hit at all."""

    values: Floats
    found: Bools


class Contribution(NamedTuple):
    """A part of a score. With no `term`, it is the part that no one term accounts for."""

    ranker: str
    term: str | None
    value: Any  # a number; or while shards work it out, one for each passage asked about


class Scorer(ABC):
    """Scores the passages of a shard. It is hashable, and can be sent to a worker."""

    name: ClassVar[str] = ""

    @abstractmethod
    def score(self, context: "ShardContext") -> Scores:
        """Every passage's score. Those of deleted passages are finite, and mean nothing."""

    def contributions(self, context: "ShardContext", passages: Ints) -> Iterator[Contribution]:
        """What these passages' scores are the sum of."""
        yield Contribution(self.name, None, context.scores(self).values[passages])


@dataclass(frozen=True)
class Ranker(ABC):
    """A way to rank. Its text form, as `str` gives it, parses back."""

    name: ClassVar[str]
    grid: ClassVar[dict[str, tuple[Any, ...]]] = {}  # parameter values worth trying when tuning
    weighing: ClassVar[tuple[str, ...]] = ()  # those parameters that are the weights of parts

    def __post_init__(self) -> None:
        for name, kind in _parameters(type(self)).items():
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, msgspec.convert(native(value), kind))
            except msgspec.ValidationError as error:
                raise UsageError(f"{self.name}: {name}={value!r} will not do. {error}") from None

    def __str__(self) -> str:
        arguments = ", ".join(self.arguments())
        return f"{self.name}({arguments})" if arguments else self.name

    def arguments(self) -> list[str]:
        """The parameters that its text form shows: those that are not at their defaults."""
        chosen = (each.name for each in fields(self) if getattr(self, each.name) != each.default)
        plain = (name for name in chosen if name in _parameters(type(self)))
        return [f"{name}={written(getattr(self, name))}" for name in plain]

    @abstractmethod
    def bind(self, coordinator: "Coordinator") -> Scorer:
        """Its scorer for one query."""

    def needs(self) -> tuple[DerivedData, ...]:
        """The derived data that it reads, such as vectors."""
        return ()

    def resolved(self, default: "Ranker") -> "Ranker":
        """This ranker, with `default` wherever that is named."""
        return self


class Batched(Ranker):
    """A ranker with a fast path, which one machine takes where it can."""

    @abstractmethod
    def rank_many(
        self, snapshot: Snapshot, texts: Sequence[str], k: int, scope: Bools | None, allowed: Bools
    ) -> list[Ranking]:
        """The same rankings as its scorers give, with one kernel call for all of the queries."""


def written(value: Any) -> str:
    """A parameter or a weight, as a ranker's text has it."""
    return str(value).lower().removesuffix(".0")


@cache
def _parameters(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    return {
        each.name: hints[each.name] for each in fields(kind) if each.name not in ("inner", "parts")
    }


@dataclass(frozen=True)
class Nothing(Scorer):
    """Finds no passage. Sums leave it out."""

    def score(self, context: "ShardContext") -> Scores:
        return Scores(context.zeros(), np.zeros(context.shard.passages, bool))


class TermScorer(Scorer):
    """A scorer that adds up a weighted score for each term, and so can explain itself."""

    def terms(self, context: "ShardContext") -> list[str]:
        """The terms that it scores, as an explanation names them."""
        return context.query.terms

    def weights(self, context: "ShardContext") -> Floats:
        """The weight of each of its terms."""
        return context.query.counts

    @abstractmethod
    def combine(self, context: "ShardContext", weights: Floats) -> Floats:
        """Every passage's score, which is linear in these weights of the terms."""

    def found(self, context: "ShardContext", values: Floats) -> Bools:
        """Which passages are hits."""
        return values > 0

    def score(self, context: "ShardContext") -> Scores:
        values = self.combine(context, self.weights(context))
        return Scores(values, self.found(context, values))

    def contributions(self, context: "ShardContext", passages: Ints) -> Iterator[Contribution]:
        weights = self.weights(context)
        for at, term in enumerate(self.terms(context)):
            alone = weights * (np.arange(len(weights)) == at)
            yield Contribution(self.name, term, self.combine(context, alone)[passages])


@dataclass(frozen=True)
class TermRanker(Ranker, TermScorer):
    """A ranker that needs nothing but the query's statistics, and so is its own scorer."""

    def bind(self, coordinator: "Coordinator") -> Scorer:
        return self
