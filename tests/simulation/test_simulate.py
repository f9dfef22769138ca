"""What `simulate` promises: its result, the same bits everywhere, clear errors, and Ctrl-C."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import cases
import numpy as np
import pytest
from distributions import LEVEL, assert_frequencies
from scipy import stats

import motslab as ml
from motslab.intervals import student_factor

BANDIT, MOTS = cases.GAUSSIAN, ml.MOTS()
EVERY_PAIR = [
    *cases.EVERY_POLICY,
    *((cases.TABLE, policy) for policy in cases.ADVERSARIAL),
    (ml.RetiringBandit(3, rate=0.01), ml.BetaTS()),
]


def test_the_result():
    result = ml.simulate(BANDIT, [MOTS, ml.UCB(sigma=2)], horizon=1e6)
    assert list(result) == ["MOTS(alpha=4, rho=0.99, sigma=1)", "UCB(alpha=2, sigma=2)"]
    entry = result[MOTS]
    assert entry is result[ml.MOTS(sigma=1)] is result["MOTS(alpha=4, rho=0.99, sigma=1)"]
    assert (entry.regret.shape, entry.pulls.shape) == ((100, 128), (100, 3))
    assert (result.rounds[0], result.rounds[-1]) == (1, 10**6)
    assert min((result.rounds < 1000).sum(), (result.rounds > 500_000).sum()) > 30
    assert (entry.pulls.sum(axis=1) == 10**6).all()
    assert entry.regret[:, -1] == pytest.approx(entry.pulls @ (1 - BANDIT.means))
    assert (np.diff(entry.regret) >= 0).all()
    assert entry.mean[1:] == pytest.approx(
        stats.ttest_1samp(entry.regret[:, -1], 0).confidence_interval()
    )
    assert f"seed {result.seed}" in str(result)
    assert ml.simulate(BANDIT, [MOTS, ml.UCB(sigma=2)], horizon=1e6, seed=result.seed) == result
    assert len(result.table()["regret"]) == 2 * 100 * 128


def test_students_factor():
    for freedom in (1, 2, 3, 4, 9, 1000):
        assert student_factor(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=5e-4)


@pytest.mark.parametrize("engine", ["auto", "plain"])
@pytest.mark.parametrize(("bandit", "policy"), EVERY_PAIR, ids=cases.name)
def test_a_run_depends_on_nothing_else(bandit, policy, engine):
    horizon = 200 if bandit is cases.TABLE or engine == "plain" else 20_000
    for late in ({}, {"batch": 3, "delay": 2}):
        shared = {"horizon": horizon, "seed": 5, "engine": engine, **late}
        first = ml.simulate(bandit, policy, runs=21, threads=1, checkpoints=[77, 150], **shared)[
            policy
        ]
        for runs, threads in ((1, 1), (10, 3)):
            policies = {"other": ml.EpsilonGreedy(epsilon=0.5), "own": policy}
            other = ml.simulate(
                bandit, policies, runs=runs, threads=threads, checkpoints=[3, 150], **shared
            )["own"]
            assert np.array_equal(other.regret[:, 1:], first.regret[:runs, 1:])
            assert np.array_equal(other.pulls, first.pulls[:runs])
    if not isinstance(bandit, ml.TableBandit):
        assert len(np.unique(first.regret, axis=0)) > 5


@pytest.mark.parametrize(
    "policy", [MOTS, ml.EpsilonTS(), ml.ExpTS(plus=True), ml.AdaUCB(), ml.TsallisINF()], ids=str
)
@pytest.mark.parametrize("late", [{}, {"delay": 3}], ids=str)
def test_a_run_does_not_depend_on_who_had_its_lane(policy, late):
    bandit = ml.BernoulliBandit(np.random.default_rng(0).random((150, 9)))
    one, other = (
        ml.simulate(bandit, policy, horizon=200, runs=150, seed=5, threads=threads, **late)
        for threads in (1, 50)
    )
    assert one == other


@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_a_checkpoint_in_every_round_changes_no_bit(policy):
    bandit, shared = ml.GaussianBandit([0.9, 0.8, 1.0]), {"horizon": 400_000, "runs": 3, "seed": 5}
    every = ml.simulate(bandit, policy, checkpoints=np.arange(1, 400_001), **shared)[policy]
    few = ml.simulate(bandit, policy, checkpoints=[50_000], **shared)[policy]
    assert np.array_equal(every.regret[:, [49_999, -1]], few.regret)
    steps = np.diff(every.regret, prepend=0)
    pulls = [np.isclose(steps, 1 - mean, atol=1e-6).sum(axis=1) for mean in bandit.means]
    assert np.array_equal(np.transpose(pulls), few.pulls)


def test_the_bits_are_the_same_at_every_vector_width():
    code = """
