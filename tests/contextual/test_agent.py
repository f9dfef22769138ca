"""The contextual agent's inputs, arms, files and threads."""

import copy
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from contextual.own_model import Ridge
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import motslab as ml

ARMS = ["red", 7, ("b", 2)]
HYPOTHESES = ml.Hypotheses(np.random.default_rng(0).normal(size=(5, 3, 4)), family="bernoulli")
GROWING = [ml.LinearTS(sigma=1), ml.LinUCB(sigma=1), ml.LogisticTS(), ml.ProbitTS(), ml.SquareCB()]
POLICIES = [*GROWING, ml.EpochGreedy(), ml.ThompsonSampling(HYPOTHESES), ml.Exp4(HYPOTHESES)]


def play(agent, rounds, seed=0):
    rng, chosen = np.random.default_rng(seed), []
    for context in rng.normal(size=(rounds, *[len(agent.arms)] * agent.shared, agent.features)):
        chosen.append(agent.select(context))
        agent.update(chosen[-1], rng.integers(2), context)
    return chosen


def started(policy, features=4, **settings):
    agent = policy.start(ARMS, features=features, seed=1, horizon=500, **settings)
    play(agent, 20)
    return agent


def unaligned(array):
    view = np.zeros(array.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(array.shape)
    view[...] = array
    return view


FORMS = {
    "list": np.ndarray.tolist,
    "float32": lambda array: array.astype(np.float32),
    "integers": lambda array: array.astype(np.int8),
    "big-endian": lambda array: array.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
    "sparse": lambda array: sparse.coo_array(array.reshape(-1, 4)),
    "dicts": lambda array: [dict(reversed(list(enumerate(row)))) for row in array.reshape(-1, 4)],
    "pandas": lambda array: pd.DataFrame(array.reshape(-1, 4)),
    "polars": lambda array: pl.DataFrame(array.reshape(-1, 4), orient="row"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shared", [False, True])
def test_every_form_of_a_context_gives_the_same_result(form, shared):
    contexts = np.random.default_rng(2).integers(-3, 4, (12, *[3] * shared, 4)).astype(float)
    states = []
    for convert in (np.array, FORMS[form]):
        agent = started(ml.LinearTS(sigma=1), shared=shared)
        agent.update_many(agent.select_many(convert(contexts)), range(12), convert(contexts))
        agent.update(agent.select(convert(contexts[0])), 1, convert(contexts[0]))
        states.append(agent._saved())
    assert states[0] == states[1]


BAD_CONTEXTS = [
    *([1, 2, 3, value] for value in (np.nan, np.inf, -1e200, 1.1e30, 10**400, None, "4")),
    np.array([1, 2, 3, np.nan]),
    np.ones(3),
    np.ones((4, 1)),
    np.ones((2, 2)),
    np.ones((1, 1, 1, 4)),
    np.ones(4, complex),
    np.ma.masked_array(np.ones(4), [0, 1, 0, 0]),
    sparse.csr_array(np.ones((1, 5))),
    *({key: 1.0} for key in (4, -1, "a", 2**70)),
    {0: np.inf},
    1.0,
    None,
    "1234",
]


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
def test_a_refused_call_changes_nothing(policy):
    agent, good = started(policy), [1.0, 2.0, 3.0, 4.0]
    arm = agent.select(good)
    before = agent._saved()
    for bad in BAD_CONTEXTS:
        for call in (agent.select, agent.select_many, agent.decide, agent.probabilities):
            with pytest.raises((ValueError, TypeError), match="context"):
                call(bad)
        with pytest.raises((ValueError, TypeError), match="context"):
            agent.update(arm, 1.0, bad)
    refusals = [
        (ValueError, lambda: agent.select([good, good])),
        (ValueError, lambda: agent.select([])),
        (ValueError, lambda: agent.select(good, among=[])),
        (ValueError, lambda: agent.select(good, among=[7, 7])),
        (KeyError, lambda: agent.select(good, among=["blue"])),
        (KeyError, lambda: agent.update("blue", 1, good)),
        (ValueError, lambda: agent.update(arm, np.nan, good)),
        (ValueError, lambda: agent.update(arm, 1e200, good)),
        (TypeError, lambda: agent.update(arm, "1", good)),
        (ValueError, lambda: agent.update(arm, 1, good, propensity=0)),
        (ValueError, lambda: agent.update_many([arm, arm], [1, np.inf], [good, good])),
        (ValueError, lambda: agent.update_many([arm, arm], [1, 1], [good, [np.nan] * 4])),
        (ValueError, lambda: agent.update_many([arm, arm], [1, 1], [good])),
        (ValueError, lambda: agent.update_many([arm], [1, 1], [good, good])),
        (ValueError, lambda: agent.add_arm("red")),
    ]
    for error, call in refusals:
        with pytest.raises(error):
            call()
    agent.update_many([], [], [])
    assert agent.select_many([]) == []
    assert agent._saved() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ml.LinearTS().start(2, features=3), "sigma must be given"),
        (lambda: ml.LinUCB().start(2, features=3), "sigma must be given"),
        (lambda: ml.Exp4(HYPOTHESES).start(3, features=4), "horizon"),
        (lambda: ml.ProbitTS().start(2, features=0), "features"),
        (lambda: ml.ProbitTS().start([], features=1), "arms"),
        (lambda: ml.ProbitTS().start(10**5, features=10**9), "memory"),
        (lambda: ml.ProbitTS().start(2, features=1, missing=0), "cannot take a reward back"),
        (lambda: ml.ProbitTS().start(2, features=1).update(0, 0.5, [1]), "0 or 1"),
        (lambda: ml.LogisticTS().start(2, features=1).update(0, -1, [1]), "between 0 and 1"),
        (lambda: ml.ProbitTS().start(2, features=1, shared=True).select([1]), "2 rows"),
        (
            lambda: ml.ProbitTS().start(2, features=1, shared=True).select_many(np.ones((2, 3, 1))),
            "2 rows",
        ),
        (lambda: started(ml.ThompsonSampling(HYPOTHESES)).add_arm("new"), "no arm can be added"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
def test_a_saved_agent_goes_on_exactly(policy, tmp_path):
    agent, context = started(policy), [1, 0, 2, 0]
    late = agent.select_many([context] * 9)
    agent.remove_arm(7)
    agent.save(tmp_path / "agent.json")
    outcomes = []
    for twin in (ml.load_agent(tmp_path / "agent.json"), pickle.loads(pickle.dumps(agent)), agent):
        twin.update_many(late, [1] * 9, [context] * 9)
        outcomes.append((twin.policy, twin.arms, play(twin, 100, 1), twin._saved()))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize("shared", [False, True])
def test_a_saved_agent_with_many_features_goes_on_exactly(shared):
    agent = started(ml.LinUCB(sigma=1), features=30, shared=shared)
    play(agent, 500)
    assert play(copy.copy(agent), 500, 1) == play(agent, 500, 1)


def test_an_agent_with_a_python_model_is_pickled_but_not_saved(tmp_path):
    agent = started(ml.ThompsonSampling(Ridge(3, 4)))
    twin = pickle.loads(pickle.dumps(agent))
    assert play(twin, 30) == play(agent, 30)
    assert agent.model.moments.any() and twin.model is not agent.model
    with pytest.raises(TypeError, match="pickle"):
        agent.save(tmp_path / "agent.json")
    with pytest.raises(TypeError, match="add_arm"):
        agent.add_arm("new")
    assert agent.arms == ARMS


@pytest.mark.parametrize("policy", GROWING, ids=repr)
@pytest.mark.parametrize("features", [4, 30])
def test_arms_come_and_go_and_keep_what_was_learnt(policy, features):
    agent, context = started(policy, features), np.ones(features)
    learnt = agent.posterior(7).mean
    for label in "abcdefg":
        agent.add_arm(label)
    assert_array_equal(agent.posterior("g").mean, 0)
    assert_array_equal(agent.posterior(7).mean, learnt)
    agent.remove_arm(7)
    assert set(play(agent, 300)) == set(agent.arms) == {"red", ("b", 2), *"abcdefg"}
    with pytest.raises(KeyError, match="7"):
        agent.select(context, among=[7])
    agent.update(7, 1, context)
    agent.add_arm(7)
    assert agent.posterior(7).mean @ context > learnt @ context
    assert agent.select(context, among=[7]) == 7


def test_shared_rows_follow_the_arms_as_they_change():
    agent = ml.ContextualEpsilonGreedy(epsilon=0).start(list("abc"), features=1, shared=True)
    agent.update("a", 1.0, [1.0])
    agent.remove_arm("a")
    agent.add_arm("d")
    agent.add_arm("a")
    assert agent.arms == list("bcda")
    assert agent.rank(4, [[1], [4], [2], [3]]) == list("cadb")
    assert agent.select([[1], [4], [2], [3]], among=["d", "b"]) == "d"
    agent.update("d", 2.0, [[1], [4], [2], [3]])
    assert_allclose(agent.posterior().mean, [5 / 6])
    agent.remove_arm("d")
    with pytest.raises(ValueError, match="its own row"):
        agent.update("d", 1.0, [[1], [4], [3]])


@pytest.mark.parametrize(
    ("policy", "features"),
    [(ml.LinearTS(sigma=1), 4), (ml.LinearTS(sigma=1), 30), (ml.ThompsonSampling(HYPOTHESES), 4)],
)
def test_a_late_success_replaces_its_missing_zero(policy, features):
    contexts = np.random.default_rng(3).normal(size=(40, features))
    agent, told = (policy.start(3, features=features, seed=4, missing=m) for m in (0.0, None))
    arms, clicked = np.array(agent.select_many(contexts)), contexts[:, 0] > 0
    agent.update_many(arms[clicked][::-1], np.ones(clicked.sum()), contexts[clicked][::-1])
    told.update_many(arms, clicked, contexts)
    assert_allclose(
        *(list(a.probabilities(contexts[0]).values()) for a in (agent, told)), atol=1e-9
    )
    assert sum(agent.summary()["pending"]) == 40 - clicked.sum()


def test_threads_share_an_agent():
    agent, context = ml.LinearTS(sigma=1).start(3, features=2, seed=5), np.array([1.0, 0.0])

    def work(_):
        for _ in range(300):
            agent.update(agent.select(context), 0.0, context)
        batch = np.tile(context, (10_000, 1))
        agent.update_many(agent.select_many(batch), np.zeros(10_000), batch)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    precision = sum(1 / agent.posterior(arm).covariance[0, 0] for arm in agent.arms)
    assert precision == pytest.approx(3 + 4 * 10_300)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_an_interrupted_batch_changes_nothing():
    agent = started(ml.LinearTS(sigma=1), features=1000, shared=True)
    before = agent._saved()
    rows = sparse.csr_array((np.ones(400_000), [0, 999] * 200_000, range(0, 400_001, 2)))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            agent.update_many([7] * 200_000, np.ones(200_000), rows)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert agent._saved() == before


@pytest.mark.parametrize("missing", [None, 0.0])
def test_time_counts_rewards_received(missing):
    greedy, weighted = (
        policy.start(2, features=1, missing=missing)
        for policy in (ml.ContextualEpsilonGreedy(epsilon=1, decay=100), ml.SquareCB())
    )
    for agent in (greedy, weighted):
        agent.update_many([0, 1] * 10_000, [0, 1] * 10_000, np.ones((20_000, 1)))
    assert weighted.probabilities([1.0])[0] == pytest.approx(1 / (2 + 10 * 20_001**0.5), rel=1e-3)
    arms = greedy.select_many(np.ones((5000, 1)))
    assert greedy.probabilities([1.0])[0] == pytest.approx(50 / (20_001 + 5000 * (missing == 0)))
    greedy.update_many(arms, arms, np.ones((5000, 1)))
    assert greedy.probabilities([1.0])[0] == pytest.approx(50 / 25_001)


@pytest.mark.parametrize("policy", [ml.EpochGreedy(), ml.Exp4(HYPOTHESES, gamma=0.1)], ids=str)
def test_a_reward_of_unknown_chance_is_refused_or_given_its_propensity(policy):
    rng = np.random.default_rng(0)
    whole, singly = (policy.start(3, features=4, seed=0) for _ in range(2))
    arms, rewards, contexts = rng.integers(3, size=60), rng.random(60), rng.normal(size=(60, 4))
    with pytest.raises(ValueError, match="needs its propensity"):
        whole.update_many(arms, rewards, contexts)
    whole.update_many(arms, rewards, contexts, propensities=np.full(60, 1 / 3))
    for row in zip(arms, rewards, contexts, strict=True):
        singly.update(*row, propensity=1 / 3)
    assert whole._saved() == singly._saved() != policy.start(3, features=4, seed=0)._saved()
    chosen = whole.select_many(contexts)
    with pytest.raises(ValueError, match="needs its propensity"):
        whole.update(chosen[-1], 1.0, -contexts[-1])
    whole.update_many(chosen, rewards, contexts)


def test_a_log_lengthens_the_epochs():
    agent = ml.EpochGreedy().start(2, features=1, seed=0)
    arms = [0, 1] * 10_000
    agent.update_many(arms, arms, np.ones((20_000, 1)), propensities=np.full(20_000, 0.5))
    assert agent.select_many(np.ones((102, 1)))[1:] == [1] * 101
    assert agent.probabilities([1.0])[0] == 0.5
