import numpy as np
import pytest
from threadpoolctl import threadpool_info

from nearword.core.threads import blas_threads

BLAS = np.show_config("dicts")["Build Dependencies"]["blas"]


@pytest.mark.skipif(BLAS["name"] != "scipy-openblas", reason="needs the BLAS of NumPy's wheels")
def test_the_limit_reaches_numpys_own_blas():
    with blas_threads(1):
        pools = [pool for pool in threadpool_info() if "numpy" in pool["filepath"]]
    assert [pool["num_threads"] for pool in pools] == [1]
