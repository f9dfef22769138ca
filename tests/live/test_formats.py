"""Agent files of every released version still open whole."""

from pathlib import Path

import pytest

import motslab as ml

FORMATS = Path(__file__).parents[1] / "formats"


def test_version_2():
    agent = ml.load_agent(FORMATS / "agent-2.json")
    assert (agent.policy, agent.arms) == (ml.MOTS(sigma=0.5), ["a", ("b", 1)])
    assert agent.summary()["mean"][0] == 1e11 + 0.25
    posterior = ml.load_agent(FORMATS / "contextual-agent-2.json").posterior("a")
    assert posterior.mean == pytest.approx([1, 0])


def test_version_1_takes_late_rewards_of_greedy_rounds():
    """Of the selections 1, 0, 1, 0, 1, only the first was answered. The zeros were greedy."""
    agent = ml.load_agent(FORMATS / "epoch-greedy-agent-1.json")
    agent.update_many([0, 1, 0, 1], [1.0] * 4, [[1.0]] * 4)
    assert (agent.posterior(0).mean, agent.posterior(1).mean) == pytest.approx((0, 0.75))
    with pytest.raises(ValueError, match="propensity"):
        agent.update(0, 1.0, [1.0])
