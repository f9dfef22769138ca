"""Extreme and malformed input ends in a right result or a clear error."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys

import cases
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import motslab as ml
from motslab import _agent_file, _files

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=400,
    suppress_health_check=list(HealthCheck),
)
refused = contextlib.suppress(ValueError, TypeError, KeyError)

EDGES = [
    0.0,
    -0.0,
    1.0,
    0.5,
    2.0,
    1e-6,
    1e6,
    1e-100,
    1e100,
    -1e100,
    5e-324,
    1 - 2**-53,
    1e-15,
    1e15,
]
NUMBERS = st.sampled_from(EDGES) | st.floats(0, 1) | st.floats(-10, 10)
JUNK = st.sampled_from(
    [None, True, "", "1", [], [[]], {}, -1, 2**64, 10**400, np.nan, np.inf, 1j, [0.5, None]]
)
ANYTHING = NUMBERS | JUNK | st.lists(NUMBERS, max_size=3)
FAMILIES = st.sampled_from([None, "gaussian", "bernoulli", "poisson", "exponential"])
CLASSES = sorted(
    {type(policy) for _, policy in cases.EVERY_POLICY} | {ml.Exp3, ml.TsallisINF}, key=str
)


@st.composite
def policies(draw):
    kind = draw(st.sampled_from(CLASSES))
    policy = kind()
    for field in dataclasses.fields(kind):
        choices = {"family": FAMILIES, "prior": st.tuples(NUMBERS, NUMBERS)}.get(
            field.name, NUMBERS
        )
        with refused:
            policy = dataclasses.replace(
                policy,
                **{field.name: draw(st.booleans() if field.type == "bool" else choices | JUNK)},
            )
    return policy


@st.composite
def bandits(draw):
    means = draw(st.lists(NUMBERS, min_size=1, max_size=5)) * draw(st.sampled_from([1, 1, 20]))
    makers = [
        lambda: ml.GaussianBandit(means, draw(NUMBERS)),
        *(
            lambda kind=kind: kind(means)
            for kind in (ml.BernoulliBandit, ml.PoissonBandit, ml.ExponentialBandit)
        ),
        lambda: ml.DiscreteBandit([means, means[:2]]),
        lambda: ml.TableBandit([means, means[::-1]] * 200),
        lambda: ml.RetiringBandit(
            len(means), rate=draw(NUMBERS), prior=(draw(NUMBERS), draw(NUMBERS))
        ),
    ]
    with refused:
        return draw(st.sampled_from(makers))()
    return cases.BERNOULLI


@settings(seeded, max_examples=2500)
@given(
    bandits(),
    policies(),
    st.sampled_from([1, 7, 400, 12_000]),
    st.sampled_from([1, 1, 3, 10**9]),
    st.sampled_from([0, 0, 5]),
)
def test_extreme_simulations(bandit, policy, horizon, batch, delay):
    try:
        (entry,) = ml.simulate(
            bandit, policy, horizon=horizon, runs=1, seed=0, batch=batch, delay=delay
        ).values()
    except ValueError:
        return
    assert entry.pulls.sum() == horizon
    assert np.isfinite(entry.regret).all()
    if hasattr(bandit, "means"):
        gaps = bandit.means.max() - bandit.means
        assert entry.regret[0, -1] == pytest.approx(
            entry.pulls[0] @ gaps, abs=1e-12 * horizon * abs(bandit.means).max()
        )


@seeded
@given(
    st.sampled_from(
        [
            "horizon",
            "runs",
            "seed",
            "checkpoints",
            "batch",
            "delay",
            "engine",
            "threads",
            "executor",
            "progress",
        ]
    ),
    JUNK | st.lists(JUNK, max_size=2) | st.floats(-3, 9),
)
def test_junk_arguments(name, value):
    with refused:
        assert ml.simulate(cases.GAUSSIAN, ml.UCB(), **{"horizon": 9, name: value}).horizon <= 9


@seeded
@given(
    st.sampled_from(
        [
            ml.GaussianBandit,
            ml.DiscreteBandit,
            ml.TableBandit,
            ml.clipped_normal,
            ml.minimax_lower_bound,
            ml.mots_setting,
            ml.CustomBandit,
        ]
    ),
    st.lists(ANYTHING, min_size=1, max_size=3),
)
def test_junk_in_other_calls(function, arguments):
    with refused:
        assert not np.isnan(getattr(made := function(*arguments), "arms", made)).any()


def assert_usable(agent):
    chances = list(agent.probabilities().values())
    assert min(chances) >= 0
    assert sum(chances) == pytest.approx(1)
    assert sum(agent.best_probabilities().values()) == pytest.approx(1)
    assert agent.select() in agent.arms


CALLS = st.tuples(
    st.sampled_from(
        ["update"] * 6
        + ["select", "decide", "rank", "select_many", "add_arm", "remove_arm", "warm_start"]
    ),
    st.integers(0, 3) | st.integers(0, 2) | JUNK,
    NUMBERS | NUMBERS | JUNK,
    st.sampled_from([1, 2, 10**4, 10**13]),
)


@settings(seeded, max_examples=800)
@given(policies(), st.sampled_from([None, 0.0, 1.0]), st.lists(CALLS, max_size=20))
def test_any_sequence_of_live_calls(policy, missing, calls):
    try:
        agent = policy.start(3, horizon=10, seed=0, missing=missing)
    except ValueError:
        return
    for name, arm, reward, count in calls:
        before = agent._saved()
        try:
            if name == "warm_start":
                agent.warm_start(
                    {arm: (count, reward * count if isinstance(reward, float) else reward)}
                )
            else:
                getattr(agent, name)(
                    *{"update": (arm, reward), "select": ([arm, 1],), "decide": ()}.get(
                        name, (arm,)
                    )
                )
        except (ValueError, TypeError, KeyError):
            assert agent._saved() == before
    assert_usable(agent)
    assert ml.Agent(*agent._saved())._saved() == agent._saved()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    study = ml.Study(
        {"a": cases.DISCRETE, "b": cases.GAUSSIAN}, [ml.MOTS(), ml.UCB()], horizon=5, runs=2
    ).run()
    study.save(folder / "study")
    study.cases[0].result.save(folder / "result")
    for name, policy in (("agent", ml.BetaTS(prior=[(1, 2)] * 3)), ("weights", ml.Exp3())):
        agent = policy.start(3, horizon=99, seed=0)
        agent.update_many(agent.select_many(9)[:5], [0.5] * 5)
        agent.save(folder / name)
    return folder


READERS = {
    "study": ml.load_study,
    "result": ml.load_result,
    "agent": ml.load_agent,
    "weights": ml.load_agent,
}


@seeded
@given(
    name=st.sampled_from(list(READERS)),
    place=st.floats(0, 1),
    cut=st.sampled_from([0, 1, 9, 10**6]),
    insert=st.binary(max_size=3),
)
def test_damaged_bytes(saved, name, place, cut, insert):
    content = (saved / name).read_bytes()
    start = int(place * len(content))
    (saved / "damaged").write_bytes(content[:start] + insert + content[start + cut :])
    with contextlib.suppress(ValueError):
        assert repr(READERS[name](saved / "damaged")) == repr(READERS[name](saved / name))


def with_one_value_replaced(tree, draw):
    if not isinstance(tree, dict | list) or not tree or draw(st.integers(0, 9)) == 0:
        return draw(
            NUMBERS | st.sampled_from([None, True, "", [], {}, -1, 0, 3, 2**63, 2**64, [[]]])
        )
    key = draw(st.sampled_from(list(tree) if isinstance(tree, dict) else range(len(tree))))
    tree[key] = with_one_value_replaced(tree[key], draw)
    return tree


@settings(seeded, max_examples=800)
@given(name=st.sampled_from(list(READERS)), data=st.data())
def test_files_forged_with_right_checksums(saved, name, data):
    if READERS[name] is ml.load_agent:
        content = json.loads((saved / name).read_text())
        content["agent"] = with_one_value_replaced(content["agent"], data.draw)
        content["sha256"] = _agent_file._checksum(_agent_file._compact(content["agent"]))
        (saved / "forged").write_text(json.dumps(content))
    else:
        with (saved / name).open("rb") as file:
            header, arrays = _files.read_archive(file, name, 2)
        _files.write_archive(saved / "forged", with_one_value_replaced(header, data.draw), arrays)
    try:
        loaded = READERS[name](saved / "forged")
    except ValueError as error:
        assert "forged is not a readable motslab" in str(error)
    else:
        assert repr(loaded)
        if isinstance(loaded, ml.Agent):
            assert_usable(loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_under_a_memory_cap():
    code = """
