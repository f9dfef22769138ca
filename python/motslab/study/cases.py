"""The cases of a study, and their measures as series over a swept value."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from motslab import _checks, _text
from motslab.bandits import Bandit, GaussianBandit
from motslab.bounds import lai_robbins_constant, minimax_lower_bound
from motslab.policies.base import Policy
from motslab.result import Result
from motslab.result.measures import Measure, title
from motslab.stopping import StoppingRule

SUMMARY_COLUMNS = ("policy", "runs", "mean", "low", "high", "q05", "q25", "median", "q75", "q95")


def rule_values(stop: StoppingRule | None) -> dict[str, Any]:
    """A rule as cells. Each constant has its own, so that it can be the axis of a plot."""
    return {} if stop is None else {"stop": stop.name, **stop.constants}


class Case(NamedTuple):
    """One bandit at one horizon, with one kind of feedback and one stopping rule."""

    #: What tells its bandit from the study's others.
    bandit_values: dict[str, Any]
    result: Result

    @property
    def values(self) -> dict[str, Any]:
        timing = {name: getattr(self.result, name) for name in ("horizon", "batch", "delay")}
        return self.bandit_values | timing | rule_values(self.result.stop)

    def constants(self, policy: Policy) -> dict[str, Any]:
        """A policy's constants as cells, under names that no other column has."""
        taken = (*self.values, *SUMMARY_COLUMNS, "measure")
        return {
            f"policy {name}" if name in taken else name: (
                value if isinstance(value, str | int | float) else _text.constant(value)
            )
            for name, value in policy.constants.items()
            if value is not None
        }


def _sigma(bandit: Bandit) -> float:
    if not isinstance(bandit, GaussianBandit):
        raise ValueError(f"the minimax bound is for Gaussian rewards, not {type(bandit).__name__}")
    return float(np.min(bandit.sigma))


#: What regret can be divided by, and how the axis shows it.
UNITS: dict[str | None, tuple[Callable[[Result], float], str]] = {
    None: (lambda result: 1.0, ""),
    "ln T": (lambda result: math.log(result.horizon) or math.nan, " / ln T"),
    "sqrt(KT)": (lambda result: math.sqrt(result.bandit.arms * result.horizon), " / √(KT)"),
}
BOUNDS: dict[str, tuple[Callable[[Result], float], str]] = {
    "lai-robbins": (
        lambda result: lai_robbins_constant(result.bandit) * math.log(result.horizon),
        "Lai–Robbins bound",
    ),
    "minimax": (
        lambda result: minimax_lower_bound(
            result.bandit.arms, result.horizon, _sigma(result.bandit)
        ),
        "minimax lower bound",
    ),
}


def swept(
    cases: list[Case], x: str, others: list[str], of: Measure, per: str | None, bound: str | None
) -> tuple[dict[str, list[tuple[Any, ...]]], dict[str, dict[Any, float]], str]:
    """What `plots.sweeps` draws: series, bounds and their title. `others` tell series apart."""
    ruled = any(case.result.stop for case in cases)
    if bound is not None and (of != "regret" or ruled):
        raise ValueError("bound is on regret at the horizon, so it takes neither of nor stop")
    unit, suffix = UNITS[per and _checks.choice("per", per, filter(None, UNITS))]
    series: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    bounds: dict[str, dict[Any, float]] = defaultdict(dict)
    names: set[str] = set()
    for case in cases:
        rule = case.result.stop
        # On an axis of rules, the constants belong to the place and not to the series.
        placed = rule.constants if rule and x == "stop" else {}
        told = {n: case.values[n] for n in others if n in case.values and n not in placed}
        note = "".join(f", {name}={_text.constant(value)}" for name, value in told.items())
        if not rule and ruled:
            note += ", no rule"
        kinds = Counter(entry.given.name for entry in case.result.values())
        for label, entry in case.result.items():
            values = case.values | case.constants(entry.given)
            names.update(values)
            if rule and placed:
                lines = (f"{name}={_text.constant(value)}" for name, value in placed.items())
                values[x] = "\n".join([rule.name, *lines])
            # A policy that is not swept over the constant is a level to compare with.
            if x not in case.values and kinds[entry.given.name] == 1:
                values.pop(x, None)
            if x in values and x not in case.values:
                label = entry.given._shown(without=x.removeprefix("policy "))
            mean = case.result._measures(entry.label).mean(of)
            series[label + note].append((values.get(x), *np.divide(mean, unit(case.result))))
            if bound is not None and x in values:
                value, name = BOUNDS[_checks.choice("bound", bound, BOUNDS)]
                bounds[name + note][values[x]] = value(case.result) / unit(case.result)
    _checks.choice("x", x, sorted(names))
    return series, bounds, title(of) + suffix
