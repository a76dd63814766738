"""Rankers that live outside the package."""

import runpy
import sys
from dataclasses import dataclass, make_dataclass
from pathlib import Path

import numpy as np
import pytest

from nearword import Index, UsageError
from nearword.retrieval import presets
from nearword.retrieval.custom import Similarity, register
from nearword.retrieval.parsing import RANKERS, RESERVED
from tests.samples import scored, topical

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "custom_ranker.py"


@dataclass(frozen=True)
class Lucene(Similarity):
    name = "lucene"

    k1: float = 1.2

    def score_term(self, term, freqs, lengths):
        idf = np.log(1 + (term.passages - term.doc_freq + 0.5) / (term.doc_freq + 0.5))
        return idf * freqs / (freqs + self.k1 * (0.25 + 0.75 * lengths / term.mean_length))


def unregister():
    """Forget as much as a new process would."""
    for name in RANKERS.keys() - RESERVED:
        del RANKERS[name]
    presets._default.cache_clear()
    presets._resolve.cache_clear()


@pytest.fixture(autouse=True)
def registry():
    yield
    unregister()


def test_the_example_runs_and_is_the_one_in_the_docs(tmp_path, monkeypatch, capsys):
    for record in topical(12):
        (tmp_path / f"{record['id']}.txt").write_text(record["text"])
    (tmp_path / "zoo.txt").write_text("A quokka.")
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, str(tmp_path), "quokka"])
    runpy.run_path(str(EXAMPLE))
    first, second, *_ = capsys.readouterr().out.splitlines()
    assert first.endswith("zoo.txt") and second.endswith("inl2 quokka")
    source = EXAMPLE.read_text(encoding="utf-8")
    shown = source[source.index("@register") : source.index("\n\nfor hit")]
    assert shown in (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")


def test_bm25_written_as_a_similarity_is_bm25():
    register(Lucene)
    index = Index.build(topical(60), model="none")
    index.update([{"id": "late", "text": "rocket fuel", "year": 2004}], ["d0", "d4"])
    assert "lucene" in index.rankers
    for reader in index, index.view({"year": 2004}):
        for text in "{}", "{}(k1=2)", "0.3*{} + ql":
            own, usual = (
                reader.search("rocket fuel fuel", 99, text.format(name))
                for name in ("lucene", "bm25")
            )
            assert scored(own) == pytest.approx(scored(usual), abs=1e-5) != {}


def test_a_saved_default_waits_for_its_ranker_to_be_registered(tmp_path, caplog):
    register(Lucene)
    Index.build(topical(20), tmp_path / "i", model="none").set_default_ranker("lucene(k1=2)")
    unregister()
    index = Index.open(tmp_path / "i")
    index.add([{"id": "late", "text": "zeppelin"}])
    assert (index.search("zeppelin").ids, index.info()["default_ranker"]) == (["late"], "bm25")
    assert "unknown ranker 'lucene'" in caplog.text
    register(Lucene)
    assert index.default_ranker == Lucene(k1=2)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("bm25", [], "own rankers"),
        ("raw", [], "own rankers"),
        ("InL2", [], "lower case"),
        ("mine", [("K", float, 1.0)], "'K' will not do"),
    ],
)
def test_a_ranker_that_no_text_could_name_is_refused(name, parameters, message):
    kind = make_dataclass("A", parameters, bases=(Lucene,), namespace={"name": name}, frozen=True)
    with pytest.raises(UsageError, match=message):
        register(kind)


def test_a_score_that_is_no_number_is_an_error(topical_index):
    class Broken(Lucene):
        def score_term(self, term, freqs, lengths):
            return freqs * np.nan

    with pytest.raises(UsageError, match="finite"):
        topical_index.search("rocket", ranker=Broken())
