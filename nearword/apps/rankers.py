"""The rankers that a server's clients may choose: by name, or between words and meaning."""

from collections.abc import Iterator
from dataclasses import replace

from nearword.engine.reader import Reader
from nearword.errors import UsageError
from nearword.retrieval.blend import Blend
from nearword.retrieval.fusion import Sum
from nearword.retrieval.ranker import Ranker
from nearword.retrieval.rescorers.rocchio import Feedback

MOST_PARTS = 8
_COSTS = {"translation": 5, "blend": 3}  # in parts
_BY_MEANING = "cosine", "encoder", "feedback", "kl"

_Parts = list[tuple[float, Ranker]]


def affordable(index: Reader, text: str) -> Ranker:
    """The ranker for a client's text, unless it would cost far more than the index's own."""
    ranker = index.ranker(text)
    if ranker == index.default_ranker:
        return ranker
    if sum(_COSTS.get(part.name, 1) for part in _leaves(ranker)) > MOST_PARTS:
        costs = ", ".join(f"{name} counts as {cost}" for name, cost in _COSTS.items())
        raise UsageError(f"a ranker may have {MOST_PARTS} parts here; {costs}")
    usual = {need for name in ("default", *index.rankers) for need in index.ranker(name).needs()}
    if not usual.issuperset(ranker.needs()):
        raise UsageError(
            f"{ranker} would have to work out new figures for every document. Leave out "
            "temperature, prior, unit and average, or make it the index's default ranker."
        )
    return ranker


def default_meaning(index: Reader) -> float | None:
    """The fraction of the default ranker's weight that is on meaning; None with no vectors."""
    if set(_BY_MEANING).isdisjoint(index.rankers):
        return None
    if isinstance(default := index.default_ranker, Blend):
        return default.meaning
    words, meaning, _ = map(_weight, _sides(index))
    return meaning and meaning / (words + meaning)


def blended(index: Reader, fraction: float) -> Ranker:
    """The default ranker, with this fraction of its weight on meaning."""
    bm25 = index.ranker("bm25")
    if fraction == 0:
        return bm25  # the default expands documents with their neighbours' words
    if isinstance(default := index.default_ranker, Blend):
        return index.ranker("cosine") if fraction == 1 else replace(default, meaning=fraction)
    words, meaning, exact = _sides(index)
    words = _scaled(words or [(1, bm25)], 1 - fraction)
    meaning = _scaled(meaning or [(1, index.ranker("cosine"))], fraction)
    return Sum(tuple(meaning if fraction == 1 else words + meaning + exact))


def _sides(index: Reader) -> tuple[_Parts, _Parts, _Parts]:
    """The parts of the default ranker that match words, meaning and exact."""
    default = index.default_ranker
    words, meaning, exact = sides = _Parts(), _Parts(), _Parts()
    for weight, part in default.parts if isinstance(default, Sum) else [(1.0, default)]:
        if weight:
            side = exact if part.name == "exact" else meaning if part.name in _BY_MEANING else words
            side.append((weight, part))
    return sides


def _weight(parts: _Parts) -> float:
    return sum(weight for weight, _ in parts)


def _scaled(parts: _Parts, total: float) -> _Parts:
    return [(round(total * weight / _weight(parts), 6), part) for weight, part in parts]


def _leaves(ranker: Ranker) -> Iterator[Ranker]:
    if isinstance(ranker, Sum):
        for _, part in ranker.parts:
            yield from _leaves(part)
        return
    yield ranker
    if isinstance(ranker, Feedback):
        yield from _leaves(ranker.inner)
