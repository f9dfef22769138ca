"""Extreme and malformed input ends in a right result or a clear error."""

import dataclasses
import itertools
import json
import os
import subprocess
import sys
from collections.abc import Hashable
from functools import partial

import cases
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import motslab as ml
from motslab import _files
from motslab.live import file as _agent_file

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=400,
    suppress_health_check=list(HealthCheck),
)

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
JUNK = [None, True, "", "1", [], [[]], {}, -1, 2**63, 10**400, np.nan, np.inf, 1j, [0.5, None]]
FAMILIES = ["gaussian", "bernoulli", "poisson", "exponential"]
#: The rewards that each family allows.
SUPPORTS = dict(
    zip(
        FAMILIES,
        [(-np.inf, np.inf), (0, 1), (0, np.inf), (sys.float_info.min, np.inf)],
        strict=True,
    )
)


def between(least, most):
    return lambda value: type(value) in (int, float) and least <= value <= most


def whole(least, most=2**63 - 1):
    return lambda value: between(least, most)(value) and value == int(value)


def optional(allows):
    return lambda value: value is None or allows(value)


def listed(allows, lengths=range(1, 9)):
    return lambda value: type(value) is list and len(value) in lengths and all(map(allows, value))


def truth_or(allows):
    """In an array or as a reward, a truth value counts as a number."""
    return lambda value: allows(int(value) if type(value) is bool else value)


finite, positive, chance = between(-1e100, 1e100), between(1e-100, 1e100), between(0, 1)


def scale(value):
    return between(0, 0)(value) or positive(value)


def flag(value):
    return type(value) is bool


def outcome(call, allowed, cause=None):
    """What an allowed call returns. Any other must be refused, and gives None."""
    if allowed:
        return call()
    with pytest.raises((ValueError, TypeError, KeyError), match=cause):
        call()
    return None


#: What each constant may be, by its name or by its class and name.
CONSTANTS = {
    "alpha": positive,
    "rho": between(1e-100, 1),
    "sigma": optional(scale),
    "family": optional(FAMILIES.__contains__),
    "mix": chance,
    "epsilon": chance,
    "decay": optional(positive),
    "gamma": optional(between(1e-100, 1)),
    "reshape": positive,
    "share": lambda value: chance(value) and 0 < value < 1,
    "policy": lambda value: isinstance(value, ml.Policy),
    **dict.fromkeys(["optimistic", "plus", "plus_plus", "anytime"], flag),
    (ml.EpsilonTS, "epsilon"): optional(chance),
    (ml.BetaTS, "reshape"): between(1e-6, 1e6),
    (ml.BetaTS, "prior"): listed(between(1e-6, 1e15), [2]),
    (ml.GaussianTS, "prior"): optional(
        lambda pair: listed(finite, [2])(pair) and positive(pair[1])
    ),
}
PAIRS = list(map(list, itertools.product(EDGES, repeat=2)))
CANDIDATES = [*EDGES, *JUNK, False, *FAMILIES, *PAIRS]


def range_of(kind, name):
    return CONSTANTS.get((kind, name)) or CONSTANTS[name]


@pytest.mark.parametrize("kind", cases.CLASSES)
def test_each_constant_takes_its_range_and_nothing_else(kind):
    make = partial(kind, policy=ml.BetaTS()) if kind is ml.TopTwo else kind
    outcome(partial(make, unheard_of=1), False, "unheard_of")
    for name, value in itertools.product(make().constants, CANDIDATES):
        if policy := outcome(partial(make, **{name: value}), range_of(kind, name)(value), name):
            assert np.array_equal(policy.constants[name], value)


def numbers(allows):
    return st.sampled_from(list(filter(allows, EDGES))) | NUMBERS.filter(allows)


@st.composite
def policies(draw, kinds=cases.CLASSES):
    kind = draw(st.sampled_from(kinds))
    if kind is ml.TopTwo:
        inner = draw(policies([other for other in kinds if other is not kind]))
        return kind(inner, share=draw(numbers(CONSTANTS["share"])))
    policy = kind()
    for name in policy.constants:
        allows = range_of(type(policy), name)
        values = st.sampled_from(list(filter(allows, CANDIDATES)))
        if draw(st.booleans()):
            value = draw(values | numbers(allows) if allows(0.5) else values)
            policy = dataclasses.replace(policy, **{name: value})
    return policy


