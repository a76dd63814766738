"""The compiled step against each loss as its paper writes it, by finite differences."""

import numpy as np
import pytest
from scipy.special import log_expit, log_softmax

from nearword.core.simd import aligned_zeros
from nearword.embeddings.losses import make_loss
from nearword.embeddings.step import make_scratch, step

COUNTS = np.array([400, 200, 100, 50, 25, 12, 6, 3, 3, 2, 1])  # the rarest lie deep in the tree
DIM, RATE = 11, 0.01


def textbook(name, loss, scores, word, noise):
    prior, chances = COUNTS / COUNTS.sum(), COUNTS**0.75 / (COUNTS**0.75).sum()
    others = noise[noise != word]
    if name == "negative":
        return -log_expit(scores[word]) - log_expit(-scores[others]).sum()
    if name == "hinge":
        return np.maximum(1 - scores[word] + scores[others], 0).sum()
    if name == "softmax":
        return -log_softmax(scores + np.log(prior))[word]
    if name == "nce":
        model = prior * np.exp(scores)
        real = model / (model + len(noise) * chances)
        return -np.log(real[word]) - np.log(1 - real[noise]).sum()
    path = slice(*loss.starts[word : word + 2])
    return -log_expit(scores[loss.nodes[path]] * np.where(loss.bits[path], 1, -1)).sum()


def gradient(function, matrix):
    result = np.zeros(matrix.shape)
    for index in np.ndindex(matrix.shape):
        nudge = np.zeros(matrix.shape)
        nudge[index] = 1e-6
        result[index] = (function(matrix + nudge) - function(matrix - nudge)) / 2e-6
    return result


@pytest.mark.parametrize("name", ["negative", "nce", "hierarchical", "hinge", "softmax"])
@pytest.mark.parametrize(
    ("inputs", "word", "noise"),
    [
        ([3], 0, [1]),
        ([0, 1, 5, 1], 4, [7, 2, 2, 4, 9]),  # repeats, and the word among its own noise
        ([2, 6, 8], 10, [0, 1, 2, 3, 4, 5, 6, 7, 8]),  # more than one group of targets
    ],
)
def test_a_step_descends_the_gradient(name, inputs, word, noise):
    vectors, changes, outputs = (aligned_zeros(len(COUNTS), DIM) for _ in range(3))
    start = np.random.default_rng(word).normal(0, 0.6, (2, len(COUNTS), DIM))
    vectors[:, :DIM], outputs[:, :DIM] = start
    loss, inputs = make_loss(name, COUNTS, len(noise)), np.array(inputs, np.uint32)
    scratch = make_scratch(loss, len(inputs))
    scratch.targets.next_noise[1 : 1 + len(noise)] = noise
    state = np.uint64(1)
    step(vectors, changes, inputs, np.uint32(word), outputs, loss, RATE, True, scratch, state)

    def objective(both):
        return sum(
            textbook(name, loss, both[1] @ both[0, i], word, np.array(noise)) for i in inputs
        )

    assert scratch.stats == pytest.approx([objective(start), len(inputs)], rel=1e-5)
    updates = np.array([changes[:, :DIM], outputs[:, :DIM] - start[1]])
    np.testing.assert_allclose(updates / RATE, -gradient(objective, start), atol=2e-4)
    assert not changes[:, DIM:].any() and not outputs[:, DIM:].any()