import hashlib, cases, motslab as ml
digest = hashlib.sha256()
wide = ml.BernoulliBandit([0.5 - 0.01 * arm for arm in range(37)])
on_wide = [(wide, policy) for policy in cases.PAPER + cases.ANY_FAMILY + cases.ADVERSARIAL]
for bandit, policy in cases.EVERY_POLICY + on_wide:
    for entry in ml.simulate(bandit, policy, horizon=20_000, runs=9, seed=1).values():
        digest.update(entry.regret.tobytes())
print(digest.hexdigest())
"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"MOTSLAB_SIMD": level},
        )
        for level in ("widest", "avx2", "baseline")
    }
    assert len(digests) == 1


@pytest.mark.parametrize("policy", cases.SUB_GAUSSIAN + cases.ANY_FAMILY, ids=str)
def test_one_arm_and_fewer_rounds_than_arms(policy):
    alone = ml.simulate(ml.GaussianBandit([3.0]), policy, horizon=10**5, runs=2)[policy]
    assert (alone.pulls == 10**5).all() and not alone.regret.any()
    pulls = ml.simulate(ml.GaussianBandit([0.0] * 9), policy, horizon=4, runs=3000, seed=0)[
        policy
    ].pulls
    assert (pulls.sum(axis=1) == 4).all()
    assert np.ptp(pulls.mean(axis=0)) < 0.12


@pytest.mark.parametrize("policy", cases.PAPER, ids=str)
def test_rewards_without_noise(policy):
    pulls = ml.simulate(
        ml.GaussianBandit([1.0, 2.0, 0.0], sigma=0), policy, horizon=10**15, runs=2
    )[policy].pulls
    assert pulls.tolist() == [[1, 10**15 - 2, 1]] * 2


def test_each_run_can_have_its_own_instance():
    result = ml.simulate(ml.GaussianBandit(9 * np.eye(5)), MOTS, horizon=999)
    assert result[MOTS].pulls.argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_observed_samples_are_values_with_weights():
    samples, weights = (
        ml.DiscreteBandit([[5, 1, 1], [2]]),
        ml.DiscreteBandit([1, 2, 5], [[2, 0, 1], [0, 7, 0]]),
    )
    results = [
        ml.simulate(bandit, MOTS, horizon=10**6, runs=3, seed=0) for bandit in (samples, weights)
    ]
    assert results[0] == results[1]
    assert results[0][MOTS].policy.sigma == 2
    assert samples.means == pytest.approx([7 / 3, 2])


@pytest.mark.parametrize("engine", ["auto", "plain"])
def test_an_arm_without_feedback_gets_an_even_share(engine):
    pulls = ml.simulate(BANDIT, ml.UCB(), horizon=3000, runs=1, seed=0, delay=10**9, engine=engine)[
        ml.UCB()
    ].pulls
    assert_frequencies(pulls[0] - 1, [1 / 3] * 3)


