"""Choosing among settings by cross-validation over topics."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearword.retrieval.ranker import Ranker


@dataclass(frozen=True)
class Fold:
    """Some topics, the ranker that was best on all the others, and its mean on these."""

    topics: list[str]
    ranker: "Ranker"
    mean: float


@dataclass(frozen=True)
class Tuning:
    """The setting that is best on all topics, and what to expect of it on new ones."""

    ranker: "Ranker"
    start: "Ranker"
    measure: str
    before: float  # the mean of the ranker that tuning started from
    held_out: float  # the mean when each topic is ranked by a setting chosen without it
    fitted: float  # the mean of `ranker` on the topics that chose it, so too hopeful
    folds: list[Fold]
    topics: int
    trials: int

    def record(self) -> dict[str, Any]:
        """The result as JSON values. The measure's own key holds the held-out mean."""
        folds = [vars(fold) | {"ranker": str(fold.ranker)} for fold in self.folds]
        names = {"ranker": str(self.ranker), "start": str(self.start)}
        return vars(self) | names | {"folds": folds, self.measure: self.held_out}


def cross_validate(
    rankers: Sequence["Ranker"],
    values: Mapping[str, Sequence[float]],
    measure: str,
    folds: int,
    seed: int,
) -> Tuning:
    """Tune, given each topic's value under each ranker. The first ranker wins ties."""

    def best(topics: Iterable[str]) -> int:
        means = [
            round(fmean(each), 12) for each in zip(*map(values.__getitem__, topics), strict=True)
        ]
        return means.index(max(means))

    def mean(topics: Iterable[str], choice: int) -> float:
        return fmean(values[topic][choice] for topic in topics)

    shuffled = random.Random(seed).sample(sorted(values), len(values))
    results = []
    for held in (shuffled[fold::folds] for fold in range(folds)):
        choice = best(values.keys() - held)
        results.append(Fold(held, rankers[choice], mean(held, choice)))
    choice = best(values)
    return Tuning(
        ranker=rankers[choice],
        start=rankers[0],
        measure=measure,
        before=mean(values, 0),
        held_out=fmean([fold.mean for fold in results], [len(fold.topics) for fold in results]),
        fitted=mean(values, choice),
        folds=results,
        topics=len(values),
        trials=len(rankers),
    )
