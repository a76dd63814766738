"""GloVe (Pennington et al., 2014), trained by Adagrad (Duchi et al., 2011).

`v_i . u_j + b_i + b_j` fits the log co-occurrence count, by weighted least squares.
"""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Floats, Ids, Ints
from nearword.core.jit import inlined, kernel
from nearword.core.random import advance, seeded, uniform
from nearword.core.simd import WIDTH, aligned_zeros, fma, load, prefetch_row, splat, store, total
from nearword.core.threads import map_threads
from nearword.embeddings.blocks import Block, BlockMatrix, stored
from nearword.embeddings.cooccurrence import Window, count_neighbours
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import check_finite, training_threads
from nearword.embeddings.weights import Weights
from nearword.progress import task
from nearword.text.analysis.stream import TokenStream

X_MAX = 10.0  # a cell's weight is `min(count / X_MAX, 1) ** 0.75`
# Importance sampling: a lighter cell gets this weight, and is visited that much less often.
MIN_WEIGHT = 0.5
_CELL_VISITS = 100_000_000  # a small matrix gets more epochs, to reach about this many
_BATCH = 16  # cells that stay together in a shuffle, and mostly share their word's vector
_ADAGRAD_SCALE = np.float32(0.02)  # how fast Adagrad lowers a row's rate


class Params(NamedTuple):
    """The parameters of the words, or those of the contexts."""

    vectors: Floats
    biases: Floats
    squares: Floats  # Adagrad's sum of squared gradients, one for a whole row


class Cells(NamedTuple):
    """Cells sampled from a block of the co-occurrence matrix."""

    words: Ids
    contexts: Ids
    log_counts: Floats
    weights: Floats


def train_glove(stream: TokenStream, options: TrainingOptions) -> Weights:
    """The sum of each word's two vectors, less the part that its frequency predicts."""
    assert options.dim and options.window
    rng = np.random.default_rng(options.seed)
    words, contexts = (new_params(len(stream.vocabulary), options.dim, rng) for _ in range(2))
    threads = training_threads(len(stream.tokens), options)
    window = Window(options.window, options.window, options.weigh_by_distance is not False)
    with stored(count_neighbours(stream, window)) as counts:
        if not counts.cells:
            return Weights(np.zeros_like(words.vectors[:, : options.dim]))
        epochs = int(np.clip(_CELL_VISITS / counts.cells, 15, 100))
        options = options.with_defaults(epochs=epochs, rate=0.15)
        losses = _run_epochs(words, contexts, counts, threads, options, rng)
    vectors = words.vectors[:, : options.dim] + contexts.vectors[:, : options.dim]
    check_finite(options, vectors)
    _remove_frequency(vectors, stream.counts)
    vectors[(words.biases == 0) & (contexts.biases == 0)] = 0  # no step ever reached these
    return Weights(vectors, None, losses, threads == 1)


def new_params(size: int, dim: int, rng: np.random.Generator) -> Params:
    """Small random vectors, and zero biases."""
    vectors = aligned_zeros(size, dim)
    vectors[:, :dim] = (rng.random((size, dim), np.float32) - 0.5) / dim
    return Params(vectors, np.zeros(size, np.float32), np.ones(size, np.float32))


def sample_cells(block: Block, seed: int) -> Cells:
    """Some of a block's cells, weighted so that their expected loss is that of them all."""
    words, chosen = (np.empty(len(block.values), np.uint32) for _ in range(2))
    size = _sample(block.rows, block.offsets, block.values, seed, words, chosen)
    counts = block.values[chosen[:size]]
    weights = np.clip((counts / X_MAX) ** 0.75, MIN_WEIGHT, 1)
    return Cells(words[:size], block.columns[chosen[:size]], np.log(counts), weights)


def fit_cells(words: Params, contexts: Params, cells: Cells, rate: float, seed: int) -> float:
    """Take a step on each cell. Returns the weighted sum of their squared errors."""
    batches = np.random.default_rng(seed).permutation(np.arange(0, len(cells.words), _BATCH))
    return _fit(words, contexts, cells, batches, np.float32(rate))


