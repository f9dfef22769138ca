"""Stopping rules and nested policies in studies."""

from pathlib import Path

import pytest
from matplotlib.figure import Figure

import motslab as ml
from motslab.cli import main
from motslab.study.toml_file import read_study

BANDIT = ml.BernoulliBandit([0.7, 0.4])
TOP_TWO = ml.TopTwo(ml.BetaTS(prior=(2, 2)))
RULES = [ml.GLRTest(0.1), ml.GLRTest(0.01), ml.PosteriorTest(0.9), None]
SMALL = {"horizon": 1000, "batch": 10, "runs": 6, "checkpoints": 1}


def test_rules_are_an_axis(tmp_path):
    found = ml.Study(BANDIT, [ml.Uniform(), TOP_TWO], stop=RULES, **SMALL).run(tmp_path)
    assert ml.load_study(tmp_path) == found
    for rule in RULES:
        alone = ml.simulate(BANDIT, [ml.Uniform(), TOP_TWO], stop=rule, seed=0, **SMALL)
        assert found.result(stop=rule).stop == rule
        assert found.result(stop=rule)[TOP_TWO].stopped.tolist() == alone[TOP_TWO].stopped.tolist()
    assert found.table("stopped")["error"] == [0.1, 0.1, 0.01, 0.01, *[None] * 4]
    assert found.table()["measure"].count("regret") == 8
    assert found.summary()["wrong"][:6] == found.table("wrong")["mean"][:6]

    by_error, by_rule = Figure().subplots(2)
    line, _ = found.where(stop="GLRTest").plot("error", by_error, of="stopped").get_lines()
    assert line.get_ydata().tolist() == found.table("stopped")["mean"][2::-2]
    assert len(found.plot("stop", by_rule, of="wrong").get_lines()) == 4
    with pytest.raises(ValueError, match="bound is on regret"):
        found.plot("error", bound="lai-robbins")


def test_stored_runs_are_kept_apart_and_extended(tmp_path):
    policies = [TOP_TWO, ml.TopTwo(ml.BetaTS()), ml.TopTwo(ml.BetaTS(), share=0.7)]
    ml.Study(BANDIT, policies, stop=RULES, **SMALL).run(tmp_path)
    longer = ml.Study(BANDIT, policies, stop=RULES, **SMALL | {"runs": 9})
    assert longer.run(tmp_path) == longer.run()
    assert len(list((tmp_path / "pieces").iterdir())) == len(policies) * len(RULES)


def test_joined_studies_merge_only_under_one_rule():
    def study(policy, rule):
        return ml.Study(BANDIT, policy, stop=rule, **SMALL)

    joined = study(TOP_TWO, RULES[0]) + study(ml.UCB(), RULES[0]) + study(ml.Uniform(), RULES[1])
    assert [len(result) for result in joined.run()] == [2, 1]


def test_a_nested_policy_takes_constants_from_the_bandit(tmp_path):
    policy = ml.TopTwo(ml.GaussianTS())
    found = ml.Study(ml.GaussianBandit([1, 0], 2), policy, stop=RULES[0], **SMALL).run(tmp_path)
    for study in (found, ml.load_study(tmp_path)):
        assert study.result()[policy].policy == ml.TopTwo(ml.GaussianTS(sigma=2))
        assert study.table("wrong")["policy"] == [repr(policy)]


def test_a_grid_cannot_take_a_rules_column():
    bandits = ml.grid(lambda error: BANDIT, error=[1, 2])
    ml.Study(bandits, ml.UCB(), horizon=9)
    with pytest.raises(ValueError, match="cannot use the name 'error'"):
        ml.Study(bandits, ml.UCB(), horizon=9, stop=RULES)


FILE = """horizon = 1000
batch = 10
runs = 6
checkpoints = 1
stop = [{name = "GLRTest", error = [0.1, 0.01]}, {name = "PosteriorTest", threshold = 0.9}]
[[bandits]]
name = "BernoulliBandit"
means = [0.7, 0.4]
[[policies]]
name = "TopTwo"
policy = ["BetaTS", {name = "BetaTS", prior = [2, 2]}]
"""


def test_from_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(FILE)
    assert main(["run", "study.toml"]) == 0
    assert "undecided" in capsys.readouterr().out
    policies = [ml.TopTwo(ml.BetaTS()), TOP_TWO]
    same = ml.Study({"BernoulliBandit": BANDIT}, policies, stop=RULES[:3], **SMALL)
    assert ml.load_study("study-results") == same.run()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"GLRTest"', '"GLR"', "stop: name must be one of"),
        ("error =", "eror =", "stop: unknown key 'eror'"),
        (", threshold = 0.9", "", "stop: the key 'threshold' is missing"),
        ("0.01", "2", "stop: .*error"),
        ("prior =", "priors =", "number 1: policy: unknown key 'priors'"),
        ('["BetaTS",', "[3,", "policy: name must be one of"),
    ],
)
def test_a_mistake_in_a_file_is_named(right, wrong, message, tmp_path):
    (tmp_path / "study.toml").write_text(FILE.replace(right, wrong))
    with pytest.raises(ValueError, match=message):
        read_study(tmp_path / "study.toml")
