"""Rows of cells and the numbers in them, from a table as a program or a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from icount.errors import InputError
from icount.results.formats.records import case_id, known_power, quoted, unit_power

MAX_COLUMNS = 1_024
HEADER_WITHIN = 1 << 20
"""Characters. Each reader searches for its header, also in large files of other kinds."""

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 100
_MARKDOWN = re.compile(r"```\w*|\|[-:| ]+")  # a code fence, or the rule under a header
_WITH_UNIT = re.compile(r"(.*)[(\[]([^()\[\]]*)[)\]]")
_UNIT_COLUMN = re.compile(r"((execution)?time|latency)?units?")
_UNIT_IN_TITLE = re.compile(r"(?:\bin |\bunits?\W{1,4}|[(\[])([^\W\d_]+)(?![\w'])", re.IGNORECASE)
_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f'\u2019"  # and the Swiss apostrophe
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]{{1,40}}|[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{3}}){{1,12}})"
        rf"(?:[{mark}][0-9]{{0,40}})?|[{mark}][0-9]{{1,40}})(?:[eE][-+]?[0-9]{{1,3}})?"
    )
    for mark, group in _OTHER.items()
}
_PLAIN = {mark: str.maketrans(mark, ".", group + _SPACES) for mark, group in _OTHER.items()}
_DIGITS = 10  # more than a timing holds, and fewer than show a float's rounding


@dataclass(frozen=True)
class Notation:
    """How one table writes its numbers. A cell such as 1,234 cannot tell by itself."""

    mark: str
    grouped: bool
    """Some cell shows beyond doubt that the other mark stands between thousands."""
    assumed: bool
    """No cell shows the decimal mark, and the delimiter speaks against the one taken."""

    @classmethod
    def of(cls, cells: Iterable[str], delimiter: str) -> "Notation":
        marked = [cell for cell in cells if "." in cell or "," in cell]
        mark = next(filter(None, map(_only_mark, marked)), None)
        if mark:
            grouped = any(_OTHER[mark] in cell and _only_mark(cell) == mark for cell in marked)
            return cls(mark, grouped, assumed=False)
        # Spreadsheets take to semicolons because their decimal mark is the comma.
        if delimiter == ";" and any("," in cell for cell in marked):
            return cls(",", grouped=False, assumed=False)
        return cls(".", grouped=False, assumed=delimiter == ";" and bool(marked))

    def warnings(self, source: str) -> list[str]:
        text = f"{source}: a point as in 1.234 is read as the decimal mark, not as thousands"
        return [text] if self.assumed else []

    def read(self, cell: str, place: str, what: str) -> Decimal:
        if not cell:
            raise InputError(f"{place}: {what} is missing")
        if not _FORMS[self.mark].fullmatch(cell):
            mixed = f"but other cells have {self.mark!r} as their decimal mark"
            cause = mixed if _only_mark(cell) else "which is not a number"
            raise InputError(f"{place}: {what} is {quoted(cell)}, {cause}")
        other = _OTHER[self.mark]
        if other in cell and not self.grouped:
            raise InputError(
                f"{place}: {what} is {quoted(cell)}, which can be read in two ways: write "
                f"{cell.replace(other, '')} or {cell.replace(other, self.mark)}"
            )
        return Decimal(cell.translate(_PLAIN[self.mark]))

    def write(self, value: float, delimiter: str) -> str:
        """Outside a plain CSV, in a form that shows which mark it has."""
        text = spelt(value).replace(".", self.mark)
        if (self.mark, delimiter) == (".", ",") or _only_mark(text):
            return text
        return f"{text}0" if self.mark in text else f"{text}{self.mark}0"


def spelt(value: float) -> str:
    """Without an exponent."""
    return f"{Decimal(f'{value:.{_DIGITS}g}'):f}"


def _only_mark(cell: str) -> str | None:
    """The decimal mark, where the cell is a number with just one of the two."""
    marks = [mark for mark, form in _FORMS.items() if form.fullmatch(cell)]
    return marks[0] if len(marks) == 1 else None


class Row(NamedTuple):
    line: int
    last_line: int
    """Later than `line` where a quoted cell holds a line break."""
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def width(self) -> int:
        """Without the empty cells that a spreadsheet pads a row with."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width


class Heading(NamedTuple):
    word: str
    """In lower case, and only its letters and digits."""
    unit: str | None

    @classmethod
    def parse(cls, cell: str) -> "Heading":
        match = _WITH_UNIT.fullmatch(cell)
        text, unit = (match[1], match[2]) if match else (cell, None)
        return cls(re.sub(r"[\W_]", "", text.casefold()), unit)


def _first_row(text: str, starts: Callable[[list[str]], object]) -> tuple[Row, str] | None:
    """With its delimiter. Any lines above it are the table's title."""
    lines = io.StringIO(text[:HEADER_WITHIN], newline="").readlines()
    whole = lines if len(text) < HEADER_WITHIN else lines[:-1]
    filled = ((number, line) for number, line in enumerate(whole, 1) if line.strip())
    for number, line in islice(filled, _MOST_TITLE_LINES):
        for delimiter in (mark for mark in _DELIMITERS if mark in line):
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            first = Row(number, number, [cell.strip() for cell in cells])
            if starts(first.cells):
                return first, delimiter
    return None


def has_row(text: str, starts: Callable[[list[str]], object]) -> bool:
    return _first_row(text, starts) is not None