def _run_epochs(
    words: Params,
    contexts: Params,
    counts: BlockMatrix,
    threads: int,
    options: TrainingOptions,
    rng: np.random.Generator,
) -> tuple[float, ...]:
    assert options.epochs and options.rate
    rates = np.linspace(options.rate, 0, options.epochs * len(counts), endpoint=False)
    losses = []
    with task("Training glove", len(rates)) as done:

        def visit(job: tuple[int, float, int]) -> tuple[float, float]:
            number, rate, seed = job
            cells = sample_cells(counts[number], seed)
            loss = fit_cells(words, contexts, cells, rate, seed)
            check_finite(options, np.array([loss], np.float32))
            done(1)
            return loss, float(cells.weights.sum())

        for epoch_rates in rates.reshape(options.epochs, -1).tolist():
            numbers, seeds = rng.permutation(len(counts)), rng.integers(2**63, size=len(counts))
            jobs = list(zip(numbers.tolist(), epoch_rates, seeds.tolist(), strict=True))
            loss, weight = np.sum(map_threads(visit, jobs, threads), axis=0)
            losses.append(float(loss / max(weight, MIN_WEIGHT)))
    return tuple(losses)


def _remove_frequency(vectors: Floats, counts: Ints) -> None:
    """Pairs that never meet are not fitted, which makes rare words alike. Regress that out."""
    if len(counts) <= vectors.shape[1]:  # among so few words, that would remove meaning
        return
    roots = np.sqrt(np.maximum(counts, 1))[:, None]
    regressors = np.hstack([np.ones_like(roots), np.log(roots)])
    inverse = np.linalg.pinv(regressors.T @ (roots * regressors)) @ (roots * regressors).T
    vectors -= regressors.astype(np.float32) @ (inverse.astype(np.float32) @ vectors)


@kernel
def _sample(rows: Ints, offsets: Ints, counts: Floats, seed: int, words: Ids, chosen: Ids) -> int:
    size, state = 0, seeded(seed)
    for row in range(len(rows)):
        for cell in range(offsets[row], offsets[row + 1]):
            state = advance(state)
            words[np.uint64(size)], chosen[np.uint64(size)] = rows[row], cell
            draw, x = uniform(state) * MIN_WEIGHT, counts[np.uint64(cell)] / X_MAX
            size += draw * draw * draw * draw < x * x * x  # draw < x ** 0.75
    return size


@kernel
def _fit(words: Params, contexts: Params, cells: Cells, batches: Ints, rate: np.float32) -> float:
    loss, last = 0.0, len(cells.words) - 1
    for number, start in enumerate(batches):
        upcoming = batches[min(number + 1, len(batches) - 1)]
        prefetch_row(words.vectors, cells.words[upcoming])
        for cell in range(start, min(start + _BATCH, last + 1)):
            prefetch_row(contexts.vectors, cells.contexts[min(upcoming + cell - start, last)])
            loss += _step(words, contexts, cells, cell, rate)
    return loss


@inlined
def _step(words: Params, contexts: Params, cells: Cells, cell: int, rate: np.float32) -> float:
    word, context, stride = cells.words[cell], cells.contexts[cell], words.vectors.shape[1]
    v_at, u_at, dot = word * stride, context * stride, splat(0)
    for at in range(0, stride, WIDTH):
        dot = fma(load(words.vectors, v_at + at), load(contexts.vectors, u_at + at), dot)
    error = total(dot) + words.biases[word] + contexts.biases[context] - cells.log_counts[cell]
    gradient = cells.weights[cell] * error
    v_update = _update_bias(words, word, gradient, rate)
    u_update = _update_bias(contexts, context, gradient, rate)
    for at in range(0, stride, WIDTH):
        v, u = load(words.vectors, v_at + at), load(contexts.vectors, u_at + at)
        store(words.vectors, v_at + at, fma(splat(v_update), u, v))
        store(contexts.vectors, u_at + at, fma(splat(u_update), v, u))
    return float(gradient * error)


@inlined
def _update_bias(params: Params, row: int, gradient: np.float32, rate: np.float32) -> np.float32:
    """Take an Adagrad step on a bias, and return it. The row's vector steps by the same factor."""
    params.squares[row] += _ADAGRAD_SCALE * gradient * gradient
    update: np.float32 = -rate * gradient / np.sqrt(params.squares[row])
    params.biases[row] += update
    return update
