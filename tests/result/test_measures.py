"""Tables and plots of stopping times and winners."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import motslab as ml


def result_of(bandit, stop, winners, stopped=None, label="mine", **more):
    """Runs of at most 100 rounds that ended as given."""
    stopped = np.array(stopped or [50] * len(winners))[:, None]
    outputs = {
        "regret": np.ones((len(winners), 1)),
        "pulls": stopped * np.eye(1, bandit.arms, dtype=np.int64),
        "winner": np.array(winners)[:, None],
        "stopped": stopped,
    }
    entry = ml.PolicyResult(label, ml.UCB(), outputs | more, ml.UCB())
    settings = {"seed": 0, "batch": 1, "delay": 0, "engine": "auto", "version": ml.__version__}
    return ml.Result(bandit, np.array([100]), [entry], stop=stop, **settings)


@pytest.mark.parametrize(
    ("means", "stop", "wrong"),
    [
        ([0.5, 0.4, 0.3], ml.SequentialTest(), [False, True, True]),
        ([0.5, 0.5, 0.3], ml.SequentialTest(), [True, True, True]),
        ([0.3, 0.1 + 0.2, 0.2], ml.GLRTest(0.1), [True, True, True]),
        ([0.5, 0.5, 0.3], None, [False, False, True]),
        ([0.5, 0.5, 0.3], ml.SequentialTest(tolerance=0.1), [False, False, True]),
        ([0.4, 0.3, 0.29], ml.SequentialTest(tolerance=0.1), [False, False, True]),
    ],
)
def test_which_winners_are_wrong(means, stop, wrong):
    result = result_of(ml.BernoulliBandit(means), stop, [0, 1, 2, -1])
    assert result.winners()["wrong"] == [*wrong, False]


def test_the_summary_has_each_measure():
    bandit, rule = ml.BernoulliBandit([0.5, 0.3]), ml.SequentialTest(tolerance=0.1)
    result = result_of(bandit, rule, [0, 1, -1, -1, -1], [10, 100, 20, 30, 100])
    table = result.summary()
    assert dict(zip(table["measure"], table["mean"], strict=True)) == pytest.approx(
        {"stopped": 52, "wrong": 0.2, "undecided": 0.2, "no_difference": 0.4}
        | {"simple_regret": 0.1, "regret": 1}
    )
    assert result.summary("wrong")["high"] == pytest.approx([0.7164], abs=1e-4)
    assert str(result).startswith("SequentialTest(error=0.05, tolerance=0.1) for at most 100 ")
    with pytest.raises(ValueError, match="did you mean 'simple_regret'"):
        result.summary("simple regret")


def test_runs_that_all_reach_the_horizon_leave_doubt():
    result = result_of(ml.BernoulliBandit([0.5, 0.5]), ml.GLRTest(0.1), [-1] * 9, [100] * 9)
    (row,) = result.summary("stopped").rows()
    assert row["low"] < row["mean"] == row["high"] == 100
    assert np.isnan(result.summary("simple_regret")["mean"]).all()
    result.plot_stopping(Figure().subplots())
    result.plot_summary("simple_regret", Figure().subplots())


def test_each_run_is_judged_on_its_own_instance():
    bandit = ml.GaussianBandit([[0, 1], [2, 0], [0, 3]])
    assert result_of(bandit, None, [0, 0, 0]).winners()["simple_regret"] == [1, 0, 3]
    partial = result_of(bandit, None, [0, 1], runs=np.array([0, 1]) + 1)
    assert partial.winners()["simple_regret"] == [0, 0]


def test_a_table_is_judged_up_to_the_horizon():
    bandit = ml.TableBandit([[1, 0]] * 100 + [[0, 1]] * 200)
    assert result_of(bandit, None, [0, 1]).winners()["simple_regret"] == [0, 1]


def test_without_a_rule_the_tables_are_about_regret():
    result = ml.simulate(ml.GaussianBandit([0, 9]), ml.UCB(), horizon=50, runs=4, seed=0)
    assert list(result.summary())[:2] == ["policy", "mean"]
    assert result.summary()["mean"] == [result[ml.UCB()].mean.value]
    assert result.summary("simple_regret")["mean"] == [0]
    with pytest.raises(ValueError, match="no stopping rule"):
        result.plot_stopping()
    retiring = ml.simulate(ml.RetiringBandit(2, rate=0.1), ml.BetaTS(), horizon=9, runs=2, seed=0)
    with pytest.raises(ValueError, match="no fixed means"):
        retiring.summary("wrong")


def test_plots_show_the_runs_and_keep_labels_as_text():
    bandit, label = ml.BernoulliBandit([0.5, 0.3]), r"=$\oops$"
    result = result_of(bandit, ml.GLRTest(0.1), [0, 1, 0, -1], [10, 20, 20, 100], label)
    curve, rows = Figure().subplots(2)
    (line,) = result.plot_stopping(curve).get_lines()
    assert line.get_xydata().tolist() == [[0, 0], [10, 0.25], [20, 0.75], [100, 0.75]]
    dot, promise = result.plot_summary("wrong", rows).get_lines()
    assert (dot.get_xdata()[0], promise.get_xdata()[0]) == (0.25, 0.1)
    curve.figure.draw_without_rendering()
    assert f"'{label}" in result.winners().to_csv()


@pytest.mark.parametrize(("winner", "stopped"), [(2, 50), (-2, 50), (0, 0), (0, 101)])
def test_a_file_with_an_impossible_ending_is_refused(winner, stopped, tmp_path):
    result = result_of(ml.BernoulliBandit([0.5, 0.3]), ml.GLRTest(0.1), [winner], [stopped])
    result.save(tmp_path / "result.npz")
    with pytest.raises(ValueError, match="is not between"):
        ml.load_result(tmp_path / "result.npz")