def test_retiring_items():
    """A uniform policy's regret a round is the best of ten Beta(4, 4) means, less their mean."""
    uniform, pool = ml.EpsilonGreedy(epsilon=1), ml.RetiringBandit(10, rate=0.05)
    regret = (
        ml.simulate(pool, uniform, horizon=5000, runs=300, seed=0)[uniform].regret[:, -1] / 5000
    )
    best = stats.beta(4, 4).expect(lambda x: 10 * x * stats.beta.cdf(x, 4, 4) ** 9)
    assert regret.mean() == pytest.approx(best - 0.5, abs=0.003)
    assert regret.std() < 0.02


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ml.GaussianBandit([0, np.nan]), ValueError, "means must be finite.*NaN"),
        (lambda: ml.GaussianBandit([np.inf]), ValueError, "means must be finite.*inf"),
        (lambda: ml.GaussianBandit([]), ValueError, "number of arms"),
        (lambda: ml.GaussianBandit([[1, 2], [3]]), ValueError, "means must have rows"),
        (lambda: ml.GaussianBandit(["1"]), TypeError, "means in row 0 must be a number"),
        (lambda: ml.GaussianBandit([1], sigma=-1), ValueError, "sigma.*-1"),
        (lambda: ml.GaussianBandit([1, 2, 3], sigma=[1, 2]), ValueError, "sigma"),
        (lambda: ml.BernoulliBandit([[0.1], [0.2]]), ValueError, "a column of 2"),
        (lambda: ml.BernoulliBandit([1.5]), ValueError, "between 0 and 1"),
        (lambda: ml.DiscreteBandit([1, 2], [[0, 0]]), ValueError, "weight"),
        (lambda: ml.MOTS(rho=0), ValueError, "rho must be above 0"),
        (lambda: ml.MOTS(alpha=-1), ValueError, "alpha must be positive"),
        (lambda: ml.MOTS(alpha="4"), TypeError, "alpha must be a number"),
        (lambda: ml.MOTS(4), TypeError, "positional"),
        (lambda: ml.KLUCB(family="normal"), ValueError, "family must be one of"),
        (lambda: ml.simulate(BANDIT, MOTS, horizon=10.5), ValueError, "horizon must be a whole"),
        (
            lambda: ml.simulate(BANDIT, MOTS, horizon=1e16),
            ValueError,
            r"horizon must be from 1 to 10\^15",
        ),
        (lambda: ml.simulate(BANDIT, [MOTS, ml.MOTS(sigma=1)], horizon=9), ValueError, "duplicate"),
        (lambda: ml.simulate(BANDIT, ml.MOTS, horizon=9), TypeError, r"MOTS\(\)"),
        (lambda: ml.simulate(BANDIT, [], horizon=9), ValueError, "at least one"),
        (lambda: ml.simulate([1, 2], MOTS, horizon=9), TypeError, "bandit must"),
        (lambda: ml.simulate(BANDIT, MOTS, horizon=1e9, runs=10**10), ValueError, "memory"),
        (lambda: ml.simulate(BANDIT, MOTS, horizon=1e13, delay=1e12), ValueError, "memory"),
        (lambda: ml.simulate(BANDIT, MOTS, horizon=9, checkpoints=[10]), ValueError, "checkpoints"),
        (lambda: ml.simulate(BANDIT, MOTS, horizon=9, engine="fast"), ValueError, "engine"),
        (lambda: ml.simulate(BANDIT, MOTS, horizon=9, seed=-1), ValueError, "seed"),
        (lambda: ml.simulate(BANDIT, ml.BetaTS(), horizon=9), ValueError, r"BetaTS.*\[0, 1\]"),
        (lambda: ml.simulate(cases.POISSON, MOTS, horizon=9), ValueError, "MOTS: sigma"),
        (lambda: ml.simulate(cases.TABLE, MOTS, horizon=201), ValueError, "table's 200 rounds"),
        (
            lambda: ml.simulate(ml.GaussianBandit(np.eye(3)), MOTS, horizon=9, runs=4),
            ValueError,
            "runs must be 3",
        ),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_policies_and_bandits_are_immutable_values():
    for value in {part for pair in EVERY_PAIR for part in pair}:
        assert pickle.loads(pickle.dumps(value)) == value
        with pytest.raises(AttributeError):
            value.sigma = 2
    for _, policy in EVERY_PAIR:
        assert eval(repr(policy), vars(ml)) == policy


