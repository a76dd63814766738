"""Skip-gram and CBOW (Mikolov et al., 2013). They only choose the inputs of each step."""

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


class _Stretch(NamedTuple):
    """Some rows of text, and a thread's room to work on them."""

    tokens: Ids
    row_ends: Ints
    rate: float
    seed: int
    measure_every: int
    kept: Ids
    context: Ids
    # CBOW's one input, its move, and the list of rows that names it.
    mean: Floats
    mean_move: Floats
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
        longest = min(50_000, 1 + 10**7 // (1 + model.loss.most_targets))
        job_size = min(max(size // 16, 1000), longest)
        threads, work = training_threads(size, options), partial(train_stretch, model, stream)
        if threads > 1 and isinstance(model.loss, Hierarchical):
            crowns = TreeTops(model.loss, model.outputs, threads, job_size)
            model = model._replace(outputs=crowns.outputs)
            work = partial(_train_crowned, crowns, model, stream)
        losses = run_epochs(work, size, job_size, threads, model.loss, options)
        reproducible = threads == 1
    check_finite(options, model.vectors, model.outputs)
    contexts = None if options.loss == "hierarchical" else model.outputs[:, : options.dim]
    return Weights(model.vectors[:, : options.dim], contexts, losses, reproducible)


def train_stretch(model: Word2Vec, stream: TokenStream, job: Job) -> Array:
    """Take a step at each word of a stretch. Returns the tally of the steps that were measured."""
    stretch = _Stretch(
        tokens=read_only(stream.tokens[job.start : job.stop]),
        row_ends=job.row_ends(stream.starts),
        rate=job.rate,
        seed=job.seed,
        measure_every=min(1 + len(stream.tokens) // 2048, 256),
        kept=np.empty(job.stop - job.start, np.uint32),
        context=np.empty(2 * model.window, np.uint32),
        mean=aligned_zeros(1, model.vectors.shape[1]),
        mean_move=aligned_zeros(1, model.vectors.shape[1]),
        mean_row=np.zeros(1, np.uint32),
    )
    scratch = make_scratch(model.loss, 2 * model.window)
    _train(model, stretch, scratch)
    return scratch.tally


def _train_crowned(crowns: TreeTops, model: Word2Vec, stream: TokenStream, job: Job) -> Array:
    with crowns.lend() as loss:
        return train_stretch(model._replace(loss=loss), stream, job)


@kernel
def _train(model: Word2Vec, stretch: _Stretch, scratch: Scratch) -> None:
    state, start = draw(model.loss, scratch.targets, model.outputs, seeded(stretch.seed)), 0
    for end in stretch.row_ends:
        size, state = _subsample(stretch.tokens[start:end], model.survival, stretch.kept, state)
        if size > 1:
            state = _train_row(model, stretch.kept[:size], stretch, scratch, state)
        start = end


@inlined
def _subsample(row: Ids, survival: Floats, kept: Ids, state: State) -> tuple[int, State]:
    size = 0
    for word in row:
        state = advance(state)
        kept[size] = word
        size += uniform(state) < survival[word]
    return size, state


@inlined
def _train_row(
    model: Word2Vec, row: Ids, stretch: _Stretch, scratch: Scratch, state: State
) -> State:
    vectors, outputs, loss, _, window, cbow = model
    last = len(row) - 1
    for centre, word in enumerate(row):
        prefetch_row(outputs, row[min(centre + 1, last)])
        prefetch_row(vectors, row[min(centre + window + 1, last)])
        state = advance(state)
        reach = 1 + below(state, window)
        first = max(centre - reach, 0)
        context = stretch.context[: min(centre + reach, last) - first]
        for i in range(len(context)):
            context[i] = row[first + i + (first + i >= centre)]
        state = advance(state)
        measure = below(state, stretch.measure_every) == 0
        source, sink, inputs = vectors, vectors, context
        if cbow:
            source, sink, inputs = stretch.mean, stretch.mean_move, stretch.mean_row
            _average(vectors, context, source, sink)
        state = step(
            source, sink, inputs, word, outputs, loss, stretch.rate, measure, scratch, state
        )
        if cbow:
            _spread(sink, vectors, context)
    return state


@inlined
def _average(vectors: Floats, rows: Ids, mean: Floats, mean_move: Floats) -> None:
    stride = vectors.shape[1]
    for column in range(0, stride, WIDTH):
        added = splat(0)
        for row in rows:
            added = added + load(vectors, row * stride + column)
        store(mean, column, added * splat(1 / len(rows)))
        store(mean_move, column, splat(0))


@inlined
def _spread(move: Floats, vectors: Floats, rows: Ids) -> None:
    """As in word2vec, each word takes the whole of the mean's move, not just its share."""
    stride = vectors.shape[1]
    for row in rows:
        for column in range(0, stride, WIDTH):
            at = row * stride + column
            store(vectors, at, load(vectors, at) + load(move, column))