@st.composite
def bandits(draw):
    """A bandit, with the family, the scale and the range of its rewards."""

    def means(allows):
        some = draw(st.lists(numbers(allows), min_size=1, max_size=5))
        return some * draw(st.sampled_from([1, 1, 20]))

    match draw(st.sampled_from([*FAMILIES, "discrete", "table", "retiring"])):
        case "gaussian":
            sigma = draw(numbers(scale))
            return ml.GaussianBandit(means(finite), sigma), "gaussian", sigma, SUPPORTS["gaussian"]
        case "bernoulli":
            return ml.BernoulliBandit(means(chance)), "bernoulli", 0.5, (0, 1)
        case "poisson":
            return ml.PoissonBandit(means(between(0, 1e9))), "poisson", None, SUPPORTS["poisson"]
        case "exponential":
            return (
                ml.ExponentialBandit(means(positive)),
                "exponential",
                None,
                SUPPORTS["exponential"],
            )
        case "retiring":
            rate, prior = draw(numbers(chance)), [draw(numbers(between(1e-6, 1e15))) for _ in "ab"]
            bandit = ml.RetiringBandit(len(means(chance)), rate=rate, prior=prior)
            return bandit, "bernoulli", 0.5, (0, 1)
        case "discrete":
            row = means(finite)
            bandit = ml.DiscreteBandit([row, row[:2]])
        case "table":
            # A table must also stay within 1e100 once it is centred.
            row = means(between(-5e99, 5e99))
            bandit = ml.TableBandit([row, row[::-1]] * 200)
    if all(map(chance, row)):
        return bandit, "bernoulli", 0.5, (min(row), max(row))
    return bandit, "gaussian", (max(row) - min(row)) / 2, (min(row), max(row))


def support_of(policy, family):
    if isinstance(policy, ml.TopTwo):
        return support_of(policy.policy, family)
    if isinstance(policy, ml.Uniform | ml.SequentialHalving):
        return SUPPORTS["gaussian"]
    if "family" in policy.constants:
        return SUPPORTS.get(policy.family or family, SUPPORTS["gaussian"])
    return SUPPORTS["gaussian" if type(policy) in map(type, cases.SUB_GAUSSIAN) else "bernoulli"]


def faults(policy, family, sigma, rewards):
    """Words from each message with which the policy may be refused; none if it must play."""
    if isinstance(policy, ml.TopTwo):
        inner = policy.policy
        yield from faults(inner, family, sigma, rewards)
        has_model = {"family", "sigma"} & set(inner.constants) or isinstance(inner, ml.BetaTS)
        if not has_model or isinstance(inner, ml.TrackAndStop):
            yield "must assume a family or a scale"
        return
    given, (least, most) = policy.constants, support_of(policy, family)
    family = (policy.family or family) if "family" in given else "gaussian"
    sigma = sigma if given.get("sigma") is None else policy.sigma
    if not all(least <= reward <= most for reward in rewards):
        yield "needs rewards|missing must be"
    if family is None:
        yield "family cannot be known"
    elif family != "gaussian":
        if policy.sigma is not None:
            yield "sigma has no meaning"
    elif "sigma" in given:
        if sigma is None:
            yield "sigma cannot be known"
            return
        if not (positive if "family" in given else scale)(sigma):
            yield "sigma must be"
        if given.get("prior") and not positive((ratio := sigma / policy.prior[1]) * ratio):
            yield "prior's standard deviation"


@settings(seeded, max_examples=1500)
@given(
    bandits(),
    policies(),
    st.sampled_from([1, 7, 400, 12_000]),
    st.sampled_from([1, 1, 3, 10**9]),
    st.sampled_from([0, 0, 5]),
)
def test_extreme_simulations(setting, policy, horizon, batch, delay):
    bandit, causes = setting[0], list(faults(policy, *setting[1:]))
    if isinstance(bandit, ml.TableBandit) and horizon > 400:
        causes.append("table's 400 rounds")
    call = partial(ml.simulate, horizon=horizon, runs=1, seed=0, batch=batch, delay=delay)
    if result := outcome(partial(call, bandit, policy), not causes, "|".join(causes)):
        (entry,) = result.values()
        assert entry.pulls.sum() == horizon
        assert np.isfinite(entry.regret).all()
        if hasattr(bandit, "means"):
            gaps = bandit.means.max() - bandit.means
            assert entry.regret[0, -1] == pytest.approx(
                entry.pulls[0] @ gaps, abs=1e-12 * horizon * abs(bandit.means).max()
            )