def test_results_save_and_load(tmp_path):
    for bandit, policy in EVERY_PAIR[::4] + EVERY_PAIR[-3:]:
        result = ml.simulate(bandit, policy, horizon=50, runs=3, batch=2, seed=2**100)
        result.save(tmp_path / "result")
        loaded = ml.load_result(tmp_path / "result")
        assert (loaded, loaded.bandit, loaded[policy].policy) == (
            result,
            bandit,
            result[policy].policy,
        )
        assert (str(loaded), loaded.version) == (str(result), ml.__version__)
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], dtype=object))
    with pytest.raises(ValueError, match=r"pickled\.npz is not a readable motslab result"):
        ml.load_result(tmp_path / "pickled.npz")


@pytest.mark.skipif(os.name != "posix", reason="sends itself a signal")
@pytest.mark.parametrize(
    ("policy", "engine"),
    [(MOTS, "plain"), (MOTS, "auto"), (ml.UCB(), "auto"), (ml.Maillard(), "auto")],
    ids=str,
)
def test_ctrl_c_stops_a_run_that_would_take_years(policy, engine):
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        ml.simulate(ml.GaussianBandit([0.0] * 2000), policy, horizon=10**15, runs=1, engine=engine)


@pytest.mark.skipif(os.name != "posix", reason="sends itself a signal")
def test_ctrl_c_stops_policies_that_run_side_by_side():
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        ml.simulate(BANDIT, cases.PAPER, horizon=10**15, runs=1, engine="plain", threads=2)


def test_other_threads_run_meanwhile():
    ticks, worker = (
        0,
        threading.Thread(
            target=lambda: ml.simulate(ml.mots_setting(1), MOTS, horizon=1e7, runs=30, threads=1)
        ),
    )
    worker.start()
    while worker.is_alive():
        ticks += 1
        time.sleep(0.001)
    assert ticks > 10


def test_progress(capsys):
    ml.simulate(BANDIT, MOTS, horizon=10)
    assert capsys.readouterr().err == ""
    ml.simulate(BANDIT, MOTS, horizon=10, progress=True)
    assert "100/100 runs" in capsys.readouterr().err


def test_clipping_leaves_an_atom():
    draws = ml.clipped_normal([1.0, 0.0], 2.0, [[2.0, np.inf]], (50_000, 2), seed=0)
    assert_frequencies(
        [(draws[:, 0] == 2).sum(), (draws[:, 0] < 2).sum()],
        [stats.norm.sf(0.5), stats.norm.cdf(0.5)],
    )
    assert stats.kstest(draws[:, 1] / 2, "norm").pvalue > LEVEL


def test_a_trace_is_run_zero_of_the_plain_engine():
    trace = ml.trace(BANDIT, MOTS, horizon=60, seed=4)
    plain = ml.simulate(BANDIT, MOTS, horizon=60, runs=1, seed=4, engine="plain")[MOTS]
    assert np.bincount(trace.arms).tolist() == plain.pulls[0].tolist()
    assert np.isnan(trace.scores[:3]).all()
    assert np.array_equal(trace.scores[3:].argmax(axis=1), trace.arms[3:])
    assert (trace.scores[3:] <= trace.caps[3:]).all()
    first_rewards = trace.rewards[np.argsort(trace.arms[:3])]
    assert trace.caps[3] == pytest.approx(first_rewards + np.sqrt(4 * np.log(60 / 3)))
    assert trace.plot().get_ylabel().startswith("Score")


def test_the_regret_plot_shows_the_result():
    result = ml.simulate(BANDIT, [MOTS, ml.UCB()], horizon=1000, runs=9)
    ax = result.plot(band="quantile", xscale="log", yscale="log", lower_bound=True)
    assert np.array_equal(ax.get_lines()[0].get_ydata(), result[MOTS].regret.mean(axis=0))
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == list(result)
    assert (len(ax.collections), ax.get_xscale()) == (2, "log")
    assert result.plot(ax) is ax
