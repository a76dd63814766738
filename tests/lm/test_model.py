import json
import math
from functools import cache

import numpy as np
import pyarrow
import pytest

from nearword.errors import InputError, UsageError
from nearword.lm.model import LanguageModel
from nearword.lm.options import LanguageModelOptions
from nearword.lm.training import fit_weights, train_language_model

TEXTS = ["The cat drinks warm milk. The dog drinks warm water!", "a bird sings"] * 300
SMALL = {"dim": 12, "window": 3, "epochs": 6}
KINDS = {
    "4-gram": LanguageModelOptions(order=4),
    "nnlm": LanguageModelOptions(["nnlm"], loss="softmax", **SMALL),
    "rnnlm": LanguageModelOptions(["rnnlm"], loss="hierarchical", **SMALL),
    "mixture": LanguageModelOptions(["ngram", "nnlm", "rnnlm"], order=4, **SMALL),
}


@cache
def trained(kind):
    return train_language_model(TEXTS, KINDS[kind])


@pytest.fixture(params=KINDS)
def model(request):
    return trained(request.param)


def test_the_next_word_depends_on_one_far_back(model):
    assert model.next_words("The cat drinks warm")[0].word == "milk"
    assert model.next_words("a bird sings. the dog drinks warm")[0].word == "water"
    assert model.next_words("a bird sings")[0].word == "</s>"
    assert model.next_words("a bird sings.") == model.next_words()


def test_scores_distributions_and_perplexity_agree(model):
    words = ["the", "zebra", "drinks", "milk"]
    scored = model.score(" ".join(words))
    assert [each.word for each in scored] == ["the", "<unk>", "drinks", "milk", "</s>"]
    for i, (word, probability) in enumerate(scored):
        distribution = model.distribution(" ".join(words[:i]))
        assert distribution.sum() == pytest.approx(1, abs=1e-5)
        assert distribution[model.words.index(word)] == pytest.approx(probability, rel=1e-4)
    expected = math.prod(each.probability for each in scored) ** (-1 / 5)
    result = model.perplexity(["The zebra drinks milk. The zebra drinks milk", ""])
    assert result == pytest.approx((expected, 2, 8, 2), rel=1e-4)


def test_a_saved_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = LanguageModel.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.distribution("the cat"), model.distribution("the cat"), 1e-5)


def test_em_finds_the_true_mixture():
    parts = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]])
    text = np.repeat([0, 1, 2], np.rint(np.array([0.25, 0.75]) @ parts * 1000).astype(int))
    np.testing.assert_allclose(fit_weights(parts[:, text]), [0.25, 0.75], atol=1e-3)


def test_the_vocabulary_keeps_the_commonest_words():
    model = train_language_model("b a b c b a", LanguageModelOptions(vocabulary=2))
    assert model.words == ["</s>", "<unk>", "b", "a"]
    assert {each.word for each in model.next_words("b", k=100)} == {"</s>", "b", "a"}


def test_longer_contexts_predict_real_text_better(data):
    lines = (data / "collections/cranfield/corpus.jsonl").read_text().splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    unigram, bigram, trigram = (
        train_language_model(texts[100:], LanguageModelOptions(order=order)).perplexity(texts[:100])
        for order in (1, 2, 3)
    )
    assert trigram.perplexity < bigram.perplexity < unigram.perplexity


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["ngram", "ngram"]}, "at most once"),
        ({"models": "ngram"}, "--model takes"),
        ({"order": 6}, "from 1 to 5"),
        ({"models": ["nnlm"], "order": 2}, "--order is for"),
        ({"dim": 8}, "--dim does not apply to --model ngram"),
        ({"models": ["nnlm"], "loss": "negative"}, "gives probabilities"),
        ({"models": ["ngram", "nnlm"], "weights": [1]}, "one --weight"),
        ({"vocabulary": 0}, "--vocabulary must be at least 1"),
        ({"vocabulary": 1e4}, "whole number"),
        ({"min_count": 0}, "--min-count must be"),
    ],
)
def test_senseless_options_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        LanguageModelOptions(**options)


def test_too_little_text_is_a_clear_error():
    with pytest.raises(InputError, match="no words"):
        train_language_model(["..."])
    with pytest.raises(InputError, match="--weight"):
        train_language_model(["one sentence"], KINDS["mixture"])


@pytest.fixture
def saved(tmp_path):
    trained("mixture").save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_cut_off_or_flipped_file_is_refused_or_unchanged(saved):
    whole, expected = saved.read_bytes(), LanguageModel.load(saved).score("the cat drinks")
    refused = 0
    for at in range(0, len(whole), 97):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x11]) + whole[at + 1 :]):
            saved.write_bytes(damaged)
            try:
                assert LanguageModel.load(saved).score("the cat drinks") == expected
            except InputError:
                refused += 1
    assert refused > len(whole) // 97


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("nearword_lm_format", lambda old: old + 1, "has format 2"),
        ("words", lambda old: old[:-12], "ngram.1.keys"),
        ("models", lambda old: old[1:], "models"),
        ("weights", lambda old: old.astype(object), "allow_pickle"),
        ("ngram.2.keys", lambda old: old + 10**6, "ngram.2.keys"),
        ("ngram.3.backoffs", lambda old: old[1:], "ngram.3.backoffs"),
        ("nnlm.window", lambda old: old + 1, "nnlm.layer"),
        ("rnnlm.counts", lambda old: -old, "rnnlm.counts"),
        ("rnnlm.outputs", lambda old: old * np.nan, "rnnlm.outputs"),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(saved, name, change, message):
    with np.load(saved) as file:
        arrays = dict(file)
    np.savez(saved, **{**arrays, name: change(arrays[name])})
    with pytest.raises(InputError, match=message):
        LanguageModel.load(saved)


def test_a_table_is_not_taken_for_its_texts():
    with pytest.raises(UsageError, match="not a table"):
        train_language_model(pyarrow.table({"text": ["The wing stalls."]}))
