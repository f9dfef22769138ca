"""A policy's mean reward, estimated from another policy's log."""

import warnings
from dataclasses import dataclass
from typing import Any

from motslab._checks import Floats
from motslab.contextual import _logs
from motslab.intervals import Estimate
from motslab.table import Table

#: With fewer effective rows than this, the intervals cannot be trusted.
FEW_ROWS = 30
#: The same for the rows that carry the reward, as when clicks are rare.
FEW_REWARDS = 5


@dataclass(frozen=True, repr=False)
class ValueEstimate:
    """Estimates of the target policy's mean reward, each with its 95% interval.

    w is a row's weight, target/logged.
    """

    #: Importance weighting, mean(w·r): unbiased.
    ips: Estimate
    #: Self-normalised, Σw·r/Σw: slightly biased, and usually much steadier.
    snips: Estimate
    #: Doubly robust, mean(expected + w·(r − predicted)); None without predictions.
    dr: Estimate | None
    #: (Σw)²/Σw²: how many of the target's own rows the log is worth.
    effective_sample_size: float
    #: Near 1, unless the propensities are wrong or the target plays arms that the log never could.
    mean_weight: Estimate
    rows: int

    def summary(self) -> Table:
        estimates = {"ips": self.ips, "snips": self.snips, "dr": self.dr}
        return Table.of_rows(
            {"estimator": name, **estimate._asdict()}
            for name, estimate in estimates.items()
            if estimate is not None
        )

    def __repr__(self) -> str:
        return (
            f"Mean reward from {self.rows:,} rows, worth {self.effective_sample_size:,.0f} of the"
            f" target's own; mean weight {self.mean_weight.value:.3g}. low, high: the 95% interval."
            f"\n{self.summary()}"
        )


def estimate_value(
    rewards: Any,
    logged: Any,
    target: Any,
    *,
    predicted: Any = None,
    expected: Any = None,
    data: Any = None,
) -> ValueEstimate:
    """The mean reward that a fixed target policy would have earned on a log.

    Each argument has one number a row, or names a column of `data`. All but `rewards` may be one
    number for every row. The log must give a positive chance to every arm that the target can play.

    Args:
        rewards: The reward of the logged arm.
        logged: The chance that the logging policy gave to the logged arm.
        target: The chance that the target policy gives to the logged arm.
        predicted: For the doubly robust estimate, a model's predicted reward of the logged arm. Fit
            the model on other rows.
        expected: With `predicted`: that model's predictions, averaged over the target's arms.
        data: A data frame or a dict of columns.
    """
    rewards = _logs.numbers("rewards", rewards, data)
    rows = len(rewards)
    logged = _logs.propensities("logged", logged, data, rows)
    weights = _logs.propensities("target", target, data, rows, zero=True) / logged
    if weights.max() < 1e-100:
        raise ValueError("target is zero in every row: the log holds no arm that the target plays")
    if (predicted is None) != (expected is None):
        raise ValueError("the doubly robust estimate needs both predicted and expected, got one")

    dr = None
    if predicted is not None:
        errors = rewards - _logs.numbers("predicted", predicted, data, rows)
        dr = _logs.skewed_mean(_logs.numbers("expected", expected, data, rows) + weights * errors)
    ips, mean_weight = _logs.skewed_mean(weights * rewards), _logs.skewed_mean(weights)
    ratio = ips.value / mean_weight.value
    snips = _logs.skewed_mean(weights * (rewards - ratio) / mean_weight.value, ratio)
    effective = _effective_count(weights)
    _warn_of_doubts(effective, _effective_count(abs(weights * rewards)), rows, mean_weight)
    return ValueEstimate(ips, snips, dr, effective, mean_weight, rows)


def _effective_count(sizes: Floats) -> float:
    """(Σs)²/Σs², without overflow."""
    shares = sizes / (sizes.max() or 1)
    return float(shares.sum() ** 2 / max((shares * shares).sum(), 1))


def _warn_of_doubts(effective: float, rewarded: float, rows: int, weight: Estimate) -> None:
    # Three half-widths, so that chance alone almost never sets it off.
    reach = 3 * (weight.high - weight.low) / 2 if weight.high < float("inf") else 0.0
    if effective < min(FEW_ROWS, rows / 2):
        doubt = f"the log is worth only {effective:.1f} rows of the target, too few for intervals"
    elif rows >= FEW_ROWS and abs(weight.value - 1) > reach + 1e-3:
        doubt = (
            f"the weights target/logged average {weight.value:.3g}, not 1: the propensities are"
            " wrong, or the target plays arms that the log rarely or never does"
        )
    elif rows >= FEW_ROWS and 0 < rewarded < FEW_REWARDS:
        doubt = f"the estimate rests on about {rewarded:.1f} rewards, so its interval is too narrow"
    else:
        return
    warnings.warn(doubt, UserWarning, stacklevel=3)
