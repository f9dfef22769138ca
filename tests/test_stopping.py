"""Stopping rules: their constants, what they yield, and their times against a literal loop."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import optimize, special, stats

import motslab as ml

CLICKS = ml.BernoulliBandit([0.6, 0.4, 0.3])
RULES = [ml.SequentialTest(), ml.GLRTest(0.1), ml.PosteriorTest(0.95)]


def test_rules_are_values():
    rule = ml.GLRTest(np.float32(0.5), proved=False)
    assert repr(rule) == "GLRTest(error=0.5, proved=False)"
    assert {rule} == {pickle.loads(pickle.dumps(rule)), ml.GLRTest(0.5, False)}
    with pytest.raises(AttributeError):
        rule.error = 0.1


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: ml.SequentialTest(error=0), ValueError, "error"),
        (lambda: ml.SequentialTest(tolerance=-1), ValueError, "tolerance"),
        (lambda: ml.GLRTest(float("nan")), ValueError, "error must be finite"),
        (lambda: ml.GLRTest(0.1, proved="no"), TypeError, "proved"),
        (lambda: ml.PosteriorTest(95), ValueError, "threshold"),
        (lambda: ml.simulate(CLICKS, ml.UCB(), horizon=9, stop=0.05), TypeError, "stop must be"),
    ],
)
def test_bad_constants_are_named(make, error, words):
    with pytest.raises(error, match=words):
        make()


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_a_stopped_run_ends_at_a_look_and_adds_no_regret(rule, tmp_path):
    result = ml.simulate(CLICKS, ml.Uniform(), horizon=10**5, batch=30, stop=rule, runs=20, seed=0)
    runs = result[ml.Uniform()]
    assert np.all(runs.winner >= 0) and np.all(runs.stopped % 30 == 0)
    assert np.array_equal(runs.pulls.sum(axis=1), runs.stopped)
    assert runs.regret[:, -1] == pytest.approx(runs.pulls @ [0, 0.2, 0.3])
    result.save(tmp_path / "result.npz")
    loaded = ml.load_result(tmp_path / "result.npz")
    assert (loaded, loaded.stop, str(loaded)) == (result, rule, str(result))


def test_workers_get_the_rule():
    settings = {"horizon": 10**4, "stop": RULES[1], "runs": 4, "seed": 0}
    policy = ml.TopTwo(ml.BetaTS())
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        there = ml.simulate(CLICKS, policy, executor=pool, **settings)
    assert there == ml.simulate(CLICKS, policy, **settings)


def test_without_a_rule_runs_end_at_the_horizon():
    (runs,) = ml.simulate(ml.GaussianBandit([0, 9]), ml.UCB(), horizon=50, runs=3, seed=0).values()
    assert (runs.stopped.tolist(), runs.winner.tolist()) == ([50] * 3, [1] * 3)
    linear = ml.LinearBandit(np.eye(2), sigma=1)
    (runs,) = ml.simulate(linear, ml.LinearTS(), horizon=50, runs=3, seed=0).values()
    assert runs.stopped.tolist() == [50] * 3
    with pytest.raises(ValueError, match="no winners"):
        runs.winner  # noqa: B018
    with pytest.raises(ValueError, match="stop"):
        ml.simulate(linear, ml.LinearTS(), horizon=50, stop=RULES[0])


def glr(rule, gaussian, counts, sums):
    """Whether each run stops, and its leader. Normal rewards have variance 1."""

    def kl(p, q):
        return (p - q) ** 2 / 2 if gaussian else special.rel_entr([p, 1 - p], [q, 1 - q]).sum(0)

    seen = np.maximum(counts, 1)
    means, t, arms = sums / seen, counts[0].sum(), counts.shape[1]
    leads = np.arange(arms) == means.argmax(axis=1)[:, None]
    n, total = seen[leads][:, None], sums[leads][:, None]
    pooled = (total + sums) / (n + seen)
    z = n * kl(total / n + 0 * pooled, pooled) + seen * kl(means, pooled)
    if not rule.proved:
        threshold = np.log((np.log(t) + 1) / rule.error)
    elif gaussian:
        threshold = 6 * np.log(np.log(t / 2) + 1) + 2 * c_exp(np.log((arms - 1) / rule.error) / 2)
    else:
        threshold = np.log(2 * t * (arms - 1) / rule.error)
    least = np.where(leads, np.inf, z).min(axis=1)
    return (least > threshold) & counts.all(axis=1), means.argmax(axis=1)


@cache
def c_exp(x):
    """Equations 9 and 10 of Kaufmann and Koolen (2021)."""

    def inverse(y):
        return optimize.brentq(lambda u: u - np.log(u) - y, 1, 100)

    y, edge = (inverse(1 + x) + np.log(np.pi**2 / 3)) / 2, 1 / np.log(1.5)
    if y >= edge - np.log(edge):
        return 2 * np.exp(1 / inverse(y)) * inverse(y)
    return 3 * (y - np.log(np.log(1.5)))


def posterior(rule, gaussian, counts, sums):
    """The same for two arms with flat priors."""
    if gaussian:
        seen = np.maximum(counts, 1)
        second = special.ndtr(np.diff(sums / seen)[:, 0] / np.sqrt((1 / seen).sum(axis=1)))
    else:
        # One Beta variable exceeds another as often as a hypergeometric count is small.
        (a, c), (n, m) = sums.T + 1, counts.T + 1
        second = stats.hypergeom.cdf(c - 1, n + m, a + c - 1, m)
    stops = np.maximum(second, 1 - second) >= rule.threshold
    return stops & counts.all(axis=1), (second > 0.5).astype(int)


@cache
def literal(bandit, rule, batch, delay, horizon, runs):
    """Thompson sampling, one round at a time: each run's last round and winner."""
    rng, gaussian = np.random.default_rng(0), isinstance(bandit, ml.GaussianBandit)
    counts, sums = np.zeros((2, runs, bandit.arms))
    stopped, winner, going = np.full(runs, horizon), np.full(runs, -1), np.arange(runs)
    arms, rewards, arrived = np.zeros((horizon, runs), int), np.zeros((horizon, runs)), 0
    for t in range(1, horizon + 1):
        n, total = counts[going], sums[going]
        if gaussian:
            arm = rng.normal(total / np.maximum(n, 1), 1 / np.sqrt(np.maximum(n, 1))).argmax(axis=1)
            arm = np.full_like(arm, t - 1) if t <= bandit.arms else arm
            rewards[t - 1, going] = rng.normal(bandit.means[arm])
        else:
            arm = rng.beta(1 + total, 1 + n - total).argmax(axis=1)
            rewards[t - 1, going] = rng.random(len(arm)) < bandit.means[arm]
        arms[t - 1, going] = arm
        if t % batch or t <= delay or not going.size:
            continue
        for late in range(arrived, t - delay):
            counts[going, arms[late, going]] += 1
            sums[going, arms[late, going]] += rewards[late, going]
        arrived = t - delay
        if arrived >= bandit.arms:
            look = glr if isinstance(rule, ml.GLRTest) else posterior
            stops, leader = look(rule, gaussian, counts[going], sums[going])
            stopped[going[stops]], winner[going[stops]] = t, leader[stops]
            going = going[~stops]
    return stopped, winner


