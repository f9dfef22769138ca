"""The best-arm policies as live agents."""

from collections import Counter

import cases
import numpy as np
import pytest
from distributions import assert_alike, assert_frequencies, play, resolved, seed_of
from policies import literal_best_arm as literal

import motslab as ml

ON_CLICKS = [resolved(*case) for case in cases.BEST_ARM if case[0] is cases.BERNOULLI]
TRACKERS = [ml.TrackAndStop(family="bernoulli"), ml.SequentialHalving()]
PRIORS = [(1, 9), (3, 1), (0.3, 2), (2, 2)]
TOTALS = {0: (40, 20), 1: (30, 12), 2: (0, 0), 3: (40, 20)}


@pytest.mark.parametrize("policy", ON_CLICKS, ids=str)
def test_a_loop_with_late_rewards_has_the_law_of_simulate(policy):
    runs, means = 1500, cases.BERNOULLI.means
    rng, pulls = np.random.default_rng(seed_of(policy)), []
    for run, uniforms in enumerate(rng.random((runs, 6, 7))):
        agent, played = policy.start(3, horizon=42, seed=run), []
        for batch in uniforms:
            played += (arms := agent.select_many(7))
            agent.update_many(arms, batch < means[arms])
        pulls.append(np.bincount(played, minlength=3))
    simulated = play(cases.BERNOULLI, policy, "plain", checkpoints=[42], runs=4 * runs, batch=7)
    assert_alike(((pulls @ (means.max() - means))[:, None], np.array(pulls)), simulated)


@pytest.mark.parametrize("among", [None, [3, 1, 2], [2]], ids=str)
def test_top_two_spreads_the_chances_of_its_policy(among):
    """Each arm has its own prior, and the third has nothing else."""
    inner = ml.BetaTS(prior=PRIORS)
    leader, agent = inner.start(4), ml.TopTwo(inner, share=0.3).start(4, seed=seed_of(among))
    for each in (leader, agent):
        each.warm_start(TOTALS)
    leads = leader.probabilities(among)
    arms, leads = list(leads), np.array(list(leads.values()))
    n, total = np.tile(np.array([TOTALS[arm] for arm in arms], float).T[:, None], (len(arms), 1))
    with np.errstate(all="ignore"):
        logs = literal.challenges(literal.model_of(inner), n, total, np.arange(len(arms)), True)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    expected = 0.3 * leads + 0.7 * leads @ (weights / weights.sum(axis=1, keepdims=True))
    assert agent.probabilities(among) == pytest.approx(dict(zip(arms, expected, strict=True)))
    counts = Counter(agent.select_many(30_000, among))
    assert_frequencies([counts[arm] for arm in arms], expected)


def test_top_two_keeps_each_prior_with_its_arm():
    policy = ml.TopTwo(ml.BetaTS(prior=[(1, 9000), (9000, 1), (50, 50)]), share=0.8)
    agent = policy.start(["a", "b", "c"], seed=0)
    assert agent.probabilities() == pytest.approx({"a": 0.1, "b": 0.8, "c": 0.1})
    agent.remove_arm("b")
    assert agent.probabilities() == pytest.approx({"a": 0.2, "c": 0.8})
    agent.add_arm("d", prior=(900, 100))
    assert agent.probabilities() == pytest.approx({"a": 0.1, "c": 0.1, "d": 0.8})
    agent.add_arm("b")
    rankings = Counter("".join(agent.rank(4)) for _ in range(3000))
    counts = [rankings.pop(order) for order in ("bdca", "dbca", "cbda", "abdc")]
    assert not rankings
    assert_frequencies(counts, [0.8, *[0.2 / 3] * 3])


@pytest.mark.parametrize("policy", TRACKERS, ids=str)
@pytest.mark.parametrize("among", [None, [3, 1, 0]], ids=str)
def test_trackers_select_as_their_chances_say(policy, among):
    """Every selection moves the chances, so each is counted from a fresh agent."""
    selected, ranked = Counter(), Counter()
    for seed in range(1000):
        agent = policy.start(4, horizon=140, seed=seed)
        agent.warm_start({0: (24, 12), 1: (30, 12), 2: (30, 9), 3: (24, 12)})
        expected = agent.probabilities(among)
        if seed % 2:
            selected[agent.select(among)] += 1
        else:
            ranked[agent.rank(2, among=among)[0]] += 1
    assert [expected[0], expected[3]] == [0.5, 0.5]
    for counts in (selected, ranked):
        assert_frequencies([counts[arm] for arm in expected], list(expected.values()))


def test_tracking_follows_the_arms_that_are_offered():
    agent = ml.TrackAndStop(family="gaussian", sigma=1).start(3, seed=0)
    agent.warm_start({0: (10, 10), 1: (10, 0), 2: (10, 0)})
    assert Counter(agent.select_many(100, among=[0, 2])) == {0: 50, 2: 50}
    agent.remove_arm(2)
    assert Counter(agent.select_many(100)) == {0: 25, 1: 75}
    agent.add_arm(2)
    agent.add_arm(3)
    agent.add_arm(4)
    agent.warm_start({3: (10, 0), 4: (10, 0)})
    counts = Counter(agent.select_many(950))
    assert counts == {0: 400 - 85, 1: 200 - 85, 2: 200 - 60, 3: 200 - 10, 4: 200 - 10}


def test_halving_waits_for_its_rewards_and_outlives_its_survivors():
    agent = ml.SequentialHalving().start(4, horizon=83, seed=0)
    arms = agent.select_many(60)
    assert Counter(arms) == dict.fromkeys(range(4), 15)
    agent.update_many(arms[:40], arms[:40])
    arms = agent.select_many(40)
    assert Counter(arms) == {2: 20, 3: 20}
    # Only this phase's rewards count: over both, the last arm is ahead.
    agent.update_many(arms, [0.1 * (arm == 2) for arm in arms])
    assert agent.select_many(9) == [2] * 9
    agent.remove_arm(2)
    assert agent.select_many(9) == [3] * 9


def test_halving_settles_although_the_horizon_doubles():
    agent = ml.SequentialHalving().start(2, horizon=100, seed=0)
    for _ in range(500):
        arm = agent.select()
        agent.update(arm, arm)
    assert agent.summary()["rewards"] == [50, 450]


def test_rounding_breaks_no_tie_in_tracking():
    agent = ml.TrackAndStop(family="bernoulli").start(2)
    agent.warm_start({0: (3, 2), 1: (3, 1)})
    assert agent.probabilities() == {0: 0.5, 1: 0.5}
