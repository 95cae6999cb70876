"""Which plots a report has, and which cases they show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from matplotlib.figure import Figure

from icount.metrics import METRICS
from icount.report.case_views import Entry, most_notable_first
from icount.report.plots.changes import change_of, changes_plot
from icount.report.plots.costs import component_plot, costs_plot
from icount.report.plots.figures import styled
from icount.report.plots.timings import timing_plot

_MOST_CASES = 24  # about a screen; the page has the same for every other case under its row

Item = TypeVar("Item")


@dataclass(frozen=True)
class Plot:
    name: str
    figure: Figure
    shown: int
    cases: int
    """How many cases have what it takes to be in it."""


def plots_of(entries: list[Entry]) -> list[Plot]:
    """A plot with nothing to show is left out."""
    ranked = most_notable_first(entries)
    compared = [e for e in ranked if any(change_of(e, metric) for metric in METRICS)]
    alone = [e for e in ranked if "" in e.sides and any(map(e.figure, METRICS))]
    timed = [(e.name, e.distribution) for e in ranked if e.distribution]
    counted = [(e.name, e.anatomy) for e in ranked if e.anatomy]
    with styled():
        return [
            *_plot("changes", changes_plot, compared),
            *_plot("costs", costs_plot, alone),
            *_plot("timings", timing_plot, timed),
            *_plot("components", component_plot, counted),
        ]


def _plot(name: str, draw: Callable[[Sequence[Item]], Figure], cases: list[Item]) -> list[Plot]:
    shown = cases[:_MOST_CASES]
    return [Plot(name, draw(shown), len(shown), len(cases))] if shown else []
