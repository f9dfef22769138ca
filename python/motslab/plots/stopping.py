"""Plots of when runs stop, and of how good their winners are."""

import numpy as np
from matplotlib.axes import Axes

from motslab._checks import Integers
from motslab.intervals import Estimate
from motslab.plots import style


def times(ends: dict[str, tuple[Integers, int]], horizon: int, ax: Axes | None) -> Axes:
    """Each policy has the last rounds of its decided runs, and its number of runs."""
    ax = style.axes(ax)
    decided = np.concatenate([rounds for rounds, _ in ends.values()])
    last = decided.max() if len(decided) == sum(runs for _, runs in ends.values()) else horizon
    wide = decided.size > 0 and last > 20 * np.median(decided)
    for label, (rounds, runs) in ends.items():
        at, counts = np.unique(rounds, return_counts=True)
        steps = np.r_[decided.min() if wide else 0, at, last]
        shares = np.r_[0, np.cumsum(counts), len(rounds)] / runs
        ax.step(steps, shares, where="post", label=style.literal(label), **style.next_line(ax))
    ax.set_ylim(-0.02, 1.02)
    return style.finish(ax, "Round", "Share of runs that have stopped", "log" if wide else "linear")


def estimates(means: dict[str, Estimate], title: str, error: float | None, ax: Axes | None) -> Axes:
    """A row for each policy. `error` is the rate that the rule promises, if it is to be drawn."""
    ax = style.axes(ax)
    for place, (value, low, high) in enumerate(means.values()):
        ax.hlines(place, low, high, color=style.COLOURS[0], linewidth=1.7)
        ax.plot(value, place, "o", color=style.COLOURS[0], markersize=4)
    if error is not None:
        ax.axvline(error, label=f"The rule's error, {error:g}", **style.BOUND)
    ax.update_datalim([(0, 0)])
    ax.locator_params("x", nbins=5)
    style.finish(ax, f"{title} (with 95% interval)", "")
    ax.set_yticks(range(len(means)), list(map(style.literal, means)))
    ax.set_ylim(len(means) - 0.5, -0.5)
    return ax
