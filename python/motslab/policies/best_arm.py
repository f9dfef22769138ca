"""Policies for finding the best arm soon, rather than for earning the most on the way."""

from __future__ import annotations

import dataclasses
from typing import Any, Self

from motslab import _checks, _core
from motslab._checks import Family
from motslab.bandits import Bandit
from motslab.policies.base import Policy


class Uniform(Policy):
    """An even split, as in a classical A/B test: a uniformly random arm in every round.

    Between two arms nothing earns a verdict much sooner. Regret is linear.
    """


class TopTwo(Policy):
    """Top-two sampling: another policy names a leader, and half of the traffic challenges it.

    With chance `share` it plays the leader. Otherwise it draws a rival in proportion to e^−Z/n,
    which favours the least Z + ln n and still shares a batch among close rivals.
    Z = nₐ·kl(mₐ, m) + n·kl(m_b, m) is the evidence that the leader a beats that rival b, where m is
    their pooled mean; it is 0 if the rival's mean is as high.

    `policy` is any built-in one with a `family` or a `sigma`, or `BetaTS`, that reads only each
    arm's pulls and sum. Its first pulls and its `mix` stay as they are. Regret is linear.
    """

    policy: Policy = dataclasses.field(kw_only=False)
    share: float = 0.5

    def _check(self) -> None:
        if not isinstance(self.policy, Policy) or self.policy._user_code() is not None:
            raise TypeError(f"policy must be a built-in policy, got {_checks.shown(self.policy)}")
        if not isinstance(self.policy._native, _core.Policy):
            raise ValueError(f"policy must read no contexts, got {self.policy!r}")
        super()._check()

    def _description(self) -> dict[str, Any]:
        return {**super()._description(), "policy": self.policy._description()}

    def _specification(self) -> dict[str, Any]:
        return {**self._description(), "policy": self.policy._specification()}

    def _with_constants(self, constants: dict[str, Any]) -> Self:
        return dataclasses.replace(self, policy=self.policy._with_constants(constants["policy"]))

    def _resolved(self, bandit: Bandit, simulation: _core.Simulation) -> Self:
        resolved = dataclasses.replace(self, policy=self.policy._resolved(bandit, simulation))
        simulation.resolve(bandit._arms_only(self), resolved._native)
        return resolved


class TrackAndStop(Policy):
    """The sampling rule of Track-and-Stop, with direct tracking (Garivier and Kaufmann 2016).

    It plays the least played arm if that has fewer than √t − K/2 pulls, and otherwise the largest
    t·w − n, where w are the shares that would prove the best arm soonest if the means were true.
    Here n and t count selections, answered or not. Pair it with `stop=GLRTest(error)`.

    Its stopping time is then optimal as the error goes to zero, if one arm is best and the rewards
    are of the stated family. Regret is linear.
    """

    family: Family | None = None
    sigma: float | None = None


class SequentialHalving(Policy):
    """Sequential halving, for a fixed budget (Karnin, Koren and Somekh 2013).

    The horizon is cut into ⌈log₂K⌉ equal phases. Each plays the surviving arms in turn, and keeps
    the better half by that phase's rewards. The last survivor is the winner, and is played from
    then on. A phase lasts until its rewards have arrived. It needs the horizon.
    """
