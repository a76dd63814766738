"""GloVe, SVD and LSA."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from nearword.arrays import unit
from nearword.embeddings import blocks, cooccurrence, glove, lsa
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import DivergenceError
from nearword.embeddings.svd import train_svd
from nearword.text.analysis.tokeniser import tokenise

TRAINERS = {"glove": glove.train_glove, "svd": train_svd, "lsa": lsa.train_lsa}
STOP_WORDS = ["the", "of", "and"]


@pytest.fixture(scope="module")
def texts():
    """Each text draws mostly on one of four topics, whose words start with its letter."""
    random = np.random.default_rng(0)
    topics = [[f"{letter}{n}" for n in range(25)] + STOP_WORDS * 2 for letter in "abcd"]
    pools = [topic * 12 + np.ravel(topics).tolist() for topic in topics]
    return [" ".join(random.choice(pools[row % 4], 30)) for row in range(400)]


@pytest.fixture(scope="module")
def stream(texts):
    return tokenise(texts).frequent()


def train(model, stream, **options):
    options = TrainingOptions(model, **options).with_defaults(dim=16, window=3)
    return TRAINERS[model](stream, options)


def assert_factorises(vectors, matrix):
    """`matrix` has a row for each word. Dot products do not depend on the vectors' signs."""
    left, values, _ = np.linalg.svd(matrix, full_matrices=False)
    expected = (left * np.sqrt(values))[:, : vectors.shape[1]]
    products = expected @ expected.T
    np.testing.assert_allclose(vectors @ vectors.T, products, atol=2e-3 * products.max())


@pytest.mark.parametrize("weighting", ["raw", "log", "ppmi", "coals"])
@pytest.mark.parametrize(
    "options", [{}, {"count_cap": 4}, {"drop_function_words": True}, {"weigh_by_distance": True}]
)
def test_svd_equals_numpys_on_the_dense_matrix(stream, weighting, options):
    counts = np.zeros((len(stream.vocabulary),) * 2)
    for row in stream.tokens.reshape(-1, 30):
        for apart in (1, 2, 3):
            weight = 1 / apart if "weigh_by_distance" in options else 1
            np.add.at(counts, (row[:-apart], row[apart:]), weight)
    counts = np.minimum(counts + counts.T, options.get("count_cap", np.inf))
    if "drop_function_words" in options:
        counts = counts[:, ~np.isin(stream.vocabulary, STOP_WORDS)]
    joint = counts / counts.sum()
    word, context = joint.sum(1, keepdims=True), joint.sum(0)
    correlation = (joint - word * context) / np.sqrt(word * (1 - word) * context * (1 - context))
    matrix = {
        "raw": counts,
        "log": np.log1p(counts),
        "ppmi": np.log(np.maximum(joint / word / (context**0.75 / np.sum(context**0.75)), 1)),
        "coals": np.sqrt(np.maximum(correlation, 0)),
    }[weighting]
    assert_factorises(train("svd", stream, dim=4, weighting=weighting, **options).vectors, matrix)


def test_lsa_equals_numpys_on_the_dense_matrix(texts, stream, monkeypatch):
    monkeypatch.setattr(lsa, "BLOCK_CELLS", 1000)
    counts = CountVectorizer(vocabulary=stream.vocabulary).transform(texts).toarray()
    df = (counts > 0).sum(0)
    matrix = (counts > 0) * (1 + np.log(np.maximum(counts, 1)))
    matrix *= np.log(1 + (len(texts) - df + 0.5) / (df + 0.5))
    assert_factorises(train("lsa", stream, dim=4).vectors, unit(matrix).T)


def test_a_glove_step_follows_the_finite_difference_gradient():
    random, rate, log_count, weight = np.random.default_rng(0), 1e-2, 0.7, 0.6
    words, contexts = (glove.new_params(1, 8, random) for _ in range(2))
    parts = [words.vectors[0], words.biases, contexts.vectors[0], contexts.biases]
    for part in parts:
        part[:] = random.normal(0, 0.5, len(part))
    before = np.concatenate(parts).astype(float)

    def loss(x):
        return weight * (x[:8] @ x[9:17] + x[8] + x[17] - log_count) ** 2

    gradient = [(loss(before + nudge) - loss(before - nudge)) / 2e-5 for nudge in np.eye(18) * 1e-5]
    cells = glove.Cells(*np.zeros((2, 1), np.uint32), *np.float32([[log_count], [weight]]))
    assert glove.fit_cells(words, contexts, cells, rate, 0) == pytest.approx(loss(before), 1e-4)
    moved = (before - np.concatenate(parts)) * np.sqrt(words.squares) / rate
    np.testing.assert_allclose(2 * moved, gradient, atol=1e-4)


@pytest.mark.parametrize("count", [0.2, 1, 6, 50])
def test_sampling_keeps_a_cells_expected_weight(count):
    size = 200_000
    columns, counts = np.zeros(size, np.uint32), np.full(size, count, np.float32)
    cells = glove.sample_cells(blocks.Block(np.array([0]), np.array([0, size]), columns, counts), 1)
    assert cells.weights.sum() / size == pytest.approx(min(count / 10, 1) ** 0.75, rel=0.02)


def test_gloves_loss_falls_and_divergence_is_named(stream):
    losses = train("glove", stream, epochs=20).losses
    assert len(losses) == 20
    assert losses[-1] < 0.7 * losses[0]
    with pytest.raises(DivergenceError, match="--rate 50"):
        train("glove", stream, rate=50)


@pytest.mark.parametrize("model", TRAINERS)
def test_a_words_nearest_word_is_of_its_topic(model, stream):
    topical = ~np.isin(stream.vocabulary, STOP_WORDS)
    topics = np.array([word[0] for word in stream.vocabulary])[topical]
    vectors = unit(train(model, stream, window=None if model == "lsa" else 10).vectors[topical])
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
    assert (topics[nearest] == topics).mean() > 0.9


@pytest.mark.parametrize("model", TRAINERS)
def test_the_disk_changes_nothing_and_the_seed_decides(model, stream, monkeypatch):
    monkeypatch.setattr(cooccurrence, "BLOCK_CELLS", 500)
    first = train(model, stream)
    monkeypatch.setattr(blocks, "MEMORY_BYTES", 0)
    assert first.reproducible
    np.testing.assert_array_equal(train(model, stream).vectors, first.vectors)
    assert not np.array_equal(train(model, stream, seed=2).vectors, first.vectors)


@pytest.mark.parametrize("model", TRAINERS)
@pytest.mark.parametrize(
    "texts", [[], [""], ["a"], ["a a a"], ["a", "b"], ["", "a b", ""], ["a b c", "c b d e"]]
)
def test_tiny_texts_give_finite_vectors_of_full_width(model, texts):
    stream = tokenise(texts).frequent()
    vectors = train(model, stream).vectors
    assert vectors.shape == (len(stream.vocabulary), 16)
    assert vectors.dtype == np.float32
    assert np.isfinite(vectors).all()