def agree(bandit, rule, batch, delay, engine, runs=1000):
    """The least p-value of the last rounds and the winners."""
    policy = ml.GaussianTS() if isinstance(bandit, ml.GaussianBandit) else ml.BetaTS()
    settings = {"batch": batch, "delay": delay, "horizon": 200 if batch == 1 else 8 * batch}
    stopped, winner = literal(bandit, rule, **settings, runs=runs)
    result = ml.simulate(
        bandit, policy, **settings, stop=rule, engine=engine, runs=2 * runs, seed=0
    )
    ours = result[policy]
    assert len(set(stopped)) > 2
    table = [[np.sum(won == 0), np.sum(won != 0)] for won in (winner, ours.winner)]
    times = stats.ks_2samp(stopped, ours.stopped, method="asymp").pvalue
    means = stats.ttest_ind(stopped, ours.stopped, equal_var=False).pvalue
    return min(times, means, stats.fisher_exact(table).pvalue)


LITERAL = [
    (CLICKS, ml.GLRTest(0.1, proved=False)),
    (ml.BernoulliBandit([0.8, 0.3]), ml.GLRTest(0.1)),
    (ml.BernoulliBandit([0.5, 0.42]), ml.PosteriorTest(0.96)),
]
#: With batches of 500 and arms this close, the automatic engine draws each batch whole.
LITERAL_CLOSE = [
    (ml.BernoulliBandit([0.5, 0.45]), ml.GLRTest(0.1, proved=False)),
    (ml.BernoulliBandit([0.5, 0.48]), ml.PosteriorTest(0.96)),
]
#: These have no prior, so the literal loop plays them only with prompt feedback.
LITERAL_NORMAL = [
    (ml.GaussianBandit([4, 0]), ml.GLRTest(0.1)),
    (ml.GaussianBandit([0.3, 0]), ml.PosteriorTest(0.96)),
]


@pytest.mark.parametrize("engine", ["auto", "plain"])
@pytest.mark.parametrize(
    ("bandit", "rule", "batch", "delay"),
    [(*case, *late) for case in LITERAL for late in [(1, 0), (1, 7), (30, 40)]]
    + [(*case, 500, delay) for case in LITERAL_CLOSE for delay in (0, 700)]
    + [(*case, 1, 0) for case in LITERAL_NORMAL],
    ids=str,
)
def test_stopping_agrees_with_a_literal_loop(bandit, rule, batch, delay, engine):
    assert agree(bandit, rule, batch, delay, engine) > 1e-5
