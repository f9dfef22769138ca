"""A measure, such as final regret, against a swept value."""

from typing import Any

from matplotlib.axes import Axes

from motslab.plots import style


def against(
    x: str,
    series: dict[str, list[tuple[Any, ...]]],
    bounds: dict[str, dict[Any, float]],
    title: str,
    ax: Axes | None,
    xscale: str | None,
    yscale: str,
) -> Axes:
    """A point of a series is (place, mean, low, high). One whose place is None is a level."""
    places = [point[0] for points in series.values() for point in points if point[0] is not None]
    if not places:
        raise ValueError(f"x must be a value that the study sweeps, got {x!r}")
    numeric = not any(isinstance(place, str | bool) for place in places)

    ax = style.axes(ax)
    for label, points in series.items():
        line = {**style.next_line(ax, marked=True), "label": style.literal(label)}
        if any(point[0] is None for point in points):
            ax.axhline(points[0][1], **{**line, "marker": ""})
        elif numeric:
            style.curve(ax, label, *zip(*sorted(points), strict=True))
        else:
            at, mean, low, high = zip(*points, strict=True)
            ax.plot(list(map(style.literal, at)), mean, **{**line, "linestyle": "none"})
            ax.vlines(list(map(style.literal, at)), low, high, color=line["color"])
    for label, levels in bounds.items():
        at, level = zip(*sorted(levels.items()), strict=True)
        shown = at if numeric else list(map(style.literal, at))
        ax.plot(shown, level, label=style.literal(label), **style.BOUND)
    if not numeric:
        ax.margins(x=0.5 / max(1, len(set(places)) - 1), y=0.12)
    wide = numeric and min(places) > 0 and max(places) > 20 * min(places)
    xscale = xscale or ("log" if wide else "linear" if numeric else None)
    ylabel = f"{title} (with 95% interval)"
    return style.finish(ax, style.literal(x[:1].upper() + x[1:]), ylabel, xscale, yscale)
