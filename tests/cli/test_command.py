"""The command line."""

import json
import subprocess
import sys

import pytest

import motslab as ml
from motslab.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0):
        assert main(arguments) == status
        return capsys.readouterr()[status != 0]

    return command


@pytest.mark.parametrize(
    ("experiment", "horizon", "figure", "start", "words"),
    [
        ("mots", "1e4", "mots.png", b"\x89PNG", "MOSS(alpha=4)"),
        ("lai-robbins", "1e4", "bound.pdf", b"%PDF", "slope"),
        ("minimax", "100", "worst.svg", b"<?xml", "BetaTS"),
        ("delay", "3000", "delay.PNG", b"\x89PNG", "published ratio"),
        ("best-arm", "2000", "best.png", b"\x89PNG", "4,052"),
    ],
)
def test_reproduce(run, tmp_path, experiment, horizon, figure, start, words):
    assert words in run("reproduce", experiment, "--runs", "2", "--horizon", horizon, "-o", figure)
    assert (tmp_path / figure).read_bytes().startswith(start)


def test_reproduce_takes_constants_and_refuses_early(run):
    assert "MOTSJ(alpha=4)" in run(
        "reproduce", "mots", "--runs=2", "--horizon=99", "--alpha=4", "--rho=0.99"
    )
    assert "rho" in run("reproduce", "mots", "--rho", "2", status=2)
    assert ".png" in run("reproduce", "mots", "-o", "figure.doc", status=2)
    assert "folder" in run("reproduce", "mots", "-o", "nowhere/figure.png", status=2)


STUDY = """horizon = [100, 1e3]
runs = 5
[[bandits]]
name = "BernoulliBandit"
arms = 3
best = 0.5
gap = [0.1, 0.3]
[[policies]]
name = "MOTS"
alpha = [2, 4]
[[policies]]
name = "own.py:Greedy"
label = "mine"
"""


@pytest.fixture
def study_file(tmp_path):
    (tmp_path / "own.py").write_text(
        "import motslab as ml\n@ml.policy()\ndef Greedy(arm):\n    return ml.point(arm.mean)\n"
    )
    return tmp_path / "study.toml"


def test_run(run, study_file, tmp_path):
    study_file.write_text(STUDY)
    assert "mine" in run("run", "study.toml")
    found = ml.load_study(tmp_path / "study-results")
    assert found.result(gap=0.3, horizon=1000).bandit == ml.BernoulliBandit([0.5, 0.2, 0.2])
    assert len((tmp_path / "study-results/table.csv").read_text().splitlines()) == 1 + 12


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("horizon", "horizons", "'horizons' (did you mean 'horizon'?)"),
        ("alpha", "alpah", "[[policies]] number 1: unknown key 'alpah' (did you mean 'alpha'?)"),
        ('"MOTS"', '"mots"', "did you mean 'MOTS'"),
        ('name = "MOTS"', 'nmae = "MOTS"', "'name' is missing (is it 'nmae'?)"),
        ("Greedy", "Gredy", "did you mean 'Greedy'"),
        ("own.py", "mine.py", "not a file"),
        ("[2, 4]", "[2, -4]", "alpha must be positive"),
        ("best = 0.5", "", "'best' is missing"),
        ("runs = 5", "runs = 5.5", "runs must be a whole number"),
        ("runs = 5", "runs = ", "line 2"),
        ("[[bandits]]", "[bandits]", "[[bandits]]"),
    ],
)
def test_a_mistake_in_a_study_stops_it_before_any_work(
    run, study_file, tmp_path, right, wrong, words
):
    study_file.write_text(STUDY.replace(right, wrong))
    assert words in run("run", "study.toml", status=2)
    assert not (tmp_path / "study-results").exists()


@pytest.mark.parametrize(
    "table",
    [
        b"arm,impressions,clicks\nold,2000,30\nnew,1500,33\n",
        b"\xef\xbb\xbfArm;Impressions;Clicks\r\nold;2.000;30\r\n;;\r\nnew;1.500;33\r\n",
        b'Weekly report\n\nvariant,views,conversions\nold,"2,000",30\nnew,"1,500",33\n',
        "CLICKS\tnote\tArm\tN\n30\té\told\t2 000\n33\t\tnew\t1500.0\n".encode("utf-16"),
        b"arm,clicked\n"
        + b"old,TRUE\n" * 30
        + b"old,FALSE\n" * 1970
        + b"new,1\n" * 33
        + b"new,0\n" * 1467,
    ],
    ids=["clean", "semicolons", "title", "utf-16", "single rewards"],
)
def test_allocate(run, tmp_path, table):
    (tmp_path / "test.csv").write_bytes(table)
    agent = ml.BetaTS().start(["old", "new"])
    agent.warm_start({"old": (2000, 30), "new": (1500, 33)})
    arms = json.loads(run("allocate", "test.csv", "--json"))["arms"]
    assert {arm["arm"]: arm["share"] for arm in arms} == agent.probabilities()
    assert f"{agent.probabilities()['new']:.4f}" in run("allocate", "test.csv")


def test_allocate_with_another_policy_and_other_columns(run, tmp_path):
    (tmp_path / "sales.csv").write_text("price;revenue\n9;12,5\n9;3\n19;0\n")
    columns = ("allocate", "sales.csv", "--arm", "price", "--reward", "revenue")
    assert "GaussianTS" in run(*columns, status=2)
    printed = json.loads(run(*columns, "--policy", "GaussianTS", "--set", "sigma=5", "--json"))
    assert [arm["mean"] for arm in printed["arms"]] == [7.75, 0]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("", "test.csv"),
        ("a,b\n1,2\n", "--arm"),
        ("arm,n,clicks\n", "no rows"),
        ("arm,n,clicks\nx,5,6\n", "arm 'x'"),
        ("arm,n,clicks\nx,5,1\nx,5,1\n", "row 2: arm 'x' has more than one row"),
        ("arm,n,clicks\nx,5,1\nTotal,5,1\n", "sum of the arms"),
        ("day,arm,click\n1,x,1\nTotal,x,1\n", "row 3: it looks like the sum"),
        ("arm,click\nred,1\nRed,0\n", "'red' and 'Red' differ only in case"),
        ("arm,n,clicks\nx,five,1\n", "'five' is not a number"),
        ('arm,n,clicks\nx,9000,"1,234"\n', "ambiguous"),
        ("arm,n,clicks\nx,5,\n", "not a number"),
        ("arm,n,clicks,conversions\nx,5,2,1\n", "--total which column"),
        ("arm,n,reward\nx,5,1\n", "--total or --reward"),
    ],
)
def test_allocate_names_the_cause(run, tmp_path, table, words):
    (tmp_path / "test.csv").write_text(table)
    assert words in run("allocate", "test.csv", status=2)


def test_heavy_packages_load_only_when_used():
    code = "import sys, motslab.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"matplotlib", "numba", "dask", "tqdm", "scipy", "clevercsv", "cloudpickle"}
    assert "motslab" in loaded and not heavy & set(loaded)


def test_allocate_gives_a_new_arm_an_even_share(run, tmp_path):
    (tmp_path / "test.csv").write_text("arm,n,total\nA,1000,5\nB,1000,9\nC,0,0\n")
    for policy in ([], ["--policy=GaussianTS", "--set=sigma=0.1"]):
        shares = [
            arm["share"]
            for arm in json.loads(run("allocate", "test.csv", "--json", *policy))["arms"]
        ]
        assert (shares[2], sum(shares)) == pytest.approx((1 / 3, 1))
