"""Batches that are drawn whole, against the plain engine."""

import cases
import numpy as np
import pytest
from distributions import assert_alike, modes_played, play_in_mode

import motslab as ml

CLOSE_CLICKS = ml.BernoulliBandit([0.5, 0.52, 0.49])
CLOSE_GAUSSIAN = ml.GaussianBandit([0.0, 0.04, -0.02])
#: BetaTS and EpsilonTS count the middle value by a coin.
GRADED = ml.DiscreteBandit([0, 0.4, 1], [[30, 40, 30], [45, 10, 45], [20, 62, 18]])
#: Two checkpoints fall inside the first batch, and the horizon ends inside the last.
SETTINGS = {"batch": 2000, "checkpoints": [2, 700, 2001, 4000, 5300, 11_500]}
#: Where a round is very cheap, only a longer batch is worth drawing whole.
LONG = {"batch": 8000, "checkpoints": [2, 700, 8001, 16_000, 21_300, 27_500]}


def assert_batches_agree(bandit, policy, modes="batch", runs=600, **settings):
    settings = SETTINGS | settings
    assert_alike(
        play_in_mode(bandit, policy, "plain", runs=runs, **settings),
        play_in_mode(bandit, policy, f"auto in {modes}", runs=2 * runs, **settings),
    )


ON_GAUSSIAN = [
    ml.MOTS(),
    ml.MOTSJ(),
    ml.GaussianTS(),
    ml.GaussianTS(prior=(0.5, 0.3), optimistic=True, mix=0.05),
    ml.EpsilonTS(),
    ml.ExpTS(),
    ml.ExpTS(plus=True),
    ml.TopTwo(ml.GaussianTS(mix=0.1), share=0.7),
]
ON_CLICKS = [
    ml.BetaTS(),
    ml.BetaTS(prior=[(1, 9), (3, 1), (0.3, 2)], reshape=2.5, mix=0.02),
    ml.EpsilonTS(),
    ml.TopTwo(ml.BetaTS()),
    ml.TopTwo(ml.MOSS()),
]


@pytest.mark.parametrize(
    ("bandit", "policy"),
    [(CLOSE_GAUSSIAN, policy) for policy in ON_GAUSSIAN]
    + [(CLOSE_CLICKS, policy) for policy in ON_CLICKS]
    + [(GRADED, policy) for policy in (ml.BetaTS(), ml.MOTS(), ml.TopTwo(ml.BetaTS()))],
    ids=cases.name,
)
def test_close_arms(bandit, policy):
    assert_batches_agree(bandit, policy)


def test_constant_rewards_differ_only_by_their_coins():
    assert_batches_agree(ml.DiscreteBandit([[0.4]] * 3), ml.BetaTS())


@pytest.mark.parametrize(
    "policy",
    [ml.MOSS(), ml.AdaUCB(), ml.IMED(), ml.Maillard(), ml.EpsilonGreedy(), ml.Uniform()],
    ids=str,
)
def test_policies_with_cheap_rounds(policy):
    assert_batches_agree(CLOSE_CLICKS, policy, **LONG)


@pytest.mark.parametrize("delay", [300, 2700])
@pytest.mark.parametrize("policy", [ml.MOTS(), ml.TopTwo(ml.GaussianTS())], ids=str)
def test_delays_that_split_a_batch(policy, delay):
    assert_batches_agree(CLOSE_GAUSSIAN, policy, delay=delay)


@pytest.mark.parametrize("policy", [ml.MOTS(), ml.EpsilonGreedy(), ml.TopTwo(ml.MOTS())], ids=str)
def test_arms_that_wait_while_others_have_their_rewards(policy):
    """The first batch brings only the rewards of its first two rounds."""
    assert_batches_agree(
        CLOSE_GAUSSIAN, policy, batch=8000, delay=7998, checkpoints=[11_000, 16_000, 20_000]
    )


@pytest.mark.parametrize(
    ("means", "policy"),
    [
        ([0.3] * 3, ml.BetaTS()),
        ([0.0] * 3, ml.TopTwo(ml.IMED())),
        ([1.0, 1.0, 0.999], ml.MOTS()),
        ([0.0, 0.0, 0.0005], ml.MOTS(alpha=0.1)),
        ([1.0, 1.0, 0.999], ml.TopTwo(ml.MOSS())),
    ],
    ids=str,
)
def test_equal_arms_and_ties_at_caps(means, policy):
    assert_batches_agree(ml.BernoulliBandit(means), policy)


@pytest.mark.parametrize(
    ("bandit", "policy"),
    [
        (ml.GaussianBandit([0.0, 0.08, -0.1]), ml.GaussianTS()),
        (ml.GaussianBandit([0.0, 0.08, -0.1]), ml.MOTS()),
        (ml.BernoulliBandit([0.5, 0.54, 0.45]), ml.BetaTS()),
    ],
    ids=cases.name,
)
def test_runs_that_go_between_batches_and_jumps(bandit, policy):
    modes = "batch and block or step or jump or speculation"
    settings = {"batch": 1000, "delay": 150, "checkpoints": [2500, 12_345, 20_500]}
    assert_batches_agree(bandit, policy, modes, **settings)


@pytest.mark.parametrize("policy", [ml.MOTS(), ml.Uniform(), ml.TopTwo(ml.BetaTS())], ids=str)
def test_a_run_depends_on_no_other_checkpoint_run_or_thread(policy):
    late, horizon = {"batch": 8000, "delay": 300}, 21_500
    assert "batch" in modes_played(
        CLOSE_CLICKS, policy, "auto", checkpoints=[horizon], runs=5, **late
    )

    def played(**settings):
        result = ml.simulate(CLOSE_CLICKS, policy, horizon=horizon, seed=5, **late, **settings)
        return result[policy]

    every = played(runs=5, threads=1, checkpoints=np.arange(1, horizon + 1))
    for runs, threads, rounds in [(1, 1, [777]), (3, 2, [5, 8000, 8001, 9999]), (20, 3, [21_499])]:
        few, columns = played(runs=runs, threads=threads, checkpoints=rounds), [*rounds, horizon]
        assert np.array_equal(few.regret[:5], every.regret[:runs, np.subtract(columns, 1)])
        assert np.array_equal(few.pulls[:5], every.pulls[:runs])
    steps, gaps = np.diff(every.regret, prepend=0), CLOSE_CLICKS.means.max() - CLOSE_CLICKS.means
    pulls = [np.isclose(steps, gap, atol=1e-6).sum(axis=1) for gap in gaps]
    assert np.array_equal(np.transpose(pulls), every.pulls)
