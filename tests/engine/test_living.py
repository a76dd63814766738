"""Adding, replacing and deleting."""

import numpy as np
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearword import Document, Index, InputError, StoreError, UsageError
from nearword.indexer import builder
from tests.samples import scored, topical

WORDS = st.lists(st.sampled_from("cat cats dog the fish bird run running".split()), max_size=8)
IDS = st.sampled_from("abcdefghijkl")
STEPS = st.tuples(st.dictionaries(IDS, WORDS, max_size=4), st.lists(IDS, max_size=3), st.booleans())


@settings(max_examples=40)
@given(st.lists(STEPS, max_size=14))
def test_any_history_equals_a_fresh_build(tmp_path_factory, history):
    path, live = tmp_path_factory.mktemp("index"), {}
    index = Index.build([], path, model="none", language="en")
    for added, deleted, reopen in history:
        records = {
            id: {"id": id, "text": " ".join(words), "n": len(words)} for id, words in added.items()
        }
        index.update(records.values(), deleted)
        live = {id: record for id, record in live.items() if id not in deleted} | records
        index = Index.open(path) if reopen else index
    assert {d.id: d.record() for d in index.documents()} == {
        id: r | {"title": ""} for id, r in live.items()
    }
    fresh = Index.build(live.values(), model="none", language="en")
    for ranker in ("bm25", "tfidf", "ql"):
        for query in ("cat", "dog run dog", "fish bird cats"):
            assert index.search(query, 20, ranker) == fresh.search(query, 20, ranker)
    assert index.info()["terms"] == fresh.info()["terms"]
    index.check()


def test_a_build_of_many_segments_ranks_as_one(monkeypatch):
    whole = Index.build(topical(), model="none")
    monkeypatch.setattr(builder, "SEGMENT_CHARACTERS", 8000)
    monkeypatch.setattr(builder, "BATCH_CHARACTERS", 2000)
    split = Index.build(topical(), model="none")
    assert split.info()["segments"] > 3
    assert split.search("rocket tax", 100) == whole.search("rocket tax", 100)
    with pytest.raises(InputError, match="twice"):
        Index.build([*topical(), {"id": "d0", "text": "again"}], model="none")


def test_disk_use_and_segments_stay_bounded_under_churn(tmp_path):
    records, random = topical(300), np.random.default_rng(0)
    index = Index.build(records, tmp_path, dim=16)
    start = sum(file.stat().st_size for file in tmp_path.iterdir())
    for _ in range(200):
        index.add(records[at] for at in random.choice(300, 3, replace=False))
        assert len(index._searcher().snapshot.segments) <= 9
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 2.5 * start
    assert len(index) == 300
    assert {hit.fields["topic"] for hit in index.search("rocket", 70, "smooth")} == {"space"}


def test_an_index_may_start_empty(tmp_path):
    index = Index.build([], tmp_path / "a")
    index.add(["first words", "other text"])
    index.add(["more words"])
    assert len(index) == len(index.search("words", ranker="cosine")) == 3
    assert sorted(index.search("words", 2, "0.5*bm25 + 0.5*cosine").ids) == ["0", "2"]
    created = Index.open(tmp_path / "b", create=True)
    created.add(topical(20))
    assert Index.open(tmp_path / "b").related("rocket")


def test_a_deleted_document_feeds_nothing_and_a_rebuild_erases_it(tmp_path):
    secret = {"id": "secret", "text": "rocket orbit zanzibar " * 4, "note": "zanzibar"}
    index = Index.build([*topical(40), secret], tmp_path, dim=16)
    assert "zanzibar" in dict(index.related("rocket", 100))
    assert index.delete(["secret", "never there"]) == 1
    assert not any(index.search("zanzibar", ranker=each) for each in [*index.rankers, "default"])
    assert "zanzibar" not in dict(index.related("rocket", 100))
    assert index.suggest("zanzibr") is None
    assert any(b"zanzibar" in file.read_bytes() for file in tmp_path.iterdir())
    index.rebuild()
    assert not any(b"zanzibar" in file.read_bytes() for file in tmp_path.iterdir())
    assert [reader.dead for reader in index._searcher().snapshot.segments] == [0]