@dataclass(frozen=True)
class Sheet:
    source: str
    lines: list[str]
    """With their line ends, so that joining them gives the text back."""
    delimiter: str
    first: Row
    """The row by which the table was recognised."""

    @classmethod
    def of(cls, text: str, source: str, starts: Callable[[list[str]], object]) -> "Sheet":
        """The table whose first row `starts` accepts. Ask `has_row` first."""
        found = _first_row(text, starts)
        assert found
        first, delimiter = found
        if first.width > MAX_COLUMNS:
            raise InputError(
                f"{source}:{first.line}: the table is over the limit of {MAX_COLUMNS:,} columns"
            )
        return cls(source, io.StringIO(text, newline="").readlines(), delimiter, first)

    @cached_property
    def headings(self) -> list[Heading]:
        return [Heading.parse(cell) for cell in self.first.cells[: self.first.width]]

    def place(self, row: Row) -> str:
        return f"{self.source}:{row.line}"

    def rows(self, start: int) -> Iterator[Row]:
        """The rows from the line `start` on, without the blank ones."""
        lines = islice(self.lines, start - 1, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        line = start
        try:
            for cells in reader:
                row = Row(line, start + reader.line_num - 1, [cell.strip() for cell in cells])
                if any(row.cells) and not _MARKDOWN.fullmatch(self.lines[line - 1].strip()):
                    yield row
                line = row.last_line + 1
        except csv.Error as error:
            raise InputError(f"{self.source}:{line}: not a row of a table: {error}") from None

    def body(self) -> list[Row]:
        """The rows under the header. Files that were joined repeat it."""
        rows = [row for row in self.rows(self.first.line + 1) if row.cells != self.first.cells]
        self.check_widths(rows, self.first.width)
        return rows

    def check_widths(self, rows: Sequence[Row], width: int) -> None:
        for row in rows:
            if row.width > width:
                raise InputError(
                    f"{self.place(row)}: this row has {row.width} cells, and the table {width} "
                    f"columns. Put quotes around a name or number that holds {self.delimiter!r}"
                )
        unended = (
            rows and rows[-1].last_line == len(self.lines) and self.lines[-1][-1] not in "\r\n"
        )
        if unended and len(rows[-1].cells) < width:
            raise InputError(
                f"{self.place(rows[-1])}: the file is cut off, in cell {len(rows[-1].cells)} "
                f"of {width}"
            )

    def column(self, words: Callable[[str], object]) -> int | None:
        """The one column whose heading `words` accepts."""
        cells = self.first.cells
        found = [index for index, heading in enumerate(self.headings) if words(heading.word)]
        if len(found) > 1:
            raise InputError(
                f"{self.place(self.first)}: the columns {quoted(cells[found[0]])} and "
                f"{quoted(cells[found[1]])} stand for the same thing: rename or delete one"
            )
        return found[0] if found else None

    @cached_property
    def units(self) -> int | None:
        """The column that gives the unit of each row's times."""
        return self.column(_UNIT_COLUMN.fullmatch)

    def power(self, row: Row, column: int) -> int:
        """Of a cell's unit, by its heading or its row."""
        above = self.headings[column].unit
        stated = None if above is None else unit_power(above, self.place(self.first))
        if self.units is None:
            return self._usual_power if stated is None else stated
        if not (beside := row.cell(self.units)):
            if stated is None:
                raise InputError(
                    f"{self.place(row)}: the unit is missing: give one, or delete the row if it "
                    "holds totals"
                )
            return stated
        power = unit_power(beside, self.place(row))
        if stated not in (None, power):
            raise InputError(
                f"{self.place(row)}: the unit is {quoted(beside)}, but the column is headed "
                f"{quoted(self.first.cells[column])}: correct one of them"
            )
        return power

    @cached_property
    def _usual_power(self) -> int:
        """The operator benchmark names no unit, and means microseconds."""
        usual = unit_power("us", self.source)
        for number, title in enumerate(self.lines[: self.first.line - 1], 1):
            for unit in _UNIT_IN_TITLE.findall(title):
                if unit not in ("s", "S") and known_power(unit) not in (None, usual):
                    raise InputError(
                        f"{self.source}:{number}: the title speaks of {quoted(unit)}, but a time "
                        f"without a unit is in microseconds: end its heading in ({unit}) or (us)"
                    )
        return usual

    def name(self, row: Row, column: int) -> str:
        name = row.cell(column)
        if "\n" in name or "\r" in name:
            raise InputError(f"{self.place(row)}: a name runs past its line: close its quote")
        if not name:
            raise InputError(
                f"{self.place(row)}: the name of the case is missing: give one, or delete the row "
                "if it holds totals or units"
            )
        return case_id(name, self.place(row))

    def with_cells(self, column: int, changes: Sequence[tuple[Row, str]]) -> str:
        """The text with one cell of some rows replaced, inside any quotes and padding."""
        lines, mark = list(self.lines), self.delimiter
        for row, value in changes:
            own = lines[row.line - 1 : row.last_line]
            cells = next(csv.reader(own, delimiter=mark, skipinitialspace=True))
            # Splitting also breaks the cells that hold the delimiter between quotes.
            pieces = "".join(own).split(mark)
            start = column + "".join(cells[:column]).count(mark)
            end = start + 1 + cells[column].count(mark)
            old = mark.join(pieces[start:end])
            if row.cells[column] not in old:
                raise InputError(f"{self.place(row)}: the quotes in this row are misplaced")
            new = f'"{value}"' if mark in value and '"' not in old else value
            pieces[start:end] = [old.replace(row.cells[column], new, 1)]
            lines[row.line - 1 : row.last_line] = [mark.join(pieces)] + [""] * (len(own) - 1)
        return "".join(lines)
