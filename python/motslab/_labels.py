"""Arms' labels: values that come back unchanged from a JSON file."""

import json
import math
import numbers
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from motslab import _checks, _core

Label = Hashable


def label(value: Any, nested: bool = False) -> Label:
    """A string, a number, or a tuple of those, as plain Python values."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value  # type: ignore[no-any-return]
    if isinstance(value, tuple) and not nested:
        return tuple(label(item, nested=True) for item in value)
    raise TypeError(
        f"an arm must be a string, a finite number or a tuple of those, got {_checks.shown(value)}"
    )


def labels(arms: Any) -> list[Label]:
    """Distinct labels, from a collection of them or from a count."""
    if isinstance(arms, numbers.Real):
        count = _checks.whole("arms", arms, 1)
        _core.check_fits(400.0 * count, f"{count:,} arms")
        return list(range(count))
    # A set's order changes between processes, and with it what a seed gives.
    if isinstance(arms, str | bytes | set | frozenset) or not np.iterable(arms):
        raise TypeError(f"arms must be a count or a list of labels, got {_checks.shown(arms)}")
    _checks.refuse_masked("arms", arms)
    # An Arrow column iterates over scalars of its own.
    checked = [label(arm) for arm in (arms.to_pylist() if hasattr(arms, "to_pylist") else arms)]
    if len(set(checked)) < len(checked):
        repeated = Counter(checked).most_common(1)[0][0]
        raise ValueError(f"arms must be distinct, but {repeated!r} is a duplicate")
    return checked


def from_json(text: str) -> list[Label]:
    return labels([tuple(item) if isinstance(item, list) else item for item in json.loads(text)])
