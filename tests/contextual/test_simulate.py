"""Contextual policies and bandits under `simulate`."""

import os
import pickle
import subprocess
import sys
import time

import cases
import numpy as np
import pandas as pd
import polars as pl
import pytest
from contextual.own_model import Ridge
from distributions import assert_alike, assert_frequencies
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

import motslab as ml

RNG = np.random.default_rng(0)
HYPOTHESES = RNG.normal(size=(11, 3, 4))
WEIGHTS = HYPOTHESES[4]
POLICIES = [
    ml.LinearTS(),
    ml.LogisticTS(),
    ml.ProbitTS(mix=0.01),
    ml.ThompsonSampling(ml.Hypotheses(HYPOTHESES)),
    ml.LinUCB(),
    ml.ContextualEpsilonGreedy(),
    ml.EpochGreedy(),
    ml.EpochGreedy(ml.Hypotheses(HYPOTHESES)),
    ml.Exp4(ml.Hypotheses(HYPOTHESES)),
    ml.SquareCB(ml.LogisticModel()),
]


def outcome(result):
    (entry,) = result.values()
    return entry.regret, entry.pulls


def test_every_contextual_policy_is_listed():
    assert set(map(type, POLICIES)) == set(cases.CONTEXTUAL_CLASSES)


def test_engines_agree_with_many_features():
    bandit = ml.LinearBandit(np.random.default_rng(2).normal(size=(3, 25)) / 5)
    auto, plain = (
        ml.simulate(
            bandit, ml.LinearTS(), horizon=300, runs=600, seed=seed, checkpoints=3, engine=engine
        )
        for seed, engine in enumerate(["auto", "plain"])
    )
    assert_alike(outcome(auto), outcome(plain))


def test_a_python_model_has_the_distribution_of_the_built_in_one(tmp_path):
    bandit, model = ml.LinearBandit(WEIGHTS), Ridge(3, 4)
    settings = {"horizon": 25, "checkpoints": 2, "delay": 2}
    own = ml.simulate(bandit, ml.ThompsonSampling(model), runs=400, seed=3, **settings)
    built_in = ml.simulate(bandit, ml.LinearTS(), runs=4000, seed=4, **settings)
    assert_alike(outcome(own), outcome(built_in))
    assert not model.moments.any()
    again = ml.simulate(bandit, ml.ThompsonSampling(model), runs=3, seed=3, **settings)
    assert_array_equal(outcome(again)[0], outcome(own)[0][:3])

    own.save(tmp_path / "own.npz")
    loaded = ml.load_result(tmp_path / "own.npz")
    assert list(loaded) == ["ThompsonSampling(Ridge(…))"]
    assert loaded[ml.ThompsonSampling(model)] == own[ml.ThompsonSampling(model)]
    with pytest.raises(ValueError, match="not its code"):
        ml.simulate(bandit, loaded["ThompsonSampling(Ridge(…))"].policy, horizon=5)


def test_a_python_model_predicts_as_the_built_in_one():
    policies = [ml.SquareCB(Ridge(3, 4)), ml.SquareCB()]
    own, built_in = ml.simulate(
        ml.LinearBandit(WEIGHTS), policies, horizon=200, runs=2, seed=5
    ).values()
    assert_array_equal(own.regret, built_in.regret)


@pytest.mark.parametrize(
    ("sample", "error", "message"),
    [
        (lambda *_: 1 / 0, ZeroDivisionError, "division"),
        (lambda *_: [1, 2], ValueError, "3 finite numbers"),
        (lambda *_: [1, 2, np.nan], ValueError, "3 finite numbers"),
        (lambda *_: None, TypeError, "what sample returns"),
    ],
)
def test_faults_of_a_python_model_reach_the_caller(sample, error, message):
    policy = ml.ThompsonSampling(type("Faulty", (Ridge,), {"sample": sample})(3, 4))
    with pytest.raises(error, match=message):
        ml.simulate(ml.LinearBandit(WEIGHTS), policy, horizon=10)
    with pytest.raises(error, match=message):
        policy.start(3, features=4).select([1, 2, 3, 4])


@pytest.mark.parametrize("late", [{}, {"batch": 20, "delay": 7}])
def test_every_policy_learns_and_its_result_is_saved(late, tmp_path):
    bandit = ml.LogisticBandit(WEIGHTS)
    uniform = ml.ContextualEpsilonGreedy(epsilon=1)
    result = ml.simulate(bandit, [uniform, *POLICIES], horizon=4000, runs=6, seed=6, **late)
    for policy in POLICIES:
        assert result[policy].mean.value < 0.4 * result[uniform].mean.value, policy
        assert pickle.loads(pickle.dumps(policy)) in {policy}
    result.save(tmp_path / "result.npz")
    loaded = ml.load_result(tmp_path / "result.npz")
    assert loaded == result and loaded.bandit == bandit
    assert [entry.given for entry in loaded.values()] == [uniform, *POLICIES]


