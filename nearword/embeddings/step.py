"""The one update step of every predictive model: some input vectors each predict one word.

The inputs share their targets, so a step is three small matrix products (Ji et al., 2016).
Targets are taken six at a time, so that they and their six sums fit in sixteen SIMD registers.
"""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids
from nearword.core.jit import inlined
from nearword.core.random import State
from nearword.core.simd import WIDTH, Vector, aligned_zeros, fma, load, splat, store, totals
from nearword.embeddings.losses import Loss, Targets, choose, draw, loss_value, to_errors

GROUP = 6


class Scratch(NamedTuple):
    """One thread's working space."""

    targets: Targets
    stats: Array  # the sum of the losses measured, and their number


def make_scratch(loss: Loss, max_inputs: int) -> Scratch:
    """Scratch arrays for steps of up to this many inputs."""
    capacity = loss.max_targets + WIDTH
    rows, noise = np.zeros((2, capacity), np.uint32)
    labels, offsets = aligned_zeros(2, capacity)
    scores = aligned_zeros(max_inputs, capacity)
    return Scratch(Targets(rows, labels, offsets, noise, scores), np.zeros(2))


@inlined
def step(
    vectors: Floats,
    changes: Floats,
    inputs: Ids,
    word: int,
    outputs: Floats,
    loss: Loss,
    rate: float,
    measure: bool,
    scratch: Scratch,
    state: State,
) -> State:
    """One SGD step on the loss of predicting `word` from each of the rows `inputs` of `vectors`.

    `outputs` are updated in place. The inputs' updates are added to the same rows of `changes`.
    """
    targets, scores = scratch.targets, scratch.targets.scores
    count = choose(loss, word, targets)
    state = draw(loss, targets, outputs, state)
    for first in range(0, count, GROUP):
        starts = _starts(targets.rows, first, count, outputs.shape[1])
        _score(vectors, inputs, outputs, starts, scores, first)
    if measure:
        for i in range(len(inputs)):
            scratch.stats[0] += loss_value(loss, targets, count, i)
        scratch.stats[1] += len(inputs)
    to_errors(loss, targets, count, len(inputs), rate)
    if count % GROUP:
        for i in range(len(inputs)):
            store(scores, i * scores.shape[1] + count, splat(0))
    for first in range(0, count, GROUP):
        starts = _starts(targets.rows, first, count, outputs.shape[1])
        _update(vectors, changes, inputs, outputs, starts, scores, first)
    return state


@inlined
def _starts(rows: Ids, first: int, count: int, stride: int) -> tuple[int, ...]:
    """The offsets of a group's rows. A short group repeats its last row, with an error of zero."""
    last = count - 1
    return (
        rows[first] * stride,
        rows[min(first + 1, last)] * stride,
        rows[min(first + 2, last)] * stride,
        rows[min(first + 3, last)] * stride,
        rows[min(first + 4, last)] * stride,
        rows[min(first + 5, last)] * stride,
    )


@inlined
def _score(
    vectors: Floats,
    inputs: Ids,
    outputs: Floats,
    starts: tuple[int, ...],
    scores: Floats,
    first: int,
) -> None:
    stride = outputs.shape[1]
    for i in range(len(inputs)):
        row = inputs[i] * stride
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
        for column in range(0, stride, WIDTH):
            x = load(vectors, row + column)
            t0, t1, t2, t3, t4, t5 = _load_group(outputs, starts, column)
            s0, s1, s2 = fma(x, t0, s0), fma(x, t1, s1), fma(x, t2, s2)
            s3, s4, s5 = fma(x, t3, s3), fma(x, t4, s4), fma(x, t5, s5)
        store(scores, i * scores.shape[1] + first, totals((s0, s1, s2, s3, s4, s5)))


@inlined
def _update(
    vectors: Floats,
    changes: Floats,
    inputs: Ids,
    outputs: Floats,
    starts: tuple[int, ...],
    errors: Floats,
    first: int,
) -> None:
    stride, at = outputs.shape[1], np.uint64(first)
    for column in range(0, stride, WIDTH):
        t0, t1, t2, t3, t4, t5 = _load_group(outputs, starts, column)
        d0 = d1 = d2 = d3 = d4 = d5 = splat(0)
        for i in range(len(inputs)):
            index = inputs[i] * stride + column
            x, dx = load(vectors, index), load(changes, index)
            dx, d0 = _accumulate(errors[i, at], x, t0, dx, d0)
            dx, d1 = _accumulate(errors[i, at + np.uint64(1)], x, t1, dx, d1)
            dx, d2 = _accumulate(errors[i, at + np.uint64(2)], x, t2, dx, d2)
            dx, d3 = _accumulate(errors[i, at + np.uint64(3)], x, t3, dx, d3)
            dx, d4 = _accumulate(errors[i, at + np.uint64(4)], x, t4, dx, d4)
            dx, d5 = _accumulate(errors[i, at + np.uint64(5)], x, t5, dx, d5)
            store(changes, index, dx)
        updates = d0, d1, d2, d3, d4, d5
        for j in range(GROUP):  # read again, since a row may be a target twice
            store(outputs, starts[j] + column, load(outputs, starts[j] + column) + updates[j])


@inlined
def _load_group(outputs: Floats, starts: tuple[int, ...], column: int) -> tuple[Vector, ...]:
    return (
        load(outputs, starts[0] + column),
        load(outputs, starts[1] + column),
        load(outputs, starts[2] + column),
        load(outputs, starts[3] + column),
        load(outputs, starts[4] + column),
        load(outputs, starts[5] + column),
    )


@inlined
def _accumulate(
    error: float, x: Vector, target: Vector, dx: Vector, dt: Vector
) -> tuple[Vector, Vector]:
    """Add to the updates of an input and a target: each gets the other, times the error."""
    return fma(splat(error), target, dx), fma(splat(error), x, dt)
