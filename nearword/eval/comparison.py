"""Several systems side by side, each tested against a baseline."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from nearword.errors import UsageError
from nearword.eval.evaluation import Evaluation, evaluate
from nearword.eval.measures import DEFAULT_MEASURES, Measures, parse_measures
from nearword.eval.qrels import Qrels, read_qrels
from nearword.eval.runs import Run

Test = Literal["t", "randomisation"]
TESTS = {"t": "paired t-test", "randomisation": "paired randomisation test"}
_TIE = 1e-12  # a smaller difference is rounding


@dataclass(frozen=True)
class System:
    """A run or a ranker under comparison, with its evaluation."""

    name: str
    evaluation: Evaluation
    details: Mapping[str, Any] = field(default_factory=dict)  # `run`, or `ranker index options`


@dataclass(frozen=True)
class Difference:
    """A system against the baseline on one measure. Both p-values have Holm's correction."""

    difference: float
    wins: int
    ties: int
    losses: int
    p_t: float
    p_randomisation: float
    significant: bool


@dataclass(frozen=True)
class WeightCurve:
    """The first measure's mean as the weight of a sum's last part goes from 0 to 1."""

    name: str
    means: Mapping[float, float]


@dataclass(frozen=True)
class Significance:
    """The paired test, and the level, at which a difference is significant."""

    test: Test = "t"
    alpha: float = 0.05

    def __post_init__(self) -> None:
        if self.test not in TESTS:
            raise UsageError(f"unknown test {self.test!r}: choose {' or '.join(TESTS)}")
        if not 0 < self.alpha < 1:
            raise UsageError(f"alpha must lie between 0 and 1, as 0.05 does; not {self.alpha}")


DEFAULT_SIGNIFICANCE = Significance()


@dataclass(frozen=True)
class Comparison:
    """Systems measured on the same topics. The first is the baseline."""

    systems: Sequence[System]
    significance: Significance = DEFAULT_SIGNIFICANCE
    weight_curves: Sequence[WeightCurve] = ()

    def __post_init__(self) -> None:
        if not self.systems:
            raise UsageError("there is nothing to compare: name at least one run or ranker")
        first = self.systems[0].evaluation
        for system in self.systems:
            other = system.evaluation
            if other.rankings.keys() != first.rankings.keys() or other.measures != first.measures:
                raise UsageError(f"{system.name} has other topics or measures than the baseline")
        if len({system.name for system in self.systems}) < len(self.systems):
            raise UsageError("each system of a comparison needs a name of its own")

    @property
    def measures(self) -> list[str]:
        """The names of the measures."""
        return list(self.systems[0].evaluation.means)

    @property
    def topics(self) -> list[str]:
        """The ids of the topics that were scored."""
        return list(self.systems[0].evaluation.rankings)

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """Each system's means, as `means["bm25"]["AP"]`."""
        return {system.name: system.evaluation.means for system in self.systems}

    def gains(self, system: System, measure: str) -> dict[str, float]:
        """By how much a system beats the baseline on each topic."""
        values = system.evaluation.per_topic[measure]
        baseline = self.systems[0].evaluation.per_topic[measure]
        gains = {topic: values[topic] - value for topic, value in baseline.items()}
        return {topic: gain if abs(gain) > _TIE else 0.0 for topic, gain in gains.items()}

    @cached_property
    def differences(self) -> dict[str, dict[str, Difference]]:
        """Each other system against the baseline, as `differences["ql"]["AP"]`."""
        differences: dict[str, dict[str, Difference]] = {s.name: {} for s in self.systems[1:]}
        for measure in self.measures if differences else ():
            for name, difference in zip(differences, self._tested(measure), strict=True):
                differences[name][measure] = difference
        return differences

    def _tested(self, measure: str) -> Iterator[Difference]:
        import numpy as np

        from nearword.eval.significance import holm, paired_t_test, randomisation_test

        gains = np.array([[*self.gains(system, measure).values()] for system in self.systems[1:]])
        by_t, by_chance = holm(paired_t_test(gains)), holm(randomisation_test(gains))
        for row, p_t, p_random in zip(gains, by_t.tolist(), by_chance.tolist(), strict=True):
            signs = Counter(np.sign(row).tolist())
            p = p_t if self.significance.test == "t" else p_random
            significant = p < self.significance.alpha
            yield Difference(
                float(row.mean()), signs[1], signs[0], signs[-1], p_t, p_random, significant
            )

    def records(self, per_topic: bool = False) -> Iterator[dict[str, Any]]:
        """A plain record for each system, after one for each of its topics if asked."""
        for system in self.systems:
            details, evaluation = system.details or {"name": system.name}, system.evaluation
            for topic in self.topics if per_topic else ():
                values = {measure: row[topic] for measure, row in evaluation.per_topic.items()}
                names = {key: value for key, value in details.items() if key != "options"}
                yield {**names, "query": topic, **values}
            record = {**details, **({"query": "all"} if per_topic else {}), **evaluation.means}
            record["topics"] = len(self.topics)
            if differences := self.differences.get(system.name):
                record["baseline"] = self.systems[0].name
                record["versus"] = {measure: asdict(each) for measure, each in differences.items()}
            yield record


def compare_runs(
    qrels: Qrels | str | Path,
    runs: Mapping[str, Run | str | Path] | Iterable[str | Path],
    measures: Measures = DEFAULT_MEASURES,
    *,
    significance: Significance = DEFAULT_SIGNIFICANCE,
    number_by_position: bool = False,
    skip_own_id: bool = False,
) -> Comparison:
    """Compare run files, or runs by name, with the first of them."""
    measures = parse_measures(measures)
    if not isinstance(qrels, Mapping):
        qrels = read_qrels(qrels)
    named = list(runs.items() if isinstance(runs, Mapping) else ((str(p), p) for p in runs))
    systems = []
    for label, (name, run) in zip(numbered(name for name, _ in named), named, strict=True):
        evaluation = evaluate(
            qrels, run, measures, number_by_position=number_by_position, skip_own_id=skip_own_id
        )
        systems.append(System(label, evaluation, {"run": name}))
    return Comparison(systems, significance)


def numbered(names: Iterable[str]) -> Iterator[str]:
    """The names, with (2), (3) after those that repeat."""
    uses: Counter[str] = Counter()
    for name in names:
        uses[name] += 1
        yield name if uses[name] == 1 else f"{name} ({uses[name]})"
