"""What every matplotlib plot shares: its look, plain-text labels, and saving as PNG or SVG.

Importing this module imports matplotlib, so the rest of icount does so only when it draws.
"""

import contextlib
import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from icount.errors import InputError
from icount.files import write_atomically
from icount.report.wording import clipped, printable

INK, MUTED, RULE = "#1f2733", "#667085", "#e3e7ed"
VERDICT_COLORS = {
    "regressed": "#c8372d",
    "improved": "#12806a",
    "inconclusive": "#c58511",
    "unchanged": "#7a8699",
}
_FIRST_SIDES, _SECOND_SIDES = ("old", "reference"), ("new", "case")
SIDE_COLORS = {
    **dict.fromkeys(_FIRST_SIDES, "#8f99a8"),
    **dict.fromkeys((*_SECOND_SIDES, ""), "#2f6fde"),
}
SIDE_BARS = {
    **dict.fromkeys(_FIRST_SIDES, (-0.19, 0.33)),
    **dict.fromkeys(_SECOND_SIDES, (0.19, 0.33)),
    "": (0.0, 0.66),
}
"""In rows: a bar's offset from the middle, and its height."""
WIDTH = 11.0  # inches

_LONGEST_LABEL = 44
_STYLE = {
    "text.parse_math": False,  # a `$` in a name is text
    "svg.fonttype": "none",  # text can then be searched, and needs no glyph of matplotlib's
    "svg.hashsalt": "icount",  # the same plot gives the same bytes
    "savefig.dpi": 150,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "grid.color": RULE,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.color": RULE,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}
_NO_METADATA = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "png": {"Software": None},
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Build figures inside this. It sets the user's own matplotlibrc aside, and restores it."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def label(name: str) -> str:
    """A case's name, short enough for an axis."""
    return clipped(printable(name), _LONGEST_LABEL)


def row_figure(rows: int, inches_a_row: float) -> Figure:
    return Figure(figsize=(WIDTH, 1.15 + rows * inches_a_row), layout="constrained")


def case_rows(axes: Axes, names: Sequence[str], figures: Sequence[str]) -> None:
    """One row for each of `figures`, which stand on the right. The first is at the top."""
    axes.set_ylim(len(figures) - 0.5, -0.5)
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for row, text in enumerate(figures):
        place = axes.get_yaxis_transform()
        axes.annotate(text, (1, row), (8, 0), place, "offset points", va="center", color=MUTED)


def metric_panels(
    names: Sequence[str], metrics: Sequence[str], draw: Callable[[Axes, str], list[str]]
) -> Figure:
    """One row a case and one panel a metric. `draw` fills a panel, and gives its rows' figures."""
    figure = row_figure(len(names), 0.25)
    panels = figure.subplots(1, len(metrics), squeeze=False, gridspec_kw={"wspace": 0.05})[0]
    for axes, metric in zip(panels, metrics, strict=True):
        case_rows(axes, names if axes is panels[0] else [], draw(axes, metric))
        axes.set_title(metric)
        axes.grid(axis="x")
    return figure


def figure_bytes(figure: Figure, format: str) -> bytes:
    drawn = io.BytesIO()
    with styled():
        figure.savefig(drawn, format=format, metadata=_NO_METADATA[format])
    return drawn.getvalue()


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """As PNG or SVG, by the ending of `path`."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in _NO_METADATA:
        raise InputError(f"cannot write {path}: a plot's name must end in .png or .svg")
    write_atomically(path, figure_bytes(figure, format))
