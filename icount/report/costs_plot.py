"""What one call of each case of a run costs, in a panel for each metric."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from icount.report import wording
from icount.report.entries import Entry
from icount.report.figures import RULE, SIDE_COLORS, metric_panels
from icount.thresholds import METRICS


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
