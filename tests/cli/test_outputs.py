"""A command keeps its results whatever becomes of its outputs."""

import io
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tqdm
from matplotlib import pyplot

import motslab as ml
from motslab import cli
from motslab.simulation.progress import ProgressBar

MOTS = ("reproduce", "mots", "--runs=2", "--horizon=200")
STUDY = """horizon = 100
runs = 2
[[bandits]]
name = "BernoulliBandit"
means = [0.5, 0.4]
[[policies]]
name = "UCB"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(STUDY)


def command(arguments, environment=(), **streams):
    everything = {**os.environ, **dict(environment)}
    return subprocess.run([sys.executable, "-m", "motslab", *arguments], env=everything, **streams)


@pytest.mark.skipif(os.name != "posix", reason="needs Unix pipes")
@pytest.mark.parametrize(
    ("arguments", "figure", "unbuffered"),
    [(MOTS, "mots.png", "1"), (("run", "study.toml"), "study-results/regret.png", "")],
)
def test_a_closed_pipe_loses_no_figure(arguments, figure, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    done = command(arguments, {"PYTHONUNBUFFERED": unbuffered}, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0 and Path(figure).read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_a_full_disk_loses_only_what_was_meant_for_it():
    with Path("/dev/full").open("wb") as full:
        assert command(MOTS, stdout=full, stderr=full).returncode == 2
    assert Path("mots.png").read_bytes().startswith(b"\x89PNG")
    Path("full.png").symlink_to("/dev/full")
    done = command([*MOTS, "-o", "full.png"], capture_output=True)
    assert done.returncode == 2 and b"No space left on device: 'full.png'" in done.stderr
    assert b"MOSS(alpha=4)" in done.stdout and b"Wrote" not in done.stdout


def test_a_disabled_progress_bar():
    done = command(MOTS, {"TQDM_DISABLE": "1"}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_week_of_progress_makes_a_short_log(monkeypatch):
    now, log = 0, io.StringIO()
    monkeypatch.setattr(sys, "stderr", log)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(tqdm.std, "time", lambda: now)
    monkeypatch.setattr(time, "monotonic", lambda: now)
    with ProgressBar(60_480, True) as bar:
        for _ in range(60_480):
            now += 10
            bar.finished(1)
    lines = log.getvalue().strip().splitlines()
    assert 10 < len(lines) < 30 and lines[-1].startswith("100%")


@pytest.mark.parametrize("name", ["table.csv", "regret.png", "results.npz"])
def test_run_checks_its_outputs_before_any_work(name, capsys):
    Path("study-results", name).mkdir(parents=True)
    assert cli.main(["run", "study.toml"]) == 2
    assert name in capsys.readouterr().err
    assert [path.name for path in Path("study-results").iterdir()] == [name]


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_reproduce_checks_its_figure_before_any_work(capsys):
    Path("mots.png").symlink_to("nowhere/mots.png")
    assert cli.main([*MOTS, "--folder", "runs"]) == 2
    assert "mots.png" in capsys.readouterr().err and not Path("runs").exists()


def workbook():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("xl/secret.xml", b"secret" + np.random.default_rng(0).bytes(5000))
    return content.getvalue()


@pytest.mark.parametrize("name", ["allocate", "run"])
@pytest.mark.parametrize(
    "content",
    [
        workbook(),
        b"arm,click\n" + b"secret,1\n" * 40_000 + b"\xff\x81\x00,1\n",
        b"arm,click\na," + b"x" * 500 + b"secret" + b"x" * 500,
    ],
    ids=["workbook", "late bytes", "long cell"],
)
def test_an_error_does_not_print_the_file(name, content, capsys):
    Path("file").write_bytes(content)
    assert cli.main([name, "file"]) == 2
    error = capsys.readouterr().err
    assert "file" in error and "secret" not in error and len(error) < 300


def test_an_axes_with_a_colour_from_a_colormap():
    axes = pyplot.subplots()[1]
    axes.plot([1, 2], color=pyplot.cm.viridis([0.5])[0], label="theory")
    ml.simulate(ml.GaussianBandit([1, 0]), ml.UCB(), horizon=100, runs=3).plot(axes)
    assert axes.get_legend().get_texts()[0].get_text() == "theory"
    assert len(axes.get_lines()) == 2
