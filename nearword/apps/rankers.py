"""The rankers that a server's clients may choose: by name, or between words and meaning."""

from collections.abc import Iterator

from nearword.engine.reader import Reader
from nearword.errors import UsageError
from nearword.retrieval.rankers import Ranker, Sum
from nearword.retrieval.rankers.feedback import Feedback

MOST_PARTS = 8
_COSTS = {"translation": 5}  # in parts; it reads every posting
_BY_MEANING = "cosine", "encoder", "feedback", "kl"

_Parts = list[tuple[float, Ranker]]


def affordable(index: Reader, text: str) -> Ranker:
    """The ranker for a client's text, unless it would cost far more than the index's own."""
    ranker = index.ranker(text)
    if ranker == index.default_ranker:
        return ranker
    if sum(_COSTS.get(part.name, 1) for part in _leaves(ranker)) > MOST_PARTS:
        raise UsageError(
            f"a ranker may have {MOST_PARTS} parts here, and translation counts as "
            f"{_COSTS['translation']}"
        )
    usual = {need for name in ("default", *index.rankers) for need in index.ranker(name).needs()}
    if not usual.issuperset(ranker.needs()):
        raise UsageError(
            f"{ranker} would have to work out new figures for every document. Leave out "
            "temperature, prior, unit and average, or make it the index's default ranker."
        )
    return ranker


def default_meaning(index: Reader) -> float | None:
    """The share of the default ranker's weight that is on meaning; None with no vectors."""
    words, meaning = (sum(weight for weight, _ in side) for side in _sides(index))
    return meaning / (words + meaning) if set(_BY_MEANING) & set(index.rankers) else None


def blended(index: Reader, meaning: float) -> Ranker:
    """The default ranker, with this share of its weight on meaning."""
    if meaning == 0:
        return index.ranker("bm25")  # the default's words may be borrowed from other documents
    parts: _Parts = []
    for side, share, usual in zip(
        _sides(index), (1 - meaning, meaning), ("bm25", "cosine"), strict=True
    ):
        side = side or [(1, index.ranker(usual))]
        total = sum(weight for weight, _ in side)
        parts += [(round(share * weight / total, 6), part) for weight, part in side]
    return Sum(tuple(parts))


def _sides(index: Reader) -> tuple[_Parts, _Parts]:
    """The parts of the default ranker that match words, and those that match meaning."""
    default = index.default_ranker
    sides: tuple[_Parts, _Parts] = [], []
    for weight, part in default.parts if isinstance(default, Sum) else [(1.0, default)]:
        if weight:
            sides[part.name in _BY_MEANING].append((weight, part))
    return sides


def _leaves(ranker: Ranker) -> Iterator[Ranker]:
    if isinstance(ranker, Sum):
        for _, part in ranker.parts:
            yield from _leaves(part)
        return
    yield ranker
    if isinstance(ranker, Feedback):
        yield from _leaves(ranker.inner)
