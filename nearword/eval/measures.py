"""Measures of one ranking: named as in ir_measures, computed as in trec_eval."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from nearword.errors import UsageError

DEFAULT_MEASURES = ("nDCG@10", "AP", "P@10", "R@100", "RR")
RECALL_LEVELS = tuple(tenth / 10 for tenth in range(11))


@dataclass(frozen=True)
class JudgedRanking:
    """All that a measure needs to know of one topic."""

    hits: Sequence[tuple[int, int]]  # the rank, from 1, and the grade of each judged hit
    grades: Sequence[int]  # of all the topic's judged documents, ascending

    def relevant_ranks(self, level: int, cutoff: float = math.inf) -> list[int]:
        """The ranks, down to the cutoff, of the hits with at least this grade."""
        return [rank for rank, grade in self.hits if grade >= level and rank <= cutoff]

    def relevant_count(self, level: int) -> int:
        """How many documents have at least this grade, retrieved or not."""
        return len(self.grades) - bisect_left(self.grades, level)

    def interpolated_precision(self, level: int = 1) -> list[float]:
        """The best precision at or beyond each of `RECALL_LEVELS`."""
        total = self.relevant_count(level)
        found = list(enumerate(self.relevant_ranks(level), 1))
        return [
            max((count / rank for count, rank in found if count / total >= recall), default=0.0)
            for recall in RECALL_LEVELS
        ]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _average_precision(topic: JudgedRanking, level: int, cutoff: float) -> float:
    ranks = topic.relevant_ranks(level, cutoff)
    precisions = (count / rank for count, rank in enumerate(ranks, 1))
    return _ratio(sum(precisions), topic.relevant_count(level))


def _ndcg(topic: JudgedRanking, level: int, cutoff: float) -> float:
    def gain(hits: Iterable[tuple[int, int]]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in hits if rank <= cutoff)

    ideal = islice(enumerate(reversed(topic.grades), 1), topic.relevant_count(1))
    return _ratio(gain(topic.hits), gain(ideal))


def _precision(topic: JudgedRanking, level: int, cutoff: float) -> float:
    return _ratio(len(topic.relevant_ranks(level, cutoff)), cutoff)


def _recall(topic: JudgedRanking, level: int, cutoff: float) -> float:
    return _ratio(len(topic.relevant_ranks(level, cutoff)), topic.relevant_count(level))


def _reciprocal_rank(topic: JudgedRanking, level: int, cutoff: float) -> float:
    return 1 / min(topic.relevant_ranks(level, cutoff), default=math.inf)


def _r_precision(topic: JudgedRanking, level: int, cutoff: float) -> float:
    return _precision(topic, level, topic.relevant_count(level))


def _success(topic: JudgedRanking, level: int, cutoff: float) -> float:
    return float(bool(topic.relevant_ranks(level, cutoff)))


def _bpref(topic: JudgedRanking, level: int, cutoff: float) -> float:
    relevant = topic.relevant_count(level)
    most_counted = min(relevant, len(topic.grades) - relevant)
    total, wrong_above = 0.0, 0
    for _, grade in topic.hits:
        if grade >= level:
            total += 1 - _ratio(min(wrong_above, relevant), most_counted)
        else:
            wrong_above += 1
    return _ratio(total, relevant)


_FORMULAS: dict[str, Callable[[JudgedRanking, int, float], float]] = {
    "AP": _average_precision,
    "nDCG": _ndcg,
    "P": _precision,
    "R": _recall,
    "RR": _reciprocal_rank,
    "Rprec": _r_precision,
    "Bpref": _bpref,
    "Success": _success,
}
_NEED_A_CUTOFF = {"P", "R", "Success"}
_TAKE_NO_CUTOFF = {"Rprec", "Bpref"}
_NAMES = {name.lower(): name for name in _FORMULAS} | {
    "map": "AP",
    "map_cut": "AP",
    "ndcg_cut": "nDCG",
    "precision": "P",
    "recall": "R",
    "mrr": "RR",
    "recip_rank": "RR",
}
_SPELLING = re.compile(
    r"(?P<name>[a-z_]+?)(\(rel=(?P<level>\d{1,9})\))?([@._](?P<cutoffs>\d{1,9}(,\d{1,9})*))?"
)


@dataclass(frozen=True)
class Measure:
    """A measure, which prints as it is written: `AP`, `nDCG@10`, `P(rel=2)@5`."""

    name: str
    cutoff: int | None = None
    level: int = 1  # the lowest grade that counts as relevant

    def __post_init__(self) -> None:
        if self.name not in _FORMULAS:
            raise _unknown(self.name)
        if self.cutoff is None and self.name in _NEED_A_CUTOFF:
            raise UsageError(f"{self.name} needs a cutoff, as in {self.name}@10")
        if self.cutoff is not None and self.name in _TAKE_NO_CUTOFF:
            raise UsageError(f"{self.name} takes no cutoff: write just {self.name}")
        if self.level < 1 or (self.cutoff is not None and self.cutoff < 1):
            raise UsageError(f"{self}: the cutoff and rel must be at least 1")
        if self.name == "nDCG" and self.level != 1:
            raise UsageError("nDCG takes the grades as its gains, so it has no rel: leave that out")

    def __str__(self) -> str:
        level = "" if self.level == 1 else f"(rel={self.level})"
        return self.name + level + ("" if self.cutoff is None else f"@{self.cutoff}")

    def __call__(self, topic: JudgedRanking) -> float:
        """The measure's value for one topic."""
        return _FORMULAS[self.name](topic, self.level, self.cutoff or math.inf)


Measures = str | Measure | Iterable[str | Measure]


def parse_measures(measures: Measures) -> list[Measure]:
    """The distinct measures named, in order. One string may name several: `"AP, P.5,10"`."""
    texts = [measures] if isinstance(measures, str | Measure) else measures
    words = re.split(r",(?!\d)|\s", " ".join(map(str, texts)))
    parsed = [measure for word in words if word for measure in _parse(word)]
    if not parsed:
        raise UsageError("no measure was named; try nDCG@10 or AP")
    return list(dict.fromkeys(parsed))


def _parse(word: str) -> list[Measure]:
    found = _SPELLING.fullmatch(word.lower())
    if not found or found["name"] not in _NAMES:
        raise _unknown(word)
    name, level = _NAMES[found["name"]], int(found["level"] or 1)
    if found["cutoffs"]:
        return [Measure(name, int(cutoff), level) for cutoff in found["cutoffs"].split(",")]
    if found["name"].endswith("_cut"):
        raise UsageError(f"{word} needs a cutoff, as in {word}.10")
    return [Measure(name, None, level)]


def _unknown(word: str) -> UsageError:
    return UsageError(
        f"unknown measure {word!r}. The measures are {', '.join(_FORMULAS)}, "
        "written as in AP, nDCG@10, P(rel=2)@5 or ndcg_cut.10"
    )
