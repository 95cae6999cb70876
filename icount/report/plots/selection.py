"""Which plots a report has, and which cases they show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from matplotlib.figure import Figure

from icount.compare.model import Change
from icount.report import findings
from icount.report.case_views import CaseView, most_notable_first
from icount.report.plots.changes import change_of, changes_plot, further_plot
from icount.report.plots.costs import component_plot, costs_plot
from icount.report.plots.figures import NARROW, WIDE, styled
from icount.report.plots.timings import timing_plot

_MOST_CASES = 24  # about a screen; the page has the same for every other case under its row

Item = TypeVar("Item")


@dataclass(frozen=True)
class Plot:
    name: str
    """Of its file. The plot of a further metric has that metric's name."""
    figure: Figure
    narrow: Figure
    """The same, laid out for a phone."""
    shown: int
    cases: int
    """How many cases have what it takes to be in it."""


def plots_of(views: list[CaseView]) -> list[Plot]:
    """A plot with nothing to show is left out."""
    ranked, headlines = most_notable_first(views), findings.headlines()
    compared = [v for v in ranked if any(change_of(v, metric) for metric in headlines)]
    alone = [v for v in ranked if "" in v.sides and any(map(v.figure, headlines))]
    timed = [(v.name, v.distribution) for v in ranked if v.distribution]
    counted = [(v.name, v.breakdown) for v in ranked if v.breakdown and v.breakdown.components]
    with styled():
        return [
            *_plot("changes", changes_plot, compared),
            *(plot for metric in findings.metrics() for plot in _further_plot(metric, views)),
            *_plot("costs", costs_plot, alone),
            *_plot("timings", timing_plot, timed),
            *_plot("components", component_plot, counted),
        ]


def _further_plot(metric: str, views: list[CaseView]) -> list[Plot]:
    found = [view for view in views if metric in view.further]
    if not any(view.reference for view in found):
        found.sort(key=lambda view: _size(view.further[metric]), reverse=True)
    return _plot(metric, partial(further_plot, metric), found)


def _size(change: Change) -> tuple[float, float]:
    """Growth from zero outranks any ratio."""
    from_zero = change.new and not change.old
    return math.inf if from_zero else abs(change.change or 0), change.new


def _plot(
    name: str, draw: Callable[[Sequence[Item], float], Figure], cases: list[Item]
) -> list[Plot]:
    shown = cases[:_MOST_CASES]
    return (
        [Plot(name, draw(shown, WIDE), draw(shown, NARROW), len(shown), len(cases))]
        if shown
        else []
    )
