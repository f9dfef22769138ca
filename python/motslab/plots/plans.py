"""The figure of a test's plan."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from motslab._checks import Floats
from motslab.intervals import Estimate
from motslab.plots import style


def _points(ax: Axes, estimates: Sequence[Estimate], shift: float = 0, **look: Any) -> None:
    for place, (value, low, high) in enumerate(estimates):
        margins = [[value - low], [high - value]]
        ax.errorbar(value, place + shift, xerr=margins, fmt="o", color=style.COLOURS[place], **look)


def figure(
    title: str,
    times: Mapping[str, Floats],
    lost: Sequence[Estimate],
    wrong: Sequence[Estimate],
    wrong_if_equal: Sequence[Estimate],
    *,
    horizon: int,
    power: float,
    error: float,
) -> Figure:
    whole, panels = style.panels(1, 3, width_ratios=(3, 2, 2))
    found, cost, mistakes = map(style.axes, panels)
    for label, each in times.items():
        visitors = np.unique([0, *each[np.isfinite(each)], horizon])
        shares = np.searchsorted(np.sort(each), visitors, side="right") / len(each)
        found.plot(visitors, shares, drawstyle="steps-post", label=label, **style.next_line(found))
    found.axhline(power, label="Power asked for", **style.BOUND)
    style.finish(found, "Visitors", "Tests that have named the right winner")
    found.xaxis.set_major_formatter(EngFormatter(sep=""))
    found.yaxis.set_major_formatter(PercentFormatter(1))
    _points(cost, lost)
    cost.set(xlabel="Mean clicks lost until the test ends", xlim=(0, None))
    _points(mistakes, wrong, -0.12, clip_on=False)
    _points(mistakes, wrong_if_equal, 0.12, markerfacecolor="white", clip_on=False)
    mistakes.axvline(error, **style.BOUND)
    mistakes.set(xlabel="Wrong winners (hollow: equal arms;\ndotted: the limit)", xlim=(0, None))
    mistakes.xaxis.set_major_formatter(PercentFormatter(1))
    for ax in (cost, mistakes):
        ax.set_yticks(range(len(times)), list(times))
        ax.set_ylim(len(times) - 0.5, -0.5)
        ax.locator_params(axis="x", nbins=5)
    mistakes.tick_params(labelleft=False)
    style.share_legend(whole, [found], 5)
    whole.suptitle(title)
    return whole
