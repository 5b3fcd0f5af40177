"""Charts with a number on each axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sigfold.arrays import Floats
from sigfold.report.drawing.canvas import GREY, ROW, Canvas, breadth, colour, dashes, marker, short

_DENSE = 600  # More points than this become an image.
_MOST_MARKED = 25
_LEAST_SPAN = 0.1  # Of a metric, lest noise look like a trend.


class Series(NamedTuple):
    label: str
    x: Any
    y: Any
    low: Any = None
    high: Any = None


def lines(
    series: Sequence[Series],
    x: str,
    y: str,
    *,
    is_unit_square: bool = False,
    behind: Sequence[Series] = (),
    spots: Series | None = None,
) -> Figure:
    """`behind` are faint, and share one key. Outside the unit square, x counts something."""
    keys = [each.label for each in (*series, *behind[:1], *([spots] if spots else []))]
    canvas, handles = Canvas(x, y, keys=keys), []
    axes = canvas.axes
    for k, each in enumerate(series):
        mark = marker(k) if len(each.x) <= _MOST_MARKED else ""
        handles += axes.plot(each.x, each.y, color=colour(k), ls=dashes(k), marker=mark)
        if each.low is not None:
            axes.vlines(each.x, each.low, each.high, color=colour(k), lw=0.8)
    if behind:
        joined = [np.concatenate([[*each[k], np.nan] for each in behind]) for k in (1, 2)]
        handles += axes.plot(*joined, color=GREY, lw=0.5, alpha=0.6, zorder=1)
    if spots:
        handles += axes.plot(spots.x, spots.y, "D", color=colour(1), ms=3)
    if is_unit_square:
        axes.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        low, high = axes.get_ylim()
        spare = max(0, _LEAST_SPAN - (high - low))
        axes.set_ylim((low - spare, high) if high > 0.5 else (low, high + spare))
    return canvas.finish(handles)


def points(
    series: Sequence[Series],
    x: str,
    y: str,
    *,
    has_diagonal: bool = False,
    regions: tuple[Floats, Floats, Floats] | None = None,
) -> Figure:
    """`regions` is a grid's x and y, and the number of the series that owns each cell."""
    canvas, handles = Canvas(x, y, keys=[each.label for each in series]), []
    axes, is_dense = canvas.axes, sum(len(each.x) for each in series) > _DENSE
    if regions:
        edges, colours = np.arange(len(series) + 1) - 0.5, list(map(colour, range(len(series))))
        axes.contourf(*regions, levels=edges, colors=colours, alpha=0.18)
    for k, each in enumerate(series):
        size = 2.5 if len(each.x) > _DENSE / 3 else 4.5
        handles += axes.plot(
            each.x,
            each.y,
            marker(k),
            color=colour(k),
            ms=size,
            mew=0,
            alpha=0.75,
            rasterized=is_dense,
        )
    if has_diagonal:
        both = np.concatenate([side for each in series for side in (each.x, each.y)])
        ends = [np.nanmin(both), np.nanmax(both)]
        axes.plot(ends, ends, color=GREY, ls=":", lw=1)
    return canvas.finish(handles)


def histogram(
    values: Any, x: str, y: str, label: str, mark: tuple[str, float], weights: Any = None
) -> Figure:
    canvas = Canvas(x, y, keys=[label, mark[0]])
    ends = min(np.min(values), mark[1]), max(np.max(values), mark[1])
    heights, edges = np.histogram(values, 30, ends, weights=weights)
    bars = canvas.axes.stairs(heights, edges, fill=True, color=colour(5))
    if weights is None:
        canvas.axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return canvas.finish([bars, canvas.axes.axvline(mark[1], color=colour(1), lw=2)])


def survival(series: Sequence[Series], at_risk: Sequence[Any], x: str) -> Figure:
    """Each series has a step for each distinct time, and `at_risk` its number at each."""
    names = [each.label for each in series]
    canvas = Canvas(
        x,
        keys=names,
        left=max(0.8, 0.4 + breadth(names, 14)),
        below=0.8 + ROW * len(series),
        height=2.0,
    )
    axes, handles, end = canvas.axes, [], max(np.max(each.x) for each in series) or 1
    ticks = [t for t in MaxNLocator(5).tick_values(0, end) if 0 <= t <= end]
    axes.set(xlim=(0, end), ylim=(0, 1.03), xticks=ticks)
    canvas.write(canvas.left - 0.5, canvas.below + 1, "Share free of the event", rotation=90)
    canvas.write(0.05, canvas.below - 0.58, "Number at risk", ha="left")
    for k, (each, numbers) in enumerate(zip(series, at_risk, strict=True)):
        times, shares = np.append(0, each.x), np.append(1, each.y)
        handles += axes.step(times, shares, where="post", color=colour(k), ls=dashes(k))
        if len(series) <= 3:
            axes.fill_between(
                each.x, each.low, each.high, step="post", color=colour(k), alpha=0.12, lw=0
            )
        level = canvas.below - 0.58 - ROW * (k + 1)
        canvas.write(0.05, level, short(each.label, 14), ha="left")
        at_ticks = np.append(numbers, 0)[np.searchsorted(each.x, ticks)]
        for tick, n in zip(ticks, at_ticks, strict=True):
            canvas.write(canvas.left + canvas.width * tick / end, level, str(n))
    return canvas.finish(handles)
