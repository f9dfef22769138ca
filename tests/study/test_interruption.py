"""What a kill or Ctrl-C leaves, and how soon."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import motslab as ml
from motslab import _core
from motslab.simulation import scheduling
from motslab.simulation.store import Store

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")
#: Far less than the endless runs below would take.
PATIENCE_SECONDS = 60

GAPS = ml.grid(lambda gap: ml.GaussianBandit([gap, 0.0]), gap=np.linspace(0.1, 1, 16))
POLICIES = [ml.MOTS(), ml.UCB()]


@pytest.fixture
def kept(monkeypatch):
    """The runs of each stored part, when even one run takes a part's whole time."""
    parts, keep = [], Store.keep
    monkeypatch.setattr(scheduling, "SECONDS_PER_PART", 1e-9)
    monkeypatch.setattr(Store, "keep", lambda *call: parts.append(call[2]) or keep(*call))
    return parts


@pytest.mark.parametrize(
    ("cases", "threads", "largest"), [(16, 1, 1), (16, 2, 1), (1, 2, 2), (1, 3, 3)]
)
def test_parts_are_sized_by_time(cases, threads, largest, kept, tmp_path):
    study = ml.Study(GAPS[:cases], ml.UCB(), horizon=99, runs=7)
    assert study.run(tmp_path, threads=threads) == study.run()
    assert max(map(len, kept)) == largest


def test_parts_are_sized_by_time_on_an_executor(kept, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduling, "TASKS", 2)
    monkeypatch.setattr(scheduling, "BYTES_SENT_PER_SECOND", np.inf)
    study = ml.Study(GAPS[0], ml.UCB(), horizon=99, runs=9)
    with ThreadPoolExecutor(2) as pool:
        assert study.run(tmp_path, executor=pool) == study.run()
    assert sorted(map(list, kept)) == [[run] for run in range(9)]


def test_parts_fit_the_runs_that_are_played_at_once(kept, tmp_path):
    ml.Study(ml.BernoulliBandit([1, 0]), ml.Exp3(), horizon=9, runs=20).run(tmp_path, threads=2)
    ml.Study(GAPS[0], ml.UCB(sigma=1).start(2), horizon=9, runs=2).run(tmp_path, threads=8)
    assert list(map(len, kept)) == [16, 4, 1, 1]


def test_the_default_is_a_thread_for_each_usable_core(kept, tmp_path, monkeypatch):
    monkeypatch.setattr(_core, "available_cores", lambda: 5)
    ml.Study(GAPS[0], ml.UCB(), horizon=9, runs=7).run(tmp_path)
    assert list(map(len, kept)) == [5, 2]


def interrupt(study, folder, monkeypatch, after):
    keep, calls = Store.keep, iter(range(after))

    def failing(*call):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        keep(*call)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "keep", failing)
        study.run(folder, threads=1)


def test_an_unfinished_study_opens_for_what_it_has(kept, tmp_path, monkeypatch):
    halves = (ml.Study(GAPS[:3], policy, horizon=99, runs=5) for policy in POLICIES)
    study = next(halves) + next(halves)
    whole = study.run()
    interrupt(study, tmp_path, monkeypatch, after=3 * 5 + 4)
    # A gap, as workers leave.
    next(path for path in tmp_path.rglob("1-2.npz") if not path.with_stem("4-5").exists()).unlink()
    with pytest.warns(UserWarning, match="is partial"):
        found = ml.load_study(tmp_path)
    assert found.where(bandit=0).summary()["bandit"] == [0, 0]
    assert "partial" in repr(found)
    assert found.table()["runs"] == [5, 3, 5, 5]
    result, expected = found.result(bandit=0), whole.result(bandit=0)
    first, second = (expected[policy].regret[[0, 2, 3]] for policy in POLICIES)
    assert np.array_equal(result[ml.UCB()].regret, second)
    assert found.difference(*POLICIES)["difference"] == [np.mean((first - second)[:, -1])]
    assert result.table()["run"][:: len(result.rounds)] == [0, 1, 2, 3, 4, 0, 2, 3]
    for ax in (found.plot("bandit"), result.plot(), result.plot_distribution()):
        ax.figure.canvas.draw()

    found.save(tmp_path / "so-far.npz")
    with pytest.warns(UserWarning, match="is partial"):
        assert ml.load_study(tmp_path / "so-far.npz") == found
    assert study.run(tmp_path) == whole == ml.load_study(tmp_path)
    assert not ml.load_study(tmp_path).partial


