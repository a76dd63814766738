import numpy as np
import pytest
from scipy import stats

from nearword.eval.significance import holm, paired_t_test, randomisation_test


def differences(topics):
    return np.random.default_rng(topics).normal(0.1, 0.5, (3, topics)).round(1)


def scipy_randomisation(rows):
    return stats.permutation_test(
        (rows,), np.mean, permutation_type="samples", axis=1, n_resamples=20_000
    ).pvalue


def test_t_test_equals_scipy():
    rows = differences(40)
    assert paired_t_test(rows) == pytest.approx(stats.ttest_1samp(rows, 0, axis=1).pvalue)


def test_randomisation_is_exact_for_few_topics():
    rows = differences(10)
    assert randomisation_test(rows) == pytest.approx(scipy_randomisation((rows * 10).round()))


def test_sampled_randomisation_is_repeatable_and_near_the_exact_one():
    rows = differences(17)
    sampled = randomisation_test(rows)
    assert sampled == pytest.approx(randomisation_test(rows, trials=2**17), abs=0.012)
    assert sampled.tolist() == randomisation_test(rows).tolist()


@pytest.mark.parametrize("test", [paired_t_test, randomisation_test])
@pytest.mark.parametrize("topics", [1, 5, 100])
def test_identical_runs_give_p_of_one(test, topics):
    assert test(np.zeros((2, topics))).tolist() == [1, 1]


def test_the_same_gain_on_every_topic_is_significant():
    rows = np.full((1, 50), 0.25)
    assert paired_t_test(rows)[0] == 0
    assert 0 < randomisation_test(rows)[0] < 0.001


def test_holm_steps_down_and_stays_monotonic():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(np.array([0.7, 0.6])).tolist() == [1, 1]
