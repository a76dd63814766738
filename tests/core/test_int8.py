import numpy as np
import pytest

from nearword.arrays import unit
from nearword.core.int8 import Int8Vectors


@pytest.mark.parametrize(("rows", "dim"), [(1, 1), (13, 24), (64, 128), (9, 385)])
def test_the_scan_is_a_matrix_product(rows, dim):
    random = np.random.default_rng(rows)
    vectors, query = random.normal(size=(rows, dim)).astype("f"), unit(random.normal(size=dim))
    stored = Int8Vectors.zeros(rows, dim)
    stored.put(slice(rows), vectors)
    kept = stored.floats(slice(rows))[:, :dim]
    assert np.einsum("ij,ij->i", kept, unit(vectors)).min() > 0.9999
    assert stored.dots(query)[:rows] == pytest.approx(kept @ query, abs=2e-5)