def test_further_outputs_go_wherever_regret_goes(kept, tmp_path, monkeypatch):
    study, play = ml.Study(GAPS[0], ml.UCB(), horizon=99, runs=5), ml.Policy._run

    def with_more(outputs):
        pulls = outputs["pulls"]
        return outputs | {"led": pulls[:, 0] > 80, "cubes": pulls[:, :, None] ** np.arange(3.0)}

    def check(result, runs=5):
        outputs = result[ml.UCB()]._outputs
        for name, array in with_more(plain[ml.UCB()]._outputs).items():
            np.testing.assert_array_equal(outputs[name], array[:runs], strict=True)

    plain = study.run().result()
    monkeypatch.setattr(ml.Policy, "_run", lambda *call: with_more(play(*call)))
    interrupt(study, tmp_path, monkeypatch, after=2)
    with pytest.warns(UserWarning, match="is partial"):
        check(ml.load_study(tmp_path).result(), runs=2)
    kept.clear()
    with ThreadPoolExecutor(2) as pool:
        resumed = study.run(tmp_path, executor=pool).result()
    assert sorted(run for runs in kept for run in runs) == [2, 3, 4]
    resumed.save(tmp_path / "result.npz")
    for result in (
        resumed,
        ml.load_study(tmp_path).result(),
        ml.load_result(tmp_path / "result.npz"),
    ):
        check(result)
        assert result != plain


def test_opening_an_unfinished_study_runs_no_code(kept, tmp_path, monkeypatch):
    bandit = ml.CustomBandit(lambda rng, arm: rng.normal(arm, 1.0), [0, 1], sigma=1)
    interrupt(ml.Study(bandit, ml.UCB(), horizon=9, runs=5), tmp_path, monkeypatch, after=2)
    with pytest.warns(UserWarning, match="is partial"):
        result = ml.load_study(tmp_path).result()
    assert result.runs == 2
    with pytest.raises(ValueError, match="holds no code"):
        ml.simulate(result.bandit, ml.UCB(), horizon=9)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stop_once_stored(arguments, folder, send):
    """Sends one Ctrl-C when the quick case is stored and the endless one is under way."""
    options = {"cwd": folder, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, *arguments], **options) as process:
        try:
            wait_for(lambda: len(list(folder.rglob("pieces/*/*.npz"))) == 8)
            send(process.pid, signal.SIGINT)
            return process.communicate(timeout=PATIENCE_SECONDS)[1]
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@posix
@pytest.mark.parametrize("pool", ["ProcessPoolExecutor", "ThreadPoolExecutor"])
@pytest.mark.parametrize("send", ["kill", "killpg"])
def test_one_ctrl_c_ends_a_program_with_a_pool(pool, send, tmp_path):
    program = f"""import concurrent.futures, motslab as ml
study = ml.Study(ml.GaussianBandit([1, 0]), ml.UCB(), horizon=[9, 1e15], runs=8, engine="plain")
with concurrent.futures.{pool}(2) as pool:
    study.run("stored", executor=pool)
"""
    assert "KeyboardInterrupt" in stop_once_stored(["-c", program], tmp_path, getattr(os, send))


@posix
def test_one_ctrl_c_ends_the_command_and_frees_the_cluster(tmp_path):
    from distributed import Client, LocalCluster

    (tmp_path / "study.toml").write_text(
        'horizon = [9, 1e15]\nruns = 8\nengine = "plain"\n'
        '[[bandits]]\nname = "mots_setting"\nnumber = 1\n[[policies]]\nname = "UCB"\n'
    )
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 9}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        arguments = ["-m", "motslab", "run", "study.toml", "--scheduler", cluster.scheduler_address]
        assert "motslab: interrupted" in stop_once_stored(arguments, tmp_path, os.kill)
        wait_for(
            lambda: not any(client.run(lambda dask_worker: dask_worker.active_threads).values())
        )
