"""Two-sided paired tests. Each takes rows of per-topic differences, and gives a p for each row.

The tests hold them to `scipy.stats`, which is not used here: importing it takes about as long as
evaluating a small run, and its `permutation_test` is over ten times slower.
"""

import numpy as np

from nearword.arrays import Array

_FLIPS_AT_ONCE = 2**20


def paired_t_test(differences: Array) -> Array:
    """Student's test. With no difference, or fewer than two topics, p is 1."""
    from scipy.special import stdtr

    rows, topics = differences.shape
    if topics < 2:
        return np.ones(rows)
    means = np.abs(differences.mean(axis=1))
    errors = differences.std(axis=1, ddof=1) / np.sqrt(topics)
    t = np.divide(means, errors, out=np.where(means > 0, np.inf, 0.0), where=errors > 0)
    return np.asarray(2 * stdtr(topics - 1, -t))


def randomisation_test(differences: Array, trials: int = 20_000, seed: int = 0) -> Array:
    """Fisher's test: how often flipping signs at random gives a mean as far from zero.

    It is exact when there are no more ways to flip the signs than `trials`.
    """
    topics = differences.shape[1]
    # The same sum in another order must count as a tie, whatever the rounding.
    observed = np.abs(differences.sum(axis=1)) - 1e-10 * np.abs(differences).sum(axis=1)

    def as_extreme(flips: Array) -> Array:
        return np.asarray((np.abs((1.0 - 2.0 * flips) @ differences.T) >= observed).sum(axis=0))

    if 2**topics <= trials:
        every_way = np.arange(2**topics)[:, None] >> np.arange(topics) & 1
        return as_extreme(every_way) / len(every_way)
    random = np.random.default_rng(seed)
    step = max(1, _FLIPS_AT_ONCE // topics)
    counts = np.ones(len(differences))  # the observed signs are one of the trials
    for done in range(0, trials, step):
        counts += as_extreme(
            random.integers(2, size=(min(step, trials - done), topics), dtype=bool)
        )
    return counts / (trials + 1)


def holm(p_values: Array) -> Array:
    """Holm's step-down correction of a family of p-values."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0)
