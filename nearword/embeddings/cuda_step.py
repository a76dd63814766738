"""The update step with negative sampling, for a GPU.

A block is one warp, which walks one piece of text at a time. Its 32 lanes make the same random
choices, and each holds every 32nd column of the step's targets in registers. Targets that would
not fit are taken in groups, with a step for each. Dot products are summed by shuffles, and moves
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
MOST_HELD = 60  # numbers of targets in a lane; each takes two of its 255 registers
MOST_TARGETS = 12  # in a group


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
    parts = -(-columns // WARP)
    groups = -(-targets // min(MOST_HELD // parts, MOST_TARGETS))
    group = -(-targets // groups)

    @_on_device
    def read(matrix: Floats, row: int, part: int) -> Any:
        column = part * WARP + np.uint32(cuda.laneid)
        inside = part < columns // WARP or column < columns
        return matrix[np.int64(row) * columns + column] if inside else np.float32(0)

    @_on_device
    def add(matrix: Floats, row: int, part: int, move: float) -> None:
        column = part * WARP + np.uint32(cuda.laneid)
        if part < columns // WARP or column < columns:
            cuda.atomic.add(matrix, np.int64(row) * columns + column, move)

    @_on_device
    def predict(
        x: Floats,
        move: Floats,
        rows: Ids,
        word: int,
        leads: bool,
        held: Floats,
        moves: Floats,
        rate: Any,
    ) -> Any:
        """Set the move of input `x`, add to those of the targets, and return the loss."""
        loss = np.float32(0)
        for part in range(parts):
            move[part] = 0
        for j in range(group):
            score = np.float32(0)
            for part in range(parts):
                score += x[part] * held[j, part]
            for level in range(5):
                score += cuda.shfl_xor_sync(0xFFFFFFFF, score, 1 << level)
            # A weight, since a branch would make each target's shuffles wait for the last one's.
            positive = leads and j == 0
            counts = np.float32(positive or rows[j] != word)
            sign = np.float32(1 if positive else -1)
            odds = np.float32(1) + math.exp(-abs(score))
            loss += counts * (max(-sign * score, np.float32(0)) + math.log(odds))
            wrong = (odds - np.float32(1) if sign * score > 0 else np.float32(1)) / odds
            error = counts * rate * sign * wrong
            for part in range(parts):
                move[part] += error * held[j, part]
                moves[j, part] += error * x[part]
        return loss

    @_on_device
    def step(
        kept: Ids,
        centre: int,
        first: int,
        stop: int,
        rows: Ids,
        leads: bool,
        vectors: Floats,
        outputs: Floats,
        damping: Floats,
        rate: float,
    ) -> Any:
        """Tell the centre of `kept[first:stop]` from the noise in `rows`, by the words around it.

        The group that `leads` starts with the centre word. Anywhere else that word is ignored.
        """
        held = cuda.local.array((group, parts), np.float32)
        moves = cuda.local.array((group, parts), np.float32)
        x, move = cuda.local.array(parts, np.float32), cuda.local.array(parts, np.float32)
        for part in range(parts):
            x[part] = 0
            for j in range(group):
                held[j, part], moves[j, part] = read(outputs, rows[j], part), 0
        loss = np.float32(0)
        if cbow:
            share = np.float32(1) / np.float32(stop - first - 1)
            for at in range(first, stop):
                if at != centre:
                    for part in range(parts):
                        x[part] += share * read(vectors, kept[at], part)
            loss += predict(x, move, rows, kept[centre], leads, held, moves, rate)
        for at in range(first, stop):
            if at != centre:
                damped = damping[0, kept[at]]
                if not cbow:
                    for part in range(parts):
                        x[part] = read(vectors, kept[at], part)
                    loss += predict(x, move, rows, kept[centre], leads, held, moves, rate)
                for part in range(parts):
                    add(vectors, kept[at], part, damped * move[part])
        for j in range(group):
            damped = damping[1, rows[j]]
            for part in range(parts):
                add(outputs, rows[j], part, damped * moves[j, part])
        return loss

    def train_pieces(
        tokens: Ids,
        cuts: Ints,
        vectors: Floats,
        outputs: Floats,
        damping: Floats,
        survival: Floats,
        noise: Ids,
        warps: int,
        window: int,
        rate: float,
        seed: int,
        tally: Array,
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
                if uniform(state) < survival[tokens[at]]:
                    if cuda.laneid == 0:
                        kept[size] = tokens[at]
                    size += 1
            cuda.syncthreads()
            for centre in range(size if size > 1 else 0):
                state = advance(state)
                reach = 1 + below(state, window)
                first, stop = max(centre - reach, 0), min(centre + reach + 1, size)
                for start in range(0, targets, group):
                    for j in range(group):
                        state = advance(state)
                        rows[j] = (
                            weighted(state, noise) if 0 < start + j < targets else kept[centre]
                        )
                    loss += step(
                        kept, centre, first, stop, rows, start == 0, vectors, outputs, damping, rate
                    )
                predictions += 1 if cbow else stop - first - 1
        if cuda.laneid == 0:
            cuda.atomic.add(tally, 0, loss)
            cuda.atomic.add(tally, 1, predictions)

    return train_pieces
