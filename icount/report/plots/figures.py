"""What every matplotlib plot shares: its look, plain-text labels, and saving as PNG or SVG.

Importing this module imports matplotlib, so the rest of icount does so only when it draws.
"""

import contextlib
import functools
import io
import math
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Formatter

from icount.errors import InputError
from icount.files import write_atomically
from icount.report.wording import clipped, printable

INK, MUTED, RULE, BAND, PAPER = "#1f2733", "#667085", "#e3e7ed", "#e8ecf2", "#ffffff"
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
WIDE, NARROW = 11.0, 4.0
"""In inches: for a desk, and for a phone."""
LINE = 0.15  # inches, of text

_FONT_SIZE = 9
_POINTS = 72  # in an inch
_NAMES = {WIDE: (3.3, 2), NARROW: (1.5, 4)}  # the inches and the lines that a name may take
_FIGURES = {WIDE: 4.0, NARROW: 1.0}  # the inches for the text to the right of a row
_BETWEEN_TICKS = 0.08  # inches
_AFTER_PUNCTUATION = re.compile(r"(?<=[ ,/\[_.])(?!\d)|(?<=[ \[])")
_STYLE = {
    "text.parse_math": False,  # a `$` in a name is text
    "svg.fonttype": "none",  # text can then be searched, and needs no glyph of matplotlib's
    "svg.hashsalt": "icount",  # the same plot gives the same bytes
    "savefig.dpi": 150,
    "font.size": _FONT_SIZE,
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


@functools.cache
def _character_width(character: str) -> float:
    font = FontProperties(family="DejaVu Sans", size=_FONT_SIZE)
    two, one = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")  # alone, a space has no width
    )
    return (two - one) / _POINTS


def width_of(text: str) -> float:
    """Of one line, in inches."""
    return sum(map(_character_width, text))


def label(name: str, inches: float, most_lines: int = 1) -> str:
    """Wrapped before it is clipped, since ids often differ only in their middle."""
    text = printable(name)
    for length in range(min(len(text), 60 * most_lines), 2, -1):
        if len(lines := _wrapped(clipped(text, length), inches)) <= most_lines:
            return "\n".join(lines)
    return text


def _wrapped(text: str, inches: float) -> list[str]:
    lines = [""]
    for word in _AFTER_PUNCTUATION.split(text):
        for piece in [word] if width_of(word) <= inches else word:
            if width_of(lines[-1] + piece) > inches:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


class SpacedTicks(Formatter):
    """Labels for an x axis. One that would touch another is left out, and `first` is kept."""

    def __init__(
        self, text: Callable[[float], str], first: float = 0.0, overhang: float = math.inf
    ) -> None:
        """A label may reach `overhang` inches beyond the ends of the axis."""
        self._text, self._first, self._overhang = text, first, overhang

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self._text(x)

    def format_ticks(self, values: list[float]) -> list[str]:
        axes: Axes = self.axis.axes  # type: ignore[union-attr]
        to_inches = axes.get_xaxis_transform() + axes.figure.dpi_scale_trans.inverted()
        low, high = axes.get_xlim()
        start, end = (to_inches.transform((limit, 0))[0] for limit in (low, high))
        taken = [(-math.inf, start - self._overhang), (end + self._overhang, math.inf)]
        labels = {}
        inside = (value for value in values if low <= value <= high or math.isclose(value, high))
        for value in sorted(inside, key=lambda value: abs(value - self._first)):
            middle = to_inches.transform((value, 0))[0]
            half = (width_of(self(value)) + _BETWEEN_TICKS) / 2
            if all(middle + half <= left or right <= middle - half for left, right in taken):
                taken.append((middle - half, middle + half))
                labels[value] = self(value)
        return [labels.get(value, "") for value in values]


def row_figure(
    width: float, names: Sequence[str], figures: Sequence[str], inches_a_row: float, stack: int = 1
) -> Figure:
    """Tall enough for the longest of the texts that `case_rows` will write, `stack` times over."""
    texts = [*_name_labels(names, width), *_figure_labels(figures, width)]
    row = max(inches_a_row, 0.08 + LINE * max(len(text.split("\n")) for text in texts))
    legend = 0.4 if width == WIDE else 0.8
    return Figure(figsize=(width, legend + stack * (0.75 + len(names) * row)), layout="constrained")


def _name_labels(names: Sequence[str], width: float) -> list[str]:
    return [label(name, *_NAMES[width]) for name in names]


def _figure_labels(figures: Sequence[str], width: float) -> list[str]:
    return ["\n".join(_wrapped(text, _FIGURES[width])) for text in figures]


def case_rows(axes: Axes, width: float, names: Sequence[str], figures: Sequence[str]) -> None:
    """One row for each of `figures`, which stand on the right. The first is at the top."""
    axes.set_ylim(len(figures) - 0.5, -0.5)
    axes.set_yticks(range(len(names)), _name_labels(names, width))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for row, text in enumerate(_figure_labels(figures, width)):
        place = axes.get_yaxis_transform()
        axes.annotate(text, (1, row), (8, 0), place, "offset points", va="center", color=MUTED)
    if width == NARROW:
        axes.set_xlabel("\n".join(_wrapped(axes.get_xlabel(), width - _NAMES[width][0])))


def share_axis(axes: Axes, title: str) -> None:
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(SpacedTicks("{:.0%}".format, first=1))
    axes.set_xlabel(title)


def add_legend(figure: Figure, keys: Sequence[Artist]) -> None:
    columns = len(keys) if figure.get_figwidth() > NARROW else 2
    figure.legend(handles=keys, loc="outside lower center", ncols=columns, columnspacing=1.4)


def metric_panels(
    width: float,
    names: Sequence[str],
    metrics: Sequence[str],
    draw: Callable[[Axes, str], list[str]],
) -> Figure:
    """One row a case and one panel a metric. `draw` fills a panel, and gives its rows' figures."""
    rows, columns = (1, len(metrics)) if width == WIDE else (len(metrics), 1)
    figure = row_figure(width, names, [], 0.25, rows)
    panels = figure.subplots(rows, columns, squeeze=False, gridspec_kw={"wspace": 0.05})
    for axes, metric in zip(panels.flat, metrics, strict=True):
        case_rows(axes, width, names if axes in panels[:, 0] else [], draw(axes, metric))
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