def test_a_run_depends_on_nothing_but_its_number():
    bandit, settings = ml.LogisticBandit(WEIGHTS), {"horizon": 200, "seed": 7, "batch": 3}
    many = ml.simulate(bandit, POLICIES, runs=9, threads=3, **settings)
    for policy in POLICIES:
        few = ml.simulate(bandit, policy, runs=4, threads=1, checkpoints=1, **settings)[policy]
        assert_array_equal(few.regret[:, -1], many[policy].regret[:4, -1])
        assert len(set(few.regret[:, -1])) == 4


def test_every_vector_width_gives_the_same_bits():
    script = """
import hashlib, numpy as np, motslab as ml
weights, digest = np.random.default_rng(0).normal(size=(20, 9, 30)), hashlib.sha256()
for part, arms in [(weights[..., :5], None), (weights, None), (weights[:, 0], 9)]:
    policies = [ml.LinearTS(), ml.LinUCB(), ml.LogisticTS(), ml.ProbitTS(), ml.SquareCB()]
    policies += [kind(ml.Hypotheses(part)) for kind in (ml.ThompsonSampling, ml.Exp4, ml.SquareCB)]
    bandit = ml.LogisticBandit(part[0], arms=arms)
    for entry in ml.simulate(bandit, policies, horizon=700, runs=1, seed=1, batch=2).values():
        digest.update(entry.regret.tobytes())
    agent = ml.LinearTS(sigma=1).start(9, features=part.shape[-1], shared=bool(arms))
    agent.update_many([1] * 20, weights[:, 0, 0], weights[:, 1, : part.shape[-1]])
    digest.update(b"".join(part.tobytes() for part in agent.posterior(1)))
print(digest.hexdigest())
"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], env={**os.environ, "MOTSLAB_SIMD": level}
        )
        for level in ("baseline", "avx2", "")
    }
    assert len(digests) == 1


@pytest.mark.parametrize("kind", [ml.LinearBandit, ml.LogisticBandit])
@pytest.mark.parametrize("shared", [False, True])
def test_regret_of_uniform_play_is_the_mean_gap(kind, shared):
    contexts = np.random.default_rng(8).normal(size=(5, *[3] * shared, 4))
    weights = WEIGHTS[0] if shared else WEIGHTS
    means = contexts @ weights.T
    means = special.expit(means) if kind is ml.LogisticBandit else means
    gaps = (means.max(axis=1, keepdims=True) - means).ravel()
    settings = {"horizon": 1, "runs": 20_000, "seed": 9}
    uniform = ml.ContextualEpsilonGreedy(epsilon=1)
    regret = ml.simulate(kind(weights, contexts=contexts), uniform, **settings)[uniform].regret
    values, multiples = np.unique(gaps, return_counts=True)
    assert_frequencies(np.isclose(regret, values).sum(axis=0), multiples / len(gaps))


@pytest.mark.parametrize("shared", [False, True])
def test_sparse_contexts_give_the_bits_of_dense_ones(shared):
    rng = np.random.default_rng(10)
    contexts = rng.normal(size=(60, 4)) * (rng.random((60, 4)) < 0.5)
    weights, arms = (WEIGHTS[0], 3) if shared else (WEIGHTS, None)
    policies = [ml.LinearTS(), ml.LinUCB(), ml.LogisticTS(), ml.ProbitTS()]
    bandits = [
        ml.LogisticBandit(weights, contexts=form(contexts), arms=arms)
        for form in (np.array, sparse.coo_array)
    ]
    bandits[1] = pickle.loads(pickle.dumps(bandits[1]))
    dense, thin = (ml.simulate(b, policies, horizon=200, runs=2, seed=1, batch=5) for b in bandits)
    assert dense == thin


def test_each_run_can_have_its_own_weights():
    settings = {"horizon": 50, "seed": 11, "checkpoints": 1}
    together = ml.simulate(ml.LinearBandit(HYPOTHESES), ml.LinUCB(), **settings)
    alone = ml.simulate(ml.LinearBandit(HYPOTHESES[6]), ml.LinUCB(), runs=7, **settings)
    assert together.runs == 11
    assert_array_equal(outcome(together)[0][6], outcome(alone)[0][6])


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_a_labelled_table_is_coded_and_learnt(frame, tmp_path):
    table = {
        "colour": ["red", "blue", "red", "green"],
        "size": [1.0, 2.0, 0.5, 0.0],
        "kind": list("abab"),
    }
    bandit = ml.LabelledBandit(frame(table), "kind")
    assert bandit.classes == ("a", "b")
    assert bandit.feature_names == ("colour=blue", "colour=green", "colour=red", "size")
    assert_allclose(bandit.contexts, [[0, 0, 1, 1], [1, 0, 0, 2], [0, 0, 1, 0.5], [0, 1, 0, 0]])
    assert bandit == ml.LabelledBandit(frame(table), "kind")
    result = ml.simulate(bandit, ml.LinearTS(), horizon=2000, runs=5, seed=12)
    assert result["LinearTS(sigma=0.5, ridge=1)"].mean.value < 20
    result.save(tmp_path / "result.npz")
    assert ml.load_result(tmp_path / "result.npz").bandit == bandit


def test_payoffs_replace_the_rewards_of_a_labelled_table():
    bandit = ml.LabelledBandit(np.eye(2), ["safe", "toxic"], payoffs=[[5, 0, 1], [-35, 0, -1]])
    uniform = ml.ContextualEpsilonGreedy(epsilon=1)
    regret = ml.simulate(bandit, uniform, horizon=1, runs=200, seed=13)[uniform].regret
    assert (bandit.arms, bandit.sigma, set(regret.ravel())) == (3, 20, {0, 5, 4, 35, 1})


LINEAR = ml.LinearBandit(WEIGHTS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ml.simulate(LINEAR, ml.MOTS(), horizon=5), "cannot play"),
        (lambda: ml.simulate(ml.BernoulliBandit([0.5]), ml.LinUCB(), horizon=5), "with contexts"),
        (lambda: ml.simulate(LINEAR, ml.ProbitTS(), horizon=5), "0 or 1"),
        (lambda: ml.simulate(LINEAR, ml.Exp4(ml.Hypotheses(HYPOTHESES)), horizon=5), "between 0"),
        (
            lambda: ml.simulate(LINEAR, ml.SquareCB(ml.Hypotheses(np.ones((2, 4, 3)))), horizon=5),
            "shape",
        ),
        (lambda: ml.simulate(ml.LinearBandit(WEIGHTS, 0), ml.LinearTS(), horizon=5), "sigma must"),
        (lambda: ml.simulate(LINEAR, ml.LinUCB(), horizon=1e15, delay=1e14), "memory"),
        (lambda: ml.simulate(ml.LinearBandit(np.ones((2, 5000))), ml.LinUCB(), horizon=5), "4096"),
        (lambda: ml.LinearBandit([1.0, 2.0]), "arms × features"),
        (lambda: ml.LinearBandit(np.ones((0, 3))), "arms must"),
        (lambda: ml.LinearBandit([[np.nan]]), "weights must be finite"),
        (lambda: ml.LinearBandit(WEIGHTS, -1), "sigma"),
        (lambda: ml.LinearBandit(WEIGHTS, contexts=np.ones((5, 3))), "4 features"),
        (lambda: ml.LinearBandit(WEIGHTS, contexts=np.ones((0, 4))), "at least one"),
        (lambda: ml.LabelledBandit(np.eye(3), [0, 1]), "one for each of the 3 rows"),
        (lambda: ml.LabelledBandit({"x": [1, 2], "y": ["a", None]}, "y"), "missing"),
        (lambda: ml.LabelledBandit({"x": [1, 2], "y": [0, 1]}, "why"), "labels must be one of"),
        (lambda: ml.Hypotheses(HYPOTHESES, np.zeros(11)), "positive for some"),
        (lambda: ml.Hypotheses(HYPOTHESES * np.inf), "weights must be finite"),
        (lambda: ml.LinearTS(ridge=0), "ridge"),
        (lambda: ml.ProbitTS(mix=2), "mix"),
        (lambda: ml.SquareCB(gamma=-1), "gamma"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("model", [None, 3, "linear", Ridge, ml.LinearModel, ml.LinearTS(), {}])
def test_only_a_model_is_taken_for_one(model):
    with pytest.raises(TypeError, match="model must be"):
        ml.ThompsonSampling(model)


def test_ctrl_c_stops_a_long_run():
    script = """
import numpy as np, motslab as ml
print(flush=True)
ml.simulate(ml.LinearBandit(np.ones((20, 600))), ml.LinearTS(), horizon=1e12, runs=2, threads=1)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(2)
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]
        finally:
            child.kill()
