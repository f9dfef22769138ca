"""Agents as engineers use them."""

import os
import pickle
import signal
import threading
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import cases
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from distributions import assert_alike, play, resolved, seed_of

import motslab as ml

ON_CLICKS = [
    policy for bandit, policy in cases.EVERY_POLICY + cases.BEST_ARM if bandit is cases.BERNOULLI
]
ON_CLICKS += [*cases.ADVERSARIAL, ml.EpsilonGreedy(epsilon=0.8, decay=20), ml.MOSS(anytime=True)]
ON_CLICKS = [resolved(cases.BERNOULLI, policy) for policy in ON_CLICKS]


def counts(agent):
    summary = agent.summary()
    return dict(zip(summary["arm"], summary["rewards"], strict=True))


@pytest.mark.parametrize("missing", [None, 0.0])
@pytest.mark.parametrize("policy", ON_CLICKS, ids=str)
def test_a_python_loop_has_the_law_of_simulate(policy, missing):
    runs, horizon, means = 1500, 50, cases.BERNOULLI.means.tolist()
    rng, pulls = np.random.default_rng(seed_of(policy)), []
    for run, uniforms in enumerate(rng.random((runs, horizon)).tolist()):
        agent, played = policy.start(3, horizon=horizon, seed=run, missing=missing), [0, 0, 0]
        for uniform in uniforms:
            arm = agent.select()
            played[arm] += 1
            if uniform < means[arm] or missing is None:
                agent.update(arm, uniform < means[arm])
        pulls.append(played)
    regret = np.array(pulls) @ (max(means) - np.array(means))
    simulated = play(cases.BERNOULLI, policy, "auto", checkpoints=[horizon], runs=4 * runs)
    assert_alike((regret[:, None], np.array(pulls)), simulated)


@pytest.mark.parametrize("missing", [None, 0.0])
@pytest.mark.parametrize("policy", ON_CLICKS, ids=str)
def test_many_equals_one_by_one(policy, missing):
    one, many = (policy.start(3, horizon=60, seed=1, missing=missing) for _ in range(2))
    rng = np.random.default_rng(0)
    for rewards in (rng.random(5), rng.random(70), rng.integers(2, size=70)):
        arms = [one.select() for _ in rewards]
        assert many.select_many(len(rewards)) == arms
        for arm, reward in zip(arms, rewards, strict=True):
            one.update(arm, reward)
        many.update_many(np.array(arms), rewards)
        assert pickle.dumps(one) == pickle.dumps(many)


def test_a_headline_test_with_late_clicks_and_a_newcomer():
    rates, rng = {"a": 0.010, "b": 0.008, "c": 0.012, "late": 0.018}, np.random.default_rng(0)
    agent, on_the_way = ml.BetaTS().start(["a", "b", "c"], seed=0, missing=0.0), deque()
    for period in range(1500):
        if period == 500:
            agent.add_arm("late")
        shown = agent.select_many(100)
        on_the_way.append([arm for arm in shown if rng.random() < rates[arm]])
        if len(on_the_way) > 5:
            clicked = on_the_way.popleft()
            agent.update_many(clicked, [1.0] * len(clicked))
    assert agent.best_probabilities()["late"] > 0.95
    assert agent.probabilities()["late"] > 0.9
    assert sum(counts(agent).values()) == 150_000


@pytest.mark.parametrize(
    "policy",
    [
        ml.UCB(sigma=0.5),
        ml.MOTS(sigma=0.5),
        ml.IMED(family="bernoulli"),
        ml.Exp3(),
        ml.TsallisINF(),
        ml.BetaTS(),
    ],
    ids=str,
)
def test_a_new_arm_is_explored_without_taking_all_the_traffic(policy):
    agent = policy.start(["old", "poor"], horizon=10**5, seed=0)
    agent.warm_start({"old": (5000, 3000), "poor": (500, 100)})
    agent.add_arm("new")
    assert 200 < Counter(agent.select_many(1000))["new"] < 600


def test_removing_and_restoring_arms():
    agent = ml.BetaTS(prior=[(1, 1), (9000, 1), (1, 9000)]).start(["a", "b", "c"], seed=0)
    assert agent.select() == "b"
    agent.remove_arm("b")
    agent.update("b", 1.0)
    assert agent.arms == ["a", "c"]
    assert set(agent.select_many(20)) == {"a"}
    for call in (lambda: agent.select(["b"]), lambda: agent.remove_arm("b")):
        with pytest.raises(KeyError, match="'b'"):
            call()
    agent.add_arm("d", prior=(500, 500))
    agent.add_arm("b")
    assert counts(agent) == {"a": 0, "c": 0, "d": 0, "b": 1}
    assert agent.rank(9, among=["c", "d", "b"]) == ["b", "d", "c"]
    assert agent.rank(1, among=["c", "d"]) == ["d"]


