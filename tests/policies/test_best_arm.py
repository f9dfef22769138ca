"""The best-arm policies and each run's winner, against literal loops and known answers."""

import cases
import numpy as np
import pytest
from distributions import assert_alike, assert_frequencies, play_for_winner, resolved, seed_of
from policies import literal_best_arm as literal

import motslab as ml

LATE = {"batch": 5, "delay": 3}
SKIPPING = "block or step or jump or speculation"


def with_winner(regret, pulls, winner):
    """The winner and its pulls are compared as two more checkpoints are."""
    return np.column_stack([regret, winner, pulls[np.arange(len(pulls)), winner]]), pulls


def assert_literal(bandit, policy, engines, checkpoints, runs=3000, **late):
    policy, seed = resolved(bandit, policy), seed_of(bandit, policy, late)
    settings = {"checkpoints": checkpoints, **late}
    expected = with_winner(*literal.simulate(bandit, policy, seed=seed, runs=runs, **settings))
    for engine in engines:
        found = play_for_winner(bandit, policy, engine, runs=2 * runs, **settings)
        assert_alike(expected, with_winner(*found), engine)


@pytest.mark.parametrize("late", [{}, LATE], ids=str)
@pytest.mark.parametrize(("bandit", "policy"), cases.BEST_ARM, ids=cases.name)
def test_engines_follow_the_formula(bandit, policy, late):
    if policy.name == "TrackAndStop" and bandit is not cases.GAUSSIAN:
        assert_literal(bandit, policy, ["auto", "plain"], [8, 20], runs=400, **late)
    else:
        assert_literal(bandit, policy, ["auto", "plain"], [2, 10, 50], **late)


@pytest.mark.parametrize("late", [{}, {"delay": 9}], ids=str)
@pytest.mark.parametrize(
    "policy",
    [ml.BetaTS(prior=[(1, 9), (3, 1), (0.3, 2)]), ml.GaussianTS(prior=(0.5, 0.3))],
    ids=str,
)
def test_top_two_among_arms_that_have_only_a_prior(policy, late):
    assert_literal(cases.BERNOULLI, ml.TopTwo(policy), ["auto", "plain"], [2, 5, 30], **late)


@pytest.mark.parametrize("late", [{}, LATE], ids=str)
@pytest.mark.parametrize(("arms", "horizon"), [(2, 9), (5, 7), (7, 100), (8, 48)])
def test_halving_with_odd_counts_ties_and_short_budgets(arms, horizon, late):
    bandit = ml.BernoulliBandit(np.linspace(0.3, 0.7, arms))
    assert_literal(bandit, ml.SequentialHalving(), ["auto"], [horizon // 2, horizon], **late)


def test_halving_without_noise():
    bandit, settings = ml.GaussianBandit(np.arange(8), sigma=0), {"checkpoints": [240], "runs": 9}
    _, pulls, winner = play_for_winner(bandit, ml.SequentialHalving(), "auto", **settings)
    assert (pulls == [10, 10, 10, 10, 30, 30, 70, 70]).all()
    assert (winner == 7).all()


def tracked_shares(policy, means, rounds=20_000):
    """No reward arrives, so the weights stand still, and each count ends within a pull or two."""
    agent = policy.start(len(means), seed=0)
    agent.warm_start({arm: (16, 16 * mean) for arm, mean in enumerate(means)})
    selected = agent.select_many(rounds - 16 * len(means))
    return (16 + np.bincount(selected, minlength=len(means))) / rounds


@pytest.mark.parametrize(
    ("family", "means", "weights"),
    [
        ("bernoulli", [0.5, 0.45, 0.43, 0.4], [0.417, 0.390, 0.136, 0.057]),
        ("bernoulli", [0, 1], [0.5, 0.5]),
        ("gaussian", [0, 1, 0, 0, 0], [1 / 6, 1 / 3, 1 / 6, 1 / 6, 1 / 6]),
    ],
)
def test_known_weights(family, means, weights):
    policy = ml.TrackAndStop(family=family, sigma=1 if family == "gaussian" else None)
    assert tracked_shares(policy, means) == pytest.approx(weights, abs=6e-4)


@pytest.mark.parametrize(
    ("family", "means"),
    [
        ("bernoulli", [0.5, 0.45, 0.43, 0.4]),
        ("bernoulli", [0, 1, 0.5]),
        ("bernoulli", [1, 0, 0, 0]),
        ("bernoulli", [0, 0.001, 0.002]),
        ("bernoulli", [0.6, 0.4, 0.4]),
        ("bernoulli", [1, 1, 1]),
        ("bernoulli", [0, 0]),
        ("gaussian", [-3, -1, -2, -2.5]),
        ("poisson", [0, 3, 2, 1]),
        ("poisson", [1e6, 1e6 + 3000, 1e6 + 1000]),
        ("exponential", [1, 2, 0.5]),
        ("exponential", [1e-4, 1, 0.1]),
    ],
    ids=str,
)
def test_weights_against_bisection(family, means):
    policy = ml.TrackAndStop(family=family, sigma=2 if family == "gaussian" else None)
    with np.errstate(all="ignore"):
        (weights,) = literal.optimal_weights(policy, np.array([means], float), 26)
    assert tracked_shares(policy, means) == pytest.approx(weights, abs=1e-4)


def test_tied_best_arms_leave_a_rival_its_forced_pulls():
    pulls = 10_000 * tracked_shares(ml.TrackAndStop(family="bernoulli"), [0.5, 0.25, 0.5], 10_000)
    assert pulls == pytest.approx([4950.5, 99, 4950.5], abs=0.51)


@pytest.mark.parametrize("late", [{}, {"batch": 64, "delay": 10}], ids=str)
@pytest.mark.parametrize(
    ("bandit", "policy", "skipping"),
    [
        (ml.GaussianBandit([0.8, 1.0, 0.6]), ml.MOTS(alpha=1), "step:1"),
        (ml.GaussianBandit([0.8, 1.0, 0.6]), ml.MOSS(alpha=1), "jump:0"),
        (ml.BernoulliBandit([0.5, 0.6, 0.5]), ml.BetaTS(), "step:1"),
        (ml.BernoulliBandit([0.01, 0.02, 0.0]), ml.UCB(), "jump:0"),
    ],
    ids=cases.name,
)
def test_the_winner_has_the_best_mean_that_arrived(bandit, policy, skipping, late):
    engines = ["plain", "lanes", f"{skipping} in {SKIPPING}"]
    assert_literal(bandit, policy, engines, [120], **late)


@pytest.mark.parametrize("engine", ["plain", "lanes", "planned", "jump:0 in " + SKIPPING])
def test_tied_winners_are_uniform(engine):
    bandit, settings = ml.BernoulliBandit([1, 0, 1, 1, 1]), {"checkpoints": [60], "runs": 20_000}
    winner = play_for_winner(bandit, ml.UCB(), engine, **settings)[2]
    assert_frequencies(np.bincount(winner), [0.25, 0, 0.25, 0.25, 0.25])


@pytest.mark.parametrize("engine", ["plain", "auto", "planned"])
@pytest.mark.parametrize("policy", [ml.MOTS(), ml.Uniform(), ml.SequentialHalving()], ids=str)
def test_nothing_wins_before_a_reward_arrives(policy, engine):
    settings = {"checkpoints": [40], "runs": 20, "delay": 40}
    assert (play_for_winner(cases.GAUSSIAN, policy, engine, **settings)[2] == -1).all()
