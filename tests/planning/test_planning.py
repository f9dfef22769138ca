"""Plans agree with live agents, and calibrated thresholds hold their rate."""

import numpy as np
import pytest
from scipy import stats

import motslab as ml
from motslab.cli import main
from motslab.planning.forecast import POLICIES

#: The level of each statistical test.
LEVEL = 1e-3


@pytest.fixture(scope="module")
def planned():
    return ml.plan(rate=0.1, lift=0.8, batch=200, seed=0)


@pytest.mark.parametrize("label", POLICIES)
def test_a_plan_agrees_with_live_agents(planned, label):
    rng, rates, times, lost = np.random.default_rng(0), np.array([0.1, 0.18]), [], []
    for seed in range(200):
        agent, worse, time = POLICIES[label][0].start(2, seed=seed), 0, np.inf
        for visitors in range(200, planned.horizon + 1, 200):
            shown = agent.select_many(200)
            agent.update_many(shown, (rng.random(200) < rates[shown]).astype(float))
            worse += shown.count(0)
            if (verdict := agent.verdict()).done:
                time = visitors if verdict.winner == 1 else np.inf
                break
        times.append(time)
        lost.append(0.08 * worse)
    forecast = planned.forecasts[label]
    capped = (np.minimum(each, 1e9) for each in (times, forecast.times))
    assert stats.ks_2samp(*capped, method="asymp").pvalue > LEVEL
    spread = np.hypot(stats.sem(lost), (forecast.lost.high - forecast.lost.value) / 1.96)
    assert abs(np.mean(lost) - forecast.lost.value) < stats.norm.isf(LEVEL / 2) * spread


def test_a_plan_explains_itself(planned):
    text = " ".join(str(planned).split())
    assert "Thompson sampling names the winner in only" in text
    assert text.endswith(planned.recommendation)
    for policy, code in POLICIES.values():
        assert eval(code) == policy


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"lift": 0}, "lift must be above 0"),
        ({"lift": 200}, "past 1"),
        ({"lift": 1e-200}, "too small"),
        ({"rate": 5}, "rate must be"),
        ({"power": 1}, "power must be"),
        ({"error": 0}, "error"),
        ({"arms": 101}, "at most 100"),
    ],
)
def test_impossible_requests(change, words):
    with pytest.raises(ValueError, match=words):
        ml.plan(**{"rate": 0.01, "lift": 0.2} | change)


def test_the_command_takes_percentages(tmp_path, capsys):
    figure = tmp_path / "plan.png"
    assert main(["plan", "--rate=1%", "--lift=20%", "--batch=1e5", "-o", str(figure)]) == 0
    assert "1% to 1.2%" in capsys.readouterr().out
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_a_calibrated_threshold_holds_with_fresh_seeds():
    equal, policy, trial = (
        ml.BernoulliBandit([0.3] * 3),
        ml.BetaTS(),
        {"horizon": 500, "batch": 100},
    )
    stop = ml.calibrate(equal, policy, error=0.1, seed=0, **trial)
    winner = ml.simulate(equal, policy, stop=stop, runs=20_000, seed=1, **trial)[policy].winner
    assert 0.08 < np.mean(winner >= 0) <= 0.1
    with pytest.raises(ValueError, match="same mean"):
        ml.calibrate(ml.BernoulliBandit([0.3, 0.4]), policy, error=0.1, **trial)
