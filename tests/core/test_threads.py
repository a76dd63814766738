import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from nearword.core.threads import blas_threads


def limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_limits_that_overlap_leave_the_hosts_blas_as_it_was():
    assert np.ones(2) @ np.ones(2) == 2  # which loads it
    with threadpool_limits(2, "blas"):
        before = limits()
        first, second = blas_threads(1), blas_threads(1)
        first.close()
        assert 1 in limits()
        second.close()
        assert limits() == before
