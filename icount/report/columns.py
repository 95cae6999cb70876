"""Aligned text for terminals and logs. No cell is ever cut short, wrapped or read as markup."""

import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.style import Style

from icount.compare.causes import Cause
from icount.report.wording import cause_lines, printable, without_commands

_WIDEST, _WIDEST_IF_ALL_ARE_LONG = 72, 100  # as pytest's ids are
VERDICT_STYLES = {
    "regressed": "red",
    "failed": "red",
    "improved": "green",
    "inconclusive": "yellow",
}


class Cell(NamedTuple):
    text: str
    style: str = ""


def cause_rows(causes: Sequence[Cause]) -> list[Cell]:
    """Under a case's row. A line to look at is not dimmed."""
    style = "" if any(cause.function for cause in causes) else "dim"
    return [Cell(f"    {line}", style) for line in cause_lines(causes)]


def column_width(lengths: Sequence[int]) -> int:
    """A cell far longer than most pushes its own row out, and leaves the others alone."""
    room = min(2 * statistics.median_low(lengths), _WIDEST_IF_ALL_ARE_LONG)
    return min(max(lengths), max(_WIDEST, room))


class Page:
    """Lines of text, with footnotes that are numbered as they are met."""

    def __init__(self, color: bool) -> None:
        self._color = color
        self._lines: list[str] = []
        self._footnotes: dict[str, int] = {}

    def __str__(self) -> str:
        return without_commands("\n".join(self._lines).strip("\n")) + "\n"

    def line(self, text: str, style: str = "") -> None:
        self._lines.append(self._styled(printable(text), style))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def block(self, title: str, text: str, style: str = "") -> None:
        self.gap()
        self.line(title, style)
        for line in text.split("\n"):
            self.line(f"    {line.expandtabs()}".rstrip())
        self.gap()

    def marks(self, notes: Iterable[str]) -> str:
        numbers = (self._footnotes.setdefault(note, len(self._footnotes) + 1) for note in notes)
        return "".join(f" [{number}]" for number in dict.fromkeys(numbers))

    def footnotes(self) -> None:
        self.gap()
        for note, number in self._footnotes.items():
            self.line(f"[{number}] {note}")
        self.gap()

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[Cell] | Cell]) -> None:
        """A heading that starts with `>` aligns right. A lone cell spans its row.

        A column without any text is left out.
        """
        body = [
            row if isinstance(row, Cell) else [Cell(printable(c.text), c.style) for c in row]
            for row in rows
        ]
        full = [row for row in body if not isinstance(row, Cell)]
        head = [Cell(heading.removeprefix(">"), "bold") for heading in headings]
        widths = {
            index: column_width([cell_len(row[index].text) for row in (head, *full)])
            for index in range(len(head))
            if any(row[index].text for row in full)
        }
        for row in (head, *body) if body else ():
            if isinstance(row, Cell):
                self.line(*row)
                continue
            parts = []
            for index, width in widths.items():
                text, pad = self._styled(*row[index]), " " * (width - cell_len(row[index].text))
                parts.append(pad + text if headings[index].startswith(">") else text + pad)
            self._lines.append("  ".join(parts).rstrip())

    def _styled(self, text: str, style: str) -> str:
        if not (self._color and style):
            return text
        return Style.parse(style).render(text, color_system=ColorSystem.STANDARD)
