"""A folder and a worker give what users' code would give here and now."""

import functools
import importlib
import os
import random
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numba
import numpy as np
import pytest

import motslab as ml
from motslab.simulation.experiment import Piece

BANDIT = ml.GaussianBandit([1, 0])
HEADER = """
import abc, collections, dataclasses, enum, functools, math, os, pathlib, random, typing
import numba, numpy as np
"""
PLAYER = """
class Player:
    def select(self): return int(arm())
    def update(self, arm, reward): pass
"""

#: Each defines `arm()`, which returns what stands for ARM. `other.py` holds `VALUE = ARM`.
FOLLOWED = {
    "global": "X = ARM\ndef arm(): return X",
    "None": "A, B = [(None, 1), (1, None)][ARM]\ndef arm(): return B is None or A is None and 0",
    "default": "def arm(x=ARM): return x",
    "closure": "arm = (lambda x: lambda: x)(ARM)",
    "function attribute": "def arm(): return arm.x\narm.x = ARM",
    "argument names": "f = [lambda a, b: a, lambda b, a: b][ARM]\ndef arm(): return f(a=0, b=1)",
    "dict subclass": "class D(dict):\n def x(self): return ARM\nd = D()\ndef arm(): return d.x()",
    "list attribute": "class L(list): pass\nl = L()\nl.x = ARM\ndef arm(): return l.x",
    "float subclass": "class F(float):\n def x(self): return ARM\nf = F()\ndef arm(): return f.x()",
    "array subclass": "class A(np.ndarray): x = ARM\na = np.ones(1).view(A)\ndef arm(): return a.x",
    "mask": "m = np.ma.array([5], mask=[ARM])\ndef arm(): return m.mask[0]",
    "factory": "d = collections.defaultdict(lambda: ARM)\ndef arm(): return d.default_factory()",
    "named tuple": "class T(typing.NamedTuple): x: int = ARM\ndef arm(): return T().x",
    "dataclass": "@dataclasses.dataclass(slots=True)\nclass C: x: int\n"
    "c = C(ARM)\narm = lambda: c.x",
    "enum": "class E(enum.Enum): X = ARM\ndef arm(): return E.X.value",
    "abstract base": "class B(abc.ABC): x = ARM\nclass C(B): pass\ndef arm(): return C.x",
    "metaclass": "class M(type): x = ARM\nclass C(metaclass=M): pass\ndef arm(): return C.x",
    "setter": "class C:\n x = property(None, lambda s, v: v.append(ARM))\n"
    "def arm():\n C().x = got = []\n return got[0]",
    "cached property": "class C: x = functools.cached_property(lambda s: ARM)\narm = lambda: C().x",
    "left out of pickles": "class C:\n x = ARM\n def __getstate__(self): return {}\n"
    "c = C()\ndef arm(): return c.x",
    "aliasing": "a = []\nb = [[], a][ARM]\ndef arm(): return a is b",
    "wrapper": "@functools.wraps(np.argmax)\ndef arm(): return ARM",
    "wrapper object": "class W:\n def __init__(self, f): self.__wrapped__, self.x = f, ARM\n"
    " def __call__(self): return self.x\narm = W(abs)",
    "library's wrapper": "import contextlib\n@contextlib.contextmanager\ndef c(): yield ARM\n"
    "def arm():\n with c() as x: return x",
    "partial": "arm = functools.partial(int, ARM)",
    "vectorize": "f = np.vectorize(lambda x: ARM)\ndef arm(): return f(1)",
    "cache": "X = ARM\n@functools.cache\ndef arm(): return X",
    "numba": "X = ARM\n@numba.njit\ndef f(n): return f(n - 1) if n else X\narm = lambda: f(2)",
    "numba's option": "f = numba.njit(['u1(i8)', 'i8(i8)'][ARM])(lambda x: x)\n"
    "def arm(): return f(256) > 0",
    "scipy": "from scipy import special, stats\nd = stats.norm(ARM)\n"
    "def arm(): return d.mean() + special.erf(0)",
    "data frame": "import pandas\nt = pandas.DataFrame({'x': [ARM]})\narm = lambda: t['x'][0]",
    "module": "from . import other\ndef arm(): return other.VALUE",
    "whole module": "from . import other\ndef arm(): return getattr(other, 'VALUE')",
    "unversioned package": "import unversioned\ndef arm(): return unversioned.value()",
}
#: These are followed too, but read what a pickle does not carry.
LEFT_BEHIND = {
    "class body": "X = ARM\ndef arm():\n class C: x = X\n return C.x",
    "relative import": "def arm():\n from .other import VALUE\n return VALUE",
    "relative module": "def arm():\n from . import other\n return other.VALUE",
    "local import": "def arm():\n import unversioned as u\n return u.value()",
}
#: The text of these is the same for both arms.
UNFOLLOWED = {
    "getenv": "def arm(): return os.getenv('CHOICE')",
    "environ": "def arm(): return os.environ['CHOICE']",
    "local import": "def arm():\n import os as system\n return system.environ['CHOICE']",
    "open": "def arm():\n with open('choice') as file: return file.read()",
    "path": "p = pathlib.Path('choice')\ndef arm(): return p.read_text()",
    "loadtxt": "def arm():\n import numpy\n return numpy.loadtxt('choice')",
    "eval": "from . import other\ndef arm(): return eval('other.VALUE')",
    "hidden function": "from . import other\nf = np.frompyfunc(lambda x: other.VALUE, 1, 1)\n"
    "def arm(): return f(0)",
}


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Writes a package that chooses an arm, imports it afresh, and returns a study of it."""
    package, installed = tmp_path / "mine", tmp_path / "site-packages"
    for folder in (package, installed):
        folder.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("mine", "mine.other", "unversioned", "versioned"):
            sys.modules.pop(name, None)

    def write(code, arm, runs=3):
        forget()
        monkeypatch.setenv("CHOICE", str(arm))
        for path, text in {
            package / "__init__.py": HEADER + code + PLAYER,
            package / "other.py": "VALUE = ARM",
            installed / "unversioned.py": "def value(): return ARM",
            installed / "versioned.py": "__version__ = '1'\ndef value(): return ARM",
            tmp_path / "choice": "ARM",
        }.items():
            path.write_text(text.replace("ARM", str(arm)))
        importlib.invalidate_caches()
        return ml.Study(BANDIT, importlib.import_module("mine").Player(), horizon=10, runs=runs)

    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield write
    forget()


@pytest.fixture(scope="module")
def pool():
    """Its worker starts before any test's package exists, and cannot import one."""
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        executor.submit(abs, 0).result()
        yield executor


