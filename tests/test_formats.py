"""Files of every released format version still open whole."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import motslab as ml
from motslab.simulation.store import stored_parts

FORMATS = Path(__file__).parent / "formats"


def test_results_and_studies():
    study, result = ml.load_study(FORMATS / "study-1.npz"), ml.load_result(FORMATS / "result-1.npz")
    assert study.table()["mean"] == pytest.approx([0.7, 1.1, 3.25, 1.5])
    assert study.result(bandit="clicks") == result
    assert result.bandit == ml.BernoulliBandit([0.6, 0.4])
    assert result[ml.MOTS(alpha=2)].policy == ml.MOTS(alpha=2, sigma=0.5)
    assert study.result(bandit="votes").bandit.means.tolist() == [0.75, 0.25]


def test_a_study_that_shares_its_bandits():
    study = ml.load_study(FORMATS / "study-2.npz")
    assert (study.partial, study.table()["horizon"]) == (False, [10, 20, 10, 20])
    assert study.table()["mean"] == pytest.approx([1.7, 2.8, 1.75, 1.75])
    assert study.result(bandit="votes", horizon=20).bandit.means.tolist() == [0.75, 0.25]


def test_winners():
    result = ml.load_result(FORMATS / "stopped-2.npz")
    runs = result[ml.TopTwo(ml.BetaTS())]
    assert result.stop == ml.GLRTest(0.1)
    assert (runs.stopped.tolist(), runs.winner.tolist()) == ([14, 13], [0, 0])
    with pytest.raises(ValueError, match="no winners"):
        ml.load_result(FORMATS / "result-1.npz").summary("wrong")


def test_stored_runs():
    (key,) = (folder.name for folder in (FORMATS / "stored-1/pieces").iterdir())
    ((runs, outputs),) = stored_parts(FORMATS / "stored-1", key, 9)
    regret, pulls = outputs["regret"], outputs["pulls"]
    assert (runs, pulls.tolist()) == (range(1), [[7, 13]])
    assert regret[:, -1] == pytest.approx(0.2 * pulls[:, 1])


def test_a_killed_study_and_one_of_its_cases():
    with pytest.warns(UserWarning, match="partial"):
        study = ml.load_study(FORMATS / "killed-1")
    result = ml.load_result(FORMATS / "result-2.npz")
    assert study.result() == result
    assert [entry.run_numbers.tolist() for entry in result.values()] == [[0, 1, 2], [1]]
    assert np.array_equal(result[ml.UCB()].pulls, [[5, 15]])


def test_agents():
    agent = ml.load_agent(FORMATS / "agent-1.json")
    assert (agent.policy, agent.arms, agent.horizon) == (ml.MOTS(sigma=0.5), ["a", 3], 100)
    assert agent.summary()["mean"] == [0.4, 1.0]
    agent.update(("b", 1), 0.0)
    posterior = ml.load_agent(FORMATS / "contextual-agent-1.json").posterior("a")
    assert posterior.mean == pytest.approx([1, 0])


def test_pickles_of_release_0_2():
    found = pickle.loads((FORMATS / "objects-0.2.0.pickle").read_bytes())
    agent, own, runs = found["agent"], found["own model"], found["study"].result()[ml.MOTS(alpha=2)]
    assert (type(agent), agent.policy) == (ml.Agent, ml.BetaTS(prior=(2, 3)))
    assert agent.summary()["rewards"] == found["table"]["rewards"] == [0, 1]
    assert found["decision"]._asdict() == {"arm": "b", "propensity": pytest.approx(9 / 14)}
    own.update(1, 1.0, [1.0])
    assert (type(own), own.model.moments.ravel().tolist()) == (ml.ContextualAgent, [0, 2])
    assert (runs.pulls.tolist(), runs.run_numbers.tolist()) == ([[19, 1], [17, 3]], [0, 1])
    assert found["trace"].arms.tolist() == [0, 1, 1]
