"""Adding a constant to all rewards changes nothing."""

from math import log, sqrt

import cases
import numpy as np
import pytest
from distributions import assert_alike, play

import motslab as ml

OFFSETS = [1e11, -3e12]
WEIGHTS = [[1, 9], [9, 1], [2, 8]]
BANDITS = {
    "gaussian": lambda offset: ml.GaussianBandit(np.add([0.5, 0.25, 0], offset), 0.5),
    "instances": lambda offset: ml.GaussianBandit(np.tile([[0.5, 0], [1, 1.5]], (200, 1)) + offset),
    "discrete": lambda offset: ml.DiscreteBandit([offset, offset + 1], WEIGHTS),
    "table": lambda offset: ml.TableBandit(
        np.round(np.tile(cases.TABLE.rewards, (20, 1))) + offset
    ),
    "sampler": lambda offset: ml.CustomBandit(
        lambda rng, arm: offset + (rng.random() < 0.75 - arm / 4),
        np.add([0.75, 0.5], offset),
    ),
}
SCALED = {"sigma": 0.5}
FAMILY = {"sigma": 0.5, "family": "gaussian"}
POLICIES = {
    **{kind.__name__: lambda _, kind=kind: kind(**SCALED) for kind in (ml.MOTS, ml.UCB, ml.AdaUCB)},
    **{kind.__name__: lambda _, kind=kind: kind(**FAMILY) for kind in (ml.ExpTS, ml.IMED)},
    "greedy": lambda _: ml.EpsilonGreedy(),
    "prior": lambda offset: ml.GaussianTS(prior=(offset + 0.5, 0.25), sigma=0.5),
}


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("bandit", BANDITS)
def test_the_law_of_a_run(bandit, policy):
    def outcome(offset, engine):
        made = BANDITS[bandit](offset), POLICIES[policy](offset)
        return play(*made, engine, checkpoints=[100, 4000], runs=400)

    expected = outcome(0.0, "auto")
    for engine in ("plain", "auto", "planned"):
        assert_alike(outcome(-3e14, engine), expected, engine)


@pytest.mark.parametrize("offset", OFFSETS)
@pytest.mark.parametrize("policy", [name for name in POLICIES if name != "greedy"])
def test_jumps_reach_a_long_horizon(policy, offset):
    near, far = (
        play(BANDITS["discrete"](at), POLICIES[policy](at), "auto", checkpoints=[10**12], runs=40)
        for at in (0.0, offset)
    )
    assert_alike(far, near)


@ml.policy()
def Index(arm):
    return ml.point((arm.mean + arm.total / arm.pulls) / 2 + sqrt(log(arm.horizon) / arm.pulls))


@ml.rule()
def Greedy(arms, rng):
    return np.argmax(arms.mean + 3 * arms.error)


@pytest.mark.parametrize("policy", [Index(), Greedy()], ids=str)
def test_users_code_sees_true_means(policy):
    near, far = (
        play(BANDITS["discrete"](at), policy, "auto", checkpoints=[300_000], runs=30)
        for at in (0.0, 1e11)
    )
    assert_alike(far, near)


@pytest.mark.parametrize("policy", [*POLICIES, "own"])
def test_a_trace_shows_true_numbers(policy):
    make = POLICIES.get(policy, lambda _: Index())
    near, far = (
        ml.trace(BANDITS["discrete"](at), make(at), horizon=50, seed=0) for at in (0, 2**20)
    )
    assert np.array_equal(far.rewards, near.rewards + 2**20)
    shift = 0 if policy == "IMED" else 2**20
    assert far.scores - shift == pytest.approx(near.scores, abs=1e-6, nan_ok=True)


def test_the_lower_bound():
    near, far = (ml.lai_robbins_constant(BANDITS["discrete"](at)) for at in (0, 1e14))
    assert far == pytest.approx(near, rel=1e-9)


@pytest.mark.parametrize("offset", OFFSETS)
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("policy", POLICIES)
def test_agents(policy, missing, offset):
    def trained(offset):
        agent = POLICIES[policy](offset).start(
            3, horizon=10**7, seed=0, missing=offset if missing else None
        )
        agent.warm_start({2: (2, 2 * offset + 1)})
        rows = np.arange(200_000)
        agent.update_many(rows % 2, offset + (rows % 1000 < 501))
        for arm in agent.select_many(20, [0]):
            agent.update(arm, offset + 1)
        return agent.summary("gaussian")

    near, far = trained(0.0), trained(offset)
    for name in ("selected", "best"):
        assert far[name] == pytest.approx(near[name], abs=1e-6)
    for name in ("mean", "low", "high"):
        assert np.subtract(far[name], offset) == pytest.approx(near[name], abs=1e-3)


def test_an_agent_follows_the_arms_that_lie_highest():
    agent, n = ml.GaussianTS(sigma=1).start(4), 2**20
    agent.warm_start({0: (n, 0), 1: (n, 500)})
    agent.warm_start({2: (n, n * 2.0**42), 3: (n, n * 2.0**42 + 1024)})
    assert agent.probabilities()[2] == pytest.approx(0.23975, abs=1e-5)
    agent.remove_arm(2)
    agent.remove_arm(3)
    assert agent.probabilities()[0] == pytest.approx(0.36495, abs=1e-5)
