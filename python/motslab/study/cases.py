"""The cases of a study, and their final regret as series over a swept value."""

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

SUMMARY_COLUMNS = ("policy", "runs", "mean", "low", "high", "q05", "q25", "median", "q75", "q95")


class Case(NamedTuple):
    """One bandit at one horizon and feedback rule."""

    #: What tells its bandit from the study's others.
    bandit_values: dict[str, Any]
    result: Result

    @property
    def values(self) -> dict[str, Any]:
        timing = {name: getattr(self.result, name) for name in ("horizon", "batch", "delay")}
        return self.bandit_values | timing

    def constants(self, policy: Policy) -> dict[str, Any]:
        """A policy's constants as cells, under names that no other column has."""
        taken = (*self.values, *SUMMARY_COLUMNS)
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
    cases: list[Case], x: str, others: list[str], per: str | None, bound: str | None
) -> tuple[dict[str, list[tuple[Any, ...]]], dict[str, dict[Any, float]], str]:
    """What `plots.sweeps` draws: series, bounds and their unit. `others` tell series apart."""
    unit, suffix = UNITS[per and _checks.choice("per", per, filter(None, UNITS))]
    series: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    bounds: dict[str, dict[Any, float]] = defaultdict(dict)
    names: set[str] = set()
    for case in cases:
        note = "".join(f", {name}={_text.constant(case.values.get(name))}" for name in others)
        kinds = Counter(entry.given.name for entry in case.result.values())
        for label, entry in case.result.items():
            values = case.values | case.constants(entry.given)
            names.update(values)
            # A policy that is not swept over the constant is a level to compare with.
            if x not in case.values and kinds[entry.given.name] == 1:
                values.pop(x, None)
            if x in values and x not in case.values:
                label = entry.given._shown(without=x.removeprefix("policy "))
            series[label + note].append((values.get(x), *np.divide(entry.mean, unit(case.result))))
            if bound is not None and x in values:
                value, name = BOUNDS[_checks.choice("bound", bound, BOUNDS)]
                bounds[name + note][values[x]] = value(case.result) / unit(case.result)
    _checks.choice("x", x, sorted(names))
    return series, bounds, suffix
