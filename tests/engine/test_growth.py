"""An index that grows by `add` looks after its own training and its language."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from benchmarks import growth
from nearword import Index, UsageError, WordVectors
from nearword.engine import trainer
from nearword.indexer import writer
from tests.folders import make
from tests.samples import TOPICS, topical

ENGLISH = [f"The houses of the war were burning, and {n} children were running." for n in range(30)]
RUSSIAN = [f"Дети бегали по улицам, и {n} собак не было на них с книгами." for n in range(30)]
GERMAN = [
    "Die Häuser der Stadt sind alt, und die Kinder spielen in den Gärten.",
    "Er hat sich mit einem Hund auf dem Weg zu uns nicht nur für sie aus ihr gefreut, weil es ist.",
]
BIRDS = "heron finch wren crane robin swift egret plover".split()


@pytest.fixture
def held(monkeypatch):
    """Training that runs beside the test, and goes on only when this event is set."""
    go, real = threading.Event(), writer.train_model

    def train_model(*arguments):
        if threading.current_thread() is not threading.main_thread():
            assert go.wait(60)
        return real(*arguments)

    monkeypatch.setattr(writer, "train_model", train_model)
    monkeypatch.setattr(trainer, "QUICK_TERMS", 0)
    yield go
    go.set()


def purity(index):
    """The share of each topic's words' nearest words that are of the same topic."""
    topics = [words.split() for words in TOPICS.values()]
    return np.mean([near in own for own in topics for w in own for near, _ in index.related(w, 5)])


def assert_whole(index, **options):
    """It holds what a fresh build of its documents does, with a vector for each."""
    index.check()
    fresh = Index.build(index.documents(), model="none", **options)
    for query in ("rocket tax", "книга дети", "house run"):
        assert index.search(query, 500, "bm25") == fresh.search(query, 500, "bm25")
    assert index.document_vectors()[1].any(axis=1).all()


@pytest.mark.parametrize("start", ["create", "empty", "memory"])
def test_it_trains_as_it_grows(tmp_path, start):
    path = None if start == "memory" else tmp_path
    index = Index.open(path, create=True) if start == "create" else Index.build([], path, dim=16)
    index.add(["An unrelated note"])
    records = topical(500)
    for first in range(0, len(records), 25):
        index.add(records[first : first + 25])
        index.wait()
    assert (index.info()["outgrown"], str(index.default_ranker)) == (False, "blend")
    assert purity(index) > purity(Index.build(records, dim=index.info()["dimensions"])) - 0.05


def test_a_new_topic_calls_for_training_sooner_than_more_of_the_same():
    index = Index.build(topical(600), dim=16)
    vector, before = index.word_vectors()["rocket"], purity(index)
    index.add(record["text"] for record in topical(30, seed=1))
    assert (index.word_vectors()["rocket"] == vector).all()
    index.add(" ".join(BIRDS[n % 8 :] + BIRDS[: n % 5]) for n in range(60))
    index.wait()
    assert {word for word, _ in index.related("heron", 4)} <= set(BIRDS)
    assert purity(index) > before - 0.05


def test_until_it_has_trained_the_default_leans_on_what_the_vectors_cover(held):
    index = Index.build(topical(100), dim=16)
    index.add([" ".join(BIRDS)] * 40)
    assert str(index.default_ranker) == "blend(meaning=0.15, neighbours=0.325)"
    index.add([" ".join(BIRDS)] * 100)
    assert str(index.default_ranker) == "bm25"
    assert len(index.search("heron", 1000)) == 140
    held.set()
    index.wait()
    assert str(index.default_ranker) == "blend"


@pytest.mark.parametrize("texts", [ENGLISH, RUSSIAN * 3])
def test_writes_beside_a_training_are_kept(tmp_path, held, texts):
    index, other = Index.build(topical(40), tmp_path, dim=16), Index.open(tmp_path)
    index.add([*topical(80, seed=1), *texts])
    for number in range(8):  # enough to merge
        other.update([{"id": f"n{number}", "text": f"rocket {texts[0]}"}], [f"d{number}"])
    other.prepare("kl(temperature=0.5)")
    assert index.info()["outgrown"]
    held.set()
    other.close()
    index.close()
    index = Index.open(tmp_path)
    assert (index.info()["outgrown"], len(index)) == (False, 80 + len(texts))
    assert ("ru" in index.languages) == (texts[0] in RUSSIAN)
    assert any("0.5" in key for key in index._searcher().snapshot.manifest.needs)
    assert_whole(index, language=",".join(index.languages))


def test_a_training_that_a_rebuild_overtook_is_dropped(tmp_path, held):
    index = Index.build(topical(20), tmp_path, dim=16)
    index.add([*topical(60), {"id": "secret", "text": "zanzibar"}])
    other = Index.open(tmp_path)
    other.delete(["secret"])
    other.rebuild(dim=8)
    held.set()
    index.wait()
    assert index.info()["dimensions"] == 8
    assert not any(b"zanzibar" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_program_may_end_while_it_trains_and_index_catches_up(tmp_path):
    Index.build(topical(20), tmp_path, dim=16)
    program = (
        "import sys; from nearword import Index; from nearword.engine import trainer;"
        "from nearword.indexer.model import training; from tests.samples import topical;"
        "training.TOKEN_VISITS = 10**9; trainer.QUICK_TERMS = 0;"
        "Index.open(sys.argv[1]).add(topical(6000))"
    )
    root = Path(__file__).parents[2]
    ended = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, cwd=root)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (0, 1)
    assert b"ended while its index was training" in ended.stderr
    index = Index.open(tmp_path)
    assert (len(index), index.sync().trained, index.info()["outgrown"]) == (6000, True, False)


def test_a_training_that_fails_loses_nothing_and_is_not_tried_at_each_add(tmp_path, caplog):
    WordVectors(["rocket", "oven"], [[1.0, 0], [0, 1]]).save(tmp_path / "v.bin")
    index = Index.build(topical(10), vectors=tmp_path / "v.bin")
    (tmp_path / "v.bin").unlink()
    index.add(topical(40))
    index.add(["one more"])
    index.wait()
    assert (len(index), caplog.text.count("Training failed")) == (41, 1)


@pytest.mark.parametrize("model", ["skipgram", "none"])
@pytest.mark.parametrize(
    ("first", "later", "languages", "query"),
    [
        (["Café menu"], ENGLISH, {"en"}, "house"),
        (["Привет"], ENGLISH, {"en"}, "house"),
        (["An unrelated note"], RUSSIAN, {"ru"}, "книга"),
        (ENGLISH, RUSSIAN, {"en", "ru"}, "книга"),
        (ENGLISH, GERMAN * 15, {"de", "en"}, "Garten"),
    ],
)
def test_the_language_follows_the_collection(model, first, later, languages, query):
    index = Index.build(first, model=model)
    for text in later:
        index.add([text])
        index.wait()
    assert set(index.languages) == languages
    assert len(index.search(query, 100, "bm25")) >= 15


def test_a_build_guesses_from_all_of_the_text(tmp_path):
    index = Index.build(ENGLISH * 120 + RUSSIAN * 120, model="none")
    assert set(index.languages) == {"en", "ru"}
    assert len(index.search("книга", 10_000)) == 3600


def test_a_few_documents_in_another_script_keep_their_language_and_stray_words_have_none():
    index = Index.build(RUSSIAN, model="none")
    index.add(ENGLISH * 40)
    index.wait()
    assert (index.languages, len(index.search("книга", 100))) == (("en", "ru"), 30)
    strays = [f"{text} The Python of it" for text in RUSSIAN * 5]
    assert Index.build(strays, model="none").languages == ("ru",)


def test_a_sync_takes_up_a_language_at_once_and_drops_one_at_the_next_training(tmp_path):
    notes = make(tmp_path / "notes", {"en.txt": " ".join(ENGLISH * 60)})
    index = Index.build(notes, model="none")
    make(notes, {f"{number}.txt": " ".join(RUSSIAN[:10]) for number in range(3)})
    index.sync()
    assert index.languages == ("en", "ru")
    (notes / "0.txt").unlink()
    index.sync()
    assert index.languages == ("en", "ru")
    index.retrain()
    assert index.languages == ("en",)


@pytest.mark.parametrize("named_at_first", [False, True])
def test_a_language_that_was_named_stays(named_at_first):
    index = Index.build(ENGLISH[:2], model="none", language="en" if named_at_first else None)
    index.sync(language="en")
    index.add(RUSSIAN)
    index.retrain()
    assert index.languages == ("en",)


def test_an_automatic_id_is_never_given_again(tmp_path):
    given = {"0", "1", "2"}
    Index.build(["a", "b", "c"], tmp_path, model="none")
    for step in range(12):
        index = Index.open(tmp_path)
        index.delete([max(given, key=int)])
        if step % 4 == 0:
            index.rebuild()
        index.add([f"text{step}"])
        (id,) = index.search(f"text{step}").ids
        assert id not in given
        given.add(id)


def test_an_automatic_id_passes_over_given_ones_and_tells_no_count():
    index = Index.build(["a", "b"], model="none")
    index.add({"id": f"other{number}", "text": "x"} for number in range(137))
    index.add([{"id": "2", "text": "c"}, "fourth"])
    assert index.search("fourth").ids == ["3"]


def test_training_from_inside_a_write_is_an_error_even_beside_another(held):
    index = Index.build(topical(20), dim=16)
    index.add(topical(60))

    def records():
        held.set()
        index.retrain()
        yield "more"

    with pytest.raises(UsageError, match="changing the index already"):
        index.add(records())
    index.close()


def test_a_released_index_does_not_give_an_id_again(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "store/format-1", tmp_path / "index")
    index = Index.open(path)
    index.add(["zeppelin"])
    first = index.search("zeppelin").ids[0]
    index.delete([first])
    index.add(["zeppelin"])
    assert index.search("zeppelin").ids[0] != first


@pytest.mark.parametrize("name", ["cranfield", "xquad-ru"])
def test_a_grown_collection_ranks_as_a_full_build(data, name):
    grown = growth.grow(name, seed=1, shuffled=False)
    assert grown.final > growth.full_build(name, seed=1)[0] - 0.01
    assert grown.worst_against_bm25 > -0.005
