"""What the contextual policies share: the way into simulation and into live use."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial
from typing import Any, ClassVar, Self

from motslab import _checks, _core, _labels
from motslab.bandits import Bandit
from motslab.contextual._custom import Custom, Running, as_model
from motslab.contextual.agent import ContextualAgent
from motslab.contextual.bandits import _ContextualBandit
from motslab.contextual.models import Model, taken_sigma
from motslab.policies.base import Policy, Progress


class ContextualPolicy(Policy):
    """A way to choose arms from a context x."""

    #: The policy's name in Rust.
    _rule: ClassVar[str]

    @property
    def _model(self) -> Model | None:
        return None

    def start(  # type: ignore[override]
        self,
        arms: int | Iterable[Hashable],
        *,
        features: int,
        shared: bool = False,
        horizon: float | None = None,
        seed: int | None = None,
        missing: float | None = None,
    ) -> ContextualAgent:
        """An agent that decides live.

        Args:
            arms: A count, or labels: strings, numbers or tuples of those.
            features: The length of a row.
            shared: If true, a context has one row for each of `agent.arms`, and the arms share one
                vector of weights. Otherwise it is one row, and each arm has its own weights.
            horizon: The rounds to plan for. Only `Exp4` reads it.
            seed: An integer below 2^128. By default one is drawn.
            missing: For feedback that reports only clicks or sales: a selection counts as this
                reward at once, and a later `update` replaces it. Only linear models and
                hypotheses can take a reward back.
        """
        labels = _labels.labels(arms)
        shape = _checks.whole("features", features, 1), _checks.flag("shared", shared)
        running = starter() if (starter := self._starter(len(labels), *shape)) else None
        return ContextualAgent._start(self, labels, horizon, seed, missing, shape, running)

    @cached_property
    def _native(self) -> Any:
        return _core.ContextualPolicy(json.dumps({**self._specification(), "name": self._rule}))

    def _starter(self, arms: int, features: int, shared: bool) -> Callable[[], Running] | None:
        """Checks the problem's size. For a user's model, returns what makes a fresh copy."""
        model = self._model
        if model is not None:
            model._check_shape(arms, features, shared)
        return partial(model.start, shared) if isinstance(model, Custom) else None

    def _taken(self, bandit: _ContextualBandit) -> dict[str, Any]:
        """The constants that come from the bandit."""
        own = self.constants
        return {"sigma": taken_sigma(own["sigma"], bandit)} if "sigma" in own else {}

    def _supplied(self, guard: _core.Guard, bandit: Any) -> _core.ContextualPolicy:
        return guard.model(self._native, self._starter(bandit.arms, bandit.features, bandit.shared))

    def _resolved(self, bandit: Bandit, simulation: _core.Simulation) -> Self:
        if not isinstance(bandit, _ContextualBandit):
            raise ValueError(
                f"{self.name} needs a bandit with contexts, such as LinearBandit,"
                f" got {type(bandit).__name__}"
            )
        resolved = dataclasses.replace(self, **self._taken(bandit))
        simulation.resolve(bandit._native, resolved._supplied(_core.Guard(), bandit))
        return resolved

    def _run(
        self, bandit: Bandit, simulation: _core.Simulation, progress: Progress | None
    ) -> _checks.Outputs:
        guard = _core.Guard()
        return simulation.run(bandit._native, self._supplied(guard, bandit), guard, progress)


class OverModel(ContextualPolicy):
    """A policy whose first argument is its model."""

    #: The name of that argument, and the method that a user's model must have for this policy.
    _argument: ClassVar[str] = "model"
    _method: ClassVar[str] = "predict"
    #: Whether the model takes its family and scale from the bandit.
    _reads_noise: ClassVar[bool] = True

    @property
    def _model(self) -> Model:
        model: Model = getattr(self, self._argument)
        return model

    def _check(self) -> None:
        object.__setattr__(self, self._argument, as_model(self._model, self._method))
        super()._check()

    def _description(self) -> dict[str, Any]:
        return {**super()._description(), self._argument: self._model._description()}

    def _specification(self) -> dict[str, Any]:
        return {**self.constants, self._argument: self._model._specification()}

    def _taken(self, bandit: _ContextualBandit) -> dict[str, Any]:
        model, draws = self._model, self._method == "sample"
        return {self._argument: model._resolved(bandit, draws)} if self._reads_noise else {}

    def _user_code(self) -> object:
        model = self._model
        built_in = type(model).__module__.startswith("motslab.") and not isinstance(model, Custom)
        return None if built_in else [model]

    def __repr__(self) -> str:
        return super().__repr__().replace(f"({self._argument}=", "(", 1)
