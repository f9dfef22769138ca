"""Regret against figures from independent implementations, within four standard errors."""

from functools import reduce
from operator import add

import numpy as np
import pytest

import motslab as ml
from motslab.reproduce import Options, delay

MOTS = ml.MOTS(alpha=2, rho=0.9999)


def assert_mean(samples, mean, error):
    assert abs(samples.mean() - mean) < 4 * np.hypot(error, samples.std() / np.sqrt(len(samples)))


def final_regret(bandit, policy, horizon, runs):
    return ml.simulate(bandit, policy, horizon=horizon, runs=runs, seed=0)[policy].regret[:, -1]


@pytest.mark.parametrize(
    ("policy", "setting", "mean", "error", "quartiles"),
    [
        (MOTS, 1, 5297, 40, (4968, 5320, 5580)),
        (MOTS, 2, 9637, 59, (9185, 9604, 10023)),
        (MOTS, 3, 2080, 81, (1887, 1985, 2097)),
        (ml.GaussianTS(), 1, 8268, 66, (7916, 8192, 8596)),
        (ml.GaussianTS(), 2, 16741, 70, (16274, 16775, 17204)),
        (ml.GaussianTS(), 3, 3015, 76, (2780, 2932, 3112)),
    ],
    ids=str,
)
def test_the_papers_settings(policy, setting, mean, error, quartiles):
    """The figures are from 120 runs of a literal Rust loop."""
    regret = final_regret(ml.mots_setting(setting), policy, 10**7, 120)
    assert_mean(regret, mean, error)
    for share, quartile in zip((0.25, 0.5, 0.75), quartiles, strict=True):
        assert_mean(regret < quartile, share, np.sqrt(share * (1 - share) / 120))


@pytest.mark.parametrize(
    ("bandit", "policy", "mean", "error"),
    [
        (ml.mots_setting(1), ml.MOTS(alpha=4, rho=0.9999), 5644, 74),
        (ml.mots_setting(1), ml.MOSS(alpha=4), 5872, 85),
        (ml.mots_setting(1), ml.GaussianTS(), 6225, 91),
        (ml.mots_setting(1), ml.UCB(alpha=2), 11807, 156),
        (ml.BernoulliBandit([0.5] + [0.4] * 9), ml.BetaTS(), 346, 11),
    ],
)
def test_a_million_rounds(bandit, policy, mean, error):
    """The figures are from a literal numba loop."""
    assert_mean(final_regret(bandit, policy, 10**6, 120), mean, error)


@pytest.mark.parametrize(
    ("kind", "epsilon", "means"),
    [
        (ml.GaussianBandit, 1, (16.5, 33.4, 49.8, 65.7)),
        (ml.GaussianBandit, 0.1, (16.0, 31.5, 46.0, 59.8)),
        (ml.BernoulliBandit, 1, (15.7, 30.1, 42.7, 53.5)),
        (ml.BernoulliBandit, 0.1, (13.8, 24.9, 33.5, 40.3)),
    ],
)
def test_epsilon_ts(kind, epsilon, means):
    """The figures are from 936 runs of github.com/xianglinyang/TS, without the first pulls' 0.9."""
    policy, rounds = ml.EpsilonTS(epsilon=epsilon), [200, 400, 600, 800]
    result = ml.simulate(
        kind([0.3] + [0.2] * 9), policy, horizon=800, checkpoints=rounds, runs=5000, seed=0
    )
    for regret, mean in zip(result[policy].regret.T - 0.9, means, strict=True):
        assert_mean(regret, mean, np.hypot(regret.std() / np.sqrt(936), 0.03))


def test_lai_robbins_constants():
    constants = [ml.lai_robbins_constant(ml.mots_setting(number)) for number in (1, 2, 3)]
    assert constants == pytest.approx([980, 1980, 290.9], abs=0.05)
    bernoulli = 0.1 / (0.4 * np.log(0.4 / 0.5) + 0.6 * np.log(0.6 / 0.5))
    for bandit, constant in [
        (ml.BernoulliBandit([0.5, 0.4, 0.5]), bernoulli),
        (ml.DiscreteBandit([0, 1], [[5, 5], [6, 4]]), bernoulli),
        (ml.BernoulliBandit([1.0, 0.4]), 0),
        (ml.PoissonBandit([2, 1, 0]), 1 / (1 - np.log(2)) + 1),
        (ml.ExponentialBandit([2, 1]), 1 / (np.log(2) - 0.5)),
        (ml.GaussianBandit([[1, 0], [0, 4]], sigma=2), (8 + 2) / 2),
        (ml.GaussianBandit([1, 0, 0], sigma=[5, 2, 0]), 8),
    ]:
        assert ml.lai_robbins_constant(bandit) == pytest.approx(constant)
    assert ml.minimax_lower_bound(10, 10**4, sigma=2) == pytest.approx(2 * 300 / 27)


def test_the_delay_table_in_its_ratios():
    """Chapelle and Li's set-up is under-specified, so this is loose: within 15%."""
    found = reduce(
        add,
        (
            delay.study_of(batch, Options(ml.Study.run, 20, 300_000, 0, {}))
            for batch in (1, 100, 1000)
        ),
    ).run()
    for result in found:
        ucb, ts = delay.PUBLISHED[result.batch]
        ratio = result["their UCB"].mean.value / result["BetaTS()"].mean.value
        assert ratio == pytest.approx(ucb / ts, rel=0.15)
