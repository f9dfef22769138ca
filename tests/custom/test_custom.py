"""Users' own policies, laws and rewards, compiled and interpreted."""

import pickle
import random
from math import exp, log, sqrt

import cases
import numpy as np
import pytest
from distributions import assert_alike, play, play_in_mode
from scipy import stats

import motslab as ml
from motslab.custom import callbacks

CHECKPOINTS = [10, 100, 600]


@ml.policy(alpha=4.0, rho=0.99)
def MyMOTS(arm, alpha, rho):
    bonus = sqrt(alpha / arm.pulls * max(0.0, log(arm.horizon / (arm.count * arm.pulls))))
    return ml.normal(arm.mean, 1 / sqrt(rho * arm.pulls), cap=arm.mean + bonus)


def radius(rng):
    return sqrt(2 * rng.standard_exponential())


def rayleigh_draw(rng, centre, scale):
    return centre + scale * radius(rng) * (1 if rng.random() < 0.5 else -1)


def rayleigh_tail(x, centre, scale):
    half = 0.5 * exp(-0.5 * ((x - centre) / scale) ** 2)
    return half if x > centre else 1 - half


with_tail, without_tail = ml.law(rayleigh_draw, rayleigh_tail), ml.law(rayleigh_draw)


@ml.policy(tail=True)
def MyMOTSJ(arm, tail):
    cap = arm.mean + sqrt(2 / arm.pulls * max(0.0, log(arm.horizon / (arm.count * arm.pulls))))
    if tail:
        return with_tail(arm.mean, 1 / sqrt(arm.pulls), cap=cap)
    return without_tail(arm.mean, 1 / sqrt(arm.pulls), cap=cap)


@ml.policy()
def MyMOSS(arm):
    return ml.point(
        arm.mean + sqrt(max(0.0, log(arm.horizon / (arm.count * arm.pulls))) / arm.pulls)
    )


@ml.policy()
def MyBeta(arm):
    return ml.beta(1 + arm.total, 1 + arm.pulls - arm.total)


@ml.rule(alpha=2.0)
def MyUCB(arms, rng, alpha):
    return np.argmax(arms.mean + sqrt(alpha * log(arms.round)) * arms.error)


@ml.rule()
def MyTS(arms, rng):
    return np.argmax(arms.mean + arms.error * rng.standard_normal(arms.count))


@pytest.fixture
def without_numba(monkeypatch):
    monkeypatch.setattr(callbacks, "_compiler", lambda: None)


TWINS = [
    (cases.GAUSSIAN, MyMOTS(alpha=2), ml.MOTS(alpha=2)),
    (cases.GAUSSIAN, MyMOTSJ(), ml.MOTSJ()),
    (cases.GAUSSIAN, MyMOTSJ(tail=False), ml.MOTSJ()),
    (cases.BERNOULLI, MyMOSS(), ml.MOSS(sigma=0.5)),
    (cases.BERNOULLI, MyBeta(), ml.EpsilonTS(epsilon=1)),
    (cases.GAUSSIAN, MyUCB(), ml.UCB()),
    (cases.GAUSSIAN, MyTS(), ml.GaussianTS()),
]


@pytest.mark.parametrize(("bandit", "own", "built_in"), TWINS, ids=cases.name)
def test_a_rewritten_policy_has_the_built_in_law(bandit, own, built_in):
    for late in ({}, {"batch": 20, "delay": 5}):
        settings = {"checkpoints": CHECKPOINTS, "runs": 2000, **late}
        expected = play(bandit, built_in, "plain", **settings)
        # A user's law jumps only if it has a tail, and only while no reward arrives.
        jumps = late and own.constants.get("tail", True)
        skipping = "jump:1.5 in step and jump" if jumps else "jump:1.5 in step"
        for engine in ["auto"] if own.name in ("MyUCB", "MyTS") else ["auto", "plain", skipping]:
            assert_alike(expected, play_in_mode(bandit, own, engine, **settings), engine)


@pytest.mark.parametrize(("bandit", "own", "_"), TWINS, ids=cases.name)
def test_without_numba_the_runs_are_the_same(bandit, own, _, request):
    compiled = ml.simulate(bandit, own, horizon=1500, runs=3, seed=0)
    request.getfixturevalue("without_numba")
    assert ml.simulate(bandit, own, horizon=1500, runs=3, seed=0) == compiled


