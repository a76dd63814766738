import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nearword.core.jit import inlined
from nearword.core.random import advance, alias_table, below, seeded, uniform, weighted


@inlined
def draw(seed, table, out):
    state = seeded(seed)
    for row in out:
        state = advance(state)
        row[0], row[1], row[2] = uniform(state), below(state, 7), weighted(state, table)


def test_draws_follow_their_distributions():
    weights, out = 1 / np.arange(1, 51), np.empty((200_000, 3))
    draw(1, alias_table(weights), out)
    assert stats.kstest(out[:, 0], "uniform").pvalue > 0.001
    assert stats.chisquare(np.bincount(out[:, 1].astype(int), minlength=7)).pvalue > 0.001
    expected = weights / weights.sum() * len(out)
    assert stats.chisquare(np.bincount(out[:, 2].astype(int)), expected).pvalue > 0.001


def test_neighbouring_seeds_are_unrelated():
    table, firsts = alias_table(np.ones(1)), np.empty((2000, 1, 3))
    for seed, out in enumerate(firsts):
        draw(seed, table, out)
    assert stats.kstest(np.diff(firsts[:, 0, 0]) % 1, "uniform").pvalue > 0.001


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=40).filter(any))
def test_an_alias_table_holds_its_weights(weights):
    weights = np.array(weights)
    stands, aliases = alias_table(weights).T
    stands = stands / 2**24
    shares = stands + np.bincount(aliases, 1 - stands, len(weights))
    np.testing.assert_allclose(shares / len(weights), weights / weights.sum(), atol=1e-6)
