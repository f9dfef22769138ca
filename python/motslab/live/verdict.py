"""What a test has shown so far, for programs and for people."""

import math
from dataclasses import dataclass
from typing import Any, Self

from motslab._labels import Label
from motslab.live.base import by_arm
from motslab.table import Table, html_text

STARVED = (
    "The policy now gives nearly all traffic to one arm, so the others gain almost no evidence and"
    " the test may never end. To reach a verdict, use TopTwo(policy) or Uniform()."
)


@dataclass(frozen=True, repr=False)
class Verdict:
    """The answer of `Agent.verdict`. Print it for a sentence and a table."""

    #: Whether the test is over.
    done: bool
    #: The arm that won, or None. Done without one means that no difference matters.
    winner: Any
    #: The arm that is ahead; None before any reward.
    leader: Any
    #: Per arm: its mean reward less the leader's, with an interval that holds at every look.
    differences: Table
    #: A bound on the mean reward that keeping the leader is expected to lose, per selection. It is
    #: NaN until every arm has been compared with the leader.
    expected_loss: float
    #: Whether the test is not over, and the policy has nearly stopped trying the rivals.
    starved: bool
    _text: str

    @classmethod
    def _of(
        cls,
        error: float,
        tolerance: float,
        arms: list[Label],
        finding: tuple[bool, int | None, int | None, float, bool],
        rows: list[tuple[float, float, float]],
        totalled: tuple[int, bool],
    ) -> Self:
        done, won, leads, loss, starved = finding
        winner, leader = (None if place is None else arms[place] for place in (won, leads))
        risk = f"(error {error:g})"
        if won is not None:
            margin = f" No arm is better by {tolerance:g}." if tolerance else ""
            sentences = [f"Verdict: {winner!r} wins {risk}.{margin}"]
        elif done:
            sentences = [
                f"Verdict: no difference that matters {risk}.",
                f"All arms are within {tolerance:g} of {leader!r}.",
            ]
        elif leads is None:
            sentences = ["Verdict: not yet. There are no rewards to compare."]
        elif math.isnan(loss):
            sentences = ["Verdict: not yet. Some arms have too few rewards from the same periods."]
        else:
            sentences = [
                f"Verdict: not yet. {leader!r} is ahead.",
                f"Stopping now is expected to lose at most {loss:.2g} a selection.",
            ]
        sentences += [STARVED] * starved + _caveat(*totalled)
        differences = by_arm(arms, ("difference", "low", "high"), rows)
        return cls(done, winner, leader, differences, loss, starved, " ".join(sentences))

    def __repr__(self) -> str:
        return self._text if self.leader is None else f"{self._text}\n{self.differences}"

    def _repr_html_(self) -> str:
        table = "" if self.leader is None else self.differences._repr_html_()
        return f"<p>{html_text(self._text)}</p>{table}"


def _caveat(count: int, are_used: bool) -> list[str]:
    if not are_used:
        fate = "are left out, as the policy says nothing of their spread"
    else:
        fate = "count as one period a call, so a rate that moved within them can mislead"
    return [f"{count:,} rewards came as totals. They {fate}."] if count else []
