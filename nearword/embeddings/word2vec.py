"""Skip-gram and CBOW (Mikolov et al., 2013). They only choose the inputs of each step.

Threads update the same weights without locks, as in Hogwild (Niu et al., 2011).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, read_only
from nearword.core.jit import inlined, kernel
from nearword.core.random import State, advance, below, seeded, uniform
from nearword.core.simd import WIDTH, aligned_zeros, load, prefetch_row, splat, store
from nearword.embeddings.cuda import train_on_gpu
from nearword.embeddings.losses import Hierarchical, draw
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import Job, check_finite, run_epochs, training_threads
from nearword.embeddings.step import Scratch, make_scratch, step
from nearword.embeddings.tree_tops import TreeTops
from nearword.embeddings.weights import Weights
from nearword.embeddings.word2vec_model import Word2Vec, new_word2vec
from nearword.text.analysis.stream import TokenStream


class _Chunk(NamedTuple):
    """A job's tokens and settings, and the scratch arrays to train on them."""

    tokens: Ids
    row_ends: Ints
    rate: float
    seed: int
    measure_every: int
    kept: Ids  # a row's tokens after subsampling
    context: Ids
    # CBOW's one input (the mean of the context), its update, and its row number, 0.
    mean: Floats
    mean_update: Floats
    mean_row: Ids


def train_word2vec(
    stream: TokenStream, options: TrainingOptions, start: Floats | None = None
) -> Weights:
    """Train on a stream that has words, from random vectors or from near those of `start`."""
    size = len(stream.tokens)
    options = options.with_defaults(
        loss="negative",
        negative=5,
        sample=1e-3,
        epochs=int(np.clip(2e6 / size, 5, 50)),
        rate=0.075 if options.model == "cbow" and options.loss != "hinge" else 0.025,
    )
    model = new_word2vec(stream.counts, options)
    if start is not None:
        model.vectors[:, : options.dim] += start
        model.outputs[:, : options.dim] += start
    if options.device == "cuda":
        losses, reproducible = train_on_gpu(model, stream, options), False
    else:
        # Ctrl-C waits for the running jobs, so costly steps make for short ones.
        longest = min(50_000, 1 + 10**7 // (1 + model.loss.max_targets))
        job_size = min(max(size // 16, 1000), longest)
        threads, work = training_threads(size, options), partial(train_chunk, model, stream)
        if threads > 1 and isinstance(model.loss, Hierarchical):
            tops = TreeTops(model.loss, model.outputs, threads, job_size)
            model = model._replace(outputs=tops.outputs)
            work = partial(_train_with_local_top, tops, model, stream)
        losses = run_epochs(work, size, job_size, threads, model.loss, options)
        reproducible = threads == 1
    check_finite(options, model.vectors, model.outputs)
    contexts = None if options.loss == "hierarchical" else model.outputs[:, : options.dim]
    return Weights(model.vectors[:, : options.dim], contexts, losses, reproducible)


def train_chunk(model: Word2Vec, stream: TokenStream, job: Job) -> Array:
    """Take a step at each word of a job. Returns the sum and the number of the losses measured."""
    chunk = _Chunk(
        tokens=read_only(stream.tokens[job.start : job.stop]),
        row_ends=job.row_ends(stream.starts),
        rate=job.rate,
        seed=job.seed,
        measure_every=min(1 + len(stream.tokens) // 2048, 256),
        kept=np.empty(job.stop - job.start, np.uint32),
        context=np.empty(2 * model.window, np.uint32),
        mean=aligned_zeros(1, model.vectors.shape[1]),
        mean_update=aligned_zeros(1, model.vectors.shape[1]),
        mean_row=np.zeros(1, np.uint32),
    )
    scratch = make_scratch(model.loss, 2 * model.window)
    _train(model, chunk, scratch)
    return scratch.stats


def _train_with_local_top(tops: TreeTops, model: Word2Vec, stream: TokenStream, job: Job) -> Array:
    with tops.local_loss() as loss:
        return train_chunk(model._replace(loss=loss), stream, job)


@kernel
def _train(model: Word2Vec, chunk: _Chunk, scratch: Scratch) -> None:
    state, start = draw(model.loss, scratch.targets, model.outputs, seeded(chunk.seed)), 0
    for end in chunk.row_ends:
        size, state = _subsample(chunk.tokens[start:end], model.keep_probability, chunk.kept, state)
        if size > 1:
            state = _train_row(model, chunk.kept[:size], chunk, scratch, state)
        start = end


@inlined
def _subsample(row: Ids, keep_probability: Floats, kept: Ids, state: State) -> tuple[int, State]:
    size = 0
    for word in row:
        state = advance(state)
        kept[size] = word
        size += uniform(state) < keep_probability[word]
    return size, state


@inlined
def _train_row(model: Word2Vec, row: Ids, chunk: _Chunk, scratch: Scratch, state: State) -> State:
    vectors, outputs, loss, _, window, cbow = model
    last = len(row) - 1
    for centre, word in enumerate(row):
        prefetch_row(outputs, row[min(centre + 1, last)])
        prefetch_row(vectors, row[min(centre + window + 1, last)])
        state = advance(state)
        radius = 1 + below(state, window)
        first = max(centre - radius, 0)
        context = chunk.context[: min(centre + radius, last) - first]
        for i in range(len(context)):
            context[i] = row[first + i + (first + i >= centre)]
        state = advance(state)
        measure = below(state, chunk.measure_every) == 0
        source, changes, inputs = vectors, vectors, context
        if cbow:
            source, changes, inputs = chunk.mean, chunk.mean_update, chunk.mean_row
            _average(vectors, context, source, changes)
        state = step(
            source, changes, inputs, word, outputs, loss, chunk.rate, measure, scratch, state
        )
        if cbow:
            _spread(changes, vectors, context)
    return state


@inlined
def _average(vectors: Floats, rows: Ids, mean: Floats, mean_update: Floats) -> None:
    stride = vectors.shape[1]
    for column in range(0, stride, WIDTH):
        added = splat(0)
        for row in rows:
            added = added + load(vectors, row * stride + column)
        store(mean, column, added * splat(1 / len(rows)))
        store(mean_update, column, splat(0))


@inlined
def _spread(update: Floats, vectors: Floats, rows: Ids) -> None:
    """As in word2vec, each context word takes the mean's whole update, not a fraction of it."""
    stride = vectors.shape[1]
    for row in rows:
        for column in range(0, stride, WIDTH):
            at = row * stride + column
            store(vectors, at, load(vectors, at) + load(update, column))
