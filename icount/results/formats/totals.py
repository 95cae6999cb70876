"""Rows of a table that sum up its other rows, and so must not pass for cases."""

import math
import re
import statistics
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from icount.errors import InputError
from icount.results.formats.records import quoted


class Entry(NamedTuple):
    place: str
    name: str
    figure: float
    cell: Decimal
    """The figure as it was written, which shows how it was rounded."""


_SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {
    r"(.+ |sub-?)?totals?( .+)?|sum|overall": sum,
    r"mean|average|avg|overall": statistics.fmean,
    r"geo(metric)?[ _-]?mean|overall": statistics.geometric_mean,
    r"median": statistics.median,
    r"min(imum)?": min,
    r"max(imum)?": max,
}
_ANY = re.compile("|".join(_SUMMARIES))
# As people and spreadsheets write them. A case may well be called `total`, `sum` or `Mean`.
_NEVER_A_CASE = re.compile(r"(?=[A-Z])(?i:(grand |sub-?)?totals?|average|geo(metric )?mean):?")
_CLOSE = 0.002  # figures of two digits would else fit by chance
_MOST_CHECKED = 20  # each takes a pass over the table, and one that sums up comes early or last


def refuse_totals(entries: Sequence[Entry]) -> None:
    """By its name alone, or by a name and a figure that fit the rows above it or all others."""
    for entry in entries:
        if _NEVER_A_CASE.fullmatch(entry.name):
            raise _refusal(entry)
    named = [index for index, entry in enumerate(entries) if _ANY.fullmatch(_word(entry))]
    for index in sorted({*named[:_MOST_CHECKED], *named[-_MOST_CHECKED:]}):
        others = [*entries[:index], *entries[index + 1 :]]
        if _sums_up(entries[index], entries[:index]) or _sums_up(entries[index], others):
            raise _refusal(entries[index])


def _word(entry: Entry) -> str:
    return entry.name.casefold().strip("*: ")


def _sums_up(entry: Entry, others: Sequence[Entry]) -> bool:
    figures = [other.figure for other in others]
    if len(figures) < 2:
        return False
    for words, summary in _SUMMARIES.items():
        if re.fullmatch(words, _word(entry)):
            slack = _rounding(entry) + math.fsum(map(_rounding, others)) * (summary is sum)
            if abs(summary(figures) - entry.figure) <= min(slack, _CLOSE * entry.figure):
                return True
    return False


def _rounding(entry: Entry) -> float:
    last_digit = Decimal(1).scaleb(int(entry.cell.as_tuple().exponent))
    return entry.figure * max(float(last_digit / entry.cell) / 2, 1e-12)


def _refusal(entry: Entry) -> InputError:
    return InputError(
        f"{entry.place}: {quoted(entry.name)} is a row of totals: delete it, or rename it if it "
        "is a case"
    )
