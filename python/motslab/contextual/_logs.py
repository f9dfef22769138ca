"""Reading the columns of a log, and refusing one that cannot support an estimate."""

from typing import Any

import numpy as np

from motslab import _checks
from motslab._checks import Floats
from motslab.contextual import _columns
from motslab.intervals import Estimate, student_factor

LARGEST = 1e100


def numbers(name: str, value: Any, data: Any, length: int | None = None) -> Floats:
    """One finite number a row. Where `length` is known, a single number stands for all rows."""
    name, value = _columns.titled(name, value), _columns.column(name, value, data)
    array = _checks.floats(name, value, *((1,) if length is None else (0, 1)))
    if length is None and len(array) < 2:
        raise ValueError(f"{name} must have at least 2 rows, got {len(array)}")
    if length is not None and array.shape not in ((), (length,)):
        raise ValueError(f"{name} must have {length} rows, as rewards has, got {len(array)}")
    array = np.broadcast_to(array, (length or len(array),))
    # The extremes settle the usual case in two passes.
    if not max(-array.min(), array.max()) <= LARGEST:
        refuse(name, array, np.isnan(array), "is missing (NaN)")
        refuse(name, array, np.abs(array) > LARGEST, "is not finite (at most 1e100 in size)")
    return array


def refuse(name: str, array: Floats, wrong: Any, fault: str, cause: str = "") -> None:
    if wrong.any():
        row, count = int(wrong.argmax()), int(wrong.sum())
        raise ValueError(
            f"{name} {fault} in {count:,} of {len(array):,} rows, first in row {row}"
            f" ({array[row]:.6g}){cause and ': '}{cause}"
        )


def propensities(name: str, value: Any, data: Any, length: int, *, zero: bool = False) -> Floats:
    chances = numbers(name, value, data, length)
    name = _columns.titled(name, value)
    refuse(name, chances, chances > 1, "is above 1", "a propensity is a chance")
    refuse(name, chances, chances < 0, "is negative", "a propensity is a chance")
    if not zero:
        cause = "the logged arm was played, so its propensity must be positive"
        refuse(name, chances, chances < 1e-30, "is zero (below 1e-30)", cause)
    return chances


def skewed_mean(terms: Floats, value: float | None = None) -> Estimate:
    """The mean of `terms`, or an estimate `value` with these influences, and its 95% interval.

    Rare rewards and large weights make the variance grow with the mean, and a symmetric interval
    then misses on one side. As in Wilson's interval, each end is judged at the variance that would
    hold there: s² + (m₃/s²)·(end − mean).
    """
    count, mean = len(terms), float(terms.mean())
    value = mean if value is None else value
    centred = terms - mean
    scale = max(-float(centred.min()), float(centred.max()))
    if terms.min() == terms.max():
        # A log without any variation, such as one with no click, says nothing of the spread.
        return Estimate(value, -np.inf, np.inf)
    centred /= scale
    powers = centred * centred
    second, third = float(powers.sum()), float((powers * centred).sum())
    factor = student_factor(count - 1) ** 2 / count
    shift = factor * third / (2 * second)
    margin = (factor * second / (count - 1) + shift**2) ** 0.5
    return Estimate(value, value + scale * (shift - margin), value + scale * (shift + margin))
