"""Score fusion: weighted sums of rankers (CombSUM)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nearword.arrays import Bools, Floats, Ints
from nearword.core.bits import STRIDE, ge_mask
from nearword.core.jit import kernel
from nearword.errors import UsageError
from nearword.retrieval.coordinator import Coordinator, ShardContext
from nearword.retrieval.ranker import Contribution, Nothing, Ranker, Scorer, Scores, written
from nearword.store.derived.base import DerivedData

_MOST_WEIGHT = 1e6


@dataclass(frozen=True)
class Sum(Ranker):
    """Unless `raw`, each part is first scaled to 0 at its mean and 1 at its best.

    The scale is that of all live passages, so neither k nor a filter changes a score.
    """

    name: ClassVar[str] = "raw"

    parts: tuple[tuple[float, Ranker], ...]
    raw: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple((float(w), part) for w, part in self.parts))
        for weight, part in self.parts:
            if not 0 <= weight <= _MOST_WEIGHT:
                raise UsageError(
                    f"the weight of {part} is {written(weight)}; a weight cannot be negative, "
                    f"or above {_MOST_WEIGHT:,.0f}"
                )
        if not self._active:
            raise UsageError("at least one weight must be above 0")

    def __str__(self) -> str:
        def summand(weight: float, part: Ranker) -> str:
            text = f"({part})" if isinstance(part, Sum) and not part.raw else str(part)
            return text if weight == 1 and len(self.parts) > 1 else f"{written(weight)}*{text}"

        text = " + ".join(summand(weight, part) for weight, part in self.parts)
        return f"raw({text})" if self.raw else text

    def needs(self) -> tuple[DerivedData, ...]:
        return tuple(need for _, part in self._active for need in part.needs())

    def resolved(self, default: Ranker) -> Ranker:
        return Sum(tuple((weight, part.resolved(default)) for weight, part in self.parts), self.raw)

    def bind(self, coordinator: Coordinator) -> Scorer:
        bound = [(weight, part.bind(coordinator)) for weight, part in self._active]
        if len(bound) == 1 and not self.raw:
            return bound[0][1]  # scaling could only round close scores together
        weights = [weight for weight, scorer in bound if scorer != Nothing()]
        scorers = [scorer for _, scorer in bound if scorer != Nothing()]
        if self.raw or not scorers:
            return _Linear(tuple(zip(weights, [0.0] * len(weights), scorers, strict=True)))
        summaries = np.array(coordinator.on_shards(_summaries, scorers))
        means = summaries[:, :, 0].sum(axis=0) / max(coordinator.query.passages, 1)
        spreads = summaries[:, :, 1].max(axis=0) - means
        # A part whose scores are all equal, to within rounding, tells nothing.
        telling = spreads > 1e-6 * np.abs(means)
        factors = np.divide(weights, spreads, out=np.zeros(len(weights)), where=telling)
        return _Linear(tuple(zip(factors.tolist(), means.tolist(), scorers, strict=True)))

    @property
    def _active(self) -> list[tuple[float, Ranker]]:
        return [(weight, part) for weight, part in self.parts if weight]


@dataclass(frozen=True)
class _Linear(Scorer):
    """The sum of `factor * (score - shift)` over the parts."""

    parts: tuple[tuple[float, float, Scorer], ...]

    def score(self, context: ShardContext) -> Scores:
        values, found = context.zeros(), np.zeros(context.shard.passages, bool)
        for factor, shift, scorer in self.parts:
            scores = context.scores(scorer)
            _add_scaled(scores.values, np.float32(factor), np.float32(shift), values)
            found |= scores.found
        return Scores(values, found)

    def contributions(self, context: ShardContext, passages: Ints) -> Iterator[Contribution]:
        for factor, shift, scorer in self.parts:
            parts = list(scorer.contributions(context, passages))
            if parts and all(part.term for part in parts):
                parts.append(Contribution(parts[0].ranker, None, np.zeros(len(passages))))
            for part in parts:
                if part.term is None:  # the first part that is no term's takes the shift
                    part, shift = part._replace(value=part.value - shift), 0.0
                yield part._replace(value=factor * part.value)


def _summaries(context: ShardContext, scorers: list[Scorer]) -> list[tuple[float, float]]:
    """The sum and the best of each scorer's live scores."""
    live, memo = context.shard.live_passages, context.memo
    return [memo.get((_summary, s), _summary, context.scores(s).values, live) for s in scorers]


@kernel
def _summary(values: Floats, live: Bools) -> tuple[float, float]:
    total, best = 0.0, np.float32(-np.inf)
    for passage in range(len(values)):
        total += np.float64(values[passage] if live[passage] else np.float32(0))
    for first in range(0, len(values), STRIDE):
        if ge_mask(values, first, best):
            for passage in range(first, min(first + STRIDE, len(values))):
                best = values[passage] if values[passage] > best and live[passage] else best
    return total, float(best)


@kernel
def _add_scaled(scores: Floats, factor: Any, shift: Any, values: Floats) -> None:
    for passage in range(len(values)):
        values[passage] += factor * (scores[passage] - shift)
