"""Each side's timing distribution, on a small axis of its own for each case."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from icount.report import wording
from icount.report.case_views import Distribution
from icount.report.plots.figures import MUTED, SIDE_COLORS, WIDTH, label

_COLUMNS = 3
_PANEL, _GAP, _TOP, _BOTTOM = 0.85, 0.62, 0.3, 0.7  # inches
_DOT_ROW = 0.17


def timing_plot(cases: Sequence[tuple[str, Distribution]]) -> Figure:
    rows = math.ceil(len(cases) / _COLUMNS)
    height = rows * (_PANEL + _GAP) - _GAP + _TOP + _BOTTOM
    # Laid out here, since an automatic layout of many axes takes longer than drawing them.
    figure = Figure(figsize=(WIDTH, height))
    grid = figure.add_gridspec(
        rows,
        min(len(cases), _COLUMNS),
        left=0.025,
        right=0.975,
        top=1 - _TOP / height,
        bottom=_BOTTOM / height,
        hspace=_GAP / _PANEL,
        wspace=0.16,
    )
    for number, (name, distribution) in enumerate(cases):
        axes = figure.add_subplot(grid[number])
        axes.set_title(label(name), fontsize=9, fontweight="normal")
        _draw(axes, distribution)
    sides = [side for side in SIDE_COLORS if any(side in found.sides for _, found in cases)]
    keys = [
        *(Patch(color=SIDE_COLORS[s], alpha=0.6, label=f"{s} blocks".strip()) for s in sides),
        Line2D([], [], color=MUTED, marker="o", markersize=4, linestyle="", label="a process"),
        Line2D([], [], color=MUTED, marker="|", markersize=10, linestyle="", label="median"),
    ]
    figure.legend(handles=keys, loc="lower center", ncols=len(keys))
    return figure


def _draw(axes: Axes, distribution: Distribution) -> None:
    for number, (side, histogram) in enumerate(distribution.sides.items(), 1):
        color = SIDE_COLORS[side]
        edges = np.linspace(distribution.low, distribution.high, len(histogram.heights) + 1)
        axes.stairs(histogram.heights, edges, fill=True, color=color, alpha=0.55)
        # One line of round-ended specks: as markers, a page would hold thousands of elements.
        specks = np.add.outer(histogram.processes, [0, (edges[1] - edges[0]) / 100, np.nan]).ravel()
        level = np.full_like(specks, -_DOT_ROW * number)
        axes.plot(specks, level, color=color, linewidth=3.2, solid_capstyle="round", snap=False)
        axes.plot([histogram.median] * 2, [0, 1.05], color=color, linewidth=1.2)
    axes.set_xlim(distribution.low, distribution.high)
    axes.set_ylim(-_DOT_ROW * (len(distribution.sides) + 0.8), 1.05)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=4)
    # Not `wording.scaled`, whose three digits would give close ticks the same label.
    unit, size = wording.multiple("ns", distribution.high)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value / size:g} {unit}")
