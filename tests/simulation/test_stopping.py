"""A run can end before its horizon."""

import numpy as np
import pytest

import motslab as ml
from motslab import _core


def outputs(bandit, policy, **settings):
    settings = {"horizon": 2000, "engine": "auto", "first_run": 0, "runs": 9, **settings}
    checkpoints = list(range(1, settings["horizon"] + 1))
    simulation = _core.Simulation(
        **settings, seed=1, checkpoints=checkpoints, batch=3, delay=0, threads=2
    )
    return policy._run(bandit, simulation, None)


@pytest.mark.parametrize(
    ("bandit", "policy"),
    [
        (ml.GaussianBandit([1.0, 0.8, 0.5]), ml.MOTS()),
        (ml.BernoulliBandit([0.5, 0.4]), ml.Exp3()),
        (ml.LinearBandit(np.eye(2), sigma=1), ml.LinearTS(sigma=1)),
    ],
)
def test_a_stopped_run_is_the_start_of_the_whole_one(bandit, policy):
    stopped = outputs(bandit, policy, engine="plain", most_pulls=300)
    whole = outputs(bandit, policy, engine="plain")
    ends = stopped["stopped"][:, 0]
    assert "stopped" not in whole
    assert len(set(ends)) > 1
    assert np.all(stopped["pulls"].max(axis=1) == 300)
    assert np.array_equal(stopped["pulls"].sum(axis=1), ends)
    for run, end in enumerate(ends):
        assert np.array_equal(stopped["regret"][run, :end], whole["regret"][run, :end])
        assert np.all(stopped["regret"][run, end:] == whole["regret"][run, end - 1])

    assert np.all(outputs(bandit, policy, most_pulls=300)["pulls"].max(axis=1) == 300)
    assert np.all(outputs(bandit, policy, most_pulls=10**6)["stopped"] == 2000)
