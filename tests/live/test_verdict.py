"""Verdicts against simulated truths, and against the rule that stops a simulation."""

import copy
import json
import math
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from distributions import LEVEL
from scipy import stats

import motslab as ml

sys.path.append(str(Path(__file__).parents[2] / "benches"))
from verdicts import Scenario

FORMATS = Path(__file__).parents[1] / "formats"
SHORT = {"rates": (0.2, 0.2), "visitors": 30_000, "batch": 500}


def assert_rare(count, tests, rate=0.05):
    assert stats.binom.sf(count - 1, tests, rate) > LEVEL, f"{count} of {tests}"


def fed(policy, rates, visitors, seed=0, **settings):
    agent, rng = policy.start(len(rates), seed=seed, **settings), np.random.default_rng(seed)
    for _ in range(visitors // 1000):
        shown = np.array(agent.select_many(1000))
        agent.update_many(shown, rng.random(1000) < np.take(rates, shown))
    return agent


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(ml.BetaTS(), **SHORT),
        Scenario(ml.UCB(sigma=0.5), rates=(0.2, 0.2), visitors=3000, batch=20),
        Scenario(ml.GaussianTS(sigma=80), **SHORT, revenue=True),
        Scenario(ml.TopTwo(ml.BetaTS()), **{**SHORT, "rates": (0.2,) * 3}, adds_arm=True),
        Scenario(ml.BetaTS(), **SHORT, lag=5),
        Scenario(ml.TsallisINF(), **{**SHORT, "visitors": 8000}, lag=3, is_lag_fixed=True),
        Scenario(ml.EpsilonGreedy(), (0.3, 0.3), visitors=100_000, batch=20_000, lag=0),
    ],
    ids=["swing", "streaks", "revenue", "new arm", "late clicks", "fixed lag", "daily clicks"],
)
def test_equal_arms_seldom_have_a_winner(scenario):
    assert_rare(sum(scenario.play(seed)[1] >= 0 for seed in range(100)), 100)


def test_the_swing_fools_pooled_means():
    """The scenarios above are ones in which a verdict can go wrong."""
    fooled = 0
    for seed in range(30):
        agent, rng = ml.BetaTS().start(2, seed=seed), np.random.default_rng(seed)
        for hour in range(60):
            rate = 0.2 * (1 + 0.5 * math.sin(2 * math.pi * (hour / 40 + seed / 30)))
            agent.update_many(agent.select_many(500), rng.random(500) < rate)
            if max(agent.best_probabilities().values()) > 0.999:
                fooled += 1
                break
    assert fooled > 15


@pytest.mark.parametrize("settings", [{}, {"revenue": True}, {"lag": 2}], ids=str)
def test_a_real_difference_is_found(settings):
    scenario = Scenario(ml.Uniform(), rates=(0.05, 0.1), **settings)
    assert [scenario.play(seed)[1] for seed in range(5)] == [1] * 5


@pytest.mark.parametrize("rates", [(0.002, 0.01), (0.1, 0.3), (0.3, 0.02, 0.3)], ids=str)
def test_intervals_hold_at_every_look(rates):
    scenario, misses = Scenario(ml.BetaTS(), rates, swing=0, visitors=6000, batch=200), 0
    for seed in range(60):
        for _, verdict, _ in scenario.verdicts(seed):
            truth, table = np.subtract(rates, rates[verdict.leader]), verdict.differences
            if np.any((truth < table["low"]) | (truth > table["high"])):
                misses += 1
                break
    assert_rare(misses, 60, 0.1)


def test_summary_intervals_hold_at_every_look():
    rng, misses = np.random.default_rng(0), 0
    for _ in range(150):
        agent = ml.BetaTS().start(1)
        for count in np.geomspace(5, 1e6, 40).astype(int):
            agent.warm_start({0: (count, rng.binomial(count, 0.05))})
            summary = agent.summary()
            if not summary["low"][0] <= 0.05 <= summary["high"][0]:
                misses += 1
                break
    assert_rare(misses, 150)


def test_a_simulation_stops_as_live_agents_do():
    scenario = Scenario(ml.TopTwo(ml.BetaTS()), (0.1, 0.13, 0.08), swing=0, batch=300)
    live = [scenario.play(seed)[0] for seed in range(250)]
    bandit, stop = ml.BernoulliBandit(scenario.rates), ml.SequentialTest()
    for engine in ("auto", "plain"):
        settings = {"horizon": 200_000, "batch": 300, "runs": 500, "seed": 1, "engine": engine}
        result = ml.simulate(bandit, scenario.policy, stop=stop, **settings)
        assert stats.ks_2samp(live, result[scenario.policy].stopped).pvalue > LEVEL


def test_it_is_not_timid():
    def result(rates, policy):
        settings = {"horizon": 10**6, "batch": 2000, "runs": 500, "seed": 1}
        bandit = ml.BernoulliBandit(rates)
        return ml.simulate(bandit, policy, stop=ml.SequentialTest(), **settings)[policy]

    assert np.median(result([0.01, 0.012], ml.Uniform()).stopped) <= 130_000
    four = [0.01, 0.009, 0.008, 0.012]
    even, top_two = result(four, ml.Uniform()), result(four, ml.TopTwo(ml.BetaTS()))
    assert np.median(top_two.stopped) < np.median(even.stopped)
    assert top_two.regret[:, -1].mean() < even.regret[:, -1].mean()


def test_a_tolerance_ends_a_test_of_equal_arms():
    agent = fed(ml.Uniform(), [0.1, 0.1], 100_000)
    verdict = agent.verdict(tolerance=0.02)
    assert (verdict.done, verdict.winner, agent.verdict().done) == (True, None, False)
    assert "no difference that matters" in str(verdict)
    assert fed(ml.Uniform(), [0.1, 0.1, 0.02], 100_000).verdict(tolerance=0.02).winner in (0, 1)


