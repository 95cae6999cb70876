"""What one call of each case costs, by metric and by component."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator

from icount.profile.symbols import COMPONENTS
from icount.report import findings, wording
from icount.report.breakdown import Breakdown
from icount.report.case_views import CaseView
from icount.report.plots.figures import (
    RULE,
    SIDE_BARS,
    SIDE_COLORS,
    SpacedTicks,
    add_legend,
    case_rows,
    metric_panels,
    row_figure,
    share_axis,
)

_COLORS = ("#e9b44c", "#e08a5b", "#b5739d", "#7d6bb5", "#6fa8d6", "#2b6a99", "#63b59a", "#c3c9d3")
COMPONENT_COLORS = dict(zip(COMPONENTS, _COLORS, strict=True))


def costs_plot(views: Sequence[CaseView], width: float) -> Figure:
    metrics = [m for m in findings.headlines() if any(view.figure(m) for view in views)]
    return metric_panels(width, [v.name for v in views], metrics, partial(_draw_costs, views))


def _draw_costs(views: Sequence[CaseView], axes: Axes, metric: str) -> list[str]:
    figures = [view.figure(metric) for view in views]
    costs = {row: figure for row, figure in enumerate(figures) if figure}
    start = min(costs.values()) / 4  # with the other margin, room for a power of ten
    axes.set_xscale("log")
    axes.set_xlim(start, 3 * max(costs.values()))
    axes.hlines(list(costs), start, list(costs.values()), color=RULE, linewidth=1.5)
    axes.plot(list(costs.values()), list(costs), "o", color=SIDE_COLORS[""], markersize=5.5)
    axes.xaxis.set_major_locator(LogLocator(numticks=5))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(SpacedTicks(partial(wording.figure, metric)))
    axes.set_xlabel("a call (logarithmic)")
    return ["" if figure is None else wording.figure(metric, figure) for figure in figures]


def component_plot(cases: Sequence[tuple[str, Breakdown]], width: float) -> Figure:
    sides = {side for _, breakdown in cases for side in breakdown.components if side}
    names = [name for name, _ in cases]
    totals = [
        " → ".join(wording.amount(sum(costs.values())) for costs in breakdown.components.values())
        for _, breakdown in cases
    ]
    figure = row_figure(width, names, totals, 0.36 if sides else 0.25)
    axes = figure.subplots()
    used: set[str] = set()
    for row, (_, breakdown) in enumerate(cases):
        for side, costs in breakdown.components.items():
            shares = [cost / breakdown.largest for cost in costs.values()]
            spans = [(sum(shares[:n]), share) for n, share in enumerate(shares)]
            offset, height = SIDE_BARS[side]
            colors = [COMPONENT_COLORS[name] for name in costs]
            axes.broken_barh(spans, (row + offset - height / 2, height), facecolors=colors)
            used.update(costs)
    above, below = ("reference", "case") if sides - {"old", "new"} else ("old", "new")
    share_axis(
        axes,
        f"share of the larger side's instructions ({above} above, {below} below)"
        if sides
        else "share of the instructions",
    )
    case_rows(axes, width, names, totals)
    keys = [Patch(color=c, label=name) for name, c in COMPONENT_COLORS.items() if name in used]
    add_legend(figure, keys)
    return figure
