"""The plain engine against each policy's printed formula, and against exact laws."""

import re
from collections import Counter
from functools import cache
from itertools import product

import cases
import numpy as np
import pytest
from distributions import (
    LEVEL,
    assert_alike,
    assert_frequencies,
    least_p_value,
    play,
    play_in_mode,
    resolved,
    seed_of,
)
from policies import literal
from scipy import special, stats

import motslab as ml
from motslab import _core
from motslab.reproduce.delay import ChapelleLiUCB

CHECKPOINTS = [2, 10, 30, 80]


def both(bandit, policy, checkpoints=CHECKPOINTS, score=literal.scores, **late):
    policy = resolved(bandit, policy)
    bisects = policy.name in ("ExpTS", "KLUCB") and policy.family != "gaussian"
    seed, runs = seed_of(bandit, policy, late), 1200 if bisects else 5000
    return (
        literal.simulate(
            bandit, policy, checkpoints=checkpoints, runs=runs, seed=seed, score=score, **late
        ),
        play(bandit, policy, "plain", checkpoints=checkpoints, runs=3 * runs, **late),
    )


ON_TABLES = [(cases.TABLE, policy) for policy in (*cases.ADVERSARIAL, ml.BetaTS(), ml.UCB())]
ON_CLICKS = [(cases.BERNOULLI, policy) for policy in (*cases.ADVERSARIAL, ChapelleLiUCB())]
CASES = cases.EVERY_POLICY + ON_CLICKS + ON_TABLES


def test_every_policy_of_the_core_has_a_case():
    with pytest.raises(ValueError, match="expected one of") as refusal:
        _core.Policy('{"name": "?"}')
    built_in = set(re.findall(r"`(\w+)`", str(refusal.value))) - {"Custom"}
    assert built_in == {policy.name for _, policy in CASES + cases.BEST_ARM}


@pytest.mark.parametrize(("bandit", "policy"), CASES, ids=cases.name)
def test_plain_engine_follows_the_formula(bandit, policy):
    assert_alike(*both(bandit, policy))


@pytest.mark.parametrize("bandit", cases.AWKWARD_GAUSSIAN.values(), ids=cases.AWKWARD_GAUSSIAN)
@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_awkward_gaussian_bandits(bandit, policy):
    assert_alike(*both(bandit, policy, [5, 40]))


@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_horizon_barely_above_the_arms(policy):
    assert_alike(*both(cases.GAUSSIAN, policy, [3, 4, 5]))


@pytest.mark.parametrize("late", [{"batch": 7}, {"delay": 9}, {"batch": 5, "delay": 3}], ids=str)
@pytest.mark.parametrize(
    "policy", [ml.MOTS(), ml.UCB(), ml.BetaTS(), ml.IMED(), ml.Exp3(), ml.TsallisINF()], ids=str
)
def test_late_feedback(policy, late):
    assert_alike(*both(cases.BERNOULLI, policy, [6, 13, 50], **late))


def cap_without_root(policy, rng, n, total, t, horizon):
    bonus = policy.alpha / n * literal.log_plus(horizon / (3 * n))
    return np.minimum(rng.normal(total / n, 1 / np.sqrt(policy.rho * n)), total / n + bonus)


def deviation_without_root(policy, rng, n, total, t, horizon):
    theta = rng.normal(total / n, 1 / (policy.rho * n))
    return np.minimum(theta, literal.tau(policy, total / n, n, horizon))


def one_draw_for_all_arms(policy, rng, n, total, t, horizon):
    theta = total / n + rng.normal(size=(len(n), 1)) / np.sqrt(policy.rho * n)
    return np.minimum(theta, literal.tau(policy, total / n, n, horizon))


def no_cap(policy, rng, n, total, t, horizon):
    return rng.normal(total / n, 1 / np.sqrt(policy.rho * n))


@pytest.mark.parametrize(
    "broken", [cap_without_root, deviation_without_root, one_draw_for_all_arms, no_cap]
)
def test_a_broken_formula_is_noticed(broken):
    bandit, policy = ml.GaussianBandit([0.8, 1.0, 0.6]), ml.MOTS(alpha=0.5, rho=0.6)
    assert least_p_value(*both(bandit, policy, score=broken)) < LEVEL


#: Exact for two Betas with under 2,000 pulls in all.
NODES, WEIGHTS = special.roots_sh_legendre(1000)


@cache
def first_arm_wins(policy, horizon, first, second):
    """The exact chance, from each arm's (pulls, successes)."""
    if policy.name == "BetaTS":
        one, other = ((1 + wins, 1 + n - wins) for n, wins in (first, second))
        return WEIGHTS @ (stats.beta.pdf(NODES, *one) * stats.beta.cdf(NODES, *other))
    if 0 in (first[0], second[0]):
        return 0.5 if first[0] == second[0] else float(first[0] == 0)
    n, total = np.array([first, second], float).T[:, None]
    horizon = n.sum() + 1 if getattr(policy, "anytime", False) else horizon
    caps = literal.tau(policy, total / n, n, horizon)[0]
    if policy.name == "MOSS":
        return (1 + np.sign(caps[0] - caps[1])) / 2
    one, other = map(stats.norm, (total / n)[0], policy.sigma / np.sqrt(policy.rho * n[0]))
    lower = caps.min()
    at_the_cap = one.sf(lower) * other.sf(lower) * (1 + np.sign(caps[0] - caps[1])) / 2
    least = min(one.ppf(1e-15), lower)
    x = least + (lower - least) * NODES
    under_the_cap = (lower - least) * WEIGHTS @ (one.pdf(x) * other.cdf(x))
    return under_the_cap + one.sf(lower) * other.cdf(lower) + at_the_cap


BETA, MOTS, MOSS = (
    ml.BetaTS(),
    ml.MOTS(alpha=1, sigma=0.5),
    ml.MOSS(alpha=1, anytime=True, sigma=0.5),
)
#: A window is a share of the leader's pulls, so only the second state allows jumps. There the
#: rival's cap is within a reward of the leader's.
FRESH, LED = ((0, 0), (0, 0)), ((1600, 1097), (16, 7))
ENUMERATED = [
    *product(
        [BETA, MOTS, ml.MOSS(sigma=0.5)],
        [FRESH],
        ["plain", "lanes", "planned", "vector", "step:0.5"],
    ),
    *product([BETA, MOTS, MOSS], [LED], ["plain", "jump:3.5"]),
    (MOTS, LED, "speculation:3.5"),
]


@pytest.mark.parametrize(("policy", "start", "engine"), ENUMERATED, ids=str)
def test_pull_counts_follow_their_enumerated_law(policy, start, engine):
    means, rounds = (0.7, 0.4), 7
    horizon = start[0][0] + start[1][0] + rounds
    law = {start: 1.0}
    for _ in range(rounds):
        law, before = Counter(), law
        for state, chance in before.items():
            first = first_arm_wins(policy, horizon, *state)
            for arm, played in enumerate((first, 1 - first)):
                for reward, drawn in enumerate((1 - means[arm], means[arm])):
                    after = list(state)
                    after[arm] = (state[arm][0] + 1, state[arm][1] + reward)
                    law[tuple(after)] += chance * played * drawn
    exact = np.bincount([state[1][0] - start[1][0] for state in law], list(law.values()))
    settings = {"checkpoints": [horizon], "runs": 100_000, "start": start if start == LED else None}
    _, pulls = play_in_mode(ml.BernoulliBandit(means), policy, engine, **settings)
    assert_frequencies(np.bincount(pulls[:, 1], minlength=rounds + 1), exact)
