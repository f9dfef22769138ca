"""Every random stream is pinned to the version.

The version keys stored runs, so a change to any of these results needs a new one. After moving it,
run this file as a program to pin the new results.
"""

import hashlib
import json
from functools import partial
from math import sqrt
from pathlib import Path

import numpy as np
import pytest

import motslab as ml
from motslab import _core

PINNED = Path(__file__).with_name("digests.json")
ENGINES = ["auto", "plain", "lanes", "planned", "vector", "step:1", "jump:3", "speculation:3.5"]
NEVER_JUMP = ["Uniform", "TrackAndStop", "SequentialHalving"]
FEEDBACK = [(1, 0), (7, 0), (1, 9)]
MEANS = [0.625, 0.5, 0.25, 0.25]
TABLE = np.arange(9000).reshape(-1, 3) * [3, 5, 7] % 11 / 16
CLICKS = [
    ml.BernoulliBandit(MEANS),
    ml.BernoulliBandit(np.arange(70) / 128),
    ml.DiscreteBandit([0, 0.5, 1], [[1, 1, 3], [2, 1, 1]]),
    ml.TableBandit(TABLE),
    ml.RetiringBandit(3, rate=0.01),
]
WIDE = [ml.GaussianBandit(MEANS), ml.DiscreteBandit([2**40, 2**40 + 2], [[1, 2], [2, 1]])]
COUNTS = [ml.PoissonBandit(MEANS), ml.ExponentialBandit(MEANS)]
VARIANTS = [
    ml.GaussianTS(prior=(0.5, 1), optimistic=True, mix=0.01),
    ml.BetaTS(prior=(0.01, 0.5), optimistic=True, mix=0.01),
    ml.ExpTS(plus=True),
    ml.MOSS(anytime=True),
    ml.KLUCB(plus_plus=True),
    ml.EpsilonGreedy(epsilon=1, decay=50),
]
WEIGHTS = np.arange(48).reshape(4, 3, 4) * 5 % 7 / 4 - 0.75
HYPOTHESES = ml.Hypotheses(WEIGHTS, family="bernoulli")
NEEDED = {
    ml.ThompsonSampling: {"model": HYPOTHESES, "mix": 0.125},
    ml.Exp4: {"experts": HYPOTHESES},
    ml.EpochGreedy: {"model": HYPOTHESES},
    ml.TopTwo: {"policy": ml.BetaTS(mix=0.01)},
    ml.LinearTS: {"sigma": 0.5},
    ml.LinUCB: {"sigma": 0.5},
}
CLASSES = [
    kind
    for name in ml.__all__
    if isinstance(kind := getattr(ml, name), type) and ml.Policy in kind.__mro__[1:]
]
POLICIES = [
    *(kind(**NEEDED.get(kind, {})) for kind in CLASSES),
    *VARIANTS,
]


@ml.policy()
def OwnScores(arm):
    return ml.normal(arm.mean, sqrt((arm.variance + 0.25) / arm.pulls))


@ml.rule()
def OwnRule(arms, rng):
    return np.argmax(arms.mean + arms.error * (rng.random() + arms.variance))


def has_contexts(policy):
    return type(policy).__module__.startswith("motslab.contextual")


def bandits_for(policy):
    if has_contexts(policy):
        return [ml.LogisticBandit(WEIGHTS[0])]
    if "family" in policy.constants:
        return CLICKS + WIDE + COUNTS
    return CLICKS + WIDE * ("sigma" in policy.constants)


def simulated(policy, engine):
    for bandit in bandits_for(policy):
        for batch, delay in FEEDBACK:
            may_jump = engine == "auto" and type(bandit) is ml.GaussianBandit and delay == 0
            horizon = 10**7 if may_jump and policy.name not in NEVER_JUMP else 3000
            settings = {"horizon": horizon, "batch": batch, "delay": delay, "engine": engine}
            simulation = _core.Simulation(
                **settings, seed=1, checkpoints=4, first_run=0, runs=2, threads=1
            )
            regret, pulls = map(policy._run(bandit, simulation, None).get, ("regret", "pulls"))
            yield regret.ravel().tolist(), pulls.ravel().tolist()


def in_large_batches(policy):
    settings = {"horizon": 70_000, "batch": 20_000, "delay": 300, "checkpoints": [9, 33_333]}
    for bandit in bandits_for(policy):
        if type(bandit) not in (ml.TableBandit, ml.RetiringBandit) and bandit.arms < 9:
            entry = ml.simulate(bandit, policy, runs=2, seed=1, **settings)[policy]
            yield entry.regret, entry.pulls


def live(policy, missing):
    (bandit, *_), size = bandits_for(policy), {"features": 4} if has_contexts(policy) else {}
    policy = ml.simulate(bandit, policy, horizon=1, runs=1)[policy].policy
    agent = policy.start(3, horizon=100, seed=1, missing=missing, **size)
    for turn in range(150):
        context = [WEIGHTS[turn % 4, turn % 3]] * bool(size)
        arms = [agent.select(*context), agent.select(*context, agent.arms[::-1][:2])]
        if policy.name not in ("Exp4", "EpochGreedy"):
            arms += agent.rank(2, *context)
        yield arms, np.round(list(agent.probabilities(*context).values()), 9)
        for arm in arms if missing is None else arms[:1]:
            agent.update(arm, float((turn + arm) % (arm + 2) == 0), *context)
        if turn in (40, 80):
            (agent.remove_arm if turn == 40 else agent.add_arm)(0)


def replayed(policy):
    (bandit, *_), rows = bandits_for(policy), np.arange(600)
    policy = ml.simulate(bandit, policy, horizon=1, runs=1)[policy].policy
    arms, contexts = rows**3 % 1009 % 3, WEIGHTS.reshape(12, 4)[rows % 12]
    yield ml.replay(policy, arms, rows % (arms + 2) == 0, 1 / 3, contexts=contexts, seed=1).rows


def works(policy):
    engines = ENGINES[:2] if has_contexts(policy) else ENGINES
    yield from ((engine, partial(simulated, policy, engine)) for engine in engines)
    if policy in POLICIES:
        if not has_contexts(policy):
            yield "batches", partial(in_large_batches, policy)
        yield "live", partial(live, policy, None)
        yield "replay", partial(replayed, policy)
        if policy.name not in ("Exp4", "EpochGreedy", "LogisticTS", "ProbitTS"):
            yield "missing", partial(live, policy, 0.0)


def digests(policy):
    return {
        name: hashlib.sha256(
            json.dumps(list(work()), default=np.ndarray.tolist).encode()
        ).hexdigest()[:12]
        for name, work in works(policy)
    }


EVERYTHING = [*POLICIES, OwnScores(), OwnRule()]


@pytest.mark.parametrize("policy", EVERYTHING, ids=repr)
def test_results_are_those_of_this_version(policy):
    pinned = json.loads(PINNED.read_text("utf-8"))
    assert (ml.__version__, digests(policy)) == (pinned["version"], pinned[repr(policy)])


if __name__ == "__main__":
    if PINNED.exists() and json.loads(PINNED.read_text("utf-8"))["version"] == ml.__version__:
        raise SystemExit(f"{PINNED.name} pins this version already. Move the version first.")
    pins = {"version": ml.__version__, **{repr(policy): digests(policy) for policy in EVERYTHING}}
    lines = (f"{json.dumps(name)}: {json.dumps(pin)}" for name, pin in pins.items())
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
