"""Running topics against an index: to make a run, to compare rankers, or to tune one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote

from nearword import limits
from nearword.errors import InputError, UsageError
from nearword.eval.comparison import (
    DEFAULT_SIGNIFICANCE,
    Comparison,
    Significance,
    System,
    WeightCurve,
    numbered,
)
from nearword.eval.evaluation import Assessor
from nearword.eval.ids import some
from nearword.eval.measures import (
    DEFAULT_MEASURES,
    JudgedRanking,
    Measure,
    Measures,
    parse_measures,
)
from nearword.eval.qrels import Qrels
from nearword.eval.topics import Topics, read_topics
from nearword.eval.tuning import Tuning, cross_validate
from nearword.progress import log, task

if TYPE_CHECKING:
    from nearword import Index
    from nearword.retrieval.ranker import Ranker

Kept = TypeVar("Kept")

_TOPICS_AT_ONCE = 512
_MOST_CHECKED = 2000  # relevant documents looked up in an index


def search_topics(
    index: "Index",
    topics: Topics | str | Path,
    ranker: "str | Ranker" = "default",
    k: int = 1000,
    *,
    skip_own_id: bool = False,
    threads: int | None = None,
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each topic with its hits' scores, as they are found. `dict` of it is a run."""
    queries = _queries(topics)
    pending, unanswered = iter(queries), []
    with task("Searching", len(queries)) as advance:
        while batch := list(islice(pending, _TOPICS_AT_ONCE)):
            texts = [queries[topic] for topic in batch]
            found = index.search_many(texts, k + skip_own_id, ranker, threads=threads)
            for topic, hits in zip(batch, found, strict=True):
                scores = dict(zip(hits.ids, hits.scores.tolist(), strict=True))
                if skip_own_id and scores.pop(topic, None) is None and len(scores) > k:
                    scores.popitem()
                if not scores:
                    unanswered.append(topic)
                yield topic, scores
                advance(1)
    if unanswered:
        log.warning(f"topics with no hits: {some(unanswered)}")


