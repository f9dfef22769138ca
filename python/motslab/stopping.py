"""Rules that end a run once it has found the best arm."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any

from motslab import _checks, _core, _text


@dataclass(frozen=True, repr=False)
class StoppingRule:
    """Looks at the rewards that have arrived, at the end of each batch."""

    def __post_init__(self) -> None:
        for field in fields(self):
            convert = _checks.flag if field.type is bool else _checks.real
            object.__setattr__(self, field.name, convert(field.name, getattr(self, field.name)))
        _core.check_stop(self._json())

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def constants(self) -> dict[str, Any]:
        return asdict(self)

    def _description(self) -> dict[str, Any]:
        return {"name": self.name, **self.constants}

    def _json(self) -> str:
        return json.dumps(self._description())

    def __repr__(self) -> str:
        return _text.call(self.name, self.constants)


@dataclass(frozen=True, repr=False)
class SequentialTest(StoppingRule):
    """The rule behind an agent's `verdict`, for A/B tests.

    An arm wins once the confidence sequence for its lead over each rival lies above −`tolerance`.
    With a tolerance, a run can also end with no winner, as there is no difference that matters.
    `error` bounds the chance of a wrong winner over all looks together. The sequences rest on a
    normal approximation, so the bound is not a theorem.
    """

    error: float = 0.05
    tolerance: float = 0.0


@dataclass(frozen=True, repr=False)
class GLRTest(StoppingRule):
    """Chernoff's stopping rule, for rewards from a known family (Garivier and Kaufmann 2016).

    Let a be the arm with the best mean, b a rival, and m their pooled mean. The rule stops once
    n_a·kl(m_a, m) + n_b·kl(m_b, m) is above a threshold for every b. With δ = `error`, after t
    rewards from K arms, the threshold is:

    - ln(2t(K − 1)/δ) for rewards of 0 and 1, from their Theorem 10;
    - 6·ln(ln(t/2) + 1) + 2·C_exp(ln((K − 1)/δ)/2) for the other families, from Theorem 7 and
      equation 25 of Kaufmann and Koolen (2021);
    - ln((ln t + 1)/δ) if `proved` is false. The experiments of the first paper use it. It stops
      sooner, and neither paper proves a guarantee for it.

    With a proved threshold, the chance of stopping with a wrong winner is at most δ under any
    policy. That assumes a single best arm, means that do not move, and for normal rewards a known
    variance. Rewards from no family count as normal with the bandit's sigma, which the cited
    theorems do not cover.
    """

    error: float
    proved: bool = True


@dataclass(frozen=True, repr=False)
class PosteriorTest(StoppingRule):
    """Stops once an arm is the best with a posterior chance of `threshold`.

    It bounds no error rate: between equal arms, the chance of declaring a winner grows with the
    number of looks, far beyond 1 − `threshold`. A threshold of 1 never stops.
    """

    threshold: float


RULES: dict[str, type[StoppingRule]] = {
    rule.__name__: rule for rule in (SequentialTest, GLRTest, PosteriorTest)
}


def optional_rule(stop: object) -> StoppingRule | None:
    if stop is None or isinstance(stop, StoppingRule):
        return stop
    raise TypeError(
        f"stop must be a rule such as SequentialTest(error=0.05), got {_checks.shown(stop)}"
    )


def described_rule(description: dict[str, Any]) -> StoppingRule:
    constants = dict(description)
    return RULES[_checks.choice("the rule's name", constants.pop("name"), RULES)](**constants)
