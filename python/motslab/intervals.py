"""Means with their intervals."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from motslab._checks import Floats

#: The chance that an interval may miss on each side.
TAIL = 0.025


class Estimate(NamedTuple):
    """A value with its 95% confidence interval."""

    value: float
    low: float
    high: float


def student_factor(freedom: float) -> float:
    """The 97.5% point of Student's t, by the expansion in Abramowitz and Stegun 26.7.5."""
    if freedom < 4:
        return (float("nan"), 12.70620, 4.30265, 3.18245)[int(freedom)]
    z = 1.959963984540054
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))


def mean_interval(samples: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean over the first axis, and the ends of its 95% interval; NaN for one sample."""
    count, mean = len(samples), samples.mean(axis=0)
    deviation = samples.std(axis=0, ddof=min(1, count - 1))
    margin = student_factor(count - 1) * deviation / np.sqrt(count)
    return mean, mean - margin, mean + margin


def estimate(samples: Floats) -> Estimate:
    return Estimate(*map(float, mean_interval(samples)))


def _least(allowed: Callable[[float], bool], most: float) -> float:
    """Where `allowed` turns true between 0 and `most`, by bisection."""
    low, high = 0.0, most
    while high - low > 1e-12 * most:
        middle = (low + high) / 2
        low, high = (low, middle) if allowed(middle) else (middle, high)
    return low


def proportion(hits: int, count: int) -> Estimate:
    """A share with Clopper and Pearson's interval, which covers at least 95% at any chance."""

    def lower(k: int) -> float:
        ways = math.lgamma(count + 1) - math.lgamma(k + 1) - math.lgamma(count - k + 1)
        # The terms beyond ten standard deviations add nothing.
        further = np.arange(k, min(count, k + 10 * math.isqrt(k) + 50))
        ratios = (count - further) / (further + 1)

        def allowed(p: float) -> bool:
            first = math.exp(ways + k * math.log(p) + (count - k) * math.log1p(-p))
            return bool(first * (1 + np.cumprod(ratios * p / (1 - p)).sum()) >= TAIL)

        return _least(allowed, k / count)

    return Estimate(hits / count, lower(hits), 1 - lower(count - hits))


def bounded_mean(samples: Floats, most: float) -> Estimate:
    """The mean of values from 0 to `most`, with the interval from Hoeffding's bound in its kl form.

    It covers at least 95% even if nearly all samples are equal, where Student's interval fails.
    """
    if not samples.size:
        return Estimate(math.nan, math.nan, math.nan)
    if not most:
        return Estimate(0.0, 0.0, 0.0)

    def lower(p: float) -> float:
        def allowed(q: float) -> bool:
            kl = sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a > 0)
            return len(samples) * kl <= -math.log(TAIL)

        return _least(allowed, p)

    mean = float(samples.mean())
    share = min(mean / most, 1.0)
    return Estimate(mean, most * lower(share), most * (1 - lower(1 - share)))