ARGUMENTS = {
    "horizon": whole(1),
    "runs": optional(whole(1)),
    "seed": optional(whole(0, 2**128 - 1)),
    "checkpoints": lambda value: (
        optional(whole(1))(value) or listed(whole(1, 9), range(3))(value) or value == {}
    ),
    "batch": optional(whole(1)),
    "delay": optional(whole(0)),
    "engine": ["auto", "plain"].__contains__,
    "threads": optional(whole(1)),
    "executor": lambda value: value is None,
    "progress": optional(flag),
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_junk_arguments(name):
    values = [*JUNK, -3.0, -0.0, 0, 0.5, 1, 2.0, 8.5, 9.0, 10, "plain", "lanes"]
    for value in values + [[value] for value in values] + [[2, value] for value in values]:
        given = {"horizon": 9, name: value}
        call = partial(ml.simulate, cases.GAUSSIAN, ml.UCB(), **given)
        if result := outcome(call, ARGUMENTS[name](value), name):
            (entry,) = result.values()
            assert len(entry.pulls) == (given.get("runs") or 100)
            assert (entry.pulls.sum(axis=1) == given["horizon"]).all()


def array_of(allows, lengths=range(1, 9)):
    return listed(truth_or(allows), lengths)


def broadcast(allows):
    """For an argument that is broadcast against single numbers."""
    return lambda value: (
        truth_or(allows)(value) or array_of(allows, range(9))(value) or value in ([[]], [[[]]])
    )


def never(value):
    return False


def reward(rng, arm):
    return 0.0


#: A function, good arguments, and what each of them may be, of the values that the test tries.
FUNCTIONS = [
    (
        ml.GaussianBandit,
        {"means": [0, 1], "sigma": 1},
        [array_of(finite), lambda value: truth_or(scale)(value) or array_of(scale, [1, 2])(value)],
    ),
    (ml.BernoulliBandit, {"means": [0, 1]}, [array_of(chance)]),
    (ml.PoissonBandit, {"means": [0, 1]}, [array_of(between(0, 1e9))]),
    (ml.ExponentialBandit, {"means": [1, 2]}, [array_of(positive)]),
    (ml.DiscreteBandit, {"values": [0, 1], "weights": [[1, 2]]}, [array_of(finite, [2]), never]),
    (ml.TableBandit, {"rewards": [[0, 1]]}, [never]),
    (
        partial(ml.RetiringBandit, 2),
        {"rate": 0.5, "prior": [1, 1], "every": 1},
        [chance, array_of(between(1e-6, 1e15), [2]), whole(1)],
    ),
    (
        ml.CustomBandit,
        {"sample": reward, "means": [0, 1], "sigma": 1},
        [never, array_of(finite), optional(scale)],
    ),
    (
        ml.clipped_normal,
        {"mean": 0, "deviation": 1, "cap": 1},
        [broadcast(between(*ends)) for ends in [(-1e308, 1e308), (0, 1e308)]]
        + [broadcast(lambda value: between(-1e308, 1e308)(value) or value == np.inf)],
    ),
    (
        ml.minimax_lower_bound,
        {"arms": 2, "horizon": 9, "sigma": 1},
        [whole(1), whole(1), between(0, 1e308)],
    ),
    (ml.mots_setting, {"number": 1}, [whole(1, 3)]),
]


@pytest.mark.parametrize(("function", "good", "ranges"), FUNCTIONS)
def test_junk_in_other_calls(function, good, ranges):
    values = [*EDGES, *JUNK]
    values += [[value] for value in values] + [[1, value] for value in values]
    for name, allows in zip(good, ranges, strict=True):
        for value, allowed in [(good[name], True), *((value, allows(value)) for value in values)]:
            made = outcome(partial(function, **good | {name: value}), allowed)
            if allowed:
                assert np.isfinite(getattr(made, "arms", made)).all()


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
    st.integers(0, 3) | st.integers(0, 2) | st.sampled_from(JUNK),
    NUMBERS | NUMBERS | st.sampled_from(JUNK),
    st.sampled_from([1, 2, 10**4, 10**13]),
)


@settings(seeded, max_examples=800)
@given(policies(), st.sampled_from([None, 0.0, 1.0]), st.lists(CALLS, max_size=20))
def test_any_sequence_of_live_calls(policy, missing, calls):
    causes = list(faults(policy, None, None, [] if missing is None else [missing]))
    start = partial(policy.start, 3, horizon=10, seed=0, missing=missing)
    if (agent := outcome(start, not causes, "|".join(causes))) is None:
        return
    known, offered = [0, 1, 2], [0, 1, 2]

    def fits(reward):
        return finite(reward) and between(*support_of(policy, None))(reward)

    for name, arm, reward, count in calls:
        total = reward * count if isinstance(reward, float) else reward
        arguments, allowed = {
            "update": ((arm, reward), arm in known and truth_or(fits)(reward)),
            "select": (([arm, 1],), arm != 1 and arm in offered and 1 in offered),
            "decide": ((), True),
            "rank": ((arm,), whole(1)(arm)),
            "select_many": ((arm,), whole(0)(arm)),
            "add_arm": ((arm,), type(arm) in (int, bool, str) and arm not in offered),
            "remove_arm": ((arm,), arm in offered and len(offered) > 1),
            "warm_start": (
                ({arm if isinstance(arm, Hashable) else (): (count, total)},),
                arm in known and truth_or(between(-1e308, 1e308))(total) and fits(total / count),
            ),
        }[name]
        before = agent._saved()
        outcome(partial(getattr(agent, name), *arguments), allowed)
        if not allowed:
            assert agent._saved() == before
        elif name == "add_arm":
            known, offered = [*known, arm], [*offered, arm]
        elif name == "remove_arm":
            offered.remove(arm)
    assert set(agent.arms) == set(offered)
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


def contents(loaded):
    if isinstance(loaded, ml.Agent):
        return loaded._saved()
    return [case.result for case in loaded.cases] if isinstance(loaded, ml.StudyResult) else loaded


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
    damaged = content[:start] + insert + content[start + cut :]
    (saved / "damaged").write_bytes(damaged)
    try:
        loaded = READERS[name](saved / "damaged")
    except ValueError as error:
        assert damaged != content and "damaged is not a readable motslab" in str(error)
    else:
        # Some bytes, such as an archive's dates, carry nothing.
        assert contents(loaded) == contents(READERS[name](saved / name))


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
