"""Each contextual policy's simulation against a loop of its printed formula."""

import dataclasses

import cases
import numpy as np
import pytest
from contextual import literal
from distributions import LEVEL, assert_alike, least_p_value, resolved, seed_of

import motslab as ml

CHECKPOINTS = [3, 12, 36]
WEIGHTS = 1.5 * np.random.default_rng(0).normal(size=(11, 3, 3))
LINEAR, CLICKS = ml.LinearBandit(WEIGHTS[4], sigma=1.5), ml.LogisticBandit(WEIGHTS[4])
EVEN, UNEVEN = ml.Hypotheses(WEIGHTS), ml.Hypotheses(WEIGHTS, np.arange(1, 12) ** 2)

#: A bandit, a policy, and a change to that policy which the comparison must notice.
CASES = [
    (LINEAR, ml.LinearTS(ridge=0.5, reshape=2), {"reshape": 1}),
    (CLICKS, ml.LogisticTS(ridge=2, reshape=0.5), {"reshape": 1}),
    (CLICKS, ml.ProbitTS(beta=0.5, ridge=2, mix=0.1), {"mix": 0.3}),
    (LINEAR, ml.ThompsonSampling(UNEVEN), {"model": EVEN}),
    (CLICKS, ml.ThompsonSampling(EVEN, mix=0.1), {"mix": 0.15}),
    (LINEAR, ml.LinUCB(alpha=3, ridge=2), {"alpha": 1}),
    (LINEAR, ml.ContextualEpsilonGreedy(epsilon=0.8, decay=6), {"decay": 8}),
    (CLICKS, ml.ContextualEpsilonGreedy(EVEN, epsilon=0.2), {"epsilon": 0.25}),
    (LINEAR, ml.EpochGreedy(stretch=3), {"stretch": 1}),
    (CLICKS, ml.EpochGreedy(EVEN, stretch=2), {"stretch": 6}),
    (CLICKS, ml.Exp4(UNEVEN), {"experts": EVEN}),
    (CLICKS, ml.Exp4(EVEN, gamma=0.6), {"gamma": 0.8}),
    (LINEAR, ml.SquareCB(gamma=0.5), {"gamma": 0.7}),
    (CLICKS, ml.SquareCB(ml.LogisticModel(), gamma=4), {"gamma": 6}),
    (CLICKS, ml.SquareCB(ml.ProbitModel(), gamma=4), {"gamma": 6}),
]


def simulated(bandit, policy, engine, late):
    seed = seed_of(bandit, policy, engine, late)
    settings = {"horizon": CHECKPOINTS[-1], "checkpoints": CHECKPOINTS, "runs": 6000, **late}
    entry = ml.simulate(bandit, policy, seed=seed, engine=engine, **settings)[policy]
    return entry.regret, entry.pulls


def printed(bandit, policy, late):
    seed, policy = seed_of(bandit, policy, late), resolved(bandit, policy)
    return literal.simulate(bandit, policy, checkpoints=CHECKPOINTS, runs=2000, seed=seed, **late)


def test_every_contextual_policy_has_a_case():
    assert {type(policy) for _, policy, _ in CASES} == set(cases.CONTEXTUAL_CLASSES)


@pytest.mark.parametrize(("bandit", "policy", "change"), CASES, ids=cases.name)
def test_simulation_follows_the_formula_and_a_changed_policy_does_not(bandit, policy, change):
    expected = printed(bandit, policy, {})
    for engine in ("auto", "plain"):
        assert_alike(simulated(bandit, policy, engine, {}), expected, engine)
    changed = simulated(bandit, dataclasses.replace(policy, **change), "auto", {})
    assert least_p_value(changed, expected) < LEVEL


ONE_OF_EACH = {type(policy): (bandit, policy) for bandit, policy, _ in CASES}
LATE = [(*case, {"batch": 4, "delay": 5}) for case in ONE_OF_EACH.values()]
LATE += [(*ONE_OF_EACH[ml.LinearTS], late) for late in ({"batch": 7}, {"delay": 3})]


@pytest.mark.parametrize(("bandit", "policy", "late"), LATE, ids=cases.name)
def test_late_feedback(bandit, policy, late):
    assert_alike(simulated(bandit, policy, "auto", late), printed(bandit, policy, late))
