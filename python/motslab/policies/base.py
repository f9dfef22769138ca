"""What all policies share: checked constants, a repr that shows them, and the way into Rust."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, ClassVar, Self, dataclass_transform

from motslab import _checks, _core, _labels, _text
from motslab._calls import Calls
from motslab.bandits import Bandit
from motslab.live.agent import Agent

Progress = Callable[[float], object]


def option(default: Any) -> Any:
    """A constant that the repr shows only when it is changed."""
    return dataclasses.field(default=default, metadata={"quiet": True})


@dataclass_transform(
    kw_only_default=True, frozen_default=True, field_specifiers=(dataclasses.field,)
)
class Policy:
    """An immutable description of a way to choose arms.

    In the formulas, n is an arm's pulls, m its mean reward, m* the largest such mean, t the round,
    T the horizon, K the number of arms and log⁺x = max(0, ln x). `sigma` (σ) is the sub-Gaussian
    scale of the rewards and `family` their distribution, with divergence kl; `simulate` takes both
    from the bandit when they are left out. A policy without a prior plays each arm once first.
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    #: How a constant is checked, by its annotation.
    _converters: ClassVar[dict[str, Callable[[str, Any], Any]]] = {
        "float": _checks.real,
        "int": _checks.whole,
        "bool": _checks.flag,
        "Family": _checks.family,
        "tuple[float, float]": _checks.pair,
    }

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True, repr=False)(cls)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, kind = getattr(self, field.name), str(field.type)
            if value is not None or not kind.endswith(" | None"):
                convert = self._converters.get(kind.removesuffix(" | None"))
                object.__setattr__(
                    self, field.name, convert(field.name, value) if convert else value
                )
        self._check()

    def _check(self) -> None:
        """Refuses constants that are out of range."""
        self._native  # noqa: B018

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def constants(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def start(
        self,
        arms: int | Iterable[Hashable],
        *,
        horizon: float | None = None,
        seed: int | None = None,
        missing: float | None = None,
    ) -> Agent:
        """An agent that decides live.

        Args:
            arms: A count, or labels: strings, numbers or tuples of those.
            horizon: The rewards to plan for, if the policy needs it. It doubles when it is reached.
            seed: An integer below 2^128. By default one is drawn.
            missing: For feedback that reports only clicks or sales: a selection counts as this
                reward at once, and a later `update` replaces it.
        """
        return Agent._start(self, _labels.labels(arms), horizon, seed, missing)

    def __repr__(self) -> str:
        return self._shown()

    def _shown(self, without: str | None = None) -> str:
        fields = self.__dataclass_fields__
        shown = {
            name: value
            for name, value in self.constants.items()
            if value is not None
            and name != without
            and not (name in fields and fields[name].metadata and value == fields[name].default)
        }
        return _text.call(self.name, shown)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def _description(self) -> dict[str, Any]:
        """The policy as JSON data, from which `catalogue.described` makes it again."""
        return {"name": self.name, **self.constants}

    def _with_constants(self, constants: dict[str, Any]) -> Self:
        """The policy with the constants of its specification as Rust wrote that back."""
        return type(self)(**{name: value for name, value in constants.items() if name != "name"})

    def _specification(self) -> dict[str, Any]:
        """The policy as Rust reads it."""
        return self._description()

    @cached_property
    def _native(self) -> Any:
        return _core.Policy(json.dumps(self._specification()))

    def _resolved(self, bandit: Bandit, simulation: _core.Simulation) -> Self:
        """The policy with what it takes from `bandit` filled in. Refuses one it cannot play."""
        sigma, family = simulation.resolve(bandit._arms_only(self), self._native)
        taken = {"sigma": sigma, "family": family}
        changes: dict[str, Any] = {key: value for key, value in taken.items() if value is not None}
        return dataclasses.replace(self, **changes) if changes else self

    def _run(
        self, bandit: Bandit, simulation: _core.Simulation, progress: Progress | None
    ) -> _checks.Outputs:
        """Plays the simulation's runs."""
        with Calls() as calls:
            playable = bandit._playable(self, calls), self._playable(calls)
            return simulation.run(*playable, calls.guard, progress)

    def _playable(self, calls: Calls) -> Any:
        """The policy as Rust plays it, with any calls into users' code going through `calls`."""
        return self._native

    def _user_code(self) -> object:
        """The functions and objects that decide what the policy does, beyond its constants."""
        return None


class RecordedPolicy(Policy):
    """What a saved result keeps of a policy that had users' code: its name and constants."""

    recorded_name: str
    recorded: tuple[tuple[str, Any], ...] = ()

    def _check(self) -> None:
        pass

    @property
    def name(self) -> str:
        return self.recorded_name

    @property
    def constants(self) -> dict[str, Any]:
        return dict(self.recorded)

    def _description(self) -> dict[str, Any]:
        return {"name": self.name, "recorded": self.constants}

    @property
    def _native(self) -> Any:
        raise ValueError(f"{self!r} was read from a file, which holds no code, so it cannot run")
