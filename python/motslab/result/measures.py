"""What can be measured of each run: its regret, its length, and how good its winner is."""

from typing import Literal, NamedTuple

import numpy as np

from motslab import _checks
from motslab._checks import Floats
from motslab.bandits import Bandit, TableBandit
from motslab.intervals import Estimate, bounded_mean, estimate, proportion
from motslab.result.runs import PolicyResult
from motslab.stopping import StoppingRule

Measure = Literal["stopped", "wrong", "undecided", "no_difference", "simple_regret", "regret"]
#: How an axis names the mean of each.
TITLES: dict[Measure, str] = {
    "stopped": "Mean stopping time",
    "wrong": "Share of wrong winners",
    "undecided": "Share of runs undecided",
    "no_difference": "Share of runs that find no difference",
    "simple_regret": "Mean simple regret",
    "regret": "Mean regret",
}
SHARES = ("wrong", "undecided", "no_difference")
QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}


def title(of: Measure) -> str:
    _checks.choice("of", of, TITLES)
    return TITLES[of]


def shown_for(stop: StoppingRule | None) -> list[Measure]:
    """The measures that a table has by default."""
    if stop is None:
        return ["regret"]
    return [of for of in TITLES if of != "no_difference" or stop.constants.get("tolerance")]


class Measures(NamedTuple):
    """One policy's runs, with all that is needed to judge them."""

    runs: PolicyResult
    bandit: Bandit
    horizon: int
    stop: StoppingRule | None

    def each(self, of: Measure) -> Floats:
        """A number for each run. The simple regret of a run with no winner is NaN."""
        _checks.choice("of", of, TITLES)
        if of == "regret":
            return self.runs.regret[:, -1]
        if of == "stopped":
            return self.runs.stopped.astype(float)
        winner = self.runs.winner
        if of in ("undecided", "no_difference"):
            early = self.runs.stopped < self.horizon
            return np.where(winner < 0, ~early if of == "undecided" else early, 0.0)
        means = self._means()
        gaps = means.max(axis=1, keepdims=True) - means
        rows = self.runs.run_numbers if len(means) > 1 else np.zeros_like(winner)
        lost = np.where(winner < 0, np.nan, gaps[rows, winner])
        if of == "simple_regret":
            return lost
        rounding = 4 * np.spacing(np.abs(means).max(axis=1, keepdims=True))
        tolerance = self.stop.constants.get("tolerance", 0.0) if self.stop else 0.0
        right = gaps <= tolerance + rounding
        if self.stop and not tolerance:
            # The rule claims that its winner beats all others, which is false of a tied arm.
            right &= right.sum(axis=1, keepdims=True) == 1
        return np.where(winner < 0, 0.0, ~right[rows, winner])

    def _means(self) -> Floats:
        """Instances × arms."""
        if isinstance(self.bandit, TableBandit):
            return np.atleast_2d(self.bandit.rewards[: self.horizon].mean(axis=0))
        if (means := getattr(self.bandit, "means", None)) is None:
            raise ValueError(
                f"the arms of a {type(self.bandit).__name__} have no fixed means, so its winners"
                " cannot be judged"
            )
        return np.atleast_2d(np.asarray(means))

    def mean(self, of: Measure) -> Estimate:
        values = self.each(of)
        if of in SHARES:
            return proportion(int(values.sum()), len(values))
        if of == "simple_regret":
            widest = float(np.ptp(self._means(), axis=1).max())
            return bounded_mean(values[~np.isnan(values)], widest)
        if of == "stopped" and self.stop and np.median(values) == self.horizon:
            # All the spread then comes from a few runs, which a sample can easily lack.
            return bounded_mean(values, self.horizon)
        return estimate(values)

    def row(self, of: Measure) -> dict[str, float | None]:
        """The mean, its interval and the quantiles, which a share does not have."""
        values = self.each(of)
        values = values[~np.isnan(values)]
        quantiles = [None] * len(QUANTILES)
        if of not in SHARES and values.size:
            quantiles = np.quantile(values, list(QUANTILES.values())).tolist()
        names = ("mean", "low", "high", *QUANTILES)
        return dict(zip(names, [*self.mean(of), *quantiles], strict=True))
