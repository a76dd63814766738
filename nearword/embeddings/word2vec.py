"""Skip-gram and CBOW (Mikolov et al., 2013). They only choose the inputs of each step."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, read_only
from nearword.core.jit import inlined, kernel
from nearword.core.lanes import WIDTH, aligned_zeros, load, prefetch_row, splat, store
from nearword.core.random import State, advance, below, seeded, uniform
from nearword.embeddings.losses import Loss, draw_noise, make_loss
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import Job, check_finite, run_epochs, training_threads
from nearword.embeddings.step import Scratch, make_scratch, step
from nearword.embeddings.weights import Weights
from nearword.text.stream import TokenStream


class Word2Vec(NamedTuple):
    """The weights, and the settings that steps go by."""

    vectors: Floats
    outputs: Floats
    loss: Loss
    survival: Floats  # each word's chance of outlasting subsampling
    window: int
    cbow: bool


def train_word2vec(stream: TokenStream, options: TrainingOptions) -> Weights:
    """Train on a stream that has words."""
    size = len(stream.tokens)
    options = options.with_defaults(
        loss="negative",
        negative=5,
        sample=1e-3,
        epochs=int(np.clip(2e6 / size, 5, 50)),
        rate=0.05 if options.model == "cbow" else 0.025,
    )
    model, threads = new_word2vec(stream.counts, options), training_threads(size, options)
    tokens, starts = read_only(stream.tokens), read_only(stream.starts)
    measure_every = int(np.clip(size // 4096, 1, 256))

    def work(job: Job) -> Array:
        inner = starts[slice(*np.searchsorted(starts, [job.start, job.stop]))]
        ends = np.append(inner, job.stop) - job.start
        scratch = make_scratch(model.loss, 2 * model.window)
        kept, bag = (
            np.empty(job.stop - job.start, np.uint32),
            aligned_zeros(2, model.vectors.shape[1]),
        )
        _train_rows(
            model,
            tokens[job.start : job.stop],
            ends,
            kept,
            bag[:1],
            bag[1:],
            scratch,
            np.float32(job.rate),
            measure_every,
            job.seed,
        )
        return scratch.tally

    job_size = int(np.clip(size // 16, 1000, 50_000))
    losses = run_epochs(work, size, job_size, threads, model.loss, options)
    check_finite(options, model.vectors, model.outputs)
    contexts = None if options.loss == "hierarchical" else model.outputs[:, : options.dim]
    return Weights(model.vectors[:, : options.dim], contexts, losses, reproducible=threads == 1)


def new_word2vec(counts: Ints, options: TrainingOptions) -> Word2Vec:
    """An untrained model."""
    assert options.loss and options.dim and options.window
    counts, dim = np.maximum(counts, 1), options.dim
    vectors, outputs = aligned_zeros(len(counts), dim), aligned_zeros(len(counts), dim)
    np.random.default_rng(options.seed).random(dtype=np.float32, out=vectors)
    vectors -= 0.5
    vectors *= 2 / dim
    vectors[:, dim:] = 0  # and the padding stays zero, on both sides
    rarity = (options.sample or 1) * counts.sum() / counts
    survival = (np.sqrt(rarity) + rarity).astype(np.float32)
    loss = make_loss(options.loss, counts, options.negative)
    return Word2Vec(vectors, outputs, loss, survival, options.window, options.model == "cbow")


@kernel
def _train_rows(
    model: Word2Vec,
    tokens: Ids,
    ends: Ints,
    kept: Ids,
    mean: Floats,
    mean_move: Floats,
    scratch: Scratch,
    rate: float,
    measure_every: int,
    seed: int,
) -> None:
    _walk(model, tokens, ends, kept, mean, mean_move, scratch, rate, measure_every, seed)


@inlined
def _walk(model, tokens, ends, kept, mean, mean_move, scratch, rate, measure_every, seed):
    vectors, outputs, loss, survival, window, cbow = model
    state = draw_noise(loss, scratch.targets, outputs, seeded(seed))
    start, until_measured = 0, 0
    source, sink = (mean, mean_move) if cbow else (vectors, vectors)
    for end in ends:
        size = 0
        for at in range(start, end):
            state = advance(state)
            kept[size] = tokens[at]
            size += uniform(state) < survival[tokens[at]]
        start = end
        for centre in range(size if size > 1 else 0):
            prefetch_row(outputs, kept[min(centre + 1, size - 1)])
            prefetch_row(vectors, kept[min(centre + window + 1, size - 1)])
            state = advance(state)
            reach = 1 + below(state, window)
            first = max(centre - reach, 0)
            count = min(centre + reach, size - 1) - first
            for i in range(count):
                scratch.inputs[i] = kept[first + i + (first + i >= centre)]
            own = scratch.inputs[0]
            if cbow:
                _average(vectors, scratch.inputs, count, mean, mean_move)
                scratch.inputs[0] = 0
            measure = until_measured == 0
            until_measured = (measure_every if measure else until_measured) - 1
            state = step(
                source,
                sink,
                1 if cbow else count,
                kept[centre],
                outputs,
                loss,
                rate,
                measure,
                scratch,
                state,
            )
            if cbow:
                scratch.inputs[0] = own
                _spread(mean_move, vectors, scratch.inputs, count)


@inlined
def _average(vectors: Floats, rows: Ids, count: int, mean: Floats, mean_move: Floats) -> None:
    stride = vectors.shape[1]
    for column in range(0, stride, WIDTH):
        added = splat(0)
        for i in range(count):
            added = added + load(vectors, rows[i] * stride + column)
        store(mean, column, added * splat(1 / count))
        store(mean_move, column, splat(0))


@inlined
def _spread(move: Floats, vectors: Floats, rows: Ids, count: int) -> None:
    stride = vectors.shape[1]
    for i in range(count):
        for column in range(0, stride, WIDTH):
            at = rows[i] * stride + column
            store(vectors, at, load(vectors, at) + load(move, column))
