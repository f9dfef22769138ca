"""Intervals hold their stated rate."""

import numpy as np
import pytest
from scipy import stats

from motslab.intervals import bounded_mean, proportion


@pytest.mark.parametrize("count", [1, 7, 100, 10**6])
def test_a_share_has_the_exact_interval(count):
    for hits in {0, 1, count // 20, count // 2, count - 1, count}:
        exact = stats.binomtest(hits, count).proportion_ci()
        assert proportion(hits, count) == pytest.approx((hits / count, *exact), rel=1e-5)


@pytest.mark.parametrize("loss", [0.05, 0.3])
def test_a_bounded_mean_covers_rare_losses(loss):
    count = 100
    ends = [bounded_mean(loss * (np.arange(count) < hits), 0.3) for hits in range(count + 1)]
    for chance in (0.001, 0.01, 0.03, 0.1, 0.5, 0.99):
        covers = [low <= loss * chance <= high for _, low, high in ends]
        assert stats.binom.pmf(range(count + 1), count, chance) @ covers >= 0.95


def test_a_bounded_mean_of_nothing():
    assert bounded_mean(np.zeros(5), 0.0) == (0, 0, 0)
    assert np.isnan(bounded_mean(np.zeros(0), 1.0)).all()