def regrets(found):
    (entry,) = found.result().values()
    return entry.regret[:, -1].tolist()


@pytest.mark.parametrize("name", FOLLOWED | LEFT_BEHIND)
def test_an_edit_is_seen_and_no_edit_is_reused(name, written, monkeypatch):
    code = (FOLLOWED | LEFT_BEHIND)[name]
    assert regrets(written(code, 0).run("stored")) == [0] * 3
    assert regrets(written(code, 1).run("stored")) == [10] * 3
    played, compute = [], Piece.compute
    monkeypatch.setattr(
        Piece, "compute", lambda self, *rest: played.extend(self.runs) or compute(self, *rest)
    )
    assert regrets(written(code, 0).run("stored")) == [0] * 3
    assert played == [0]


@pytest.mark.parametrize("name", FOLLOWED)
def test_code_travels_by_value(name, pool, written):
    for arm in (0, 1):
        assert regrets(written(FOLLOWED[name], arm).run(executor=pool)) == [10 * arm] * 3


def test_a_recursive_numba_helper_reaches_the_workers_of_a_script(written, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from concurrent.futures import ProcessPoolExecutor\n"
        "from multiprocessing import get_context\n"
        "import motslab as ml\n"
        "if __name__ == '__main__':\n"
        "    import mine\n"
        "    study = ml.Study(ml.BernoulliBandit([1, 0]), mine.Player(), horizon=10, runs=3)\n"
        "    with ProcessPoolExecutor(1, get_context('spawn')) as pool:\n"
        "        (entry,) = study.run(executor=pool).result().values()\n"
        "    assert entry.regret[:, -1].tolist() == [10] * 3\n"
    )
    written(FOLLOWED["numba"], 1)
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, script], env=os.environ | paths, check=True)


@pytest.mark.parametrize("name", UNFOLLOWED)
def test_what_cannot_be_followed_is_neither_stored_nor_sent(name, pool, written, tmp_path):
    for arm in (0, 1):
        with (
            pytest.warns(UserWarning, match="are not stored"),
            pytest.warns(UserWarning, match="runs in this process"),
        ):
            found = written(UNFOLLOWED[name], arm).run("stored", executor=pool)
        assert regrets(found) == [10 * arm] * 3
    assert not list((tmp_path / "stored/pieces").iterdir())


