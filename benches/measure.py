"""Timing on a noisy machine, and the rows that every benchmark reports."""

import time
from typing import NamedTuple


class Row(NamedTuple):
    """Seconds for the same work, by motslab and by the baseline."""

    work: str
    baseline: str
    ours: float
    theirs: float
    target: float

    @property
    def ratio(self):
        return self.theirs / self.ours


def seconds(call, clock=time.perf_counter):
    started = clock()
    call()
    return clock() - started


def side_by_side(*calls, repeats=3, clock=time.perf_counter):
    """Each call's best time. They take turns, so that a slow spell falls on all."""
    turns = [[seconds(call, clock) for call in calls] for _ in range(repeats)]
    return [min(times) for times in zip(*turns, strict=True)]


def duration(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= size:
            return (
                f"{value / size:,.0f} {unit}"
                if value >= 100 * size
                else f"{value / size:.3g} {unit}"
            )
    return f"{value * 1e9:.0f} ns"
