"""Studies: grids, the store, executors and analysis."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from math import sqrt
from multiprocessing import get_context

import cases
import numpy as np
import pandas as pd
import polars as pl
import pytest

import motslab as ml
from motslab.simulation.experiment import Piece
from motslab.study.toml_file import read_study

POLICIES = [*ml.grid(ml.MOTS, alpha=[1, 4]), ml.UCB()]
BANDITS = ml.grid(lambda gap: ml.GaussianBandit([gap, 0.0]), gap=[0.2, 1.0])
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def study(policies=POLICIES, runs=20, **settings):
    return ml.Study(BANDITS, policies, **{"horizon": [100, 1000], "runs": runs, **settings})


@pytest.fixture
def computed(monkeypatch):
    """The number of runs in each piece that was computed."""
    sizes, compute = [], Piece.compute
    monkeypatch.setattr(
        Piece, "compute", lambda self, *rest: sizes.append(len(self.runs)) or compute(self, *rest)
    )
    return sizes


def test_each_case_is_a_simulation_of_its_own():
    found = study().run()
    alone = ml.simulate(BANDITS[1], POLICIES, horizon=100, runs=20, seed=0)
    assert np.array_equal(
        found.result(gap=1.0, horizon=100)[ml.UCB()].regret, alone[ml.UCB()].regret
    )
    table = found.table()
    assert pd.DataFrame(table).shape == pl.DataFrame(table).shape == (12, len(table))
    assert table["alpha"][:3] == [1, 4, 2]
    assert found.difference(*POLICIES[:2])["difference"][2] == alone.difference(*POLICIES[:2]).value
    with pytest.raises(ValueError, match="horizon"):
        found.result(gap=1.0)


def test_only_what_is_new_is_computed(tmp_path, computed):
    for design, new in [
        (study(), 12 * 20),
        (study(), 0),
        (study(runs=7), 0),
        (study(runs=25), 12 * 5),
        (study([*POLICIES, ml.MOSS()], runs=25), 4 * 25),
        (study(seed=1), 12 * 20),
        (study(batch=2), 12 * 20),
        (study(checkpoints=3), 12 * 20),
        (study(engine="plain"), 12 * 20),
    ]:
        expected = design.run()
        computed.clear()
        assert design.run(tmp_path) == expected == ml.load_study(tmp_path)
        assert sum(computed) == new


def test_a_damaged_piece_is_computed_again(tmp_path):
    expected = study().run(tmp_path)
    for path in list(tmp_path.glob("pieces/*/*.npz"))[::3]:
        path.write_bytes(path.read_bytes()[:-99])
    assert study().run(tmp_path) == expected


WIDTH = 1.0


def test_a_change_in_users_code_reuses_nothing(tmp_path, computed, monkeypatch):
    def run(helper):
        @ml.policy()
        def Own(arm):
            return ml.normal(arm.mean, helper(arm.pulls))

        computed.clear()
        return ml.Study(cases.GAUSSIAN, Own(), horizon=200, runs=4).run(tmp_path), sum(computed)

    first, _ = run(lambda n: WIDTH / sqrt(n))
    assert run(lambda n: WIDTH / sqrt(n)) == (first, 1)
    monkeypatch.setitem(globals(), "WIDTH", 3.0)
    for found, new in (run(lambda n: WIDTH / sqrt(n)), run(lambda n: WIDTH / n)):
        assert (found != first, new) == (True, 4)


TOML = """
horizon = 300_000
runs = 40
[[bandits]]
name = "mots_setting"
number = [1, 3]
[[policies]]
name = "MOTS"
alpha = [2, 3, 4]
"""


def command(path, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "motslab", "run", path],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.fixture(scope="module")
def uninterrupted():
    from motslab.study.design import Grid

    bandits = Grid(({"bandit": "mots_setting", "number": n}, ml.mots_setting(n)) for n in (1, 3))
    return ml.Study(bandits, ml.grid(ml.MOTS, alpha=[2, 3, 4]), horizon=300_000, runs=40).run()


@posix
def test_a_killed_study_resumes_under_two_commands_at_once(tmp_path, uninterrupted):
    path = tmp_path / "study.toml"
    path.write_text(TOML)
    with command(path) as first:
        while len(list(tmp_path.glob("*/pieces/*/*.npz"))) < 3 and first.poll() is None:
            time.sleep(0.005)
        first.kill()
    assert first.returncode == -signal.SIGKILL
    kept = {piece: piece.stat().st_mtime_ns for piece in tmp_path.glob("*/pieces/*/*.npz")}
    with command(path) as one, command(path) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    assert ml.load_study(tmp_path / "study-results") == uninterrupted
    assert all(piece.stat().st_mtime_ns == written for piece, written in kept.items())


@posix
def test_a_study_that_runs_out_of_space_resumes(tmp_path, uninterrupted):
    import resource

    path = tmp_path / "study.toml"
    path.write_text(TOML)
    with command(
        path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    ) as full:
        assert "File too large" in full.stderr.read()
    assert not list(tmp_path.glob("*/pieces/*/*.partial"))
    with command(path) as resumed:
        assert resumed.wait() == 0
    assert ml.load_study(tmp_path / "study-results") == uninterrupted


def mixed_study():
    logistic = ml.law(lambda rng, centre, scale: rng.logistic(centre, scale))
    own = ml.policy(width=0.5)(lambda arm, width: logistic(arm.mean, width / sqrt(arm.pulls)))
    return ml.Study(ml.mots_setting(3), {"own": own(), "MOTS": ml.MOTS()}, horizon=20_000, runs=60)


class KillingExecutor:
    """Kills a worker once a few tasks have been submitted."""

    def __init__(self, executor, pid):
        self.executor, self.pid, self.submitted = executor, pid, 0

    def submit(self, *call):
        future = self.executor.submit(*call)
        self.submitted += 1
        if self.submitted == 30:
            future.result()
        elif self.submitted == 50:
            os.kill(self.pid, signal.SIGKILL)
        return future


@posix
def test_a_process_pool_gives_the_local_bits():
    local = mixed_study().run()
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
        assert mixed_study().run(executor=pool) == local
        with pytest.warns(UserWarning, match="executor broke"):
            assert (
                mixed_study().run(executor=KillingExecutor(pool, pool.submit(os.getpid).result()))
                == local
            )


@posix
def test_a_dask_cluster_gives_the_local_bits(tmp_path, uninterrupted):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        killing = KillingExecutor(client.get_executor(), min(client.run(os.getpid).values()))
        assert mixed_study().run(executor=killing) == mixed_study().run()
        (tmp_path / "study.toml").write_text(TOML)
        arguments = ["run", str(tmp_path / "study.toml"), "--scheduler", cluster.scheduler_address]
        subprocess.run([sys.executable, "-m", "motslab", *arguments], check=True)
    assert ml.load_study(tmp_path / "study-results") == uninterrupted


def test_differences_are_paired_on_instances():
    bandit = ml.GaussianBandit(
        np.random.default_rng(0).normal(size=(300, 5)) * np.geomspace(1, 99, 300)[:, None]
    )
    result = ml.simulate(bandit, POLICIES[:2], horizon=50, seed=0)
    paired, alone = result.difference(*POLICIES[:2]), result[POLICIES[0]].mean
    assert paired.high - paired.low < 0.1 * (alone.high - alone.low)


def test_plots_against_any_swept_value():
    found = study().run()
    ax = found.where(gap=1.0).plot("horizon", per="ln T", bound="lai-robbins")
    assert ax.get_lines()[-1].get_ydata() == pytest.approx([2, 2])
    assert ax.get_lines()[2].get_ydata()[0] == found.result(gap=1.0, horizon=100)[
        ml.UCB()
    ].mean.value / np.log(100)
    ax = found.where(gap=1.0, horizon=100).plot("alpha")
    assert [(line.get_label(), list(line.get_xdata())) for line in ax.get_lines()] == [
        ("MOTS(rho=0.99)", [1, 4]),
        ("UCB(alpha=2)", [0, 1]),
    ]
    assert len(found.plot("gap").get_lines()) == 6
    with pytest.raises(ValueError, match="did you mean 'gap'"):
        found.plot("gaps")


def test_labels_stay_text():
    labels = ["$a_1$ & 50% \\bad{", "=SUM(A1)", "_hidden", "<i>|"]
    found = ml.Study(
        dict.fromkeys(labels, cases.GAUSSIAN),
        dict.fromkeys(labels, ml.UCB()),
        horizon=9,
        runs=2,
    ).run()
    result = found.result(bandit=labels[0])
    for ax in (
        result.plot(),
        result.plot_distribution(),
        result.plot_pulls(),
        found.plot("bandit"),
    ):
        ax.figure.canvas.draw()
        assert [
            text.get_text().replace("\\$", "$") for text in ax.get_legend().get_texts()
        ] == labels
    table = result.summary()
    assert "\n'=SUM(A1)," in table.to_csv()
    assert r"\$a\_1\$ \& 50\% \textbackslash{}bad\{ &" in table.to_latex()
    assert r"| \<i\>\| |" in table.to_markdown()
    assert "<i>" not in found._repr_html_()


def test_cases_keep_their_own_values():
    bandits = ml.grid(lambda gap: ml.GaussianBandit([gap, 0]), gap=[1, 0.5])
    bandits.reverse()
    found = ml.Study(bandits, ml.UCB(), horizon=9).run()
    assert found.result(gap=1).bandit.means[0] == 1
    assert pl.DataFrame(found.table())["gap"].to_list() == [0.5, 1.0]


def test_joined_studies_merge_or_are_told_apart():
    merged = (study(POLICIES[:1]) + study(POLICIES[1:])).run()
    assert merged == study().run()
    one, other = (ml.Study(bandit, ml.UCB(), horizon=[9, 99]) for bandit in BANDITS)
    found = (one + other).run()
    assert found.result(part=1, horizon=9).bandit == BANDITS[1]
    assert len(found.plot().get_lines()) == 2


def test_a_file_holds_each_bandit_once(tmp_path):
    rewards = np.random.default_rng(0).random((20_000, 5))
    twins = [ml.TableBandit(rewards), ml.TableBandit(rewards)]
    found = ml.Study(twins, ml.Exp3(), horizon=[9, 19, 29], runs=1).run(tmp_path)
    assert (tmp_path / "results.npz").stat().st_size < 1.1 * rewards.nbytes
    assert [result.bandit for result in ml.load_study(tmp_path)] == twins * 3
    assert ml.load_study(tmp_path) == found


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"#" * (10**7 + 1), "10,000,000 bytes"),
        (b"horizon = " + b"[" * 10**5, "32 deep"),
        (b"horizon = " + b"{a = " * 10**5, "32 deep"),
        (b"a." * 10**5 + b"a = 1", "32 deep"),
        (b"[" + b'"a" . ' * 10**5 + b"a]", "32 deep"),
        (b"PK\x03\x04\x93", "text in UTF-8$"),
    ],
    ids=["large", "lists", "tables", "key", "quoted key", "binary"],
)
def test_a_study_file_past_the_limits_is_refused(content, cause, tmp_path):
    (tmp_path / "study.toml").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_study(tmp_path / "study.toml")


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_strings_and_comments_do_not_count_as_nesting(quote, tmp_path):
    deep = "[a." * 50 + ".a" * 50
    (tmp_path / "study.toml").write_text(f"# {deep}{TOML}label = {quote}{deep}{quote}")
    assert repr(read_study(tmp_path / "study.toml")) == "<Study of 2 cases and 240 runs>"
