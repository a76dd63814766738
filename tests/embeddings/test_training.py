import numpy as np
import pytest

from nearword.arrays import unit
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import DivergenceError
from nearword.embeddings.training import train, train_words
from nearword.errors import InputError
from nearword.text.analysis.stream import TokenStream
from nearword.text.analysis.tokeniser import tokenise

LOSSES = ["negative", "hierarchical", "nce", "hinge", "softmax"]
PREDICTIVE = [(model, loss) for model in ("skipgram", "cbow") for loss in LOSSES] + [
    ("nnlm", "nce"),
    ("rnnlm", "hierarchical"),
    ("rnnlm", "softmax"),
]


def topics(rows=2000, length=12):
    """Each row keeps to one of four topics. Word `w` belongs to topic `w % 4`."""
    rng = np.random.default_rng(0)
    tokens = rng.integers(10, size=(rows, length)) * 4 + rng.integers(4, size=(rows, 1))
    starts = np.arange(rows + 1) * length
    return TokenStream(tokens.ravel().astype(np.uint32), starts, [f"w{w}" for w in range(40)])


def nearest_share_their_topic(vectors):
    cosines = unit(vectors) @ unit(vectors).T - 2 * np.eye(len(vectors))
    return (cosines.argmax(axis=1) % 4 == np.arange(len(vectors)) % 4).all()


@pytest.mark.parametrize(("model", "loss"), PREDICTIVE)
def test_every_model_and_loss_finds_planted_topics(model, loss):
    weights = train(topics(), TrainingOptions(model, loss, dim=13, window=3, epochs=4))
    assert weights.vectors.shape == (40, 13)
    assert nearest_share_their_topic(weights.vectors)
    assert len(weights.losses) == 4 and weights.losses[-1] < weights.losses[0]


@pytest.mark.parametrize("model", ["skipgram", "cbow", "nnlm", "rnnlm"])
def test_a_seed_gives_the_same_vectors_again(model):
    first, again, other = (
        train(topics(200), TrainingOptions(model, dim=8, epochs=2, seed=seed)) for seed in (3, 3, 4)
    )
    assert first.reproducible
    assert np.array_equal(first.vectors, again.vectors)
    assert not np.array_equal(first.vectors, other.vectors)


@pytest.mark.parametrize("model", ["skipgram", "rnnlm"])
def test_racing_threads_learn_and_say_that_they_raced(model):
    weights = train(topics(), TrainingOptions(model, dim=16, epochs=4, threads=3))
    assert nearest_share_their_topic(weights.vectors) and not weights.reproducible


def test_one_long_row_trains_to_its_end():
    stream = topics(10_000)
    tokens = stream.tokens.reshape(-1, 12)[np.argsort(stream.tokens[::12] % 4)].ravel()
    row = TokenStream(tokens, np.array([0, 0, len(tokens), len(tokens)]), stream.vocabulary)
    assert nearest_share_their_topic(train(row, TrainingOptions(dim=16, epochs=1)).vectors)


def test_windows_stop_at_the_ends_of_rows():
    weights = train(topics(5000, length=1), TrainingOptions(dim=8, sample=0, epochs=1))
    assert not weights.contexts.any()


def test_a_cbow_step_predicts_from_the_mean_of_the_context():
    """Of `a b c`, only the step at `b` has `a` and `c` as its context."""
    options = TrainingOptions("cbow", "softmax", dim=8, window=1, sample=0, epochs=1, rate=1e-4)
    weights = train(tokenise(["a b c"]), options)
    a, b, c = weights.vectors
    errors = np.eye(3) - 1 / 3
    expected = errors @ np.array([b, (a + c) / 2, b])
    np.testing.assert_allclose(weights.contexts / 1e-4, expected, atol=1e-4)


def test_subsampling_thins_out_common_words():
    stream = tokenise(["the of " * 500])
    moved = [
        abs(train(stream, TrainingOptions(sample=sample, epochs=1, rate=1e-5)).contexts).sum()
        for sample in (0, 1e-3)
    ]
    assert 0 < moved[1] < moved[0] / 10  # a twentieth of the words survive


@pytest.mark.parametrize(("model", "loss"), PREDICTIVE)
@pytest.mark.parametrize("texts", [[], [""], ["one"], ["one one one"], ["", "a b", "", "c", ""]])
def test_tiny_texts_give_finite_vectors(model, loss, texts):
    stream = tokenise(texts).frequent()
    weights = train(stream, TrainingOptions(model, loss, dim=3, epochs=2))
    assert weights.vectors.shape == (len(stream.vocabulary), 3)
    assert np.isfinite(weights.vectors).all() and np.isfinite(weights.losses).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("model", "loss"), PREDICTIVE)
def test_divergence_stops_training(model, loss):
    with pytest.raises(DivergenceError, match="diverged at --rate 50"):
        train(topics(), TrainingOptions(model, loss, dim=16, epochs=2, rate=50))


def test_train_words_joins_phrases_and_drops_rare_words():
    texts = [f"w{i % 7} w{i % 11} New York w{i % 13} w{i % 5}" for i in range(300)] + ["hapax"]
    vectors = train_words(texts, TrainingOptions(dim=4, epochs=1, phrases=True, min_count=2))
    assert "new_york" in vectors.words and "hapax" not in vectors.words


def test_train_words_needs_words():
    with pytest.raises(InputError, match="no words"):
        train_words(["", "?!"])
    with pytest.raises(InputError, match="--min-count 2 or lower"):
        train_words(["a a b"], TrainingOptions(min_count=3))
