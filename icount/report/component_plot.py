"""Stacked bars of where the instructions went, by component."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from icount.profile.components import COMPONENTS
from icount.report import wording
from icount.report.anatomy import Anatomy
from icount.report.figures import FIRST_SIDES, SECOND_SIDES, case_rows, row_figure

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