def test_a_rule_may_draw_only_from_its_generator():
    coin = ml.rule()(lambda arms, rng: np.argmax(arms.mean) if rng.random() < 0.5 else 2)
    assert ml.simulate(cases.GAUSSIAN, coin(), horizon=2000, runs=1)[coin()].pulls[0, 2] > 800
    with pytest.raises(ValueError, match="rng argument"):
        ml.simulate(cases.GAUSSIAN, ml.rule()(lambda arms, rng: random.randrange(3))(), horizon=9)


def test_variance_is_the_sample_variance(without_numba):
    seen = []

    @ml.rule()
    def Watch(arms, rng):
        seen.append(arms.variance[0])
        return 0

    ml.simulate(ml.TableBandit([[1.0], [4.0], [10.0], [0.0]]), Watch(), horizon=4, runs=1)
    assert seen == pytest.approx([0, 4.5, 21])


def test_a_policy_that_draws_is_refused():
    rng, calls = np.random.default_rng(), []
    for function in (
        lambda arm: ml.point(arm.mean + np.random.normal()),  # noqa: NPY002
        lambda arm: ml.point(random.random() if arm.pulls == 777 else arm.mean),
        lambda arm: ml.point(rng.random() if arm.pulls == 777 else arm.mean),
        lambda arm: ml.point(calls.append(0) or len(calls)),
    ):
        with pytest.raises(ValueError, match=r"pure.*@motslab\.rule"):
            ml.simulate(cases.GAUSSIAN, ml.policy()(function)(), horizon=10)


@ml.policy(fault=0)
def Faulty(arm, fault):
    if arm.pulls == 50 and fault == 1:
        raise LookupError("fifty pulls")
    return ml.normal(np.nan if arm.pulls == 50 and fault == 2 else arm.mean, 1.0)


@ml.rule()
def OutOfRange(arms, rng):
    return 7 if arms.round == 9 else 0


@pytest.mark.parametrize("interpreted", [False, True])
def test_faults_reach_the_caller_with_their_cause(interpreted, request):
    if interpreted:
        request.getfixturevalue("without_numba")
    with pytest.raises(LookupError, match=r"(?s)fifty pulls.*Faulty failed for an arm.*50 pulls"):
        ml.simulate(cases.GAUSSIAN, Faulty(fault=1), horizon=10**12)
    with pytest.raises(ValueError, match=r"Faulty returned a law with a NaN.*50 pulls"):
        ml.simulate(cases.GAUSSIAN, Faulty(fault=2), horizon=10**12)
    with pytest.raises(ValueError, match="OutOfRange chose arm 7 in round 9"):
        ml.simulate(cases.GAUSSIAN, OutOfRange(), horizon=10**12)
    bandit = ml.CustomBandit(lambda rng, arm: 1 / rng.integers(0, 99), [0.05, 0.05], sigma=1)
    with pytest.raises((ZeroDivisionError, RuntimeWarning), match="reward sampler failed"):
        ml.simulate(bandit, ml.MOTS(), horizon=10**12)


def test_code_that_numba_refuses_still_runs():
    table = {"width": 1.0}
    slow = ml.policy()(lambda arm: ml.normal(arm.mean, table["width"] / sqrt(arm.pulls)))
    with pytest.warns(UserWarning, match="numba cannot compile"):
        assert ml.simulate(cases.GAUSSIAN, slow(), horizon=50, runs=2).runs == 2


def test_constants_are_checked_and_shown():
    assert repr(MyMOTS(alpha=2)) == "MyMOTS(alpha=2, rho=0.99)"
    assert pickle.loads(pickle.dumps(MyMOTS())) == MyMOTS() != MyMOTS(rho=0.5)
    with pytest.raises(TypeError, match="did you mean 'alpha'"):
        MyMOTS(alpah=2)
    with pytest.raises(TypeError, match="must return a law"):
        ml.simulate(cases.GAUSSIAN, ml.policy()(lambda arm: arm.mean)(), horizon=5)


