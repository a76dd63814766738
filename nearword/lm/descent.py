"""SGD for the neural models: the shared step at the output layer, backpropagation below it."""

import numpy as np

from nearword.arrays import Array, Floats, Ids
from nearword.core.jit import kernel
from nearword.core.random import seeded
from nearword.core.simd import aligned_zeros
from nearword.core.threads import blas_threads
from nearword.embeddings.losses import Loss, draw, make_loss
from nearword.embeddings.options import DEFAULT_DIM, DEFAULT_WINDOW, TrainingOptions
from nearword.embeddings.schedule import Job, check_finite, run_epochs, training_threads
from nearword.embeddings.step import Scratch, make_scratch, step
from nearword.embeddings.weights import Weights
from nearword.lm.networks import NETWORKS
from nearword.lm.neural import NeuralModel
from nearword.lm.sentences import encode, shuffled
from nearword.text.analysis.stream import TokenStream, count_tokens

LAYER_RATE = 0.03  # the hidden layer's rate, as a fraction of the vectors'
MEASURE_EVERY = 8  # steps, for the loss that is reported


def train_vectors(stream: TokenStream, options: TrainingOptions) -> Weights:
    """The word vectors of a language model that reads each row as a sentence."""
    size = len(stream.vocabulary) + 1
    text = encode(stream, np.arange(1, size, dtype=np.uint32))
    model, losses = train_neural(text, size, options)
    reproducible = training_threads(len(text), options) == 1
    return Weights(model.network.embeddings[1:], None, losses, reproducible)


def train_neural(
    text: Ids, size: int, options: TrainingOptions
) -> tuple[NeuralModel, tuple[float, ...]]:
    """A model of a text whose word ids are all below `size`, and its loss by epoch."""
    options = options.with_defaults(
        loss="nce", negative=23, dim=DEFAULT_DIM, window=DEFAULT_WINDOW, epochs=5, rate=0.05
    )
    assert options.loss and options.dim and options.window
    rng, dim = np.random.default_rng(options.seed), options.dim
    text, counts = shuffled(text, rng), np.maximum(count_tokens(text[1:], size), 1)
    kind = NETWORKS[options.model]
    inputs = kind.layer_inputs(dim, options.window)
    network = kind(
        rng.standard_normal((size, dim), np.float32) * 0.1,
        rng.standard_normal((inputs + 1, dim), np.float32) * 0.5 * inputs**-0.5,
        int(options.window),
    )
    loss, outputs = make_loss(options.loss, counts, options.negative), aligned_zeros(size, dim)
    optimiser = _RmsProp(network.layer)

    def work(job: Job) -> Array:
        scratch, row = make_scratch(loss, 1), np.zeros(1, np.uint32)
        for number, batch in enumerate(network.batches(text, job.start + 1, job.stop + 1)):
            hidden, updates = (aligned_zeros(len(batch.positions), dim) for _ in range(2))
            hidden[:, :dim] = batch.hidden
            words, rate, seed = text[batch.positions], job.rate, job.seed + number
            _predict(hidden, updates, words, row, outputs, loss, rate, scratch, seed)
            gradients = batch.backward(updates[:, :dim])
            _add_rows(network.embeddings, gradients.words, gradients.embeddings)
            optimiser.update(gradients.layer / rate, LAYER_RATE * rate)
        return scratch.stats

    threads, job_size = training_threads(len(text), options), min(1 + len(text) // 8, 8192)
    with blas_threads(1):
        losses = run_epochs(work, len(text) - 1, job_size, threads, loss, options)
    check_finite(options, network.embeddings, network.layer, outputs)
    hierarchical = options.loss == "hierarchical"
    return NeuralModel(options.model, network, outputs[:, :dim], counts, hierarchical), losses


class _RmsProp:
    """RMSProp (Tieleman and Hinton, 2012), for the hidden layer, which every word updates."""

    def __init__(self, weights: Floats) -> None:
        self._weights, self._squares = weights, np.zeros_like(weights)

    def update(self, gradient: Floats, rate: float) -> None:
        self._squares += 0.05 * (gradient * gradient - self._squares)
        self._weights += rate * gradient / np.sqrt(self._squares + 1e-12)


@kernel
def _predict(
    hidden: Floats,
    updates: Floats,
    words: Ids,
    row: Ids,
    outputs: Floats,
    loss: Loss,
    rate: float,
    scratch: Scratch,
    seed: int,
) -> None:
    """Predict each word from its hidden vector, and add that vector's update to `updates`."""
    state = draw(loss, scratch.targets, outputs, seeded(seed))
    for i, word in enumerate(words):
        row[0], measure = i, i % MEASURE_EVERY == 0
        state = step(hidden, updates, row, word, outputs, loss, rate, measure, scratch, state)


@kernel
def _add_rows(matrix: Floats, rows: Ids, updates: Floats) -> None:
    for i, row in enumerate(rows):
        for column in range(matrix.shape[1]):
            matrix[row, column] += updates[i, column]
