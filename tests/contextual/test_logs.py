"""Estimates from logs, and replay."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from contextual.own_model import Ridge
from distributions import assert_alike
from numpy.testing import assert_array_equal
from scipy import stats

import motslab as ml

MEANS = np.array([[0.2, 0.5, 0.8], [0.6, 0.3, 0.1]])
LOGGING = np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]])
TARGET = np.array([[0.1, 0.1, 0.8], [0.7, 0.3, 0.0]])


def simulated_log(rng, rows, scale=1.0):
    """Two kinds of user, with a reward model that is wrong on purpose."""
    user = rng.integers(2, size=rows)
    arm = (rng.random((rows, 1)) > LOGGING[user].cumsum(axis=1)[:, :2]).sum(axis=1)
    model = scale * (0.5 * MEANS + 0.1)
    return {
        "rewards": (rng.random(rows) < scale * MEANS[user, arm]).astype(float),
        "logged": LOGGING[user, arm],
        "target": TARGET[user, arm],
        "predicted": model[user, arm],
        "expected": (model * TARGET).sum(axis=1)[user],
    }


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_estimates_follow_their_formulas(frame):
    log = simulated_log(np.random.default_rng(0), 500)
    estimate = ml.estimate_value(**{name: name for name in log}, data=frame(log))
    assert estimate == ml.estimate_value(**log)
    r, w = log["rewards"], log["target"] / log["logged"]
    assert estimate.ips.value == pytest.approx(np.mean(w * r))
    assert estimate.snips.value == pytest.approx(np.average(r, weights=w))
    assert estimate.dr.value == pytest.approx(np.mean(log["expected"] + w * (r - log["predicted"])))
    assert estimate.effective_sample_size == pytest.approx(w.sum() ** 2 / (w @ w))
    assert estimate.summary()["estimator"] == ["ips", "snips", "dr"]


@pytest.mark.filterwarnings("ignore:the estimate rests on")
@pytest.mark.parametrize(("rows", "scale"), [(1000, 1.0), (3000, 0.03)], ids=["common", "rare"])
def test_intervals_cover_the_truth_nineteen_times_in_twenty(rows, scale):
    rng, logs = np.random.default_rng(1), 1500
    truth = scale * (MEANS * TARGET).sum(axis=1).mean()
    estimates = [ml.estimate_value(**simulated_log(rng, rows, scale)) for _ in range(logs)]
    for name in ("ips", "snips", "dr"):
        intervals = [getattr(estimate, name) for estimate in estimates]
        covered = sum(low <= truth <= high for _, low, high in intervals)
        assert stats.binomtest(covered, logs, 0.95).pvalue > 1e-3, (name, covered / logs)


def test_a_log_without_a_click_bounds_nothing():
    assert ml.estimate_value(np.zeros(50), 0.5, 0.5).ips == (0, -np.inf, np.inf)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"logged": [0.5, 0.0, 0.5]}, "logged is zero .* row 1"),
        ({"logged": [0.5, 0.5, np.nan]}, "logged is missing .* row 2"),
        ({"logged": [0.5, None, 0.5]}, "logged is missing in row 1"),
        ({"logged": pd.array([0.5, None, 0.5], "Float64")}, "logged is missing"),
        ({"logged": pl.Series([0.5, None, 0.5])}, "logged is missing"),
        ({"logged": [1.5, 0.5, 0.5]}, "logged is above 1"),
        ({"target": [0.5, -0.1, 0.5]}, "target is negative"),
        ({"target": [0, 0, 0]}, "no arm that the target plays"),
        ({"target": [0.5, 0.5]}, "3 rows"),
        ({"rewards": [1, np.inf, 0]}, "rewards is not finite"),
        ({"rewards": []}, "at least 2 rows"),
        ({"predicted": [0, 0, 0]}, "both predicted and expected"),
        ({"rewards": "clicks", "data": {"click": [1, 0, 1]}}, "did you mean 'click'"),
    ],
)
def test_a_log_that_supports_no_estimate_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        ml.estimate_value(**{"rewards": [1, 0, 1], "logged": 0.5, "target": 0.5, **changes})


def test_doubtful_logs_draw_a_warning():
    rewards = np.arange(1000) % 2
    with pytest.warns(UserWarning, match="average 0.5, not 1"):
        ml.estimate_value(rewards, 0.5, 0.25)
    with pytest.warns(UserWarning, match="worth only 4.0 rows"):
        ml.estimate_value(rewards, 0.004, np.arange(1000) < 4)
    with pytest.warns(UserWarning, match="about 3.0 rewards"):
        ml.estimate_value(np.arange(1000) < 3, 0.5, 0.5)


WEIGHTS = np.array([[1.0, 0.0], [0.0, 1.0], [-0.5, 0.5]])


def uniform_log(rng, rows):
    contexts, arms = rng.normal(size=(rows, 2)), rng.integers(3, size=rows)
    means = contexts @ WEIGHTS.T
    return contexts, arms, means[np.arange(rows), arms] + rng.normal(size=rows), means


@pytest.mark.parametrize(
    "policy", [ml.LinearTS(sigma=1), ml.EpochGreedy(), ml.SquareCB()], ids=repr
)
def test_replay_has_the_distribution_of_a_live_run(policy):
    rng, regrets, pulls = np.random.default_rng(2), [], []
    for seed in range(700):
        contexts, arms, rewards, means = uniform_log(rng, 250)
        rows = ml.replay(policy, arms, rewards, 1 / 3, contexts=contexts, seed=seed).rows[:40]
        regrets.append((means[rows].max(axis=1) - means[rows, arms[rows]]).sum())
        pulls.append(np.bincount(arms[rows], minlength=3))
    live = ml.simulate(ml.LinearBandit(WEIGHTS), policy, horizon=40, runs=4000, seed=3)
    assert_alike((regrets, np.array(pulls)), (live[policy].regret[:, -1], live[policy].pulls))


@pytest.mark.parametrize("policy", [ml.BetaTS(), ml.UCB(sigma=0.5)], ids=repr)
def test_replay_without_contexts_has_the_distribution_of_a_live_run(policy):
    rng, means, pulls = np.random.default_rng(4), MEANS[0], []
    for seed in range(700):
        arms = rng.integers(3, size=250)
        rows = ml.replay(policy, arms, rng.random(250) < means[arms], 1 / 3, seed=seed).rows[:40]
        pulls.append(np.bincount(arms[rows], minlength=3))
    live = ml.simulate(ml.BernoulliBandit(means), policy, horizon=40, runs=4000, seed=5)
    replayed, played = np.array(pulls), live[policy].pulls
    assert_alike((replayed @ [6, 3, 0], replayed), (played @ [6, 3, 0], played))


def test_the_interval_of_a_replay_covers_what_its_choices_earn():
    rng, covered = np.random.default_rng(6), 0
    for seed in range(1000):
        arms = rng.integers(3, size=600)
        rewards = rng.random(600) < MEANS[0, arms] / 4
        replayed = ml.replay(
            ml.LinearTS(sigma=0.5), arms, rewards, 1 / 3, contexts=np.ones((600, 1)), seed=seed
        )
        covered += (
            replayed.value.low <= MEANS[0, arms[replayed.rows]].mean() / 4 <= replayed.value.high
        )
    assert stats.binomtest(int(covered), 1000, 0.95).pvalue > 1e-3


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_replay_reads_columns_and_python_models(frame):
    contexts, arms, rewards, _ = uniform_log(np.random.default_rng(7), 300)
    labels = np.array(["x", "y", "z"])[arms]
    data = frame(
        {"arm": labels, "r": rewards, "p": [0.333] * 300, "a": contexts[:, 0], "b": contexts[:, 1]}
    )
    by_name = ml.replay(
        ml.SquareCB(Ridge(3, 2)), "arm", "r", "p", contexts=["a", "b"], data=data, seed=8
    )
    by_array = ml.replay(ml.SquareCB(), arms, rewards, 1 / 3, contexts=contexts, seed=8)
    assert_array_equal(by_name.rows, by_array.rows)
    assert_array_equal(by_name.rewards, rewards[by_name.rows])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"logged": np.tile([0.5, 0.25, 0.25], 100)}, "not 1/3 .* uniformly random"),
        ({"choices": 4}, "not 1/4"),
        ({"arms": np.tile([0, 0, 0, 0, 1, 2], 50)}, "too uneven"),
        ({"logged": 0.0}, "logged is zero"),
        ({"contexts": None}, "contexts must be given"),
        ({"contexts": np.ones((299, 2))}, "equally many"),
        ({"contexts": np.full((300, 2), np.nan)}, "finite"),
        ({"rewards": np.full(300, 2.0)}, "0 or 1"),
    ],
)
def test_a_log_that_cannot_be_replayed_is_refused(changes, message):
    log = {
        "arms": np.arange(300) % 3,
        "rewards": np.ones(300),
        "logged": 1 / 3,
        "contexts": np.ones((300, 2)),
    }
    with pytest.raises(ValueError, match=message):
        ml.replay(ml.ProbitTS(), **{**log, **changes})


def test_a_log_stored_in_blocks_is_refused_until_it_is_shuffled():
    """Both arms earn about 0.22, and a replay in the stored order would report 0.85."""
    rng, half = np.random.default_rng(0), 3000
    first = np.where(rng.random(half) < 0.96, "a", "b")
    arms = np.r_[first, ["b"] * half]
    rewards = np.r_[np.where(first == "a", rng.random(half) < 0.23, 1), np.arange(half) < 500]
    with pytest.raises(ValueError, match=r"order .* shuffling the rows mends it"):
        ml.replay(ml.BetaTS(), arms, rewards, 0.5, seed=0)
    order = rng.permutation(2 * half)
    _, low, high = ml.replay(ml.BetaTS(), arms[order], rewards[order], 0.5, seed=0).value
    assert low < rewards.mean() < high


@pytest.mark.parametrize(
    ("count", "rows", "key", "words"),
    [
        (2, 40, lambda arms, rewards, time: arms, "arm of the row before"),
        (1000, 3000, lambda arms, rewards, time: arms, "arm of the row before"),
        (3, 3000, lambda arms, rewards, time: time // 0.01 * 3 + arms, "arm of the row before"),
        (2, 20_000, lambda arms, rewards, time: time ** (1 + 0.2 * arms), "shares change"),
        (20, 20_000, lambda arms, rewards, time: time ** (1 + 2 * (arms == 0)), "shares change"),
        (3, 200, lambda arms, rewards, time: rewards, "sorted by reward"),
        (3, 200, lambda arms, rewards, time: -rewards, "sorted by reward"),
        (3, 9000, lambda arms, rewards, time: time // 0.1 * 2 + rewards, "sorted by reward"),
    ],
    ids=["arm", "many arms", "day, arm", "drift", "one drifts", "up", "down", "day, reward"],
)
def test_a_log_in_an_order_that_cannot_be_random_is_refused(count, rows, key, words):
    rng = np.random.default_rng(9)
    arms, rewards = rng.integers(count, size=rows), 1.0 * (rng.random(rows) < 0.2)
    order = np.argsort(key(arms, rewards, rng.random(rows)), kind="stable")
    with pytest.raises(ValueError, match=words):
        ml.replay(ml.BetaTS(), arms[order], rewards[order], 1 / count, choices=count)


@pytest.mark.parametrize(("count", "rows"), [(2, 60), (2, 2000), (10, 500), (100, 4000)])
def test_uniform_logs_are_replayed_however_their_rewards_drift(count, rows):
    rng, time = np.random.default_rng(10), np.linspace(0, 1, rows)
    for rate in (0.001, 0.5, time, 0.2 * (time > 0.5), 0.5 + 0.5 * np.sin(20 * time)):
        for seed in range(30):
            arms, rewards = rng.integers(count, size=rows), rng.random(rows) < rate
            replayed = ml.replay(ml.BetaTS(), arms, rewards, 1 / count, choices=count, seed=seed)
            assert_array_equal(replayed.rewards, rewards[replayed.rows])


def test_arms_that_take_turns_are_replayed():
    arms = np.arange(3000) % 3
    assert ml.replay(ml.BetaTS(), arms, arms == 1, 1 / 3, seed=0).value.value > 0.9


@pytest.mark.parametrize("count", [2, 80])
def test_a_long_log_in_which_a_few_rows_repeat_an_arm_is_replayed(count):
    """As the uniform log of the Open Bandit Dataset does."""
    rng, rows = np.random.default_rng(11), 10**6
    arms, copies = rng.integers(count, size=rows), np.flatnonzero(rng.random(rows) < 0.025)
    arms[copies] = arms[copies - 1]
    replayed = ml.replay(ml.BetaTS(), arms, rng.random(rows) < 0.2, 1 / count, seed=0)
    assert len(replayed.rows) == pytest.approx(rows / count, rel=0.05)
