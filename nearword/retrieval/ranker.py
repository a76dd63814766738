"""How a query is scored, the same on one machine and on many.

A `Ranker` is what the user names. Bound to a query it gives a `Scorer`, which holds all that it
needs from the collection as a whole, and so can score any shard alone.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar, get_type_hints

import msgspec
import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints, native, read_only
from nearword.errors import UsageError
from nearword.retrieval.collectors.rankings import Ranking, merged, ranked
from nearword.retrieval.collectors.topk import top
from nearword.retrieval.query.filters import Filter, allowed_passages
from nearword.retrieval.query.model import Query
from nearword.retrieval.retrievers.postings import by_term, find_terms
from nearword.store.derived.base import DerivedData, Encode, Executor
from nearword.store.snapshot import Snapshot

Result = TypeVar("Result")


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
        """What stands between its brackets."""
        chosen = (each.name for each in fields(self) if getattr(self, each.name) != each.default)
        plain = (name for name in chosen if name in _parameters(type(self)))
        return [f"{name}={written(getattr(self, name))}" for name in plain]

    @abstractmethod
    def bind(self, coordinator: "Coordinator") -> Scorer:
        """Its scorer for one query."""

    def needs(self) -> tuple[DerivedData, ...]:
        """The columns that it reads."""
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
        """The terms."""
        return context.query.terms

    def weights(self, context: "ShardContext") -> Floats:
        """The weight of each."""
        return context.query.counts

    @abstractmethod
    def combine(self, context: "ShardContext", weights: Floats) -> Floats:
        """Every passage's score under these weights."""

    def found(self, context: "ShardContext", values: Floats) -> Bools:
        """Which passages are hits."""
        return values > 0

    def score(self, context: "ShardContext") -> Scores:
        values = self.combine(context, self.weights(context))
        return Scores(values, self.found(context, values))

    def contributions(self, context: "ShardContext", passages: Ints) -> Iterator[Contribution]:
        weights, rest = self.weights(context), context.scores(self).values[passages]
        for at, term in enumerate(self.terms(context)):
            values = self.combine(context, weights * (np.arange(len(weights)) == at))[passages]
            rest = rest - values
            yield Contribution(self.name, term, values)
        yield Contribution(self.name, None, rest)


@dataclass(frozen=True)
class TermRanker(Ranker, TermScorer):
    """A ranker that needs nothing but the query's statistics, and so is its own scorer."""

    def bind(self, coordinator: "Coordinator") -> Scorer:
        return self


class ShardContext:
    """One query on one shard. What several scorers share is worked out once."""

    def __init__(self, collection: Snapshot, shard: Snapshot, query: Query) -> None:
        self.collection, self.shard, self.query = collection, shard, query
        self._memo: dict[Any, Any] = {}

    @cached_property
    def numbers(self) -> list[Ints]:
        """For each segment, the numbers of the query's terms there."""
        return find_terms(self.shard, self.query.terms)

    @cached_property
    def terms(self) -> Ints:
        """The same numbers, `by_term`."""
        return by_term(self.numbers, len(self.query.terms))

    def zeros(self) -> Floats:
        """A score of 0 for every passage."""
        return np.zeros(self.shard.passages, np.float32)

    def once(self, key: Any, make: Callable[..., Result], *arguments: Any) -> Result:
        """What `make(*arguments)` returns, which is kept under `key`."""
        value: Result | None = self._memo.pop(key, None)
        self._memo[key] = value = make(*arguments) if value is None else value
        if len(self._memo) > 32:  # the least lately used goes, so that tuning stays small
            del self._memo[next(iter(self._memo))]
        return value

    def scores(self, scorer: Scorer) -> Scores:
        """A scorer's scores, which the caller must not change."""
        return self.once(scorer, scorer.score, self)


class Coordinator:
    """One query on the whole collection: on a cluster's shards, or here on all passages as one."""

    def __init__(
        self,
        snapshot: Snapshot,
        query: Query,
        scope: Filter | None = None,
        cluster: Executor | None = None,
        encode: Encode | None = None,
    ) -> None:
        self.snapshot, self.query, self.scope, self.encode = snapshot, query, scope, encode
        self._cluster, self._context = cluster, ShardContext(snapshot, snapshot, query)
        self.memo: dict[Any, Any] = {}

    def on_shards(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """`function(context, *arguments)` for each shard."""
        if self._cluster is None or not self.snapshot.segments:
            return [function(self._context, *arguments)]
        shards = sorted({reader.entry.shard for reader in self.snapshot.segments})
        jobs = [(self.snapshot, shard, self.query, function, arguments) for shard in shards]
        return self._cluster(_on_shard, jobs)

    def top(self, scorer: Scorer, k: int, where: Filter | None, every: bool = False) -> Ranking:
        """The best hits that pass a filter; with `every`, all that pass it count as hits."""
        return merged(self.on_shards(_top, scorer, k, where, every), k)

    def explain(self, scorer: Scorer, ranking: Ranking) -> dict[str, list[Contribution]]:
        """The shares of each ranked document's score."""
        explained = self.on_shards(_explain, scorer, ranking)
        return {id: contributions for part in explained for id, contributions in part.items()}


def passages_of(shard: Snapshot, ids: Sequence[str], ordinals: Array) -> tuple[Ints, Ids]:
    """Which of these documents a shard has, in its own order, and the passages of their passages."""
    numbers = shard.find(ids)
    here = np.argsort(numbers)[(numbers < 0).sum() :]
    return here, (shard.passage_map.first_passages[numbers[here]] + ordinals[here]).astype(
        np.uint32
    )


def _on_shard(
    snapshot: Snapshot, shard: int, query: Query, function: Callable[..., Result], arguments: Any
) -> Result:
    return function(ShardContext(snapshot, snapshot.only(shard), query), *arguments)


def _top(
    context: ShardContext, scorer: Scorer, k: int, where: Filter | None, every: bool
) -> Ranking:
    values, found = context.scores(scorer)
    allowed = read_only(allowed_passages(context.shard, where) & (every or found))
    return ranked(context.shard.ids, k, top, values, allowed, context.shard.passage_map)[0]


def _explain(
    context: ShardContext, scorer: Scorer, ranking: Ranking
) -> dict[str, list[Contribution]]:
    here, passages = passages_of(context.shard, ranking.ids, ranking.ordinals)
    contributions = list(scorer.contributions(context, passages.astype(np.int64)))
    return {
        ranking.ids[rank]: [share._replace(value=float(share.value[at])) for share in contributions]
        for at, rank in enumerate(here)
    }
