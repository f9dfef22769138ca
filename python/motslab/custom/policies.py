"""Policies from a few lines of Python."""

from __future__ import annotations

import inspect
import itertools
import numbers
import pickle
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, Self

from motslab import _checks, _core
from motslab._calls import Calls
from motslab.bandits import Bandit
from motslab.custom.adapters import Arm, for_rule, for_scores
from motslab.custom.callbacks import callbacks
from motslab.custom.inspection import Inspection
from motslab.policies.base import Policy, RecordedPolicy

Function = Callable[..., Any]


class Code:
    """A user's function. It pickles by value, and equals those that did the same when wrapped."""

    def __init__(self, function: Function) -> None:
        self.function, self._fingerprint = function, Inspection(function).fingerprint

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and self._fingerprint == other._fingerprint

    def __hash__(self) -> int:
        return hash(self._fingerprint)

    def __getstate__(self) -> tuple[bytes, str]:
        import cloudpickle

        return cloudpickle.dumps(self.function), self._fingerprint

    def __setstate__(self, state: tuple[bytes, str]) -> None:
        self.function, self._fingerprint = pickle.loads(state[0]), state[1]


class _FunctionPolicy(RecordedPolicy):
    code: Code

    def _resolved(self, bandit: Bandit, simulation: _core.Simulation) -> Self:
        bandit._arms_only(self)
        return self

    def _user_code(self) -> object:
        return self.code.function

    def _addresses(self, calls: Calls, adapters: Function) -> list[int]:
        code = self.code.function, tuple(self.constants.values())
        made = callbacks(self.name, code, partial(adapters, *code))
        return [calls.address(self.name, callback) for callback in made]

    @property
    def _native(self) -> Any:
        raise ValueError(f"{self!r} can be simulated, but only built-in policies run live")


class _ScorePolicy(_FunctionPolicy):
    def _resolved(self, bandit: Bandit, simulation: _core.Simulation) -> Self:
        self._check_is_pure(bandit._arms_only(self).arms)
        return self

    def _check_is_pure(self, arms: int) -> None:
        """The engine keeps an arm's law until its next reward, which would freeze a draw."""

        def outcome(arm: Arm) -> object:
            try:
                return self.code.function(arm, *self.constants.values())
            except Exception:
                # These statistics may be impossible. If not, the run raises it again.
                return ()

        probes = [
            Arm(mean, pulls, mean * pulls, 0.2, 1e4 * arms, arms, 0)
            for mean, pulls in itertools.product((0.25, 1.0), (1.0, 12.0, 1e5))
        ]
        first, second = ([outcome(arm) for arm in probes] for _ in range(2))
        if repr(first) != repr(second) or Inspection(self.code.function).reaches_generator:
            raise ValueError(
                f"{self.name} draws random numbers or keeps state, but a @policy must be a pure"
                " function. Return the distribution instead (motslab.normal, motslab.law), or"
                " use @motslab.rule, which is called every round with a generator."
            )
        for returned in first:
            if not isinstance(returned, tuple) or len(returned) not in (0, 5):
                raise TypeError(
                    f"{self.name} must return a law such as motslab.point(index) or"
                    f" motslab.normal(mean, deviation), got {_checks.shown(returned)}"
                )

    def _playable(self, calls: Calls) -> Any:
        # Keeping the variance slows a run, so it is NaN for code that never names it.
        law, sample, tail = self._addresses(calls, for_scores)
        return calls.guard.scores(
            law, sample, tail, "variance" in Inspection(self.code.function).names
        )


class _RulePolicy(_FunctionPolicy):
    def _resolved(self, bandit: Bandit, simulation: _core.Simulation) -> Self:
        if Inspection(self.code.function).reaches_generator:
            raise ValueError(f"{self.name} must draw from its rng argument, or no seed governs it")
        return super()._resolved(bandit, simulation)

    def _playable(self, calls: Calls) -> Any:
        return calls.guard.rule(*self._addresses(calls, for_rule))


def _constant(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, bool):
        return _checks.flag(name, value)
    whole = isinstance(value, numbers.Integral) and isinstance(default, int)
    return int(value) if whole else _checks.real(name, value)


def _decorator(
    kind: type[_FunctionPolicy], leading: tuple[str, ...], defaults: dict[str, Any]
) -> Callable[[Function], Callable[..., Policy]]:
    def decorate(function: Function) -> Callable[..., Policy]:
        function = getattr(function, "py_func", function)
        parameters = list(inspect.signature(function).parameters)
        names = parameters[len(leading) :]
        if len(parameters) < len(leading) or set(names) != set(defaults):
            expected = ", ".join([*leading, *defaults])
            raise TypeError(f"{function.__name__} must take ({expected}), not {tuple(parameters)}")

        def make(**constants: Any) -> Policy:
            for name in constants.keys() - defaults.keys():
                hint = _checks.nearest(name, defaults)
                raise TypeError(f"{function.__name__} has no constant {name!r}{hint}")
            values = defaults | constants
            recorded = tuple((n, _constant(n, values[n], defaults[n])) for n in names)
            return kind(recorded_name=function.__name__, recorded=recorded, code=Code(function))

        update_wrapper(make, function)
        keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        signature = inspect.Signature([keyword(name, default=defaults[name]) for name in names])
        vars(make)["__signature__"] = signature
        return make

    return decorate


def policy(**defaults: float) -> Callable[[Function], Callable[..., Policy]]:
    """Makes a policy from `function(arm, *constants)`, which returns the law of that arm's score.

    `arm` has `mean`, `pulls`, `total`, `variance`, `horizon`, `count` (of arms) and `place`. The
    function must be pure. Each arm is played once first, and the largest score wins. The keywords
    name the constants and give their defaults.
    """
    return _decorator(_ScorePolicy, ("arm",), defaults)


def rule(**defaults: float) -> Callable[[Function], Callable[..., Policy]]:
    """Makes a policy from `function(arms, rng, *constants)`, which returns the arm to play.

    `arms` has the arrays `mean`, `pulls`, `total`, `variance` and `error` (1/√pulls), which are
    read-only, and `count`, `round` and `horizon`. `rng` is a NumPy Generator. Each arm is played
    once first, and is left out of the arrays until that reward arrives.
    """
    return _decorator(_RulePolicy, ("arms", "rng"), defaults)