def test_a_replay_catches_what_the_inspection_misses(written, tmp_path):
    code = "import versioned\ndef arm(): return versioned.value()"
    written(code, 0, runs=2).run("stored")
    written(code, 0, runs=6).run("stored")
    with pytest.warns(UserWarning, match="no longer gives"):
        assert regrets(written(code, 1, runs=2).run("stored")) == [10] * 2
    assert regrets(written(code, 1, runs=6).run("stored")) == [10] * 6
    assert len(list(tmp_path.glob("stored/pieces/*/*"))) == 1


def test_a_worker_that_would_import_other_code_fails(written, tmp_path):
    study = written(LEFT_BEHIND["relative import"], 0)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        assert regrets(study.run(executor=fresh)) == [0] * 3
        sys.modules["mine.other"].VALUE = 1
        with pytest.raises(ValueError, match="other code than the caller"):
            study.run("stored", executor=fresh)
    assert not list(tmp_path.glob("stored/**/*.npz"))


def test_a_worker_with_another_motslab_fails(pool, monkeypatch):
    monkeypatch.setattr(ml._core, "__version__", "99.0")
    with pytest.raises(ValueError, match=r"the caller has 99\.0"):
        ml.simulate(BANDIT, ml.UCB(), horizon=9, executor=pool)


def test_threaded_workers_leave_the_callers_classes_alone(written):
    study = written(FOLLOWED["global"], 0)
    with ThreadPoolExecutor(2) as threads:
        study.run(executor=threads)
    sys.modules["mine"].X = 1
    assert regrets(study.run()) == [10] * 3


CHOICE = 0


@numba.njit
def inner_choice():
    return CHOICE


@numba.njit
def compiled_choice():
    return inner_choice()


@functools.cache
def cached_choice():
    return CHOICE


class Helped:
    def select(self):
        return compiled_choice() * cached_choice()

    def update(self, arm, reward):
        pass


@pytest.mark.parametrize(
    "policy",
    [Helped(), ml.policy()(lambda arm: ml.point(-abs(arm.place - compiled_choice())))()],
    ids=["object", "function"],
)
def test_helpers_forget_the_globals_that_they_froze(policy, pool, tmp_path, monkeypatch):
    study = ml.Study(BANDIT, policy, horizon=10, runs=1)
    for choice in (0, 1, 0):
        compiled_choice(), cached_choice()
        monkeypatch.setitem(globals(), "CHOICE", choice)
        for options in ({"executor": pool}, {"folder": tmp_path}):
            assert regrets(study.run(**options)) == pytest.approx([10 * choice], abs=1)


SHARED, randrange = np.random.default_rng(0), random.randrange


class Coin:
    def __init__(self, toss):
        self.toss = toss

    def select(self):
        return self.toss()

    def update(self, arm, reward):
        pass


@pytest.mark.parametrize(
    "toss",
    [
        lambda: np.random.randint(2),  # noqa: NPY002
        lambda: random.randrange(2),
        lambda: randrange(2),
        lambda: SHARED.integers(2),
    ],
    ids=["numpy", "random", "imported", "module's own"],
)
def test_shared_generators_are_seeded_for_each_run(toss, pool):
    study, state = ml.Study(BANDIT, Coin(toss), horizon=3000, runs=8), SHARED.bit_generator.state
    here = study.run()
    assert len(set(regrets(here))) > 4
    with ThreadPoolExecutor(4) as threads:
        assert study.run(executor=threads) == study.run(executor=pool) == here
    assert SHARED.bit_generator.state == state


class NoisyModel:
    def sample(self, context, rng):
        return np.random.random(2)  # noqa: NPY002

    def update(self, arm, reward, context):
        pass


def test_a_model_that_draws_from_a_global_generator(pool):
    policy = ml.ThompsonSampling(NoisyModel())
    study = ml.Study(ml.LinearBandit([[1.0], [0.0]]), policy, horizon=50, runs=4)
    assert study.run() == study.run(executor=pool)


def test_an_object_may_simulate_within_its_run():
    def toss():
        return ml.simulate(BANDIT, Coin(lambda: 1), horizon=2, runs=1).runs

    assert regrets(ml.Study(BANDIT, Coin(toss), horizon=3, runs=1).run()) == [3]


def test_a_numba_that_fails_to_import_counts_as_absent(tmp_path):
    (tmp_path / "numba.py").write_text("raise OSError('no LLVM')")
    program = """import motslab as ml
greedy = ml.policy()(lambda arm: ml.point(arm.mean))()
print(ml.simulate(ml.BernoulliBandit([1, 0]), greedy, horizon=9, runs=1)[greedy].mean.value)"""
    command = [sys.executable, "-W", "error", "-c", program]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    assert float(subprocess.check_output(command, cwd=tmp_path, env=environment)) == 1
