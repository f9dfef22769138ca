"""The plot of a trace."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from motslab._checks import Floats, Integers
from motslab.plots import style


def traced(played: Integers, scores: Floats, caps: Floats, title: str, ax: Axes | None) -> Axes:
    """`scores` and `caps` are rounds × arms."""
    ax = style.axes(ax)
    rounds = np.arange(1, len(played) + 1)
    capped = np.isfinite(caps).any()
    for arm in range(scores.shape[1]):
        line = {**style.next_line(ax, marked=True), "linestyle": "none", "markersize": 2.5}
        if scores.shape[1] <= len(style.COLOURS):
            line["label"] = f"arm {arm}"
        colour = style.COLOURS[arm % len(style.COLOURS)]
        ax.plot(rounds, scores[:, arm], **{**line, "color": colour})
        if capped:
            ax.step(rounds, caps[:, arm], where="mid", color=colour, linewidth=1)
    winning = scores[rounds - 1, played]
    ring: dict[str, Any] = {"markerfacecolor": "none", "markeredgewidth": 0.6, "markersize": 6}
    ax.plot(rounds, winning, "o", color="0.35", label="played", **ring)
    ax.set_title(style.literal(title), fontsize=10)
    return style.finish(ax, "Round", "Score (dots) and cap (lines)" if capped else "Score")
