"""Means with their intervals."""

from typing import NamedTuple

import numpy as np

from motslab._checks import Floats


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
