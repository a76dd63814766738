"""The losses. Each chooses output rows for a word, and turns their scores into errors.

An error is minus the loss's derivative by a score. Three losses are sums of logistic
regressions, and differ only in their targets, labels and offsets.
"""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Bytes, Floats, Ids, Ints
from nearword.core.jit import inlined
from nearword.core.lanes import WIDTH, exp, load, prefetch_row, splat, store, total
from nearword.core.random import State, advance, alias_table, weighted
from nearword.embeddings.huffman import huffman_paths
from nearword.embeddings.options import LossName

NEGATIVE, NCE, HIERARCHICAL, HINGE, SOFTMAX = range(5)
_KINDS = {
    "negative": NEGATIVE,
    "nce": NCE,
    "hierarchical": HIERARCHICAL,
    "hinge": HINGE,
    "softmax": SOFTMAX,
}
MARGIN = 1.0
NOISE_POWER = 0.75


class Loss(NamedTuple):
    """A loss and its tables. Those that it does not use are empty."""

    kind: int
    most_targets: int
    noise: Ids  # an alias table
    offsets: Floats  # added to each word's score
    path_starts: Ints
    path_nodes: Ids
    path_turns: Bytes


class Targets(NamedTuple):
    """One thread's scratch space for the output rows of a step."""

    rows: Ids
    labels: Floats
    offsets: Floats
    next_noise: Ids  # drawn a step early, so that its rows arrive in time


def make_loss(name: LossName, counts: Ints, negative: int | None) -> Loss:
    """The tables of a loss, for words with these counts, commonest first."""
    noise, offsets = np.zeros((0, 2), np.uint32), np.zeros(len(counts))
    paths = np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.uint8)
    if name == "hierarchical":
        paths = huffman_paths(counts)
        most_targets = int(np.diff(paths[0]).max())
    elif name == "softmax":
        most_targets, offsets = len(counts), log_prior(counts)
    else:
        assert negative is not None
        weights = counts**NOISE_POWER
        most_targets, noise = 1 + negative, alias_table(weights)
        if name == "nce":
            offsets = log_prior(counts) - np.log(negative * weights / weights.sum())
    return Loss(_KINDS[name], most_targets, noise, offsets.astype(np.float32), *paths)


def log_prior(counts: Ints) -> Floats:
    """The fixed bias of `softmax` and `nce`, with which they start out as the unigram model."""
    return np.log(counts / counts.sum()).astype(np.float32)


@inlined
def draw_noise(loss: Loss, targets: Targets, outputs: Floats, state: State) -> State:
    """Draw the noise words of the next step."""
    if len(loss.noise):
        for j in range(1, loss.most_targets):
            state = advance(state)
            targets.next_noise[j] = weighted(state, loss.noise)
            prefetch_row(outputs, targets.next_noise[j])
    return state


@inlined
def choose_targets(loss: Loss, word: int, targets: Targets) -> int:
    """Fill in the targets for predicting `word`. Returns how many there are."""
    rows, labels, offsets, next_noise = targets
    count = loss.most_targets
    if loss.kind == HIERARCHICAL:
        start = loss.path_starts[word]
        count = loss.path_starts[word + 1] - start
        for j in range(count):
            rows[j], labels[j] = loss.path_nodes[start + j], loss.path_turns[start + j]
    elif loss.kind == SOFTMAX:
        for j in range(count):
            rows[j], labels[j], offsets[j] = j, j == word, loss.offsets[j]
    else:
        rows[0], labels[0], count = word, 1, 1
        for j in range(1, loss.most_targets):
            rows[count] = next_noise[j]
            count += next_noise[j] != word or loss.kind == NCE  # NCE's noise must stay unbiased
        if loss.kind == NCE:
            for j in range(count):
                offsets[j] = loss.offsets[rows[j]]
    return count


@inlined
def loss_value(loss: Loss, targets: Targets, count: int, scores: Floats, i: int) -> float:
    """The loss of input `i`, given the scores of its targets."""
    value = 0.0
    if loss.kind == HINGE:
        for j in range(1, count):
            value += max(MARGIN - scores[i, 0] + scores[i, j], 0.0)
    elif loss.kind == SOFTMAX:
        best, mass = _best(targets, count, scores, i), 0.0
        for j in range(count):
            logit = scores[i, j] + targets.offsets[j] - best
            mass += math.exp(logit)
            value -= targets.labels[j] * logit
        value += math.log(mass)
    else:
        for j in range(count):
            against = (scores[i, j] + targets.offsets[j]) * (1.0 - 2.0 * targets.labels[j])
            value += max(against, 0.0) + math.log1p(math.exp(-abs(against)))
    return value


@inlined
def to_errors(
    loss: Loss, targets: Targets, count: int, scores: Floats, inputs: int, rate: float
) -> None:
    """Replace the scores of each input by `rate` times their errors. Past `count` lies junk."""
    if loss.kind == HINGE:
        for i in range(inputs):
            _hinge_errors(count, scores, i, rate)
    elif loss.kind == SOFTMAX:
        for i in range(inputs):
            _softmax_errors(targets, count, scores, i, rate)
    else:
        for j in range(0, count, WIDTH):
            # label - sigmoid(x) = label - 1 + 1 / (1 + exp(x))
            base = splat(rate) * (load(targets.labels, j) - splat(1))
            offsets = load(targets.offsets, j)
            for i in range(inputs):
                at = i * scores.shape[1] + j
                store(scores, at, base + splat(rate) / (splat(1) + exp(load(scores, at) + offsets)))


@inlined
def _hinge_errors(count: int, scores: Floats, i: int, rate: float) -> None:
    floor, scores[i, 0] = scores[i, 0] - MARGIN, 0
    for j in range(1, count):
        scores[i, j] = -rate if scores[i, j] > floor else 0
        scores[i, 0] -= scores[i, j]


@inlined
def _softmax_errors(targets: Targets, count: int, scores: Floats, i: int, rate: float) -> None:
    best, mass, start = splat(_best(targets, count, scores, i)), splat(0), i * scores.shape[1]
    for j in range(count, count + WIDTH):
        scores[i, j] = -np.inf
    for j in range(0, count, WIDTH):
        weights = exp(load(scores, start + j) + load(targets.offsets, j) - best)
        store(scores, start + j, weights)
        mass = mass + weights
    share = splat(1 / total(mass))
    for j in range(0, count, WIDTH):
        errors = load(targets.labels, j) - share * load(scores, start + j)
        store(scores, start + j, splat(rate) * errors)


@inlined
def _best(targets: Targets, count: int, scores: Floats, i: int) -> float:
    best: float = scores[i, 0] + targets.offsets[0]
    for j in range(count):
        best = max(best, scores[i, j] + targets.offsets[j])
    return best
