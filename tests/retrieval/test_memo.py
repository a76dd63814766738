from functools import lru_cache

from hypothesis import given
from hypothesis import strategies as st

from nearword.core.memo import Memo


@given(st.integers(1, 5), st.lists(st.integers(0, 8), max_size=60))
def test_it_misses_just_when_lru_cache_does(most, keys):
    misses, expected = [], []
    memo, oracle = Memo(most), lru_cache(most)(expected.append)
    for key in keys:
        memo.get(key, misses.append, key)
        oracle(key)
    assert misses == expected
