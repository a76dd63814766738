"""Unit vectors under int8 scalar quantisation, and the exhaustive dot-product scan over them."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, read_only
from nearword.core.jit import inlined, kernel, strict
from nearword.core.simd import (
    WIDTH,
    load,
    padded,
    pair_products,
    prefetch,
    splat,
    store,
    total,
    totals,
)

_STEP = 2 * WIDTH  # numbers of a row in one multiply-add


class Int8Vectors(NamedTuple):
    """Row `r` is `codes[r] * scales[r]`, of length 1 or 0. Both axes are padded with zeros."""

    codes: Array
    scales: Floats

    @staticmethod
    def shape(rows: int, dim: int) -> tuple[int, int]:
        """The shape of the codes of so many vectors."""
        return padded(rows), -(-dim // _STEP) * _STEP

    @classmethod
    def zeros(cls, rows: int, dim: int) -> "Int8Vectors":
        """So many zero vectors, to be filled by `put`."""
        return cls(np.zeros(cls.shape(rows, dim), np.int8), np.zeros(padded(rows), np.float32))

    def put(self, rows: Any, vectors: Floats) -> None:
        """Quantise these vectors into these rows. Their lengths are not kept."""
        largest = np.abs(vectors).max(axis=1, keepdims=True)
        codes = np.rint(vectors * (127 / np.maximum(largest, 1e-20)))
        lengths = np.sqrt(np.einsum("ij,ij->i", codes, codes))
        self.codes[rows, : vectors.shape[1]] = codes
        self.scales[rows] = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)

    def floats(self, rows: Any) -> Floats:
        """These rows, dequantised."""
        vectors: Floats = self.codes[rows] * self.scales[rows, None]
        return vectors

    def take(self, rows: Array) -> "Int8Vectors":
        """These rows, still quantised, and repeated to fill the padding."""
        rows = np.resize(rows, padded(len(rows)))
        return Int8Vectors(self.codes[rows], self.scales[rows])

    def dots(self, vector: Floats) -> Floats:
        """Each row's dot product with a vector, which is quantised to int16 for it."""
        products = np.empty(len(self.scales), np.float32)
        query, scale = rounded(np.array(vector, np.float32), self.codes.shape[1])
        _scan(read_only(self.codes), read_only(self.scales), query, np.float32(scale), products)
        return products


@strict
def rounded(vector: Floats, width: int) -> tuple[Array, Any]:
    """A vector quantised to int16 and padded with zeros to `width`, and its scale."""
    quantised, largest = np.zeros(width, np.int16), np.float32(0)
    for number in vector:
        largest = max(largest, abs(number))
    steps = np.float32(32767) / max(largest, np.float32(1e-20))
    for axis, number in enumerate(vector):
        quantised[axis] = np.rint(number * steps)
    return quantised, largest / np.float32(32767)


@inlined
def dot(codes: Array, row: int, query: Array) -> Any:
    """The dot product of one row's codes with a `rounded` vector."""
    sums = splat(0)
    for axis in range(0, len(query), _STEP):
        sums = sums + pair_products(codes, row * len(query) + axis, query, axis)
    return total(sums)


@kernel
def _scan(codes: Array, scales: Floats, query: Array, scale: Any, products: Floats) -> None:
    dim = codes.shape[1]
    for row in range(0, len(codes), WIDTH):
        a = b = c = d = e = f = g = h = splat(np.float32(0))
        for axis in range(0, dim, _STEP):
            at = row * dim + axis
            for line in range(2):  # as much as one iteration reads, from rows that are yet to come
                prefetch(codes, (row + 4 * WIDTH) * dim + WIDTH * axis + 64 * line)
            a = a + pair_products(codes, at, query, axis)
            b = b + pair_products(codes, at + dim, query, axis)
            c = c + pair_products(codes, at + 2 * dim, query, axis)
            d = d + pair_products(codes, at + 3 * dim, query, axis)
            e = e + pair_products(codes, at + 4 * dim, query, axis)
            f = f + pair_products(codes, at + 5 * dim, query, axis)
            g = g + pair_products(codes, at + 6 * dim, query, axis)
            h = h + pair_products(codes, at + 7 * dim, query, axis)
        store(products, row, totals((a, b, c, d, e, f, g, h)) * load(scales, row) * splat(scale))
