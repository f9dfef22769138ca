"""Plots of one result, from each policy's label and an array with a row for each run."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from motslab import _checks
from motslab._checks import Floats, Integers
from motslab.intervals import mean_interval
from motslab.plots import style

BANDS = {"confidence": "band: 95% interval", "quantile": "band: 10–90% of runs"}


def curves(
    rounds: Integers,
    regrets: dict[str, Floats],
    constant: float | None,
    ax: Axes | None,
    band: str | None,
    *scales: str,
) -> Axes:
    """`constant` is that of Lai and Robbins, if their bound is to be drawn."""
    note = "" if band is None else f" ({BANDS[_checks.choice('band', band, BANDS)]})"
    ax = style.axes(ax)
    for label, regret in regrets.items():
        mean, *ends = mean_interval(regret)
        if band == "quantile":
            ends = list(np.quantile(regret, [0.1, 0.9], axis=0))
        style.curve(ax, label, rounds, mean, *(ends if band else ()), marked=len(rounds) == 1)
    if constant is not None:
        label = f"Lai–Robbins: {constant:,.4g}·ln t"
        ax.plot(rounds, constant * np.log(rounds), label=label, **style.BOUND)
    ax.margins(x=0.01)
    return style.finish(ax, "Round", f"Mean regret{note}", *scales)


def distribution(regrets: dict[str, Floats], ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    for label, regret in regrets.items():
        ax.ecdf(regret[:, -1], label=style.literal(label), **style.next_line(ax))
    finals = np.concatenate([regret[:, -1] for regret in regrets.values()])
    # Regret's upper tail is heavy, and would squeeze all other runs against the axis.
    wide = finals.min() > 0 and finals.max() > 10 * np.median(finals)
    ylabel = "Share of runs with at most this regret"
    return style.finish(ax, "Regret at the horizon", ylabel, "log" if wide else "linear")


def pulls(counts: dict[str, Integers], ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    for label, count in counts.items():
        line = {**style.next_line(ax, marked=True), "linestyle": "none"}
        ax.plot(count.mean(axis=0), label=style.literal(label), **line)
    style.finish(ax, "Arm", "Mean pulls", yscale="log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
