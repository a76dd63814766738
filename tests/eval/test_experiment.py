import random
from statistics import fmean

import pytest

from nearword import Index
from nearword.errors import InputError, UsageError
from nearword.eval import Experiment, evaluate, search_topics, write_run
from nearword.eval.settings import interpolations, settings
from nearword.eval.tuning import cross_validate
from nearword.retrieval.parsing import parse_ranker

MEASURES = "nDCG@10 AP Bpref"
WORDS = [f"w{number}" for number in range(30)]


@pytest.fixture(scope="module")
def collection():
    """Short documents on few words, so that scores tie. Each topic has a document's id."""
    rng = random.Random(0)
    texts = {f"d {n}": " ".join(rng.choices(WORDS, k=rng.randint(2, 9))) for n in range(120)}
    topics = {id: " ".join(texts[id].split()[:3]) for id in list(texts)[:20]} | {"lost": "unknown"}
    qrels = {
        topic: {id: rng.randint(0, 2) for id in rng.sample(list(texts), 30)} for topic in topics
    }
    index = Index.build([{"id": id, "text": text} for id, text in texts.items()], model="none")
    return index, topics, qrels


def means(collection, ranker, measures):
    index, topics, qrels = collection
    return evaluate(qrels, dict(search_topics(index, topics, ranker)), measures).means


@pytest.mark.parametrize("skip_own_id", [False, True])
def test_compare_equals_eval_of_the_written_runs(collection, tmp_path, skip_own_id):
    index, topics, qrels = collection
    rankers = ["ql", "bm25", "0.5*bm25 + 0.5*tfidf", "bm25(b=0.1)"]
    experiment = Experiment(topics, qrels, k=15, skip_own_id=skip_own_id)
    comparison = experiment.compare(index, rankers, MEASURES)
    for ranker, system in zip(rankers, comparison.systems, strict=True):
        run = dict(search_topics(index, topics, ranker, 15, skip_own_id=skip_own_id))
        assert max(map(len, run.values())) == 15
        assert any(topic in hits for topic, hits in run.items()) != skip_own_id
        write_run(run, tmp_path / "run")
        assert system.evaluation.per_topic == evaluate(qrels, tmp_path / "run", MEASURES).per_topic


def test_a_weight_curve_runs_from_one_pure_ranker_to_the_other(collection):
    index, topics, qrels = collection
    comparison = Experiment(topics, qrels).compare(
        index, ["bm25", "ql", "0.7*bm25 + 0.3*ql"], "nDCG@10", weight_curves=True
    )
    (curve,) = comparison.weight_curves
    assert curve.name == "(1-w)*bm25 + w*ql"
    assert [curve.means[w] for w in (0, 1, 0.3)] == [
        m["nDCG@10"] for m in comparison.means.values()
    ]


def test_interpolation_keeps_the_proportions_of_the_other_parts():
    name, rankers = interpolations(parse_ranker("raw(3*bm25 + tfidf + ql)"))
    assert name == "raw((1-w)*(0.75*bm25 + 0.25*tfidf) + w*ql)"
    assert rankers[0.5] == parse_ranker("raw(0.375*bm25 + 0.125*tfidf + 0.5*ql)")


def test_the_part_that_finds_codes_is_never_tuned_away():
    start = parse_ranker("0.7*bm25 + 0.3*cosine + exact")
    name, by_weight = interpolations(start)
    assert name == "(1-w)*bm25 + w*cosine"
    assert {each.parts[-1] for each in [*settings(start, 50), *by_weight.values()]} == {
        start.parts[-1]
    }


def test_relevant_documents_that_the_index_lacks_are_named(collection, caplog):
    index, _, _ = collection
    Experiment({"1": "w1"}, {"1": {"d 1": 1, "gone": 1}}).compare(index, "bm25")
    assert "lacks 50.0% of the relevant documents: gone" in caplog.text
    with pytest.raises(InputError, match=r"such as gone; its ids are like d 0"):
        Experiment({"1": "w1"}, {"1": {"gone": 1}}).compare(index, "bm25")


def test_each_figure_of_a_tuning_can_be_reproduced(collection):
    index, topics, qrels = collection
    tuning = Experiment(topics, qrels).tune(index, "bm25 + ql", "AP", folds=3, trials=30)
    assert tuning.before == pytest.approx(means(collection, "bm25 + ql", "AP")["AP"])
    assert tuning.fitted == pytest.approx(means(collection, str(tuning.ranker), "AP")["AP"])
    assert tuning.fitted > tuning.before
    assert sorted(topic for fold in tuning.folds for topic in fold.topics) == sorted(topics)
    run = {}
    for fold in tuning.folds:
        run |= search_topics(index, {topic: topics[topic] for topic in fold.topics}, fold.ranker)
    assert tuning.held_out == pytest.approx(evaluate(qrels, run, "AP").means["AP"])


def test_held_out_topics_take_no_part_in_the_choice():
    # Each ranker is perfect on one topic, which no other topic would lead to.
    values = {str(topic): [0.1, *(float(n == topic) for n in range(4))] for topic in range(4)}
    tuning = cross_validate(["start", *"abcd"], values, "AP", folds=4, seed=0)
    assert (tuning.before, tuning.held_out, tuning.fitted) == (0.1, 0, 0.25)
    assert fmean(fold.mean for fold in tuning.folds) == 0


def test_settings_cover_a_small_grid_and_sample_a_large_one():
    start = parse_ranker("0.5*bm25 + 0.5*ql")
    weights = {ranker.parts[0][0] for ranker in settings(start, 100, weights_only=True)}
    assert weights == {tenth / 10 for tenth in range(11)}
    nested = parse_ranker("0.6*raw(bm25 + 0.2*ql) + 0.4*feedback(bm25)")
    sample = settings(nested, 80, seed=1)
    assert sample[0] == nested
    assert len(set(sample)) == 80
    assert sample == settings(nested, 80, seed=1)
    assert [parse_ranker(str(ranker)) for ranker in sample] == sample
    assert len({ranker.parts[1][1].inner for ranker in sample}) > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 22}, "21 judged topics into 22 folds"),
        ({"measure": "P.5,10"}, "one measure"),
        ({"ranker": "tfidf"}, "nothing to tune"),
    ],
)
def test_tuning_that_makes_no_sense(collection, options, message):
    index, topics, qrels = collection
    with pytest.raises(UsageError, match=message):
        Experiment(topics, qrels).tune(index, **options)
