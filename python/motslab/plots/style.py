"""The look that all plots share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from motslab import _checks

# Okabe and Ito's colour-blind-safe palette without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (6, 1.5)), (0, (3, 1, 1, 1, 1, 1)))
MARKERS = "osD^vPX"
BOUND: dict[str, Any] = {"color": "0.4", "linestyle": ":", "linewidth": 1.4}


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6.8, 4.6), layout="constrained")[1]
    elif not isinstance(ax, Axes):
        raise TypeError(f"ax must be a Matplotlib Axes, got {_checks.shown(ax)}")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def next_line(ax: Axes, *, marked: bool = False) -> dict[str, Any]:
    """A colour and a dash not yet used on `ax`, so that lines differ in grey print too."""
    # A user's own line may have an array as its colour.
    place = sum(str(line.get_color()) in COLOURS for line in _labelled(ax))
    style = {"color": COLOURS[place % len(COLOURS)], "linestyle": DASHES[place % len(DASHES)]}
    marker = {"marker": MARKERS[place % len(MARKERS)], "markersize": 4} if marked else {}
    return {**style, **marker, "linewidth": 1.7}


def curve(ax: Axes, label: str, x: Any, mean: Any, *band: Any, marked: bool = True) -> None:
    """The next line, over the `band` between its low and high ends, if they are given."""
    line = next_line(ax, marked=marked)
    ax.plot(x, mean, label=literal(label), **line)
    if band:
        ax.fill_between(x, *band, color=line["color"], alpha=0.2, linewidth=0)


def literal(text: object) -> str:
    """Users' text, kept from Matplotlib's maths parser."""
    return str(text).replace("$", r"\$")


def _labelled(ax: Axes) -> list[Line2D]:
    # Matplotlib's own choice would drop users' labels that start with an underscore.
    return [line for line in ax.get_lines() if not str(line.get_label()).startswith("_child")]


def finish(
    ax: Axes, xlabel: str, ylabel: str, xscale: str | None = "linear", yscale: str = "linear"
) -> Axes:
    """Labels, scales and the legend. An x axis of categories has no scale."""
    for name, scale, axis in (("xscale", xscale, ax.xaxis), ("yscale", yscale, ax.yaxis)):
        if scale is None:
            continue
        ax.set(**{name: _checks.choice(name, scale, ("linear", "log"))})
        if scale == "linear" and 1e3 <= max(map(abs, axis.get_view_interval())) < 1e6:
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    lines = _labelled(ax)
    labels = [str(line.get_label()) for line in lines]
    if lines:
        ax.legend(lines, labels, fontsize=8, handlelength=3, framealpha=0.8, edgecolor="none")
    return ax


def panels(rows: int, columns: int, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A figure that needs no window."""
    figure = Figure(figsize=(max(4.2 * columns, 6.8), 3.4 * rows + 0.9), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **shared).flat)


def share_legend(figure: Figure, panels: Sequence[Axes], columns: int = 3) -> None:
    """Replaces the panels' legends, which are alike, by one under them all."""
    lines = _labelled(panels[0])
    for ax in panels:
        if legend := ax.get_legend():
            legend.remove()
    labels = [str(line.get_label()) for line in lines]
    place: Any = "outside lower center"
    figure.legend(lines, labels, loc=place, ncols=columns, frameon=False, handlelength=3.5)
