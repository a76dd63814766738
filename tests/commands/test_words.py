import numpy as np
import pytest

from nearword import Index
from nearword.embeddings.vectors import WordVectors


@pytest.fixture
def royal(tmp_path):
    rows = {"man": [1, 0, 0], "woman": [0, 1, 0], "king": [1, 0, 1], "queen": [0, 1, 1]}
    rows["\x1b[2Jjester"] = [-1, 0, 0.1]
    WordVectors(list(rows), np.array(list(rows.values()))).save(tmp_path / "royal.bin")
    return "--vectors", tmp_path / "royal.bin"


def test_sums_and_analogies(cli, royal):
    quoted = cli("words", "similar", "king - man + woman", *royal, "--json", "-k", 1).records
    assert quoted == [{"rank": 1, "word": "queen", "similarity": pytest.approx(0.9586, abs=1e-4)}]
    unquoted = cli("words", "similar", *["King", "-", "man", "+", "woman"], *royal)
    assert unquoted == cli("words", "analogy", "man", "king", "woman", *royal)
    assert unquoted.out.split()[2:5] == ["queen", "0.959", "\ufffd[2Jjester"]


def test_an_unknown_word_fails_with_a_suggestion(cli, royal):
    outcome = cli("words", "similar", "queens", *royal)
    assert (outcome.status, outcome.out) == (1, "")
    assert "Did you mean 'queen'?" in outcome.err


def test_evaluate_reports_sections_and_coverage(cli, royal, tmp_path):
    (tmp_path / "q").write_text(": family\nman woman king queen\n: cities\na b c d\n")
    (tmp_path / "r").write_text("man king 8\nman woman 5\n")
    scores = cli("words", "evaluate", "q", "r", *royal, "--json").records
    assert [(s["file"], s["section"], s["value"], s["coverage"]) for s in scores] == [
        ("q", "family", 1, 1),
        ("q", "cities", None, 0),
        ("q", "total", 1, 0.5),
        ("r", "total", pytest.approx(1), 1),
    ]
    lines = cli("words", "evaluate", "q", *royal).out.splitlines()
    assert lines[-1].split() == ["q", "accuracy", "1.000", "1", "of", "2", "50%"]


def test_export_converts_but_never_over_its_source(gensim, cli, royal):
    assert (
        cli("words", "export", *royal, "-o", "g.txt", "--format", "glove", "--limit", 2).status == 0
    )
    theirs = gensim.KeyedVectors.load_word2vec_format("g.txt", no_header=True)
    assert theirs.index_to_key == ["man", "woman"]
    assert cli("words", "export", *royal, "-o", royal[1], "--limit", 2).status == 2
    assert len(WordVectors.load(royal[1])) == 5


def test_an_index_takes_any_form_of_a_word_and_shows_real_words(cli):
    texts = ["batteries supply voltages", "libraries lend stories"] * 10
    Index.build(texts, ".nearword", model="lsa", refine=False).close()
    nearest = cli("words", "similar", "Battery", "--json", "-k", 2).records
    assert {each["word"] for each in nearest} == {"supply", "voltages"}
    assert cli("words", "export", "-o", "v.vec").status == 0
    assert sorted(WordVectors.load("v.vec")) == sorted(" ".join(texts[:2]).split())