import resource, numpy as np, motslab as ml
means = np.zeros(3_000_000)
few, many = ml.GaussianBandit([0.0, 1.0]), ml.GaussianBandit(means)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
for call in (
    lambda: ml.simulate(few, ml.MOTS(), horizon=1000, runs=10**6),
    lambda: ml.simulate(many, ml.MOTS(), horizon=10**7, runs=1, checkpoints=1),
    lambda: ml.simulate(few, ml.MOTS(), horizon=10**9, delay=10**8),
    lambda: ml.simulate(few, ml.MOTS(), horizon=10**9, batch=10**8, engine="plain"),
    lambda: ml.simulate(few, ml.MOTS(), horizon=10**9, runs=1, checkpoints=10**8),
    lambda: ml.trace(few, ml.MOTS(), horizon=5 * 10**6),
    lambda: ml.GaussianBandit(np.zeros((5, 3_000_000))),
    lambda: ml.BetaTS().start(9_000_000),
    lambda: ml.BetaTS().start(2).select_many(10**8),
    lambda: ml.clipped_normal(0, 1, 1, 10**8),
):
    try:
        call()
    except (ValueError, MemoryError) as error:
        print("memory" in str(error) or isinstance(error, MemoryError))
print(ml.simulate(few, ml.MOTS(), horizon=1000).runs == 100)
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", code], text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    assert printed.split() == ["True"] * 11
