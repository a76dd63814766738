"""The losses, as interchangeable parts of the update step. Each has four compiled methods:

    draw        draw the next step's noise words, and prefetch their rows
    choose      list the targets: the output rows that predicting a word involves
    loss_value  the loss of one input, from the scores of those rows
    to_errors   replace the scores by minus the loss's derivatives, times the rate

A kernel calls them as functions, `draw(loss, ...)`, and is compiled with the loss that it is given.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
from numba import extending

from nearword.arrays import Array, Bytes, Floats, Ids, Ints
from nearword.core.jit import inlined
from nearword.core.random import State, advance, alias_table, weighted
from nearword.core.simd import WIDTH, exp, load, prefetch_row, splat, store, total
from nearword.embeddings.huffman import huffman_paths
from nearword.embeddings.options import LossName
from nearword.progress import log

MARGIN = 1.0
NOISE_POWER = 0.75
SMALL_VOCABULARY = 2000


class Targets(NamedTuple):
    """Scratch arrays for the output rows of a step, each padded by one SIMD vector."""

    rows: Ids
    labels: Floats
    offsets: Floats  # added to the scores
    next_noise: Ids  # drawn a step early, so that its rows arrive in time
    scores: Floats  # a row for each input


class _Logistic:
    """A loss that is one logistic regression for each target."""

    @inlined
    def loss_value(self, targets: Targets, count: int, i: int) -> float:
        value = 0.0
        for j in range(count):
            against = (targets.scores[i, j] + targets.offsets[j]) * (1.0 - 2.0 * targets.labels[j])
            value += max(against, 0.0) + math.log1p(math.exp(-abs(against)))
        return value

    @inlined
    def to_errors(self, targets: Targets, count: int, inputs: int, rate: float) -> None:
        scores = targets.scores
        for j in range(0, count, WIDTH):
            # label - sigmoid(x) = label - 1 + 1 / (1 + exp(x))
            base = splat(rate) * (load(targets.labels, j) - splat(1))
            offsets = load(targets.offsets, j)
            for i in range(inputs):
                at = i * scores.shape[1] + j
                store(scores, at, base + splat(rate) / (splat(1) + exp(load(scores, at) + offsets)))


class _Sampled(NamedTuple):
    """A loss whose targets are the word, and then noise words."""

    max_targets: int
    noise: Ids  # an alias table
    offsets: Floats  # by word; empty but for NCE

    @inlined
    def draw(self, targets: Targets, outputs: Floats, state: State) -> State:
        for j in range(1, self.max_targets):
            state = advance(state)
            targets.next_noise[j] = noise = weighted(state, self.noise)
            prefetch_row(outputs, noise)
        return state

    @inlined
    def choose(self, word: int, targets: Targets) -> int:
        targets.rows[0], targets.labels[0], count = word, 1, 1
        for noise in targets.next_noise[1 : self.max_targets]:
            targets.rows[count] = noise
            count += noise != word
        return count


class NegativeSampling(_Sampled, _Logistic):
    """Negative sampling (Mikolov et al., 2013): tell the word from noise words."""


class NoiseContrastive(_Sampled, _Logistic):
    """Noise-contrastive estimation (Gutmann and Hyvärinen, 2010; Mnih and Teh, 2012).

    Negative sampling corrected for the noise distribution, so that scores approach the softmax's.
    """

    @inlined
    def choose(self, word: int, targets: Targets) -> int:
        targets.labels[0] = 1
        for j in range(self.max_targets):  # the word itself may be noise, or that would be biased
            targets.rows[j] = targets.next_noise[j] if j else word
            targets.offsets[j] = self.offsets[targets.rows[j]]
        return self.max_targets


class Hinge(_Sampled):
    """A ranking loss (Collobert and Weston, 2008): the word beats each noise word by a margin."""

    @inlined
    def loss_value(self, targets: Targets, count: int, i: int) -> float:
        value = 0.0
        for j in range(1, count):
            value += max(MARGIN - targets.scores[i, 0] + targets.scores[i, j], 0.0)
        return value

    @inlined
    def to_errors(self, targets: Targets, count: int, inputs: int, rate: float) -> None:
        for row in targets.scores[:inputs]:
            floor, row[0] = row[0] - MARGIN, 0
            for j in range(1, count):
                row[j] = -rate * (row[j] > floor)
                row[0] -= row[j]


class _Paths(NamedTuple):
    """Each word's path in the Huffman tree, as `huffman_paths` returns them."""

    max_targets: int
    starts: Ints
    nodes: Ids
    bits: Bytes
    # A thread's copy of the nodes from `top_start` on lies `top_offset` rows after the shared one.
    top_start: int = 0
    top_offset: int = 0


