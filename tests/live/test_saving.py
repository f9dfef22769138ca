"""Saved agents go on as if they had never stopped, and damaged files are refused."""

import copy
import json
import pickle
import subprocess
import sys
import time

import cases
import numpy as np
import pytest
from distributions import resolved

import motslab as ml

POLICIES = [
    resolved(bandit, policy)
    for bandit, policy in cases.EVERY_POLICY + cases.BEST_ARM
    if bandit is not cases.DISCRETE
]


def serve(agent, seed):
    rng, seen = np.random.default_rng(seed), []
    for _ in range(25):
        arms = [*agent.select_many(2), *agent.rank(2), agent.select(agent.arms[1:])]
        agent.update_many(arms[1:], rng.choice([0.25, 1.0], 4))
        seen += [arms, agent.decide()]
    return seen


@pytest.mark.parametrize("missing", [None, 0.5])
@pytest.mark.parametrize("policy", POLICIES + cases.ADVERSARIAL, ids=str)
def test_every_copy_continues_bit_for_bit(policy, missing, tmp_path):
    agent = policy.start(["a", 2, ("c", 0.5)], horizon=150, seed=1, missing=missing)
    serve(agent, 0)
    agent.add_arm("é")
    agent.remove_arm(2)
    agent.save(tmp_path / "agent.json")
    copies = [
        ml.load_agent(tmp_path / "agent.json"),
        pickle.loads(pickle.dumps(agent)),
        copy.deepcopy(agent),
    ]
    repr(agent)
    expected = serve(agent, 1)
    for other in copies:
        assert serve(other, 1) == expected
        assert pickle.dumps(other._saved()[1]) == pickle.dumps(agent._saved()[1])
        other.update(2, 1.0)


def test_readers_that_reseed_differ(tmp_path):
    ml.BetaTS().start(50, seed=1).save(tmp_path / "agent.json")
    one, other = (ml.load_agent(tmp_path / "agent.json") for _ in range(2))
    other.reseed()
    assert one.select_many(20) != other.select_many(20)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: text.replace('"received":0', '"received":7'), "edited"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "version 3.*newer"),
        (lambda text: "[1]", "another kind"),
        (lambda text: "[" * 10**6, "another kind"),
        (lambda text: '{"format":' + "[" * 10**6 + "]" * 10**6 + "}", "recursion"),
    ],
)
def test_damaged_files(damage, words, tmp_path):
    path = tmp_path / "agent.json"
    ml.BetaTS().start(2).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=words):
        ml.load_agent(path)


def test_reformatting_is_no_damage(tmp_path):
    path = tmp_path / "agent.json"
    agent = ml.GaussianTS(sigma=1e-7).start(["x", "é", 1e22], seed=0)
    agent.update_many(["x", "é"], [3e-5, -1.5e16])
    agent.select_many(9)
    agent.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4))
    assert ml.load_agent(path)._saved() == agent._saved()


def test_a_kill_during_save_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "agent.json"
    ml.BetaTS().start(["old"]).save(path)
    code = "import os, sys, time, motslab as ml\nos.fsync = lambda _: time.sleep(60)"
    code += "\nml.BetaTS().start(999).save(sys.argv[1])"
    with subprocess.Popen([sys.executable, "-c", code, path]) as writer:
        while len(list(tmp_path.iterdir())) < 2 and writer.poll() is None:
            time.sleep(0.01)
        writer.kill()
    assert len(list(tmp_path.iterdir())) == 2
    assert ml.load_agent(path).arms == ["old"]


def test_saving_keeps_a_private_file_private(tmp_path):
    path = tmp_path / "agent.json"
    path.touch(mode=0o600)
    before = path.stat().st_mode
    ml.BetaTS().start(2).save(path)
    assert path.stat().st_mode == before
