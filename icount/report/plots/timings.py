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
from icount.report.plots.figures import LINE, MUTED, SIDE_COLORS, WIDE, SpacedTicks, label

_COLUMNS = 3
_PANEL, _TITLE, _TICKS, _MARGIN, _LEGEND_ROW = 0.85, 0.15, 0.32, 0.25, 0.22  # inches
_DOT_ROW = 0.17


def timing_plot(cases: Sequence[tuple[str, Distribution]], width: float) -> Figure:
    columns, legend_rows = (min(len(cases), _COLUMNS), 1) if width == WIDE else (1, 2)
    rows, panel_width = math.ceil(len(cases) / columns), width / columns - 2 * _MARGIN
    titles = [label(name, panel_width, 2) for name, _ in cases]
    top = _TITLE + LINE * max(len(title.split("\n")) for title in titles)
    legend = _LEGEND_ROW * (legend_rows + 0.7)
    height = rows * (top + _PANEL + _TICKS) + legend
    # Laid out here, since an automatic layout of many axes takes longer than drawing them.
    figure = Figure(figsize=(width, height))
    grid = figure.add_gridspec(
        rows,
        columns,
        left=_MARGIN / width,
        right=1 - _MARGIN / width,
        top=1 - top / height,
        bottom=(_TICKS + legend) / height,
        hspace=(top + _TICKS) / _PANEL,
        wspace=2 * _MARGIN / panel_width,
    )
    for number, (_, distribution) in enumerate(cases):
        axes = figure.add_subplot(grid[number])
        axes.set_title(titles[number], fontsize=9, fontweight="normal")
        _draw(axes, distribution)
    sides = [side for side in SIDE_COLORS if any(side in found.sides for _, found in cases)]
    keys = [
        *(Patch(color=SIDE_COLORS[s], alpha=0.6, label=f"{s} blocks".strip()) for s in sides),
        Line2D([], [], color=MUTED, marker="o", markersize=4, linestyle="", label="a process"),
        Line2D([], [], color=MUTED, marker="|", markersize=10, linestyle="", label="median"),
    ]
    figure.legend(handles=keys, loc="lower center", ncols=math.ceil(len(keys) / legend_rows))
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
    axes.xaxis.set_major_formatter(
        SpacedTicks(lambda value: f"{value / size:g} {unit}", overhang=_MARGIN)
    )
