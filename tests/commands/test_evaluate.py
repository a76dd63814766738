import json
import subprocess
import sys
from pathlib import Path

import pytest
import pytrec_eval

from nearword import Index
from nearword.store.derived import base

TEXTS = {
    "d1": "wing flutter at high speed",
    "d2": "flutter of panels and of shells in a long report on many other matters",
    "d3": "heat transfer in slabs",
    "d4": "wings and heat shields",
}
RECORDS = [{"id": id, "text": text} for id, text in TEXTS.items()]


@pytest.fixture
def files(cli):
    Index.build(RECORDS, ".nearword", model="none").close()
    Path("topics").write_text("001\twing flutter\n002\theat\n003\tzebra\n")
    Path("qrels").write_text("1 0 d2 2\n1 0 d4 0\n2 0 d3 1\n3 0 d1 1\n")


def test_run_then_eval_then_compare_agree(cli, files):
    written = cli("run", "topics", "--ranker", "ql", "--tag", "my run")
    assert written.out.startswith("001 Q0 d1 1 -") and written.out.endswith(" my%20run\n")
    assert "topics with no hits: 003" in written.err
    assert cli("run", "topics", "--ranker", "ql", "--tag", "my run", "-o", "run").out == ""
    assert Path("run").read_text() == written.out

    run = pytrec_eval.parse_run(line.lstrip("0") for line in written.out.splitlines())
    qrels = pytrec_eval.parse_qrel(Path("qrels").read_text().splitlines())
    theirs = pytrec_eval.RelevanceEvaluator(qrels, ["map"]).evaluate(run)
    mean = pytest.approx(sum(values["map"] for values in theirs.values()) / 3)
    evaluated = cli("eval", "qrels", "run", "-m", "map", "--json")
    assert evaluated.records == [{"run": "run", "AP": mean, "topics": 3}]
    assert cli("compare", "topics", "qrels", "--ranker", "ql", "--json").records[0]["AP"] == mean


def test_eval_prints_each_topic_and_tests_several_runs(cli, files):
    cli("run", "topics", "-o", "run")
    records = cli("eval", "qrels", "run", "run", "-m", "R@10", "--per-query", "--json").records
    values = [(record["query"], record["R@10"]) for record in records]
    assert values == [("1", 1), ("2", 1), ("3", 0), ("all", 2 / 3)] * 2
    assert records[-1]["versus"]["R@10"]["p_t"] == 1
    table = cli("eval", "qrels", "run", "run", "-m", "R@10").out
    assert table.splitlines()[2].split() == ["run", "(2)", "0.6667", "0/3/0", "1.000"]
    assert "3 topics scored" in table


@pytest.mark.parametrize(
    ("form", "start"), [("csv", "ranker,"), ("markdown", "| ranker |"), ("latex", "% 3 topics")]
)
def test_table_formats(cli, files, form, start):
    assert cli("compare", "topics", "qrels", "--format", form).out.startswith(start)