class Hierarchical(_Paths, _Logistic):
    """Hierarchical softmax (Morin and Bengio, 2005): predict each bit of the word's code."""

    @inlined
    def draw(self, targets: Targets, outputs: Floats, state: State) -> State:
        return state

    @inlined
    def choose(self, word: int, targets: Targets) -> int:
        start = self.starts[word]
        count: int = self.starts[word + 1] - start
        for j in range(count):
            node, targets.labels[j] = self.nodes[start + j], self.bits[start + j]
            targets.rows[j] = node + self.top_offset * (node >= self.top_start)
        return count


class Softmax(NamedTuple):
    """Cross-entropy over the whole vocabulary."""

    max_targets: int
    offsets: Floats

    @inlined
    def draw(self, targets: Targets, outputs: Floats, state: State) -> State:
        return state

    @inlined
    def choose(self, word: int, targets: Targets) -> int:
        for j in range(self.max_targets):
            targets.rows[j], targets.labels[j], targets.offsets[j] = j, j == word, self.offsets[j]
        return self.max_targets

    @inlined
    def loss_value(self, targets: Targets, count: int, i: int) -> float:
        best, mass, value = _max_logit(targets, count, i), 0.0, 0.0
        for j in range(count):
            logit = targets.scores[i, j] + targets.offsets[j] - best
            mass += math.exp(logit)
            value -= targets.labels[j] * logit
        return value + math.log(mass)

    @inlined
    def to_errors(self, targets: Targets, count: int, inputs: int, rate: float) -> None:
        for i in range(inputs):
            row, best, mass = targets.scores[i], splat(_max_logit(targets, count, i)), splat(0)
            store(row, count, splat(-np.inf))
            for j in range(0, count, WIDTH):
                store(row, j, exp(load(row, j) + load(targets.offsets, j) - best))
                mass = mass + load(row, j)
            normaliser = splat(1 / total(mass))
            for j in range(0, count, WIDTH):
                store(row, j, splat(rate) * (load(targets.labels, j) - normaliser * load(row, j)))


@inlined
def _max_logit(targets: Targets, count: int, i: int) -> float:
    best: float = targets.scores[i, 0] + targets.offsets[0]
    for j in range(count):
        best = max(best, targets.scores[i, j] + targets.offsets[j])
    return best


Loss = NegativeSampling | NoiseContrastive | Hierarchical | Hinge | Softmax


def make_loss(name: LossName, counts: Ints, negative: int | None) -> Loss:
    """A loss for words with these counts, which are all above zero."""
    if name == "hierarchical":
        starts, nodes, bits = huffman_paths(counts)
        return Hierarchical(int(np.diff(starts).max()), starts, nodes, bits)
    if name == "softmax":
        if len(counts) > SMALL_VOCABULARY:
            log.warning(
                f"softmax scores all {len(counts):,} words at each step; nce is far quicker"
            )
        return Softmax(len(counts), log_prior(counts))
    assert negative is not None
    weights = counts**NOISE_POWER
    sampling = 1 + int(negative), alias_table(weights)
    if name == "nce":
        offsets = log_prior(counts) - log_prior(weights) - math.log(negative)
        return NoiseContrastive(*sampling, offsets)
    return (Hinge if name == "hinge" else NegativeSampling)(*sampling, np.zeros(0, np.float32))


def log_prior(counts: Array) -> Floats:
    """The fixed bias of `softmax` and `nce`, with which they start out as the unigram model."""
    return np.asarray(np.log(counts / counts.sum()), np.float32)


def _dispatch(name: str) -> Callable[..., Any]:
    """A function for kernels that calls this method of its first argument.

    numba's `overload_method` would give the method to every named tuple in the process.
    """
    example = getattr(NegativeSampling, name)

    def call(loss: Loss, *arguments: Any) -> Any:
        return getattr(type(loss), name)(loss, *arguments)

    @wraps(example.py_func)  # for its signature
    def look_up(loss_type: Any, *arguments: Any) -> Any:
        return getattr(loss_type.instance_class, name).py_func

    extending.overload(call, jit_options=dict(example.targetoptions), strict=False)(look_up)
    return call


draw, choose, loss_value, to_errors = map(_dispatch, ("draw", "choose", "loss_value", "to_errors"))
