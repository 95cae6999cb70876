"""The changes or ratios of a comparison: a forest plot, and bars for each further metric."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from icount.compare.model import Change
from icount.metrics import Threshold
from icount.report import findings
from icount.report.case_views import CaseView
from icount.report.plots.figures import (
    BAND,
    MUTED,
    SIDE_BARS,
    SIDE_COLORS,
    VERDICT_COLORS,
    SpacedTicks,
    add_legend,
    case_rows,
    metric_panels,
    row_figure,
    share_axis,
)

_LINEAR_UP_TO = 0.5  # beyond it, one large change would flatten all the others
_LINEAR_CORE = 0.1
_LOG_MARGIN = 1.4
_NARROWEST = 0.01
_NEAR_ZERO = 1e-9 - 1  # as a change


def changes_plot(views: Sequence[CaseView], width: float) -> Figure:
    across = views[0].reference
    metrics = [m for m in findings.headlines(across) if any(change_of(view, m) for view in views)]
    figure = metric_panels(width, [v.name for v in views], metrics, partial(_draw_changes, views))
    drawn = [change for m in metrics for view in views if (change := change_of(view, m))]
    keys: list[Artist] = [
        Line2D([], [], marker="o", color=color, label=findings.term(verdict, across))
        for verdict, color in VERDICT_COLORS.items()
        if any(change.verdict == verdict and (change.gates or not across) for change in drawn)
    ]
    if not all(change.gates for change in drawn):
        hollow = "shown, decides no verdict"
        keys.append(Line2D([], [], marker="o", color=MUTED, markerfacecolor="white", label=hollow))
    if any(change.threshold for change in drawn):
        keys.append(Patch(color=BAND, label="within the threshold"))
    add_legend(figure, keys)
    return figure


def further_plot(metric: str, views: Sequence[CaseView], width: float) -> Figure:
    """Both figures as bars, since these metrics often start from zero, which has no ratio."""
    names, changes = [view.name for view in views], [view.further[metric] for view in views]
    texts = [findings.movement(metric, change, "→") for change in changes]
    figure = row_figure(width, names, texts, 0.36)
    axes = figure.subplots()
    first, second = ("reference", "case") if views[0].reference else ("old", "new")
    for row, change in enumerate(changes):
        larger = max(change.old, change.new) or 1.0
        color = VERDICT_COLORS[change.verdict] if change.gates else SIDE_COLORS[second]
        for side, value, fill in (
            (first, change.old, SIDE_COLORS[first]),
            (second, change.new, color),
        ):
            offset, height = SIDE_BARS[side]
            axes.barh(row + offset, value / larger, height, color=fill)
    share_axis(axes, f"share of the larger side's {metric} ({first} above, {second} below)")
    case_rows(axes, width, names, texts)
    return figure


def change_of(view: CaseView, metric: str) -> Change | None:
    """Only where it can be drawn: there is no ratio to zero, or between different things."""
    change = view.changes.get(metric)
    return change if change and change.change is not None else None


def _draw_changes(views: Sequence[CaseView], axes: Axes, metric: str) -> list[str]:
    texts, ends = [], [-_NARROWEST, _NARROWEST]
    for row, view in enumerate(views):
        change = change_of(view, metric)
        texts.append(findings.size(change, metric) if change else "")
        if change is None or change.change is None:
            continue
        color = MUTED if view.reference and not change.gates else VERDICT_COLORS[change.verdict]
        if band := _band(change):
            axes.barh(row, band[1] - band[0], 1, band[0], color=BAND, linewidth=0, zorder=0)
            ends += [max(band[0], -_LINEAR_CORE), min(band[1], _LINEAR_CORE)]
        if change.low is not None and change.high is not None:
            axes.hlines(row, change.low, change.high, color=color, linewidth=1.8)
            ends += [change.low, change.high]
        face = color if change.gates else "white"
        axes.plot(change.change, row, "o", color=color, markerfacecolor=face, markersize=5.5)
        ends.append(change.change)
    axes.axvline(0, color=MUTED, linewidth=0.8, zorder=1)
    (_ratio_scale if views[0].reference else _scale)(axes, min(ends), max(ends))
    return texts


def _band(change: Change) -> tuple[float, float] | None:
    if not change.threshold:
        return None
    threshold = Threshold.parse(change.threshold)
    if threshold.absolute:
        return (
            (-threshold.amount / change.old, threshold.amount / change.old) if change.old else None
        )
    return 1 / (1 + threshold.fraction) - 1, threshold.fraction


def _scale(axes: Axes, low: float, high: float) -> None:
    if max(-low, high) <= _LINEAR_UP_TO:
        axes.set_xlim(low - 0.06 * (high - low), high + 0.06 * (high - low))
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
        axes.set_xlabel("change, new against old")
    else:
        axes.set_xscale("symlog", linthresh=_LINEAR_CORE)
        axes.set_xlim(_LOG_MARGIN * low, _LOG_MARGIN * high)
        axes.set_xticks([0, *(-tick for tick in _decades(-low)[:1]), *_decades(high)])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel(f"change (logarithmic beyond ±{_LINEAR_CORE:.0%})")
    axes.xaxis.set_major_formatter(
        SpacedTicks(lambda value: f"{100 * value:+,.10g}%" if round(value, 9) else "0")
    )


def _ratio_scale(axes: Axes, low: float, high: float) -> None:
    """Half the time lies as far from the reference as twice the time."""
    ends = np.log1p([max(low, _NEAR_ZERO), high])
    ends += 0.06 * (ends[1] - ends[0]) * np.array([-1, 1])
    axes.set_xlim(*np.expm1(ends))
    axes.set_xscale("function", functions=(lambda x: np.log1p(np.maximum(x, _NEAR_ZERO)), np.expm1))
    first, last = np.exp(ends)
    locator = LogLocator(2, numticks=6) if last > 4 * first else MaxNLocator(5, steps=[1, 2, 5, 10])
    ticks = [tick for tick in {1.0, *locator.tick_values(first, last)} if first <= tick <= last]
    axes.set_xticks([tick - 1 for tick in ticks])
    axes.xaxis.set_major_formatter(SpacedTicks(lambda change: f"{1 + change:.4g}x"))
    axes.set_xlabel("ratio to the reference (logarithmic)")


def _decades(end: float) -> list[float]:
    """From 10% up to `end`: few enough for their labels to stay apart."""
    powers = range(math.floor(math.log10(_LOG_MARGIN * end)), -2, -1)
    return [
        10.0**power for power in powers[:: 1 if len(powers) < 4 else math.ceil(len(powers) / 2)]
    ]