class Sampler:
    """Beta Thompson sampling, with the kind of generator that the test gives it."""

    def __init__(self, rng):
        self.rng, self.shapes = rng, [[1, 1] for _ in range(3)]

    def select(self):
        draw = self.rng.beta if hasattr(self.rng, "beta") else (self.rng or random).betavariate
        return int(np.argmax([draw(a, b) for b, a in self.shapes]))

    def update(self, arm, reward):
        self.shapes[arm][int(reward)] += 1


@pytest.mark.parametrize(
    "prototype",
    [
        Sampler(np.random.default_rng(1)),
        Sampler(random.Random(1)),
        Sampler(None),
        ml.BetaTS().start(3, seed=1),
    ],
    ids=["numpy", "random", "global", "agent"],
)
def test_any_object_with_select_and_update(prototype):
    state = random.getstate()
    settings = {"horizon": 30, "checkpoints": [4], "seed": 0, "batch": 2}
    (entry,) = ml.simulate(cases.BERNOULLI, prototype, runs=1200, **settings).values()
    expected = play(cases.BERNOULLI, ml.BetaTS(), "plain", checkpoints=[4, 30], runs=9000, batch=2)
    assert_alike((entry.regret, entry.pulls), expected)
    (again,) = ml.simulate(cases.BERNOULLI, prototype, runs=5, **settings).values()
    assert np.array_equal(again.regret, entry.regret[:5])
    assert random.getstate() == state


def test_a_custom_reward_sampler(tmp_path):
    means = cases.GAUSSIAN.means
    bandit = ml.CustomBandit(lambda rng, arm: rng.normal(means[arm], 1.0), means, sigma=1)
    for policy in (ml.MOTS(), ml.UCB(), ml.Maillard()):
        settings = {"checkpoints": CHECKPOINTS, "runs": 2000, "batch": 3}
        assert_alike(
            play(bandit, policy, "auto", **settings),
            play(cases.GAUSSIAN, policy, "plain", **settings),
        )
    result = ml.simulate(bandit, [MyMOTS(), MyUCB()], horizon=20, runs=3)
    result.save(tmp_path / "own.npz")
    loaded = ml.load_result(tmp_path / "own.npz")
    assert loaded == result
    assert loaded[MyMOTS()].policy.constants == {"alpha": 4, "rho": 0.99}
    with pytest.raises(ValueError, match="holds no code"):
        ml.simulate(loaded.bandit, ml.MOTS(), horizon=5)


def test_policies_that_differ_only_in_a_closure_are_told_apart():
    def made(width):
        return ml.policy()(lambda arm: ml.point(arm.mean + width / sqrt(arm.pulls)))()

    sampler = Sampler(None)
    policies = {"greedy": made(0.0), "wide": made(20.0), "object": sampler}
    result = ml.simulate(cases.BERNOULLI, policies, horizon=9, runs=1)
    assert [result[key].label for key in (made(0.0), made(20.0), sampler)] == list(policies)


def test_a_rule_cannot_overflow_the_round_or_change_the_arms():
    @ml.rule()
    def Power(arms, rng):
        return np.argmax(arms.mean + np.sqrt(log(arms.round**4) / arms.pulls))

    @ml.rule()
    def InPlace(arms, rng):
        index = arms.mean
        index += arms.error
        return np.argmax(index)

    assert ml.simulate(cases.GAUSSIAN, Power(), horizon=10**5, runs=2)[Power()].mean.value < 999
    with (
        pytest.warns(UserWarning, match="cannot compile"),
        pytest.raises(ValueError, match="read-only"),
    ):
        ml.simulate(cases.GAUSSIAN, InPlace(), horizon=9)


def test_scipy_distributions_are_not_taken_for_draws(without_numba):
    bayes = ml.policy()(lambda arm: ml.point(stats.norm.ppf(0.99, arm.mean, arm.variance + 1)))
    assert ml.simulate(cases.GAUSSIAN, bayes(), horizon=20, runs=1).runs == 1


@pytest.mark.parametrize("bandit", [ml.GaussianBandit([50, 51]), ml.TableBandit([[50, 51]] * 99)])
def test_a_policy_sees_only_real_statistics(bandit):
    @ml.policy()
    def Strict(arm):
        return ml.normal(arm.mean, sqrt(arm.mean - 40))

    assert ml.simulate(bandit, Strict(), horizon=99, runs=2)[Strict()].pulls.sum() == 2 * 99
