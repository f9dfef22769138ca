"""A policy in live use."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from motslab import _agent_file, _checks, _core, _labels
from motslab._labels import Label
from motslab.policies.base import Family, Policy, described
from motslab.table import Table, html_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Decision(NamedTuple):
    """A selected arm, and the chance that it had."""

    arm: Any
    propensity: float


class Agent(_core.Agent, _agent_file.Saving):
    """Selects arms and learns from their rewards. Make one with `policy.start(arms)`.

    Threads can share an agent, and a call that raises changes nothing.
    """

    _kind = "arms"

    @property
    def policy(self) -> Policy:
        return described(json.loads(self._policy_json()))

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

    def best_probabilities(self, family: Family | None = None) -> dict[Any, float]:
        """{arm: the posterior chance that its mean is the best}, which tells when a test is over.

        The posterior is that of the policy's own model and prior. For clicks under a policy with a
        `sigma`, `family="bernoulli"` is sharper.
        """
        return self._best_probabilities(_family(family))

    def summary(self, family: Family | None = None) -> Table:
        """Per arm: rewards received and pending, the mean with its 95% interval (low, high), the
        chance of being selected next, and the chance of being the best."""
        arms, rows = self._report(_family(family))
        names = ("rewards", "pending", "mean", "low", "high", "selected", "best")
        table = Table(arm=[str(arm) if isinstance(arm, tuple) else arm for arm in arms])
        for name, column in zip(names, zip(*rows, strict=True), strict=True):
            table[name] = list(map(int, column) if name in names[:2] else column)
        return table

    def plot(self, ax: Axes | None = None, *, family: Family | None = None) -> Axes:
        """Each arm's mean and interval, with its rewards and its chance of being selected."""
        from motslab.plots import arms

        return arms.evidence(self.summary(family), repr(self.policy), ax)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._saved(), self.__getstate__()

    def _heading(self) -> str:
        given = {"horizon": self.horizon, "missing": self.missing}
        settings = "".join(
            f", {key} {value:,}" for key, value in given.items() if value is not None
        )
        return f"Agent of {self.policy!r} with {len(self.arms):,} arms{settings}"

    def __repr__(self) -> str:
        return self._heading() + (f"\n{self.summary()}" if len(self.arms) <= 50 else "")

    def _repr_html_(self) -> str:
        table = self.summary()._repr_html_() if len(self.arms) <= 50 else ""
        return f"<p>{html_text(self._heading())}</p>{table}"


def _family(family: object) -> str | None:
    return None if family is None else _checks.choice("family", family, get_args(Family))


def start(policy: Policy, arms: Any, horizon: Any, seed: Any, missing: Any) -> Agent:
    settings = (
        None if horizon is None else _checks.whole("horizon", horizon, 1),
        _checks.seed_or_fresh(seed),
        None if missing is None else _checks.real("missing", missing),
    )
    return Agent(_labels.labels(arms), (policy._native, *settings), seed is not None)


_agent_file.KINDS[Agent._kind] = lambda saved: Agent(saved.labels, saved.state, saved.seeded)
