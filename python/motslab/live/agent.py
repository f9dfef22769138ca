"""A policy in live use."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from motslab import _checks, _core, _labels
from motslab._checks import Family
from motslab._labels import Label
from motslab.live.base import BaseAgent, Decision, by_arm
from motslab.live.verdict import Verdict
from motslab.table import Table, html_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PRINTED = 50


class Agent(_core.Agent, BaseAgent):
    """Selects arms and learns from their rewards. Make one with `policy.start(arms)`.

    Threads can share an agent, and a call that raises changes nothing.
    """

    _kind = "arms"

    @property
    def policy(self) -> Any:
        """The policy, with its constants as they are now: a new arm can add a prior."""
        return self._policy._with_constants(json.loads(self._policy_json()))

    def decide(self, among: Iterable[Label] | None = None) -> Decision:
        """Selects an arm and returns it with its propensity, in one atomic step."""
        return Decision(*self._decide(among))

    def warm_start(self, totals: Mapping[Any, tuple[float, float]]) -> None:
        """Adds history, as {arm: (number of rewards, their sum)}."""
        if not isinstance(totals, Mapping):
            raise TypeError(f"totals must be {{arm: (count, sum)}}, got {_checks.shown(totals)}")
        pairs = {arm: _checks.pair(f"totals[{arm!r}]", pair) for arm, pair in totals.items()}
        self._warm_start(
            [
                (arm, _checks.whole(f"the count of {arm!r}", count), total)
                for arm, (count, total) in pairs.items()
            ]
        )

    def add_arm(self, arm: Label, *, prior: tuple[float, float] | None = None) -> None:
        """Adds an arm, or brings back a removed one with its statistics.

        Only `BetaTS` takes a `prior`: by default the one that its arms share, or else (1, 1).
        """
        self._add_arm(_labels.label(arm), None if prior is None else _checks.pair("prior", prior))

    def verdict(self, error: float = 0.05, tolerance: float = 0.0) -> Verdict:
        """Whether the test of the arms is over. It may be asked after every reward.

        Args:
            error: The most chance of ever naming a wrong winner. It holds where the traffic adapts,
                and where a rate that all arms share moves.
            tolerance: A difference in mean reward that does not matter. Without one, a test of
                equal arms never ends.
        """
        error, tolerance = _checks.real("error", error), _checks.real("tolerance", tolerance)
        return Verdict._of(error, tolerance, *self._verdict(error, tolerance))

    def best_probabilities(self, family: Family | None = None) -> dict[Any, float]:
        """{arm: the posterior chance that its mean is the best}. An arm without rewards gets 1/K.

        Do not end a test on it: equal arms reach 0.95 sooner or later. Ask `verdict` for that.

        The posterior is that of the policy's own model and prior. For clicks under a policy with a
        `sigma`, `family="bernoulli"` is sharper.
        """
        return self._best_probabilities(_family(family))

    def summary(self, family: Family | None = None) -> Table:
        """Per arm: rewards received and pending, the mean with a 95% interval (low, high) that
        holds at every look, the chance of being selected next, and that of being the best."""
        arms, rows = self._report(_family(family))
        names = ("rewards", "pending", "mean", "low", "high", "selected", "best")
        return by_arm(arms, names, rows)

    def plot(self, ax: Axes | None = None, *, family: Family | None = None) -> Axes:
        """Each arm's mean and interval, with its rewards and its chance of being selected."""
        from motslab.plots import arms

        return arms.evidence(self.summary(family), repr(self.policy), ax)

    def _heading(self) -> str:
        given = {"horizon": self.horizon, "missing": self.missing}
        settings = "".join(
            f", {key} {value:,}" for key, value in given.items() if value is not None
        )
        return f"Agent of {self.policy!r} with {len(self.arms):,} arms{settings}"

    def _sections(self) -> list[Any]:
        """What is printed under the heading."""
        arms = len(self.arms)
        if arms > MOST_PRINTED:
            return []
        return [self.summary(), self.verdict()] if arms > 1 else [self.summary()]

    def __repr__(self) -> str:
        sections = "\n\n".join(map(str, self._sections()))
        return f"{self._heading()}\n{sections}".rstrip()

    def _repr_html_(self) -> str:
        sections = "".join(section._repr_html_() for section in self._sections())
        return f"<p>{html_text(self._heading())}</p>{sections}"


def _family(family: object) -> str | None:
    return None if family is None else _checks.family("family", family)
