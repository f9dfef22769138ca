"""The runs of one policy, as named outputs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from motslab._checks import Floats, Integers, Outputs
from motslab.intervals import Estimate, estimate
from motslab.policies.base import Policy

#: The outputs that every run has.
ALWAYS = ("regret", "pulls")
#: The output that says which runs the rows are, if an unfinished study left gaps.
NUMBERS = "runs"


def joined(parts: list[Outputs]) -> Outputs:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def rows(outputs: Outputs, chosen: Any) -> Outputs:
    return {name: array[chosen] for name, array in outputs.items()}


def alike(one: Outputs, other: Outputs) -> bool:
    same = (np.array_equal(one[name], other[name], equal_nan=True) for name in one)
    return one.keys() == other.keys() and all(same)


@dataclass(frozen=True, eq=False)
class PolicyResult:
    """The runs of one policy."""

    label: str
    #: The policy with the constants that it took from the bandit.
    policy: Policy
    _outputs: Outputs = field(repr=False)
    #: The policy as it was passed.
    given: Policy = field(repr=False)

    @property
    def regret(self) -> Floats:
        """Pseudo-regret, runs × checkpoints."""
        return self._outputs["regret"]

    @property
    def pulls(self) -> Integers:
        """Final pull counts, runs × arms."""
        return self._outputs["pulls"]

    @property
    def stopped(self) -> Integers:
        """Each run's last round, which is the horizon unless a rule stopped the run."""
        if "stopped" in self._outputs:
            return self._outputs["stopped"][:, 0]
        return np.asarray(self.pulls.sum(axis=1))

    @property
    def winner(self) -> Integers:
        """The arm that each run named as the best, or -1 for none.

        Without a stopping rule, it is the policy's recommendation at the horizon.
        """
        if "winner" not in self._outputs:
            raise ValueError(
                f"the runs of {self.label!r} have no winners: a bandit with contexts has none, and"
                " releases before 0.3.0 did not record them"
            )
        return self._outputs["winner"][:, 0]

    @property
    def run_numbers(self) -> Integers:
        """The run that each row holds: 0, 1, 2 and so on, except in a partial study."""
        return self._outputs.get(NUMBERS, np.arange(len(self.regret)))

    @property
    def mean(self) -> Estimate:
        """Mean regret at the horizon, with its 95% interval."""
        return estimate(self.regret[:, -1])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, PolicyResult)
            and (self.label, repr(self.policy)) == (other.label, repr(other.policy))
            and alike(*(each._outputs | {NUMBERS: each.run_numbers} for each in (self, other)))
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a pickle of 0.2.0, the outputs are attributes."""
        outputs = {name: state.pop(name) for name in ALWAYS if name in state}
        vars(self).update({"_outputs": outputs} | state)