def test_starved_rivals_are_named_with_the_remedy():
    agent = fed(ml.EpsilonGreedy(epsilon=0.02), [0.1, 0.1], 50_000)
    assert agent.verdict().starved
    assert "TopTwo" in repr(agent)
    assert not fed(ml.TopTwo(ml.BetaTS()), [0.1, 0.1], 50_000).verdict().starved


def test_the_expected_loss_is_that_of_the_difference():
    agent = ml.BetaTS().start(2)
    agent.warm_start({0: (10_000, 3000), 1: (10_000, 3000)})
    error = math.sqrt(2 * 0.3 * 0.7 / 10_000)
    assert agent.verdict().expected_loss == pytest.approx(error / math.sqrt(2 * math.pi), rel=0.01)


def test_totals_count_as_one_period_and_say_so():
    for calls in (
        [{"a": (20_000, 200), "b": (20_000, 300)}],
        [{"a": (20_000, 200)}, {"b": (20_000, 300)}],
    ):
        agent = ml.BetaTS().start(["a", "b"])
        for totals in calls:
            agent.warm_start(totals)
        assert agent.verdict().winner == "b"
        assert "40,000 rewards came as totals" in str(agent.verdict())
    agent = ml.EpsilonGreedy().start(["a", "b"])
    agent.warm_start({"a": (20_000, 200), "b": (20_000, 300)})
    assert not agent.verdict().done
    assert "left out" in str(agent.verdict())


def test_daily_totals_are_not_fooled_by_a_moving_rate():
    agent = ml.BetaTS().start(["a", "b"])
    agent.warm_start({"a": (90_000, 9000), "b": (10_000, 1000)})
    agent.warm_start({"a": (10_000, 200), "b": (90_000, 1800)})
    assert agent.verdict().differences["difference"] == pytest.approx([0, 0], abs=1e-12)


@pytest.mark.parametrize("policy", [ml.BetaTS(), ml.Exp3(gamma=0.1)], ids=repr)
def test_a_history_is_compared_within_periods(policy):
    rng, first_half = np.random.default_rng(0), np.arange(128_000) < 64_000
    shown = 1 * (rng.random(128_000) < np.where(first_half, 0.1, 0.9))
    agent = policy.start(2)
    agent.update_many(shown, rng.random(128_000) < np.where(first_half, 0.1, 0.02))
    assert not agent.verdict(error=1e-6).done

    sorted_by_arm = policy.start(3)
    sorted_by_arm.update_many(
        np.repeat([0, 1, 2], 9000), rng.random(27_000) < np.repeat([0.1, 0.1, 0.2], 9000)
    )
    assert sorted_by_arm.verdict().winner == 2


def test_an_offset_changes_no_verdict():
    rng = np.random.default_rng(0)
    shown, tables = rng.integers(2, size=5000), []
    rewards = np.round(rng.normal(0.2 * shown) * 1024 + 0.25) / 1024 + 2**-12
    for offset in (0, 2.0**36):
        agent = ml.GaussianTS(sigma=1).start(2)
        agent.update_many(shown, rewards + offset)
        tables.append(agent.verdict().differences["high"])
    assert tables[0] == pytest.approx(tables[1], rel=1e-6)


@pytest.mark.parametrize("missing", [None, 0.0])
def test_arms_come_and_go(missing):
    agent = fed(ml.Uniform(), [0.1, 0.2, 0.3, 0.1], 40_000, missing=missing)
    before = agent.verdict().differences["difference"]
    agent.remove_arm(1)
    assert agent.verdict().differences["difference"] == pytest.approx(np.delete(before, 1))
    assert agent.verdict().winner == 2
    agent.add_arm("new")
    verdict = agent.verdict()
    assert (verdict.done, verdict.leader) == (False, 2)
    assert (verdict.differences["low"][-1], verdict.differences["high"][-1]) == (
        -math.inf,
        math.inf,
    )


@pytest.mark.parametrize("missing", [None, 0.0])
def test_the_evidence_is_saved_and_does_not_grow(missing, tmp_path):
    young, old = (
        fed(ml.Uniform(), [0.1, 0.11, 0.1], size, missing=missing) for size in (5000, 300_000)
    )

    def numbers(agent):
        return json.dumps(json.loads(agent._saved()[1])["state"]).count(",")

    assert numbers(young) == numbers(old)
    old.save(tmp_path / "agent.json")
    for twin in (
        ml.load_agent(tmp_path / "agent.json"),
        pickle.loads(pickle.dumps(old)),
        copy.copy(old),
    ):
        assert twin.verdict() == old.verdict()


def test_an_agent_of_version_1_starts_its_test_afresh():
    assert ml.load_agent(FORMATS / "agent-1.json").verdict().leader is None


def test_labels_stay_text():
    agent = ml.BetaTS().start(["<b>", "c"])
    agent.update_many(["<b>", "c"] * 500, [1, 0] * 500)
    assert agent.verdict().winner == "<b>"
    assert "<b>" not in agent._repr_html_()


@pytest.mark.parametrize(
    ("arms", "settings", "cause"),
    [
        (1, {}, "from 2 to 100"),
        (101, {}, "from 2 to 100"),
        (2, {"error": 0}, "error"),
        (2, {"error": 5}, "error"),
        (2, {"tolerance": -1}, "tolerance"),
    ],
)
def test_impossible_requests(arms, settings, cause):
    with pytest.raises(ValueError, match=cause):
        ml.BetaTS().start(arms).verdict(**settings)
