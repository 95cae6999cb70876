"""Trends as a figure: a row for each case, and a column for each metric."""

import logging
import math
import os
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from icount.compare.weighing import MOVED
from icount.errors import InputError
from icount.metrics import METRICS
from icount.report import wording
from icount.report.history_table import least_span
from icount.report.wording import clipped
from icount.workflows.history.commits import short
from icount.workflows.history.model import CaseTrends, Trend, Trends

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CASES = 8
_MOST_LABELS = 5
_LONGEST_TICK = 14
# Beyond this ratio, one wild value would flatten the rest.
_WIDEST_LINEAR = 30
_LINE = "#2f5fa8"
_BESIDE_A_PANEL = 1.3  # inches, at most, for the labels of its y axis
_BOLD = 1.3  # a title against plain text, in width


def plot_trends(trends: Trends, path: str | os.PathLike[str]) -> None:
    """Draw the first MOST_CASES cases that have figures, as PNG or SVG by the ending of `path`."""
    from matplotlib.figure import Figure

    from icount.report.plots import figures

    drawable = [case for case in trends.cases if case.shown]
    cases = drawable[:MOST_CASES]
    if not cases:
        raise InputError(f"nothing to draw in {path}: no case has a figure at any commit")
    metrics = [m for m in METRICS if any(m in case.shown for case in cases)]
    places = {commit.name: place for place, commit in enumerate(trends.commits)}
    with figures.styled():
        figure = Figure((5 + 3.5 * len(metrics), 0.6 + 1.7 * len(cases)), layout="constrained")
        grid = figure.subplots(len(cases), len(metrics), squeeze=False)
        for case, row in zip(cases, grid, strict=True):
            for metric, axes in zip(metrics, row, strict=True):
                if metric in case.shown:
                    _draw_series(axes, case, metric, places)
                    _draw_changes(axes, case.shown[metric], metric, places)
                    _label_axes(axes, case.shown[metric], metric, list(places))
                else:
                    axes.set_axis_off()
        legend = {
            label: handle
            for axes in figure.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=len(legend))
        figures.save_figure(figure, path)
    if len(drawable) > MOST_CASES:
        logging.getLogger(__name__).warning(
            f"{path} shows {MOST_CASES} of {len(drawable):,} cases: -k chooses others"
        )


def _draw_series(axes: "Axes", case: CaseTrends, metric: str, places: dict[str, int]) -> None:
    from icount.report.plots.figures import MUTED, VERDICT_COLORS, label, width_of

    trend = case.shown[metric]
    values = [math.nan if value is None else value for value in trend.values]
    breaks = [places[found.commit] for found in trend.breaks]
    for start, stop in pairwise([0, *breaks, len(values)]):
        axes.plot(
            range(start, stop),
            values[start:stop],
            color=_LINE,
            linewidth=1.2 if trend.method == "exact" else 0.5,
            drawstyle="steps-mid" if trend.method == "exact" else "default",
            marker="o",
            markersize=2.5 if len(values) <= 100 else 1,
            label="measured",
        )
    for place in breaks:
        axes.axvline(place - 0.5, color=MUTED, linestyle=":", label="not comparable")
    if trend.baseline is not None:
        span = breaks[-1] - 0.5 if breaks else -0.5, len(values) - 0.5
        axes.hlines(trend.baseline, *span, MUTED, "dashed", linewidth=0.8, label="baseline")
    if case.failed_at:
        # On the axis itself, where a mark cannot be read as a figure.
        axes.plot(
            [places[name] for name in case.failed_at],
            [0] * len(case.failed_at),
            "x",
            color=VERDICT_COLORS["regressed"],
            transform=axes.get_xaxis_transform(),
            clip_on=False,
            label="failed",
        )
    flags = ", ".join(trend.flags)
    axes.set_title(label(case.id, _panel_width(axes) / _BOLD - width_of(f"{flags}  ")))
    axes.set_title(flags, loc="right", color=VERDICT_COLORS["inconclusive"])


def _panel_width(axes: "Axes") -> float:
    """In inches: the least that the layout will leave it."""
    grid = axes.get_gridspec()
    assert grid is not None
    return axes.figure.bbox.width / axes.figure.dpi / grid.ncols - _BESIDE_A_PANEL


def _draw_changes(axes: "Axes", trend: Trend, metric: str, places: dict[str, int]) -> None:
    from icount.report.plots.figures import VERDICT_COLORS, width_of

    labelled: list[tuple[float, float]] = []
    for point in sorted(trend.change_points, key=lambda point: -abs(point.change or 0)):
        color = VERDICT_COLORS[point.verdict]
        name = point.verdict if point.verdict in MOVED else "step within the threshold"
        span = places[point.after], places[point.until]
        axes.axvspan(*span, color=color, alpha=0.2, linewidth=0.8, label=name)
        text = f" {wording.percent(point.change, metric)} "
        length = len(places) * width_of(text) / _panel_width(axes)
        start = span[0] - length if span[0] > length else span[1]
        room = all(start + length <= left or right <= start for left, right in labelled)
        if room and len(labelled) < _MOST_LABELS:
            labelled.append((start, start + length))
            top = axes.get_xaxis_transform()
            place, side = (span[1], "left") if start == span[1] else (span[0], "right")
            axes.text(place, 0.97, text, c=color, ha=side, va="top", transform=top, size=8)


def _label_axes(axes: "Axes", trend: Trend, metric: str, commits: Sequence[str]) -> None:
    from icount.report.plots.figures import SpacedTicks

    known = [value for value in (*trend.values, trend.baseline) if value is not None]
    low, high = min(known), max(known)
    if low and high > _WIDEST_LINEAR * low:
        axes.set(yscale="log", ylim=(low / 1.5, high * 2))
        axes.minorticks_off()
    else:
        margin = max(high - low, high * least_span(METRICS[metric])) or 1.0
        axes.set_ylim(max(low - 0.1 * margin, 0), low + 1.25 * margin)
        axes.locator_params(axis="y", nbins=4)
    axes.set_xlim(-0.5, len(commits) - 0.5)
    axes.yaxis.set_major_formatter(lambda value, _: wording.figure(metric, value))
    ticks = sorted({round(step * (len(commits) - 1) / 4) for step in range(5)})
    names = {n: clipped(wording.printable(short(commits[n])), _LONGEST_TICK) for n in ticks}
    axes.set_xticks(ticks)
    axes.tick_params(axis="x", labelsize=8)
    axes.xaxis.set_major_formatter(SpacedTicks(lambda tick: names[round(tick)], first=ticks[-1]))
    axes.set_ylabel(metric)
    axes.grid(axis="y")
