"""What one call of each case costs, by metric and by component."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from icount.metrics import METRICS
from icount.profile.components import COMPONENTS
from icount.report import wording
from icount.report.case_views import Anatomy, Entry
from icount.report.plots.figures import (
    FIRST_SIDES,
    RULE,
    SECOND_SIDES,
    SIDE_COLORS,
    case_rows,
    metric_panels,
    row_figure,
)


def costs_plot(entries: Sequence[Entry]) -> Figure:
    metrics = [m for m in METRICS if any(entry.figure(m) for entry in entries)]
    return metric_panels([e.name for e in entries], metrics, partial(_draw_costs, entries))


def _draw_costs(entries: Sequence[Entry], axes: Axes, metric: str) -> list[str]:
    figures = [entry.figure(metric) for entry in entries]
    costs = {row: figure for row, figure in enumerate(figures) if figure}
    start = min(costs.values()) / 4  # with the other margin, room for a power of ten
    axes.set_xscale("log")
    axes.set_xlim(start, 3 * max(costs.values()))
    axes.hlines(list(costs), start, list(costs.values()), color=RULE, linewidth=1.5)
    axes.plot(list(costs.values()), list(costs), "o", color=SIDE_COLORS[""], markersize=5.5)
    axes.xaxis.set_major_locator(LogLocator(numticks=5))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(partial(_cost, metric)))
    axes.set_xlabel("a call (logarithmic)")
    return ["" if figure is None else wording.figure(metric, figure) for figure in figures]


def _cost(metric: str, value: float, _: int | None) -> str:
    return wording.figure(metric, value)


_COLORS = ("#e9b44c", "#e08a5b", "#b5739d", "#7d6bb5", "#6fa8d6", "#2b6a99", "#63b59a", "#c3c9d3")
COMPONENT_COLORS = dict(zip(COMPONENTS, _COLORS, strict=True))

# In rows: a bar's offset from the middle, and its height.
_PLACES = {
    **dict.fromkeys(FIRST_SIDES, (-0.19, 0.33)),
    **dict.fromkeys(SECOND_SIDES, (0.19, 0.33)),
    "": (0.0, 0.66),
}


def component_plot(cases: Sequence[tuple[str, Anatomy]]) -> Figure:
    sides = {side for _, anatomy in cases for side in anatomy.components if side}
    figure = row_figure(len(cases), 0.36 if sides else 0.25)
    axes = figure.subplots()
    used: set[str] = set()
    for row, (_, anatomy) in enumerate(cases):
        for side, costs in anatomy.components.items():
            shares = [cost / anatomy.largest for cost in costs.values()]
            spans = [(sum(shares[:n]), share) for n, share in enumerate(shares)]
            offset, height = _PLACES[side]
            colors = [COMPONENT_COLORS[name] for name in costs]
            axes.broken_barh(spans, (row + offset - height / 2, height), facecolors=colors)
            used.update(costs)
    totals = [
        " → ".join(wording.amount(sum(costs.values())) for costs in anatomy.components.values())
        for _, anatomy in cases
    ]
    case_rows(axes, [name for name, _ in cases], totals)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    above, below = ("reference", "case") if sides - {"old", "new"} else ("old", "new")
    axes.set_xlabel(
        f"share of the larger side's instructions ({above} above, {below} below)"
        if sides
        else "share of the instructions"
    )
    keys = [Patch(color=c, label=name) for name, c in COMPONENT_COLORS.items() if name in used]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), columnspacing=1.4)
    return figure
