"""Passages, the inverse cloze task, neighbours, and knowledge from outside."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword import Index, InputError, UsageError, WordVectors, limits
from nearword.core.int8 import Int8Vectors
from nearword.indexer.model.cloze import cloze_loss
from nearword.indexer.passages import PASSAGE_CHARACTERS, passage_spans
from nearword.store.derived import graph
from nearword.store.folder import Folder
from nearword.store.snapshot import Snapshot
from tests.samples import TOPICS, topical


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["word ", "End. ", "\n\n", "\f", "京。", "a-b"]), st.integers(1, 400)
        )
    )
)
def test_passages_cover_the_text_and_split_no_word(repeats):
    text = "".join(piece * times for piece, times in repeats)
    passages = [text[start:end] for start, end in passage_spans(text)]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(len(each) <= PASSAGE_CHARACTERS and "\f" not in each for each in passages)
    assert sum(each.count("word") for each in passages) == text.count("word")


def test_the_cloze_gradient_agrees_with_finite_differences():
    sums = np.random.default_rng(0).normal(size=(8, 5))
    steps = 1e-6 * np.eye(sums.size).reshape(-1, *sums.shape)
    expected = [(cloze_loss(sums + step)[0] - cloze_loss(sums - step)[0]) / 2e-6 for step in steps]
    assert cloze_loss(sums)[1].ravel() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("budget", "least_recall"), [(1e9, 0.999), (0, 0.9)])
def test_neighbours_against_exact_search(monkeypatch, budget, least_recall):
    monkeypatch.setattr(graph, "EXACT_COMPARISONS", budget)
    monkeypatch.setattr(graph, "LEAF_PASSAGES", 256)
    random = np.random.default_rng(0)
    points = random.normal(size=(60, 32))[random.integers(60, size=3000)] + random.normal(
        size=(3000, 32)
    )
    vectors, usable = Int8Vectors.zeros(3000, 32), random.random(3000) < 0.9
    vectors.put(slice(3000), points.astype(np.float32))
    cosines = vectors.floats(slice(3000)) @ vectors.floats(slice(3000)).T
    cosines[:, ~usable] = -1
    np.fill_diagonal(cosines, -1)
    targets, _ = graph.nearest(vectors, usable, slice(1000, 3000))
    rows = np.flatnonzero(usable[1000:])
    exact = np.argsort(-cosines[1000:], axis=1)[:, : graph.COUNT]
    shared = [len(set(targets[row]) & set(exact[row])) for row in rows]
    assert np.mean(shared) / graph.COUNT >= least_recall


def edges(path):
    """The similarity of each edge between live documents, by their ids."""
    snapshot, found = Snapshot.latest(Folder(path)), {}
    for reader in snapshot.segments:
        own = graph.NeighbourGraph().of(snapshot, reader)
        targets = own.renumbering(snapshot)[own.targets]
        usable = (targets >= 0) & (own.similarities > 0) & reader.live_passages[:, None]
        for at in map(tuple, np.argwhere(usable)):
            found[reader.segment.id_strings[at[0]], snapshot.ids[targets[at]]] = own.similarities[
                at
            ]
    return found


def test_a_merge_keeps_the_edges_into_what_it_moves(tmp_path):
    records = topical(440)
    index = Index.build(records[:360], tmp_path, dim=16)
    index.add(records[360:])
    index.retrain()  # so that each segment has edges into the other
    before = edges(tmp_path)
    for first in (360, 386):  # each time, the small segment has lost enough to be written again
        index.delete([f"d{number}" for number in range(first, first + 26)])
        large = {f"d{number}" for number in range(360)}
        expected = {(a, b): s for (a, b), s in before.items() if a in large and b in index}
        assert any(b not in large for _, b in expected)
        assert {pair: s for pair, s in edges(tmp_path).items() if pair[0] in large} == expected
    index.check()


def test_a_new_language_gives_the_terms_of_a_fresh_build(tmp_path):
    texts = ["Дети бегали по улицам, и собак не было на них."] * 50
    texts.append("я" * (limits.QUERY_CHARACTERS + 10))
    index = Index.build(["the plain words"], tmp_path / "grown", model="none")
    index.update(texts, ["0"])
    index.retrain()
    Index.build(texts, tmp_path / "fresh", model="none")
    grown, fresh = (Snapshot.latest(Folder(tmp_path / name)) for name in ("grown", "fresh"))
    assert grown.analyzer.languages == ("ru",)
    assert grown.segments[0].segment.terms.strings() == fresh.segments[0].segment.terms.strings()


def test_pretrained_vectors_bring_what_the_documents_cannot_teach(tmp_path, caplog):
    words = ["Cars", "automobile", "banana", "fruits", "unused"]
    vectors = np.array([[1, 0.1, 0], [1, 0, 0], [0, 1, 0.1], [0, 1, 0], [0, 0, 1]])
    WordVectors(words, vectors).save(tmp_path / "v.bin")
    with caplog.at_level("INFO", "nearword"):
        index = Index.build(
            ["car", "automobile", "banana kiwi", "fruit"], vectors=tmp_path / "v.bin"
        )
    assert "covers 4 of 5 terms" in caplog.text
    assert index.search("car").ids[:2] == ["0", "1"]
    assert index.related("kiwi", 1)[0].word == "banana"
    with pytest.raises(InputError, match="none of the documents' words"):
        Index.build(["other things"], vectors=tmp_path / "v.bin")
    with pytest.raises(UsageError, match="--dim"):
        Index.build(["car"], vectors=tmp_path / "v.bin", dim=50)


def test_any_function_may_be_the_encoder(tmp_path):
    encoded = []

    def encode(texts):
        encoded.extend(texts)
        known = [[*words.split(), topic] for topic, words in TOPICS.items()]
        return [[sum(word in own for word in text.split()) for own in known] for text in texts]

    index = Index.build(topical(40), tmp_path, encoder=encode, dim=16)
    assert "encoder" in str(index.default_ranker)
    assert {hit.fields["topic"] for hit in index.search("music")} == {"music"}
    encoded.clear()
    for number in range(8):  # which merges, and must not encode anything twice
        index.add([{"id": f"n{number}", "text": f"violin {number}"}])
    index.retrain()
    assert len(encoded) == 8
    assert Index.open(tmp_path, encoder=encode).search("music") == index.search("music")
    with pytest.raises(UsageError, match="encoder=function"):
        Index.open(tmp_path).search("music")
    with pytest.raises(UsageError, match="a row of finite numbers"):
        Index.build(["a", "b"], encoder=lambda texts: [1.0])


def test_a_sentence_model_by_name():
    pytest.importorskip("sentence_transformers")
    texts = ["The automobile would not start.", "She baked sourdough bread.", "Taxes are due."]
    index = Index.build(texts, encoder="sentence-transformers/all-MiniLM-L6-v2")
    assert [hits.ids[0] for hits in index.search_many(["car trouble", "cooking"])] == ["0", "1"]
