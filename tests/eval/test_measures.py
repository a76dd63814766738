import random

import pytest
import pytrec_eval

from nearword.errors import UsageError
from nearword.eval import Measure, evaluate, parse_measures

TREC_NAMES = [
    *("map", "map_cut_5", "map_cut_100", "ndcg", "ndcg_cut_5", "ndcg_cut_10", "ndcg_cut_1000"),
    *("P_5", "P_10", "P_1000", "recall_5", "recall_100", "recip_rank", "Rprec", "bpref"),
    *("success_1", "success_5", "success_10"),
]


def at_level(name, level):
    (measure,) = parse_measures(name)
    return Measure(measure.name, measure.cutoff, 1 if measure.name == "nDCG" else level)


def random_case(seed):
    """Ties, near-ties that float32 merges, and grades of every sign."""
    rng = random.Random(seed)
    ids = [*map(str, range(25)), "007", "a", "B", "é", "猫", "😀", "\uff5e", "d-1", "d_1"]
    scores = [0.0, -0.0, 1.0, 1.0 + 1e-9, 2.5, -100.000001, -100.000002, 1e-50, 1e30]
    qrels, run = {}, {}
    for topic in map(str, range(30)):
        grades = rng.choice([(0,), (1,), (0, 1), (-2, -1, 0, 0, 0, 1, 2, 3)])
        qrels[topic] = {id: rng.choice(grades) for id in rng.sample(ids, rng.randint(1, 25))}
        qrels[topic]["judged"] = 0  # pytrec_eval crashes on a topic with only negative grades
        run[topic] = {id: rng.choice(scores) for id in rng.sample(ids, rng.randint(1, 30))}
    return qrels, run


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("seed", range(10))
def test_measures_equal_pytrec_eval_on_runs_full_of_ties(seed, level):
    qrels, run = random_case(seed)
    expected = pytrec_eval.RelevanceEvaluator(qrels, TREC_NAMES, level).evaluate(run)
    measures = [at_level(name, level) for name in TREC_NAMES]
    ours = evaluate(qrels, run, measures).per_topic
    for name, measure in zip(TREC_NAMES, measures, strict=True):
        theirs = {topic: values[name] for topic, values in expected.items()}
        assert ours[str(measure)] == pytest.approx(theirs, abs=1e-9), name


@pytest.mark.parametrize(
    ("output", "qrels", "run", "level", "lines"),
    [
        ("out.test", "qrels.test", "results.test", 1, 13),
        ("out.test", "qrels.test.with-comments", "results.test", 1, 13),
        ("out.test.aq", "qrels.test", "results.test", 1, 176),
        ("out.test.aqc", "qrels.test", "results.trunc", 1, 176),
        ("out.test.aql", "qrels.rel_level", "results.test", 2, 176),
    ],
)
def test_measures_equal_the_outputs_that_trec_eval_ships(data, output, qrels, run, level, lines):
    folder = data / "formats" / "trec_eval"
    expected = {}
    for name, topic, value in map(str.split, (folder / output).read_text().splitlines()):
        if name in TREC_NAMES or name.startswith(("map_", "ndcg_cut", "P_", "recall_")):
            expected[at_level(name, level), topic] = value
    assert len(expected) == lines
    ours = evaluate(folder / qrels, folder / run, [measure for measure, _ in expected])
    for (measure, topic), value in expected.items():
        values = ours.per_topic[str(measure)] | {"all": ours.means[str(measure)]}
        assert f"{values[topic]:.4f}" == value, (measure, topic)


def test_reciprocal_rank_stops_at_its_cutoff():
    run = {"1": {"a": 3, "b": 2, "c": 1}}
    assert evaluate({"1": {"c": 1}}, run, "RR@2 RR@3").means == {"RR@2": 0, "RR@3": 1 / 3}


def test_interpolated_precision_equals_pytrec_eval():
    qrels, run = random_case(0)
    # trec_eval rounds recall x count, which is exact when the count is 10.
    qrels = {topic: dict.fromkeys(map(str, range(10)), 1) for topic in qrels}
    by_topic = pytrec_eval.RelevanceEvaluator(qrels, ["iprec_at_recall"]).evaluate(run).values()
    expected = [
        sum(values[f"iprec_at_recall_{tenth / 10:.2f}"] for values in by_topic) / len(by_topic)
        for tenth in range(11)
    ]
    assert evaluate(qrels, run).interpolated_precision() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("nDCG@10", "nDCG@10"),
        ("NDCG@10 ndcg_cut.10 ndcg_cut_10", "nDCG@10"),
        ("map, MRR@10,recip_rank", "AP RR@10 RR"),
        ("P.5,10 recall_100", "P@5 P@10 R@100"),
        ("AP(rel=2)@100 bpref RPrec success_1", "AP(rel=2)@100 Bpref Rprec Success@1"),
    ],
)
def test_spellings(text, names):
    assert [str(measure) for measure in parse_measures(text)] == names.split()


@pytest.mark.parametrize(
    "text", ["", "F1", "P", "P@0", "P@-1", "P@x", "Rprec@5", "ndcg_cut", "nDCG(rel=2)", "AP(rel=0)"]
)
def test_a_bad_measure_is_a_usage_error(text):
    with pytest.raises(UsageError):
        parse_measures(text)
