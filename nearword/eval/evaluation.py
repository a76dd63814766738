"""One run, measured against judgments."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

from nearword.errors import InputError
from nearword.eval.ids import by_position, by_trec_id, match_topics, some, trec_id, trec_ids
from nearword.eval.measures import (
    DEFAULT_MEASURES,
    JudgedRanking,
    Measure,
    Measures,
    parse_measures,
)
from nearword.eval.qrels import Qrels, checked_qrels, read_qrels
from nearword.eval.runs import Run, RunFile, Scores, checked_scores, ranks_of
from nearword.progress import log
from nearword.text.sources.files import location


@dataclass(frozen=True)
class Evaluation:
    """How well one system did on every judged topic."""

    rankings: Mapping[str, JudgedRanking]
    measures: list[Measure]

    @cached_property
    def per_topic(self) -> dict[str, dict[str, float]]:
        """Each measure's value on each topic, as `per_topic["AP"]["301"]`."""
        return {
            str(measure): {topic: measure(ranking) for topic, ranking in self.rankings.items()}
            for measure in self.measures
        }

    @cached_property
    def means(self) -> dict[str, float]:
        """Each measure's mean over the topics, as `means["nDCG@10"]`."""
        return {measure: fmean(values.values()) for measure, values in self.per_topic.items()}

    def interpolated_precision(self) -> list[float]:
        """The mean precision at recall 0, 0.1, ... 1."""
        level = self.measures[0].level
        curves = (ranking.interpolated_precision(level) for ranking in self.rankings.values())
        return [fmean(precisions) for precisions in zip(*curves, strict=True)]


class Assessor:
    """Grades rankings against qrels, whose topics it matches to those of a run or topics file."""

    def __init__(self, qrels: Qrels | str | Path, topics: Collection[str], source: str) -> None:
        qrels = checked_qrels(qrels) if isinstance(qrels, Mapping) else read_qrels(qrels)
        if not qrels:
            raise InputError("there are no judgments. Give at least one judged topic.")
        self.topics = list(qrels)
        self.asked_as = match_topics(topics, qrels, source)
        # To trec_eval, a negative grade means unjudged.
        self._grades = {
            topic: {id: grade for id, grade in by_trec_id(grades).items() if grade >= 0}
            for topic, grades in qrels.items()
        }

    def judge(self, topic: str, scores: Scores) -> JudgedRanking:
        """Grade the hits, by `trec_id`, of a judged topic."""
        grades = self._grades[topic]
        hits = [(rank, grades[id]) for rank, id in ranks_of(grades, scores)]
        return JudgedRanking(sorted(hits), sorted(grades.values()))

    def judge_ranking(self, topic: str, ids: Sequence[str]) -> JudgedRanking:
        """Grade hits that are in order already."""
        grades = self._grades[topic]
        hits = [(rank, grades[id]) for rank, id in enumerate(trec_ids(ids), 1) if id in grades]
        return JudgedRanking(hits, sorted(grades.values()))

    def relevant_documents(self) -> list[str]:
        """The `trec_id` of each document that is relevant to some topic."""
        judged = (pair for grades in self._grades.values() for pair in grades.items())
        return list(dict.fromkeys(id for id, grade in judged if grade))

    def evaluation(self, judged: Mapping[str, JudgedRanking], measures: Measures) -> Evaluation:
        """The evaluation of these rankings. A judged topic that has none gets an empty one."""
        rankings = {topic: judged.get(topic) or self.judge(topic, {}) for topic in self._grades}
        return Evaluation(rankings, parse_measures(measures))

    def warn_of_no_judged_hit(self, source: str, hits: Collection[str]) -> None:
        """Show ids from both sides, as the likely cause is that they are written differently."""
        judged = list(next(iter(self._grades.values())))
        log.warning(
            f"no hit of {source} is judged. Do both name the documents in the same way? "
            f"Hits: {some(list(hits)[:3]) or 'none'}. Judged: {some(judged[:3])}."
        )


def evaluate(
    qrels: Qrels | str | Path,
    run: Run | str | Path,
    measures: Measures = DEFAULT_MEASURES,
    *,
    number_by_position: bool = False,
    skip_own_id: bool = False,
) -> Evaluation:
    """Measure a run as `trec_eval -c` does: a judged topic with no hits counts as 0.

    `qrels` and `run` are files, or mappings from topic to document to grade or score.
    `skip_own_id` drops a hit that has its topic's id.
    """
    measures = parse_measures(measures)
    if isinstance(run, Mapping):
        source = "the run"
        run = {str(topic): by_trec_id(checked_scores(hits, topic)) for topic, hits in run.items()}
    else:
        source, run = location(run), RunFile(run)
    written_as = {topic: topic for topic in run}
    if number_by_position:
        written_as = by_position(written_as)
    assessor = Assessor(qrels, written_as, source)
    judged_as = {written_as[asked]: topic for topic, asked in assessor.asked_as.items()}
    judged: dict[str, JudgedRanking] = {}
    scores: Scores = {}
    for topic, scores in run.items():
        if skip_own_id and (own := trec_id(topic)) in scores:
            scores = {id: score for id, score in scores.items() if id != own}
        if topic in judged_as:
            judged[judged_as[topic]] = assessor.judge(judged_as[topic], scores)
    evaluation = assessor.evaluation(judged, measures)
    if number_by_position and len(judged) < len(evaluation.rankings):
        raise InputError(
            f"{source} lacks some topics, so the positions of the others are unknown. "
            "Write it again with `nearword run --number-by-position`."
        )
    if not any(each.hits for each in judged.values()):
        assessor.warn_of_no_judged_hit(source, scores)
    return evaluation
