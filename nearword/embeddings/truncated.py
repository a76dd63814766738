"""Truncated SVD by randomised subspace iteration (Halko et al., 2011), a block at a time."""

from functools import partial

import numpy as np
from scipy import linalg

from nearword.arrays import Floats, Ids, Ints
from nearword.core.jit import kernel
from nearword.core.simd import WIDTH, aligned_zeros, fma, load, prefetch_row, splat, store
from nearword.core.threads import blas_threads, blocks, map_threads, thread_count
from nearword.embeddings.blocks import BlockMatrix
from nearword.progress import task

_PASSES = 5
_OVERSAMPLING = 24
_LOOKAHEAD = np.uint64(24)  # cells, for prefetching
# Each thread takes its own panels of columns, so the thread count does not change the sums.
_PANEL = 4 * WIDTH


def truncated_svd(
    matrix: BlockMatrix, width: int, rank: int, seed: int, threads: int | None
) -> tuple[Floats, Floats]:
    """The largest `rank` singular values, and their right vectors as columns.

    Past the matrix's own rank both are zero.
    """
    values, vectors = np.zeros(rank, np.float32), np.zeros((width, rank), np.float32)
    if not matrix.cells:
        return values, vectors
    size = min(width, -(-(rank + _OVERSAMPLING) // _PANEL) * _PANEL)
    image = np.random.default_rng(seed).standard_normal((width, size), np.float32)
    with task("Factorising", _PASSES) as advance, blas_threads(thread_count(threads)):
        for _ in range(_PASSES):
            basis = linalg.qr(image, mode="economic", overwrite_a=True, check_finite=False)[0]
            image = _gram_product(matrix, basis, threads)
            advance(1)
        squares, rotation = np.linalg.eigh((basis.T @ image).astype(np.float64))
        best = np.argsort(-squares)[:rank]
        best = best[squares[best] > 1e-10 * squares.max(initial=0)]
        values[: len(best)] = np.sqrt(squares[best])
        vectors[:, : len(best)] = basis @ rotation[:, best].astype(np.float32)
    vectors[~image.any(axis=1)] = 0  # an empty column would get rounding errors for a direction
    return values, vectors


def _gram_product(matrix: BlockMatrix, basis: Floats, threads: int | None) -> Floats:
    """`matrix.T @ matrix @ basis`, in one pass over the matrix."""
    columns = blocks(basis.shape[1], _PANEL)
    shape = len(basis), _PANEL
    panels = [(aligned_zeros(*shape), aligned_zeros(*shape)) for _ in columns]
    for (panel, _), each in zip(panels, columns, strict=True):
        panel[:, : each.stop - each.start] = basis[:, each]
    for block in matrix:
        add_product = partial(_add_product, block.offsets, block.columns, block.values)
        map_threads(add_product, panels, threads)
    return np.hstack([image for _, image in panels])[:, : basis.shape[1]]


@kernel
def _add_product(offsets: Ints, columns: Ids, values: Floats, pair: tuple[Floats, Floats]) -> None:
    panel, image = pair
    for row in range(len(offsets) - 1):
        a = b = c = d = splat(0)
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            prefetch_row(panel, columns[min(cell + _LOOKAHEAD, np.uint64(len(columns) - 1))])
            value, at = splat(values[cell]), columns[cell] * _PANEL
            a = fma(value, load(panel, at), a)
            b = fma(value, load(panel, at + WIDTH), b)
            c = fma(value, load(panel, at + 2 * WIDTH), c)
            d = fma(value, load(panel, at + 3 * WIDTH), d)
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            prefetch_row(image, columns[min(cell + _LOOKAHEAD, np.uint64(len(columns) - 1))])
            value, at = splat(values[cell]), columns[cell] * _PANEL
            for sums in (a, b, c, d):
                store(image, at, fma(value, sums, load(image, at)))
                at += WIDTH
