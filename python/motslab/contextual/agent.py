"""A contextual policy in live use."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from motslab import _checks, _core, _labels
from motslab._checks import Floats
from motslab._labels import Label
from motslab.contextual.models import Hypotheses
from motslab.live.base import BaseAgent, Decision, by_arm
from motslab.table import Table

DRAWS = 10_000


class Chances(dict[Any, float]):
    """{arm: its chance of being selected next}."""

    #: 0 for a closed form, 10^-6 for quadrature, and for counted draws the largest standard error.
    error: float


class Weights(NamedTuple):
    """A normal posterior."""

    mean: Floats
    #: A matrix for a linear model; for logistic and probit models, only its diagonal.
    covariance: Floats


class ContextualAgent(_core.ContextualAgent, BaseAgent):
    """Selects arms from contexts and learns from their rewards. Make one with `policy.start`.

    A context is a list, an array, a SciPy sparse row or a dict {index: value}. With shared weights
    it has one such row for each of `agent.arms`, in that order, also when `among` is given.

    Threads can share an agent, and a call that raises changes nothing.
    """

    _kind = "contexts"

    @staticmethod
    def _starter(running: Any) -> tuple[Any, ...]:
        return (None if running is None else lambda: running,)

    @property
    def policy(self) -> Any:
        return self._policy

    @property
    def model(self) -> Any:
        """The agent's own copy of a model that is written in Python; otherwise None."""
        return None if self._running is None else self._running.model

    def decide(
        self, context: Any, among: Iterable[Label] | None = None, *, draws: int = DRAWS
    ) -> Decision:
        """Selects an arm and returns it with its propensity, in one atomic step."""
        return Decision(*self._decide(among, context, _checks.whole("draws", draws, 1)))

    def probabilities(
        self, context: Any, among: Iterable[Label] | None = None, *, draws: int = DRAWS
    ) -> Chances:
        """{arm: its chance of being selected next in this context}, with their `.error`.

        Thompson sampling with shared normal weights, or with your own model, has no formula for
        them, and counts the winners of so many `draws`. Asking changes no later selection.
        """
        values, error = self._probabilities(among, context, _checks.whole("draws", draws, 1))
        chances = Chances(values)
        chances.error = error
        return chances

    def posterior(self, arm: Label | None = None) -> Weights:
        """The law of an arm's weights, or of the shared ones, `reshape` included.

        A linear model that was given no `sigma` reports the covariance for σ = 1.
        """
        if isinstance(self.policy._model, Hypotheses):
            raise ValueError("hypotheses have no normal posterior: call hypothesis_weights()")
        if arm is None and not self.shared:
            raise TypeError("arm must be given, because each arm has its own weights")
        mean, spread = self._posterior(arm)
        model = self.policy._specification().get("model", {"name": "Linear"})
        return Weights(mean, spread.reshape(len(mean), -1) if model["name"] == "Linear" else spread)

    def hypothesis_weights(self) -> Floats:
        """Each hypothesis's posterior chance, or its weight as an expert. They sum to 1."""
        if not isinstance(self.policy._model, Hypotheses):
            raise ValueError(f"{self.policy!r} has no hypotheses: call posterior(arm)")
        return self._posterior(None)[0]

    def add_arm(self, arm: Label) -> None:
        """Adds an arm at the prior, or brings back a removed one with what was learnt of it."""
        self._add_arm(_labels.label(arm))

    def summary(self) -> Table:
        """Per arm: the rewards reported, and the selections that none has answered."""
        arms, counts = self._counts()
        return by_arm(arms, ("rewards", "pending"), counts)

    def _policy_description(self) -> Any:
        if self._running is not None:
            raise TypeError("a file holds no code, so an agent with your own model needs pickle")
        return self.policy._description()

    def __repr__(self) -> str:
        size = f"{len(self.arms):,} arms and {self.features:,} features"
        return f"ContextualAgent of {self.policy!r} with {size}{', shared weights' * self.shared}"


#: The name in pickles of 0.2.0.
_make = ContextualAgent._make
