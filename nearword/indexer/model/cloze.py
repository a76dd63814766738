"""Tuning word vectors for retrieval by the inverse cloze task, with in-batch negatives.

A span cut from a passage is a pseudo-query, which must pick out the rest of that passage from the
others in its batch. The option `refine` turns it on.
"""

import numpy as np

from nearword import progress
from nearword.arrays import Array, Floats, Ids, Ints, offsets_of, ranges, unit
from nearword.core.jit import kernel
from nearword.core.simd import prefetch_row
from nearword.core.sparse import AHEAD, add_scaled, count_rows
from nearword.core.threads import blas_threads, blocks
from nearword.text.analysis.stream import TokenStream

BATCH = 256
PASSES, MOST_STEPS = 30, 1200
WARM_PASSES, MOST_WARM_STEPS = 20, 160  # a warm start keeps part of the last tuning
SPAN = 4, 16
TITLE_CHANCE = 0.3  # how often the title is the span, where there is one
REACH = 250  # of a long passage, only this many tokens on each side of the span stand for it
TEMPERATURE = 0.2
RATE = 0.2
LEAST_COSINE = 0.8  # with where a vector started


def train_cloze(
    stream: TokenStream, titles: Array, idf: Floats, vectors: Floats, seed: int, warm: bool
) -> Floats:
    """The vectors after training on the task, by Adagrad with one rate for each word.

    `titles` says how many of each passage's first tokens are its title.
    """
    usable = np.flatnonzero(np.diff(stream.starts) >= 2 * SPAN[0])
    if len(usable) < 2:
        return vectors
    random, start, vectors = np.random.default_rng(seed), vectors, vectors.copy()
    per_pass = max(1, len(usable) // BATCH)
    passes, most_steps = (WARM_PASSES, MOST_WARM_STEPS) if warm else (PASSES, MOST_STEPS)
    steps = min(passes * per_pass, most_steps)
    squares = np.zeros(len(vectors), np.float32)
    newest = np.full(len(vectors), -1, np.int32)
    batches: list[Ints] = []
    # The products are small, and one thread makes them reproducible.
    with progress.task("Refining word vectors", steps) as advance, blas_threads(1):
        for _ in range(steps):
            batches = batches or np.array_split(random.permutation(usable), per_pass)
            bags = count_rows(*_cut_spans(stream, titles, batches.pop(), random), len(vectors))
            weights = bags.log_weights(idf)
            gradients = cloze_loss(bags.sums(weights, vectors))[1]
            _adagrad_step(bags.tokens, bags.starts, weights, gradients, vectors, squares, newest)
            advance(1)
    _limit_drift(vectors, start)
    return vectors


def _limit_drift(vectors: Floats, start: Floats) -> None:
    """Turn back the vectors that strayed far from their unit `start`, and keep their lengths.

    Telling passages apart pushes the words of one topic apart too, most where there are few topics.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    along = np.einsum("ij,ij->i", vectors, start)
    strays = np.flatnonzero(along < LEAST_COSINE * lengths)
    for far in (strays[block] for block in blocks(len(strays), 4096)):
        across = unit(vectors[far] - along[far, None] * start[far]) * (1 - LEAST_COSINE**2) ** 0.5
        vectors[far] = (LEAST_COSINE * start[far] + across) * lengths[far, None]


def cloze_loss(sums: Floats) -> tuple[float, Floats]:
    """The InfoNCE loss and its gradient. Row `i` of the first half matches `i` of the second."""
    lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))[:, None] + 1e-9
    directions = sums / lengths
    spans, contexts = np.split(directions, 2)
    softmax = np.exp(spans @ contexts.T / TEMPERATURE)
    softmax /= softmax.sum(axis=1, keepdims=True)
    loss = -TEMPERATURE * float(np.log(softmax.diagonal()).sum())
    softmax[np.diag_indices(len(spans))] -= 1
    gradients = np.vstack([softmax @ contexts, softmax.T @ spans])
    gradients -= directions * np.einsum("ij,ij->i", gradients, directions)[:, None]
    return loss, gradients / lengths


def _cut_spans(
    stream: TokenStream, titles: Array, passages: Ints, random: np.random.Generator
) -> tuple[Ids, Ints]:
    """A span from each passage, and then what is left of each passage."""
    starts, ends = stream.starts[passages], stream.starts[passages + 1]
    half, title = (ends - starts) // 2, titles[passages]
    sizes = np.minimum(random.integers(SPAN[0], SPAN[1] + 1, len(passages)), half)
    firsts = starts + random.integers(0, ends - starts - sizes + 1)
    titled = (random.random(len(passages)) < TITLE_CHANCE) & (title >= 2) & (title <= half)
    firsts, sizes = np.where(titled, starts, firsts), np.where(titled, title, sizes)
    lasts = firsts + sizes
    starts, ends = np.maximum(starts, firsts - REACH), np.minimum(ends, lasts + REACH)
    froms = np.concatenate([firsts, np.column_stack([starts, lasts]).ravel()])
    tos = np.concatenate([lasts, np.column_stack([firsts, ends]).ravel()])
    lengths = np.concatenate([sizes, ends - starts - sizes])
    return stream.tokens[ranges(froms, tos)], offsets_of(lengths)


@kernel
def _adagrad_step(
    tokens: Ids,
    starts: Ints,
    weights: Floats,
    gradients: Floats,
    vectors: Floats,
    squares: Floats,
    newest: Array,
) -> None:
    """For each word, add up its gradient over the bags that hold it, and take one Adagrad step."""
    # Each word's entries are linked, newest first, so its sum is made in one n.
    older, bags = np.empty(len(tokens), np.int32), np.empty(len(tokens), np.uint32)
    words, count = np.empty(len(tokens) + 1, np.uint32), 0
    for bag in range(len(gradients)):
        for at in range(starts[bag], starts[bag + 1]):
            words[count] = tokens[at]
            count += newest[tokens[at]] < 0
            older[at], bags[at], newest[tokens[at]] = newest[tokens[at]], bag, at
    total = np.empty(vectors.shape[1], np.float32)
    for n in range(count):
        prefetch_row(vectors, words[min(n + AHEAD, count - 1)])
        word, square = words[n], np.float32(0)
        for axis in range(len(total)):
            total[axis] = 0
        at, newest[word] = newest[word], -1
        while at >= 0:
            add_scaled(total, weights[at], gradients[bags[at]])
            at = older[at]
        for axis in range(len(total)):
            square += total[axis] * total[axis]
        squares[word] += square
        add_scaled(vectors[word], np.float32(-RATE / np.sqrt(squares[word] + 1e-9)), total)
