"""Numbers as spreadsheets write them: 1,234.5 or 1.234,5 or 1 234,5."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from icount.errors import InputError
from icount.formats.entries import quoted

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