class Experiment:
    """Judged topics, to try rankers on. Each is a file, a BEIR folder or a mapping.

    The figures are those of `evaluate` on the run that `search_topics` gives.
    """

    def __init__(
        self,
        topics: Topics | str | Path,
        qrels: Qrels | str | Path,
        *,
        k: int = 1000,
        skip_own_id: bool = False,
        threads: int | None = None,
    ) -> None:
        self._queries = _queries(topics)
        self._assessor = Assessor(qrels, self._queries, "the topics")
        self._k, self._skip_own_id, self._threads = k, skip_own_id, threads

    def compare(
        self,
        indexes: "Index | Mapping[str, Index]",
        rankers: "Sequence[str | Ranker]" = (),
        measures: Measures = DEFAULT_MEASURES,
        *,
        significance: Significance = DEFAULT_SIGNIFICANCE,
        weight_curves: bool = False,
    ) -> Comparison:
        """Measure each ranker on an index, or on each of several by name.

        The first is the baseline. With no `rankers`, that is `bm25`, and all the others follow.
        """
        measures = parse_measures(measures)
        named = indexes if isinstance(indexes, Mapping) else {str(indexes.path or ""): indexes}
        rankers = [rankers] if isinstance(rankers, str) else rankers
        systems: list[System] = []
        curves: list[WeightCurve] = []
        for name, index in named.items():
            prefix = f"{name}: " if len(named) > 1 else ""
            self._check_documents(index, name)
            texts = [str(ranker) for ranker in rankers] or self._ready_rankers(index, prefix)
            chosen = [index.ranker(text) for text in texts]
            judged = self._sweep(index, chosen, None, lambda ranking: ranking)
            options = index.info()["options"]
            for at, (label, text) in enumerate(zip(numbered(texts), texts, strict=True)):
                rankings = {topic: each[at] for topic, each in judged.items()}
                details = {"ranker": text, "definition": str(chosen[at]), "index": name}
                evaluation = self._assessor.evaluation(rankings, measures)
                systems.append(System(prefix + label, evaluation, details | {"options": options}))
            if weight_curves:
                curves += self._weight_curves(index, chosen, measures[0], prefix)
        return Comparison(systems, significance, curves)

    def tune(
        self,
        index: "Index",
        ranker: "str | Ranker" = "default",
        measure: str | Measure = "nDCG@10",
        *,
        folds: int = 5,
        trials: int = 200,
        seed: int = 0,
        weights_only: bool = False,
    ) -> Tuning:
        """Find the best of up to `trials` settings of a ranker's weights and parameters."""
        from nearword.eval.settings import settings

        target, *others = parse_measures(measure)
        if others:
            raise UsageError(f"tuning aims at one measure: choose {target} or {others[0]}")
        if not 2 <= folds <= (topics := len(self._assessor.asked_as)):
            raise UsageError(
                f"cannot split {topics} judged topics into {folds} folds. "
                "Give --folds a number from 2 to that of the topics."
            )
        candidates = settings(index.ranker(ranker), trials, seed, weights_only)
        if len(candidates) < 2:
            raise UsageError(f"{ranker} has nothing to tune. Try a sum, such as 'bm25 + cosine'.")
        self._check_documents(index, str(index.path or ""))
        values = self._sweep(index, candidates, target.cutoff, target)
        tuning = cross_validate(candidates, values, str(target), folds, seed)
        if tuning.held_out < tuning.before:
            log.warning("on held-out topics, tuning does worse than the ranker it started from")
        return tuning

    def _sweep(
        self,
        index: "Index",
        rankers: "Sequence[Ranker]",
        cutoff: int | None,
        keep: Callable[[JudgedRanking], Kept],
    ) -> dict[str, list[Kept]]:
        """Run every ranker on every judged topic, and give `keep` of each judged ranking."""
        assessor, depth = self._assessor, min(self._k, cutoff or self._k)
        kept: dict[str, dict[int, Kept]] = {topic: {} for topic in assessor.topics}

        def judge(topic: str, ids: list[str]) -> Kept:
            if self._skip_own_id:
                ids = [id for id in ids if id != assessor.asked_as.get(topic)][:depth]
            return keep(assessor.judge_ranking(topic, ids))

        pending = iter(kept)
        with task(f"Measuring {len(rankers)} rankers", len(kept) * len(rankers)) as advance:
            while topics := list(islice(pending, _TOPICS_AT_ONCE)):
                asked = (assessor.asked_as.get(topic) for topic in topics)
                texts = ["" if each is None else self._queries[each] for each in asked]
                found = _search(index, texts, rankers, depth + self._skip_own_id, self._threads)
                for query, system, ids in found:
                    kept[topics[query]][system] = judge(topics[query], ids)
                    advance(1)
        return {topic: [own[system] for system in sorted(own)] for topic, own in kept.items()}

    def _ready_rankers(self, index: "Index", prefix: str) -> list[str]:
        from nearword.store.derived.base import NotPreparedError

        probe = " ".join(islice(self._queries.values(), 20))[: limits.QUERY_CHARACTERS]
        ready = []
        others = (name for name in index.rankers if index.ranker(name) != index.default_ranker)
        for name in dict.fromkeys(["bm25", *others, "default"]):
            try:
                index.search(probe, 1, name)
                ready.append(name)
            except NotPreparedError as error:
                log.warning(f"{prefix}left out {name}. {error}")
        return ready

    def _weight_curves(
        self, index: "Index", rankers: "Sequence[Ranker]", measure: Measure, prefix: str
    ) -> Iterator[WeightCurve]:
        """A curve for each sum among the rankers; failing that, for the default."""
        from nearword.eval.settings import interpolations
        from nearword.store.derived.base import NotPreparedError

        sums = dict(filter(None, map(interpolations, rankers)))
        sums = sums or dict(filter(None, [interpolations(index.default_ranker)]))
        for name, by_weight in sums.items():
            try:
                values = self._sweep(index, list(by_weight.values()), measure.cutoff, measure)
            except NotPreparedError as error:
                log.warning(f"{prefix}left out the curve of {name}. {error}")
                continue
            means = map(fmean, zip(*values.values(), strict=True))
            yield WeightCurve(prefix + name, dict(zip(by_weight, means, strict=True)))

    def _check_documents(self, index: "Index", name: str) -> None:
        """Report relevant documents that the index lacks, as they lower every figure."""
        relevant = self._assessor.relevant_documents()
        sample = relevant[:: 1 + len(relevant) // _MOST_CHECKED]
        absent = [id for id in sample if id not in index and unquote(id) not in index]
        where = f"the index {name}".strip()
        if absent and len(absent) == len(sample):
            own = some([document.id for document in islice(index.documents(), 3)])
            raise InputError(
                f"{where} lacks the relevant documents, such as {some(absent[:3])}; its ids are "
                f"like {own}. Name the index of this collection, or build it with --id-field."
            )
        if absent:
            rate = len(absent) / len(sample)
            log.warning(f"{where} lacks {rate:.1%} of the relevant documents: {some(absent[:3])}")


def _search(
    index: "Index", texts: list[str], rankers: "Sequence[Ranker]", k: int, threads: int | None
) -> Iterator[tuple[int, int, list[str]]]:
    """Each query's number, each ranker's number and their hits' ids, in the quickest order."""
    from nearword.core.threads import blocks, map_threads, thread_count
    from nearword.retrieval.ranker import Batched

    unbatched = {}  # searched together, so that a part that they have in common is scored once
    for system, ranker in enumerate(rankers):
        if isinstance(ranker, Batched):
            found = index.search_many(texts, k, ranker, threads=threads)
            yield from ((at, system, hits.ids) for at, hits in enumerate(found))
        else:
            unbatched[system] = ranker
    search = partial(index.search_each, rankers=list(unbatched.values()), k=k)
    for block in blocks(len(texts) if unbatched else 0, 8 * thread_count(threads)):
        for at, each in enumerate(map_threads(search, texts[block], threads), block.start):
            for system, hits in zip(unbatched, each, strict=True):
                yield at, system, hits.ids


def _queries(topics: Topics | str | Path) -> Topics:
    given = topics if isinstance(topics, Mapping) else read_topics(topics)
    queries = {str(topic): query for topic, query in given.items()}
    for topic, query in queries.items():
        if len(query) > limits.QUERY_CHARACTERS:
            raise InputError(
                f"topic {topic} is over the limit of {limits.QUERY_CHARACTERS:,} characters. "
                "Shorten it."
            )
    return queries
