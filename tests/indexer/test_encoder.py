"""Sentence models that change, move or cannot be fetched. The models are tiny, and made here."""

import shutil
import socket
from pathlib import Path

import numpy as np
import pytest

from nearword import Index, NearwordError, UsageError
from nearword.indexer import options
from nearword.store.derived import sentence_model
from nearword.store.derived.base import Tools
from nearword.store.derived.encodings import Encodings, encoder_for
from tests.samples import TOPICS, topical

transformers = pytest.importorskip("sentence_transformers")

RECORDS = [*topical(30), {"id": "empty", "text": ""}]
NEW = [{"id": "new", "text": "violin"}]


def save_model(folder, seed, dim=16):
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = sorted({"?", *" ".join(TOPICS.values()).split()})
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    weights = np.random.default_rng(seed).normal(size=(len(words), dim)).astype(np.float32)
    model = transformers.SentenceTransformer(modules=[StaticEmbedding(tokenizer, weights)])
    shutil.rmtree(folder, ignore_errors=True)
    model.save(str(folder), create_model_card=False)
    return model


def build(encoder="./model"):
    return Index.build(RECORDS, "index", encoder=encoder, model="none")


def assert_ranks_by(model, index):
    hits = index.search("violin rocket", 5, "encoder")
    query = model.encode("violin rocket")
    texts = model.encode([f"{hit.title} {hit.text}" for hit in hits])
    assert len(hits) == 5
    assert hits.scores == pytest.approx(model.similarity(query, texts)[0].tolist(), abs=0.02)


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save_model("model", seed=0)


@pytest.fixture
def sent(monkeypatch):
    """The texts that sentence models are asked to encode."""
    texts, call = [], sentence_model.SentenceModel.__call__
    monkeypatch.setattr(
        sentence_model.SentenceModel, "__call__", lambda self, t: texts.extend(t) or call(self, t)
    )
    return texts


@pytest.mark.parametrize("dim", [16, 12, 40])
def test_another_model_in_the_folder_is_refused_until_a_rebuild(model, dim):
    assert_ranks_by(model, watching := build())
    other, index = save_model("model", seed=1, dim=dim), Index.open("index")
    for attempt in (lambda: index.search("violin"), lambda: index.add(NEW)):
        with pytest.raises(NearwordError, match=r"not the model.*--rebuild"):
            attempt()
    assert len(index) == len(RECORDS) and index.search("violin", ranker="bm25")
    index.rebuild()
    index.add(NEW)
    assert watching.refresh()
    for each in (index, watching):
        assert_ranks_by(other, each)


def test_the_same_model_is_probed_once_and_its_vectors_are_copied(model, sent):
    build().close()
    save_model("model", seed=0)
    sent.clear()
    for _ in range(3):
        Index.open("index").search("violin")
    Index.open("index").add(NEW)
    assert len(sent) == 1 + 3 + 1
    sent.clear()
    Index.open("index").rebuild(encoder="./model")
    assert len(sent) == 2  # a probe for each part
    assert_ranks_by(model, Index.open("index"))


@pytest.mark.parametrize("harm", ["lost", "cut off", "altered"])
def test_vectors_that_are_harmed_are_encoded_again(harm):
    snapshot = build()._searcher().snapshot
    (reader,), encodings = snapshot.segments, Encodings()
    file, expected = (
        Path("index", reader.entry.columns[encodings.key]),
        encodings.of(snapshot, reader),
    )
    stored = file.read_bytes()
    file.unlink()  # the snapshot keeps what it has mapped
    if harm != "lost":
        file.write_bytes(stored[:100] if harm == "cut off" else bytes(100) + stored[100:])
    tools = Tools(encode=encoder_for("model", None), earlier=(file.name,))
    assert (encodings.compute(snapshot, reader, tools)["codes"] == expected.codes).all()


@pytest.mark.parametrize("folder", ["./model", "model/", Path("model")])
def test_a_relative_folder_works_from_anywhere(model, folder, monkeypatch):
    path = build(folder).path
    Index.open(path).sync(encoder=folder)
    monkeypatch.chdir(path)
    Index.open(path).sync(encoder="../model")
    assert_ranks_by(model, Index.open(path))


def test_a_folder_that_an_index_keeps_as_it_was_typed(model, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(options, "_encoder_name", str)
        build()
    index = Index.open("index")
    index.sync(encoder="./model")
    save_model("other", seed=1)
    with pytest.raises(UsageError, match="--rebuild"):
        index.sync(encoder="./other")
    index.rebuild()
    monkeypatch.chdir(tmp_path / "other")
    assert_ranks_by(model, Index.open(tmp_path / "index"))


@pytest.mark.parametrize("name", ["sentence-transformers/tiny", "tiny"])
def test_a_cached_model_needs_no_hub(model, name, monkeypatch, tmp_path):
    repository, commit = tmp_path / "cache" / "models--sentence-transformers--tiny", "0" * 40
    shutil.copytree("model", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it asked the hub"))
    assert_ranks_by(model, build(name))


def test_a_damaged_model_is_named():
    Path("model/model.safetensors").write_text("cut off")
    with pytest.raises(NearwordError, match=r"cannot load the encoder .*model"):
        build()
