import numpy as np
import pytest
from scipy.optimize import approx_fprime

from nearword.lm.networks import FeedForward, Recurrent
from nearword.lm.sentences import END

SIZE, DIM = 6, 3
TEXT = np.array([END, 1, 2, 2, 3, END, 4, END, 5, 1, 2, END], np.uint32)


def network(kind, window):
    rng, inputs = np.random.default_rng(0), kind.layer_inputs(DIM, window)
    return kind(rng.normal(0, 0.7, (SIZE, DIM)), rng.normal(0, 0.7, (inputs + 1, DIM)), window)


@pytest.mark.parametrize(("kind", "window"), [(FeedForward, 3), (Recurrent, len(TEXT))])
def test_gradients_agree_with_finite_differences(kind, window):
    model = network(kind, window)
    (batch,) = model.batches(TEXT, 1, len(TEXT))
    upstream = np.random.default_rng(1).normal(size=batch.hidden.shape)
    gradients = batch.backward(upstream)
    embeddings = np.zeros((SIZE, DIM))
    np.add.at(embeddings, gradients.words, gradients.embeddings)

    def objective(flat):
        changed = kind(*np.split(flat.reshape(-1, DIM), [SIZE]), window)
        return (next(changed.batches(TEXT, 1, len(TEXT))).hidden * upstream).sum()

    numeric = approx_fprime(np.vstack(model[:2]).ravel(), objective)
    np.testing.assert_allclose(np.vstack([embeddings, gradients.layer]).ravel(), numeric, atol=1e-5)


def by_hand(model, text):
    hidden, weights, bias = [], model.layer[:-1], model.layer[-1]
    for word in text[:-1]:
        if word == END:
            state, history = np.zeros(DIM), [END] * model.window
        history = [word, *history[:-1]]
        if isinstance(model, Recurrent):
            state = np.tanh(model.embeddings[word] + state @ weights + bias)
        else:
            state = np.tanh(model.embeddings[history].ravel() @ weights + bias)
        hidden.append(state)
    return np.array(hidden)


@pytest.mark.parametrize("kind", [FeedForward, Recurrent])
def test_batched_reading_is_reading_word_by_word(kind):
    model = network(kind, 2)
    text = np.array([END, *np.random.default_rng(2).integers(SIZE, size=3000), END], np.uint32)
    hidden = np.full((len(text), DIM), np.nan)
    for positions, vectors in model.read(text):
        hidden[positions] = vectors
    np.testing.assert_allclose(hidden[1:], by_hand(model, text), atol=1e-9)

    trained_on = np.concatenate([batch.positions for batch in model.batches(text, 7, 2990)])
    assert sorted(trained_on) == list(range(7, 2990))


def test_the_recurrent_state_carries_across_truncations():
    model = network(Recurrent, 2)
    hidden = np.vstack([batch.hidden for batch in model.batches(TEXT, 1, len(TEXT))])
    np.testing.assert_allclose(hidden, by_hand(model, TEXT))
