"""The search space of tuning: a grid, or a random sample, of a ranker's settings."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement, product
from typing import Any

from nearword.retrieval.blend import Blend
from nearword.retrieval.fusion import Sum
from nearword.retrieval.ranker import Ranker
from nearword.retrieval.rescorers.exact import Exact
from nearword.retrieval.retrievers.dense import Cosine

Parts = list[tuple[float, Ranker]]

_MOST_WEIGHTINGS = 2000
_STEPS = 10
_WEIGHT = re.compile(r"[\d.]+\*")


def settings(ranker: Ranker, most: int, seed: int = 0, weights_only: bool = False) -> list[Ranker]:
    """The ranker itself, then other weights and parameters: all of them, or a sample of `most`."""
    knobs: list[Sequence[Any]] = []

    def note(values: Sequence[Any]) -> Any:
        knobs.append(list(dict.fromkeys(values)))
        return values[0]

    def variant(choice: Sequence[Any]) -> Ranker:
        chosen = iter(choice)
        return _varied(ranker, lambda values: next(chosen), weights_only)

    found = {_varied(ranker, note, weights_only): None}
    fits = math.prod(map(len, knobs)) <= most
    for choice in product(*knobs) if fits else _sample(knobs, most, random.Random(seed)):
        if len(found) < most:
            found[variant(choice)] = None
    # A search keeps only its latest scores, so settings that differ in weights alone go together.
    start, *others = found
    return [start, *sorted(others, key=lambda each: _WEIGHT.sub("", str(each)))]


def _sample(knobs: list[Sequence[Any]], most: int, rng: random.Random) -> Iterator[list[Any]]:
    """Single changes, for up to half of the trials; then changes to about half of the knobs."""
    start = [values[0] for values in knobs]
    singles = [(at, value) for at, values in enumerate(knobs) for value in values[1:]]
    for at, value in rng.sample(singles, min(len(singles), most // 2)):
        yield [*start[:at], value, *start[at + 1 :]]
    for _ in range(2 * most):  # some will repeat
        yield [rng.choice(values) if rng.random() < 0.5 else values[0] for values in knobs]


def _varied(ranker: Any, choose: Callable[[Sequence[Any]], Any], weights_only: bool) -> Ranker:
    """A copy with what `choose` picks for each knob in turn. The present value is offered first."""
    free, fixed = _parts(ranker)
    if free:
        weights, parts = zip(*free, strict=True)
        chosen = choose([weights, *_weightings(len(parts))])
        varied = [_varied(part, choose, weights_only) for part in parts]
        # The parameters of a part with no weight make no difference.
        kept = (new if w else old for w, new, old in zip(chosen, varied, parts, strict=True))
        return Sum((*zip(chosen, kept, strict=True), *fixed), ranker.raw)
    grid = {name: ranker.grid[name] for name in ranker.weighing} if weights_only else ranker.grid
    changes = {name: choose([getattr(ranker, name), *values]) for name, values in grid.items()}
    if hasattr(ranker, "inner"):
        changes["inner"] = _varied(ranker.inner, choose, weights_only)
    changed: Ranker = replace(ranker, **changes)
    return changed


def _parts(ranker: Ranker) -> tuple[Parts, Parts]:
    """A sum's parts to vary, and `exact`, which stays: judged topics seldom show what it is for."""
    parts = ranker.parts if isinstance(ranker, Sum) else ()
    fixed: Parts = [(weight, part) for weight, part in parts if isinstance(part, Exact)]
    return [each for each in parts if each not in fixed], fixed


@cache
def _weightings(parts: int) -> list[tuple[float, ...]]:
    """Weights that sum to 1, in tenths, or in larger steps if that would give too many."""
    few = (
        steps for steps in (_STEPS, 5) if math.comb(parts + steps - 1, steps) <= _MOST_WEIGHTINGS
    )
    steps = next(few, 2)
    allocations = map(Counter, combinations_with_replacement(range(parts), steps))
    return [tuple(counts[part] / steps for part in range(parts)) for counts in allocations]


def interpolations(ranker: Ranker) -> tuple[str, dict[float, Ranker]] | None:
    """A sum as `(1-w)*others + w*last`, and its rankers for w from 0 to 1. None if it is no sum."""
    if isinstance(ranker, Blend):
        blends = {step / _STEPS: replace(ranker, meaning=step / _STEPS) for step in range(_STEPS)}
        return "blend(meaning=w)", {**blends, 1.0: Cosine()}
    free, fixed = _parts(ranker)
    if not isinstance(ranker, Sum) or len(free) < 2:
        return None
    *others, (_, last) = free
    total = sum(weight for weight, _ in others)
    scaled = [(weight / total if total else 1 / len(others), part) for weight, part in others]

    def interpolated(w: float) -> Ranker:
        reduced = (((1 - w) * weight, part) for weight, part in scaled)
        return Sum((*reduced, (w, last), *fixed), ranker.raw)

    rankers = {step / _STEPS: interpolated(step / _STEPS) for step in range(_STEPS + 1)}
    rest = Sum(tuple((round(w, 2), p) for w, p in scaled)) if len(others) > 1 else others[0][1]
    name = f"(1-w)*{_bracketed(rest)} + w*{_bracketed(last)}"
    return f"raw({name})" if ranker.raw else name, rankers


def _bracketed(ranker: Ranker) -> str:
    return f"({ranker})" if isinstance(ranker, Sum) and not ranker.raw else str(ranker)