def test_eval_reads_a_pipe_and_loads_no_numba(cli, files):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "nearword",
        "eval",
        Path("qrels").resolve(),
    ]
    done = subprocess.run(
        [*command, "-", "--json"],
        input="1 Q0 d2 1 1 t\n",
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert json.loads(done.stdout)["AP"] == 1 / 3
    imported = set(done.stderr.split())
    assert "nearword.eval" in imported and not imported & {"numba", "numpy"}


def test_compare_takes_several_indexes_and_records_their_options(cli, files):
    Index.build(RECORDS, "plain", model="none", stem=False).close()
    both = "compare", "topics", "qrels", "-i", ".nearword", "-i", "plain", "--ranker", "bm25"
    first, second = cli(*both, "--json").records
    assert (first["index"], second["index"], second["ranker"]) == (".nearword", "plain", "bm25")
    assert (first["options"]["stem"], second["options"]["stem"]) == (True, False)
    assert "plain: stem=False." in cli(*both).out


def test_compare_of_all_rankers_says_which_it_left_out(cli, files, monkeypatch):
    with monkeypatch.context() as large:  # as on a collection too large to prepare them unasked
        large.setattr("nearword.indexer.writer.QUICK_WHEN_INDEXING", 0)
        Index.build(RECORDS, "learned", min_count=1).close()
    monkeypatch.setattr(base, "QUICK_WHEN_SEARCHING", 0)
    monkeypatch.setenv("NEARWORD_INDEX", "learned")
    outcome = cli("compare", "topics", "qrels", "--json", "--report", "report.html")
    assert outcome.status == 0, outcome.err
    rankers = [record["ranker"] for record in outcome.records]
    assert rankers[0] == "bm25" and "cosine" in rankers and "kl" not in rankers
    assert "left out kl" in outcome.err and "--prepare" in outcome.err
    assert Path("report.html").exists()
    assert cli("compare", "topics", "qrels", "--ranker", "kl").status == 1


def test_the_report_has_a_curve_for_a_sum(cli, files):
    cli("compare", "topics", "qrels", "--ranker", "bm25 + ql", "--report", "report.html")
    assert "(1-w)*bm25 + w*ql at 0.5" in Path("report.html").read_text("utf-8")


def test_tune_changes_the_default_only_with_save(cli, files, monkeypatch):
    # Only a weaker length penalty puts the long document first.
    Index.build([*RECORDS, {"id": "d5", "text": TEXTS["d2"] + " heat heat"}], "tuned", model="none")
    Path("qrels").write_text("1 0 d1 1\n2 0 d5 1\n3 0 d1 1\n")
    monkeypatch.setenv("NEARWORD_INDEX", "tuned")
    tune = "tune", "topics", "qrels", "--folds", "3", "-m", "AP"
    assert "held out, 3 folds" in cli(*tune).out
    assert str(Index.open("tuned").default_ranker) == "bm25"
    (tuning,) = cli(*tune, "--save", "--json").records
    assert tuning["fitted"] > tuning["before"]
    assert str(Index.open("tuned").default_ranker) == tuning["ranker"]
    after = cli("compare", "topics", "qrels", "--ranker", "default", "--json").records[0]
    assert after["AP"] == tuning["fitted"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run topics -o kept --ranker bm26", 2, "unknown ranker"),
        ("run nowhere -o kept", 1, "nowhere: cannot be read"),
        ("run topics -o topics", 2, "is one of the inputs"),
        ("eval qrels kept --report kept", 2, "is one of the inputs"),
        ("eval kept qrels", 1, "Name the judgments before the runs"),
        ("eval qrels topics", 1, "line 1: '001\\twing flutter' is not a line of a run"),
        ("eval qrels kept -m F1", 2, "unknown measure"),
        ("eval qrels kept --alpha 5", 2, "alpha"),
        ("eval qrels kept --json --format csv", 2, "choose one"),
        ("compare topics", 2, "name the judgments"),
        ("compare topics qrels --topic-field narrative", 2, "no narrative"),
        ("compare topics qrels --ranker cosine --report kept", 2, "needs word vectors"),
    ],
)
def test_a_mistake_gets_one_message_and_costs_no_file(cli, files, arguments, status, message):
    Path("kept").write_text("1 Q0 d1 1 1 old\n")
    outcome = cli(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert message in outcome.err
    assert Path("kept").read_text() == "1 Q0 d1 1 1 old\n"


@pytest.mark.parametrize(
    ("name", "documents", "topics", "qrels"),
    [
        ("cranfield", "cran.all.1400", "cran.qry", "cranqrel"),
        ("cisi", "CISI.ALL", "CISI.QRY", "CISI.REL"),
    ],
)
def test_published_collections_score_as_their_converted_forms(
    cli, data, name, documents, topics, qrels
):
    published, converted = data / "original" / name, data / "collections" / name
    Index.build(published / documents, "published", model="none").close()
    Index.build(converted / "corpus.jsonl", "converted", model="none").close()
    compare = "compare", "--ranker", "bm25", "--json"
    as_published = *compare, published / topics, published / qrels, "-i", "published"
    if name == "cranfield":
        refused = cli(*as_published)
        assert refused.status == 1 and "--number-by-position" in refused.err
    (ours,) = cli(*as_published, "--number-by-position").records
    (expected,) = cli(*compare, converted, "-i", "converted").records
    for measure in ("nDCG@10", "AP"):
        assert ours[measure] == pytest.approx(expected[measure], abs=0.01)
