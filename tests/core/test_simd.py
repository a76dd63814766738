import numpy as np
import pytest

from nearword.core.jit import inlined
from nearword.core.simd import (
    CACHE_LINE,
    WIDTH,
    aligned_zeros,
    exp,
    fma,
    load,
    prefetch_row,
    splat,
    store,
    total,
    totals,
)


@inlined
def arithmetic(rows, out):
    prefetch_row(rows, 10**6)
    a, b, c = load(rows, 0), load(rows, WIDTH), load(rows, 2 * WIDTH)
    store(out, 0, (a + b) * c - a / splat(3))
    store(out, WIDTH, fma(a, b, c))
    store(out, 2 * WIDTH, totals((a, b, c, b, a, c, c)))
    return total(a)


@inlined
def exponentiate(values):
    for at in range(0, len(values), WIDTH):
        store(values, at, exp(load(values, at)))


def test_arithmetic_is_numpys():
    a, b, c = rows = np.random.default_rng(0).standard_normal((3, WIDTH), np.float32)
    out = np.empty_like(rows)
    assert arithmetic(rows, out) == pytest.approx(a.sum(), abs=1e-5)
    sums = [*rows.sum(axis=1)[[0, 1, 2, 1, 0, 2, 2]], 0]
    np.testing.assert_allclose(out, [(a + b) * c - a / 3, a * b + c, sums], atol=1e-5)


def test_exp_has_five_digits_and_stays_in_range():
    powers = np.append(np.linspace(-45, 45, 8000 - 3), [-np.inf, np.inf, 0]).astype(np.float32)
    values = powers.copy()
    exponentiate(values)
    np.testing.assert_allclose(values, np.exp(powers.clip(-40, 40)), rtol=1e-5)


@pytest.mark.parametrize(("rows", "columns", "padded"), [(1, 1, 8), (3, 100, 104), (2, 16, 16)])
def test_aligned_zeros(rows, columns, padded):
    matrix = aligned_zeros(rows, columns)
    assert matrix.shape == (rows, padded)
    assert matrix.ctypes.data % CACHE_LINE == 0
    assert matrix.flags.c_contiguous and not matrix.any()
