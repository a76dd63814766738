"""The update step with negative sampling, for a GPU.

A block is one warp, which walks one piece of text at a time. Its 32 lanes make the same random
choices, and each holds every 32nd column of the step's targets in registers. Targets that would
not fit are taken in groups, with a step for each. Dot products are summed by shuffles, and updates
land by atomic adds.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core import random

WARP = 32
PIECE = 256  # the most tokens in a piece
MAX_CACHED = 60  # floats of targets in a lane; each takes two of its 255 registers
MAX_GROUP = 12  # targets in a group


def _on_device(function: Any) -> Any:
    return cuda.jit(device=True, inline="always")(getattr(function, "py_func", function))


seeded, advance, uniform, below, weighted = map(
    _on_device, (random.seeded, random.advance, random.uniform, random.below, random.weighted)
)


@cache
def compiled(columns: int, targets: int, cbow: bool) -> Any:
    """The kernel, which is compiled when it is first launched."""
    return cuda.jit(fastmath=True)(make_kernel(columns, targets, cbow))


def make_kernel(columns: int, targets: int, cbow: bool) -> Callable[..., None]:
    """The kernel's source. Sizes are constants in it, so that its arrays fit in registers.

    It takes the two matrices of weights flat, each row being `columns` long.
    """
    slots = -(-columns // WARP)
    groups = -(-targets // min(MAX_CACHED // slots, MAX_GROUP))
    group = -(-targets // groups)

    @_on_device
    def read(matrix: Floats, row: int, slot: int) -> Any:
        column = slot * WARP + np.uint32(cuda.laneid)
        inside = slot < columns // WARP or column < columns
        return matrix[np.int64(row) * columns + column] if inside else np.float32(0)

    @_on_device
    def add(matrix: Floats, row: int, slot: int, update: float) -> None:
        column = slot * WARP + np.uint32(cuda.laneid)
        if slot < columns // WARP or column < columns:
            cuda.atomic.add(matrix, np.int64(row) * columns + column, update)

    @_on_device
    def predict(
        x: Floats,
        update: Floats,
        rows: Ids,
        word: int,
        is_first: bool,
        cached: Floats,
        updates: Floats,
        rate: Any,
    ) -> Any:
        """Set the update of input `x`, add to the targets' updates, and return the loss."""
        loss = np.float32(0)
        for slot in range(slots):
            update[slot] = 0
        for j in range(group):
            score = np.float32(0)
            for slot in range(slots):
                score += x[slot] * cached[j, slot]
            for level in range(5):
                score += cuda.shfl_xor_sync(0xFFFFFFFF, score, 1 << level)
            # A mask, since a branch would make each target's shuffles wait for the last one's.
            positive = is_first and j == 0
            mask = np.float32(positive or rows[j] != word)
            sign = np.float32(1 if positive else -1)
            odds = np.float32(1) + math.exp(-abs(score))
            loss += mask * (max(-sign * score, np.float32(0)) + math.log(odds))
            wrong = (odds - np.float32(1) if sign * score > 0 else np.float32(1)) / odds
            error = mask * rate * sign * wrong
            for slot in range(slots):
                update[slot] += error * cached[j, slot]
                updates[j, slot] += error * x[slot]
        return loss

    @_on_device
    def step(
        kept: Ids,
        centre: int,
        first: int,
        stop: int,
        rows: Ids,
        is_first: bool,
        vectors: Floats,
        outputs: Floats,
        damping: Floats,
        rate: float,
    ) -> Any:
        """Tell the centre of `kept[first:stop]` from the noise in `rows`, by the words around it.

        The first group starts with the centre word. Drawn as noise, that word is ignored.
        """
        cached = cuda.local.array((group, slots), np.float32)
        updates = cuda.local.array((group, slots), np.float32)
        x, update = cuda.local.array(slots, np.float32), cuda.local.array(slots, np.float32)
        for slot in range(slots):
            x[slot] = 0
            for j in range(group):
                cached[j, slot], updates[j, slot] = read(outputs, rows[j], slot), 0
        loss = np.float32(0)
        if cbow:
            weight = np.float32(1) / np.float32(stop - first - 1)
            for at in range(first, stop):
                if at != centre:
                    for slot in range(slots):
                        x[slot] += weight * read(vectors, kept[at], slot)
            loss += predict(x, update, rows, kept[centre], is_first, cached, updates, rate)
        for at in range(first, stop):
            if at != centre:
                damped = damping[0, kept[at]]
                if not cbow:
                    for slot in range(slots):
                        x[slot] = read(vectors, kept[at], slot)
                    loss += predict(x, update, rows, kept[centre], is_first, cached, updates, rate)
                for slot in range(slots):
                    add(vectors, kept[at], slot, damped * update[slot])
        for j in range(group):
            damped = damping[1, rows[j]]
            for slot in range(slots):
                add(outputs, rows[j], slot, damped * updates[j, slot])
        return loss

    def train_pieces(
        tokens: Ids,
        cuts: Ints,
        vectors: Floats,
        outputs: Floats,
        damping: Floats,
        keep_probability: Floats,
        noise: Ids,
        warps: int,
        window: int,
        rate: float,
        seed: int,
        stats: Array,
    ) -> None:
        if cuda.blockIdx.x >= warps:
            return
        kept, rows = cuda.shared.array(PIECE, np.uint32), cuda.local.array(group, np.uint32)
        loss, predictions = 0.0, 0
        for piece in range(cuda.blockIdx.x, len(cuts) - 1, warps):
            state, size = seeded(seed + piece), 0
            cuda.syncthreads()
            for at in range(cuts[piece], cuts[piece + 1]):
                state = advance(state)
                if uniform(state) < keep_probability[tokens[at]]:
                    if cuda.laneid == 0:
                        kept[size] = tokens[at]
                    size += 1
            cuda.syncthreads()
            for centre in range(size if size > 1 else 0):
                state = advance(state)
                radius = 1 + below(state, window)
                first, stop = max(centre - radius, 0), min(centre + radius + 1, size)
                for start in range(0, targets, group):
                    for j in range(group):
                        state = advance(state)
                        is_noise = 0 < start + j < targets
                        rows[j] = weighted(state, noise) if is_noise else kept[centre]
                    loss += step(
                        kept, centre, first, stop, rows, start == 0, vectors, outputs, damping, rate
                    )
                predictions += 1 if cbow else stop - first - 1
        if cuda.laneid == 0:
            cuda.atomic.add(stats, 0, loss)
            cuda.atomic.add(stats, 1, predictions)

    return train_pieces