def test_a_failed_update_changes_nothing(tmp_path):
    index = Index.build(["one"], tmp_path, model="none")
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError):
        index.update(["fine", 3.5], delete=["0"])
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert index.search("one").ids == ["0"]


def test_hits_outlive_their_commit_and_refresh_sees_a_new_one(tmp_path):
    reader = Index.build([Document("a", "old text")], tmp_path, model="none")
    hits = reader.search("text")
    Index.open(tmp_path).add([Document("a", "new text")])
    assert reader.get("a").text == "old text"
    assert (reader.refresh(), reader.refresh()) == (True, False)
    assert reader.get("a").text == "new text"
    reader.close()
    assert hits[0].snippet == "old text"
    with pytest.raises(StoreError, match="closed"):
        reader.search("text")


def test_build_refuses_to_overwrite_unless_told(tmp_path):
    Index.build(["old"], tmp_path, model="none")
    with pytest.raises(StoreError, match="overwrite=True"):
        Index.build(["new"], tmp_path, model="none")
    assert Index.open(tmp_path).search("old")
    assert not Index.build(["new"], tmp_path, model="none", overwrite=True).search("old")


def test_one_record_or_one_id_is_not_taken_for_a_list():
    index = Index.build(["a b heat"], model="none")
    for change in (
        lambda: index.add({"id": "x", "text": "y"}),
        lambda: index.add("xy"),
        lambda: index.add(pyarrow.table({"text": ["y"]})),
        lambda: index.delete("0"),
        lambda: index.delete(index.search("heat")),
        lambda: index.search_many({"topic": "b"}),
    ):
        with pytest.raises(UsageError, match=r"give (a list of|an id)"):
            change()


def test_options_may_be_numpy_numbers(tmp_path):
    options = {"dim": np.int64(16), "rate": np.float32(0.25), "threads": np.int64(1)}
    Index.build(["heat shields " * 9] * 2, tmp_path, **options)
    kept = Index.open(tmp_path).info()["options"]
    assert (kept["dim"], kept["rate"]) == (16, 0.25)


@pytest.mark.parametrize("option", [{"stem": "no"}, {"language": ["de", "en"]}, {"shards": "2"}])
def test_an_option_of_the_wrong_type_is_refused(option):
    with pytest.raises(UsageError, match=f"--{next(iter(option))} must be"):
        Index.build(["heat"], **option)


def test_the_same_input_and_seed_give_the_same_files(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        Index.build(topical(40), tmp_path / name, seed=seed, dim=16)
    a, b, c = ((tmp_path / name / "nearword.json").read_bytes() for name in "abc")
    assert a == b != c  # a part's name is a checksum of its contents


@pytest.mark.parametrize(
    "options",
    [{"model": m} for m in ("cbow", "glove", "svd", "lsa", "nnlm", "rnnlm")] + [{"refine": False}],
)
def test_every_ranker_runs_on_every_model(options):
    index = Index.build(topical(), dim=16, **options)
    for ranker in [*index.rankers, "default"]:
        assert index.search("rocket orbit", 1, ranker)[0].fields["topic"] == "space"


def test_queries_get_the_indexs_phrases():
    records = [
        r | {"text": r["text"] + " mountain view" * (r["topic"] == "space")} for r in topical()
    ]
    index = Index.build(records, phrases=True, dim=16)
    assert "mountain_view" in index.word_vectors().words
    hits = index.search("Mountain Views", 30, "cosine")
    assert {hit.fields["topic"] for hit in hits} == {"space"}
    assert hits[0].explanation[0].term == "mountain views"
    assert scored(index.search("view mountain", ranker="cosine")) == {}
