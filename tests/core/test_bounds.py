"""`NUMBA_BOUNDSCHECK=1` reaches every kind of compiled code, so a suite run under it can fail."""

import os

import numpy as np
import pytest

from nearword.core.array_list import array_at, array_list
from nearword.core.bits import four, highest
from nearword.core.jit import inlined, kernel
from nearword.core.simd import load, pair_products, splat, store, total

pytestmark = pytest.mark.skipif(
    os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="needs NUMBA_BOUNDSCHECK=1"
)
FLOATS, BYTES = np.zeros(64, np.float32), np.zeros(64, np.int8)


@inlined
def element(array, at):
    return array[at]


@pytest.mark.parametrize(
    ("access", "array", "last"),
    [
        (lambda array, at: array[at], FLOATS, 63),
        (lambda array, at: element(array, at), FLOATS, 63),
        (lambda array, at: total(load(array, at)), FLOATS, 56),
        (lambda array, at: store(array, at, splat(0)), FLOATS, 56),
        (lambda array, at: highest(array, at), FLOATS, 0),
        (lambda array, at: four(array, at), np.zeros(64, np.uint32), 60),
        (lambda a, at: total(pair_products(a, at, np.zeros(16, np.int16), 0)), BYTES, 48),
        (lambda lists, at: len(array_at(lists, at)), array_list([BYTES, BYTES], bool), 1),
    ],
    ids=["kernel", "inlined", "load", "store", "highest", "four", "pair_products", "array_at"],
)
def test_the_last_index_is_allowed_and_the_next_is_not(access, array, last, tmp_path, monkeypatch):
    monkeypatch.setenv("NEARWORD_CACHE", str(tmp_path))  # lambdas all have one name
    compiled = kernel(access)
    compiled(array, last)
    with pytest.raises(IndexError):
        compiled(array, last + 1)
