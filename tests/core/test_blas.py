from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from nearword.core.threads import blas_threads

BLAS = np.show_config("dicts")["Build Dependencies"]["blas"]
pytestmark = pytest.mark.skipif(BLAS["name"] != "scipy-openblas", reason="needs NumPy's own BLAS")


def threads():
    (pool,) = (pool for pool in threadpool_info() if "numpy" in pool["filepath"])
    return pool["num_threads"]


def limited():
    with blas_threads(1):
        return threads()


def test_the_limit_reaches_numpys_own_blas_from_any_thread():
    with ThreadPoolExecutor(1) as other:
        assert [limited(), other.submit(limited).result(), limited()] == [1, 1, 1]


def test_limits_that_overlap_on_two_threads_leave_the_hosts_as_it_was():
    before = threads()
    with ThreadPoolExecutor(1) as other:
        with blas_threads(1):
            other.submit((later := blas_threads(1)).__enter__).result()
        other.submit(later.__exit__, None, None, None).result()
    assert threads() == before