@pytest.mark.parametrize(
    "policy",
    [ml.MOTS(sigma=0.5), ml.MOSS(sigma=0.5), ml.KLUCB(plus_plus=True, family="bernoulli")],
    ids=str,
)
def test_past_its_horizon_an_agent_keeps_learning(policy):
    agent, rng = policy.start(["unlucky", "worse"], horizon=20, seed=0), np.random.default_rng(0)
    agent.warm_start({"unlucky": (10, 2), "worse": (9, 5)})
    for uniform in rng.random(20_000):
        arm = agent.select()
        agent.update(arm, uniform < {"unlucky": 0.8, "worse": 0.5}[arm])
    assert agent.horizon == 20 * 2**10
    assert counts(agent)["unlucky"] > 15_000


def test_threads_lose_no_update():
    agent = ml.BetaTS().start(40, seed=0)

    def serve(worker):
        for _ in range(20):
            agent.update_many(agent.select_many(600), [1.0] * 600)
            for _ in range(200):
                agent.update(agent.select(), 0.0)
            agent.update(agent.decide().arm, 1.0)
        agent.add_arm(f"from {worker}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(serve, range(6)))
    assert sum(counts(agent).values()) == 6 * 20 * 801
    assert not any(agent.summary()["pending"])
    assert len(agent.arms) == 46


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda agent: agent.update(0, float("nan")), ValueError, "reward.*NaN"),
        (lambda agent: agent.update(0, float("inf")), ValueError, "reward.*inf"),
        (lambda agent: agent.update(0, 10**400), ValueError, "reward"),
        (lambda agent: agent.update(0, 1.5), ValueError, r"\[0, 1\] for BetaTS, got 1.5"),
        (lambda agent: agent.update(0, "1"), TypeError, "reward"),
        (lambda agent: agent.update("x", 1), KeyError, "'x'"),
        (lambda agent: agent.update(0, 1, propensity=0), ValueError, "propensity"),
        (lambda agent: agent.update_many([0, 1, 7], [0.5, 0.5, 1]), KeyError, "7"),
        (lambda agent: agent.update_many(np.arange(-1, 99) % 3 - 1, np.ones(100)), KeyError, "-1"),
        (lambda agent: agent.update_many([0, 1, 2] * 9, [1] * 26 + [-1]), ValueError, "rewards"),
        (lambda agent: agent.update_many([0, 1], [1]), ValueError, "number of rewards"),
        (lambda agent: agent.select([]), ValueError, "among"),
        (lambda agent: agent.select([1, 1]), ValueError, "duplicate"),
        (lambda agent: agent.select("ab"), TypeError, "among"),
        (lambda agent: agent.decide([0, 9]), KeyError, "9"),
        (lambda agent: agent.select_many(-1), ValueError, "n must"),
        (lambda agent: agent.select_many(10**14), ValueError, "memory"),
        (lambda agent: agent.rank(0), ValueError, "k must"),
        (lambda agent: agent.add_arm(1), ValueError, "duplicate"),
        (lambda agent: agent.add_arm(None), TypeError, "arm must"),
        (lambda agent: agent.add_arm(5, prior=(0, 1)), ValueError, "prior"),
        (lambda agent: agent.warm_start({0: (5, 1), 1: (5, 6)}), ValueError, "total"),
        (lambda agent: agent.warm_start({0: (5, 1), 4: (5, 1)}), KeyError, "4"),
    ],
)
def test_a_refused_call_changes_nothing(call, error, words):
    agent = ml.BetaTS().start(3, seed=0)
    agent.select_many(4)
    before = pickle.dumps(agent)
    with pytest.raises(error, match=words):
        call(agent)
    assert pickle.dumps(agent) == before


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ml.MOTS().start(2, horizon=9), "MOTS: sigma"),
        (lambda: ml.MOTS(sigma=1).start(2), "MOTS: horizon"),
        (lambda: ml.KLUCB().start(2), "KLUCB: family"),
        (lambda: ml.BetaTS().start(["a", "a"]), "duplicate"),
        (lambda: ml.BetaTS().start([]), "number of arms"),
        (lambda: ml.BetaTS().start(2, missing=-1), "missing"),
        (lambda: ml.BetaTS().start(1).remove_arm(0), "last arm"),
    ],
)
def test_what_cannot_be_known_is_not_guessed(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_a_warm_start_from_logs_equals_one_from_totals():
    log = pd.DataFrame({"arm": ["b", "a", "b", "b"], "click": [True, False, False, True]})
    by_log, by_totals = (ml.BetaTS().start(log["arm"].unique(), seed=0) for _ in range(2))
    by_log.update_many(log["arm"], log["click"])
    by_totals.warm_start({"a": (1, 0), "b": (3, 2)})
    assert by_log.summary() == by_totals.summary()


def test_the_summary():
    agent = ml.GaussianTS(sigma=2).start(["<b>", "$x$"], seed=0)
    agent.warm_start({"<b>": (100, 50), "$x$": (4, 0)})
    agent.select(["$x$"])
    first, second = agent.summary().rows()
    assert first["mean"] == 0.5 == pytest.approx((first["low"] + first["high"]) / 2)
    assert 3 < (first["high"] - 0.5) / (2 / 100**0.5) < 4
    assert (second["rewards"], second["pending"]) == (4, 1)
    assert "<b>" not in agent._repr_html_()
    assert [text.get_text() for text in agent.plot().get_yticklabels()] == ["<b>", r"\$x\$"]


def test_totals_say_nothing_of_the_spread():
    agent, rng = ml.EpsilonGreedy().start(2), np.random.default_rng(0)
    agent.warm_start({0: (10_000, 200_000), 1: (10_000, 201_000)})
    assert agent.best_probabilities() == {0: 0.5, 1: 0.5}
    agent.update_many([0, 1] * 50, rng.exponential(20, 100))
    assert 0.1 < agent.best_probabilities()[0] < 0.6


@pytest.mark.parametrize("policy", [ml.Exp3(), ml.TsallisINF()], ids=str)
def test_history_without_propensities_is_judged_by_its_means(policy):
    whole, split, logged, weighed = (policy.start(2, horizon=10**5) for _ in range(4))
    whole.warm_start({0: (1000, 600), 1: (9000, 2700)})
    split.warm_start({0: (1000, 600)})
    split.warm_start({1: (9000, 2700)})
    arms, rewards = ([0] + [1] * 9) * 1000, ([0.6] + [0.3] * 9) * 1000
    logged.update_many(arms, rewards)
    weighed.update_many(arms, rewards, propensities=([0.1] + [0.9] * 9) * 1000)
    assert min(whole.probabilities()[0], weighed.probabilities()[0]) > 0.98
    for agent in (split, logged):
        assert agent.probabilities() == pytest.approx(whole.probabilities())


@pytest.mark.skipif(os.name != "posix", reason="sends itself a signal")
def test_ctrl_c_takes_back_a_long_selection():
    agent = ml.BetaTS().start(10_000, missing=0.0)
    before = pickle.dumps(agent)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        agent.select_many(10**7)
    assert pickle.dumps(agent) == before


def test_rewards_from_a_mixed_table():
    agent = ml.BetaTS().start(1)
    agent.update_many([0, 0], np.array([True, Decimal("0.5")], dtype=object))
    assert agent.summary()["mean"] == [0.75]


@pytest.mark.parametrize("policy", [ml.Exp3(), ml.TsallisINF()], ids=str)
def test_a_batch_among_many_weighed_arms(policy):
    """A pass over the arms for each row would take 10^11 steps."""
    arms = np.tile(np.arange(10**5), 10)
    for propensities in (None, np.full(len(arms), 1e-5)):
        agent = policy.start(10**5, horizon=10**6)
        agent.update_many(arms, arms == 7, propensities=propensities)
        assert agent.probabilities()[7] > 5e-5


def test_a_batch_of_exp3_equals_single_updates():
    rng = np.random.default_rng(0)
    whole, singly = (ml.Exp3().start(4, horizon=500, seed=0) for _ in range(2))
    arms = [*whole.select_many(50), *rng.integers(4, size=50)]
    singly.select_many(50)
    rewards = rng.random(100)
    whole.update_many(arms, rewards)
    for arm, reward in zip(arms, rewards, strict=True):
        singly.update(arm, reward)
    assert whole.probabilities() == pytest.approx(singly.probabilities(), rel=1e-9)


def test_masked_and_null_labels_and_rewards_are_not_data():
    agent = ml.BetaTS().start(2)
    for arms in (np.ma.array([0, 1] * 9, mask=[0, 1] * 9), pa.array([0, None] * 9)):
        with pytest.raises(KeyError, match="row 1 of arms"):
            agent.update_many(arms, np.ones(18))
    with pytest.raises(ValueError, match="mask"):
        agent.update(0, np.ma.masked)
    agent.update_many(pa.chunked_array([[0], [1, 1]]), pa.array([1.0, 0.0, 1.0]))
    assert agent.summary()["mean"] == [1.0, 0.5]
