"""PyTorch's pr_time benchmarks: rows of name, metric, count and margin, without a header.

A file of results, as opposed to expected counts, has no margins.
"""

from icount.errors import InputError
from icount.metrics import Threshold
from icount.results.environment import Counting, Environment
from icount.results.formats.records import Reading, Record, figure, quoted
from icount.results.formats.sheet import Notation, Row, Sheet, has_row
from icount.results.run import Count, Result

_NAME, _METRIC, _COUNT, _MARGIN = range(4)
COUNTS = _USUAL, _WHOLE_RUN = "compile_time_instruction_count", "instruction_count"
# Hardware counters took these, so they must not be compared with Callgrind's priced counts.
COUNTING = Counting(engine="pr_time", pricing="none", dispatch="unknown", allocator="unknown")
_WIDEST_MARGIN = 100


def recognises(text: str) -> bool:
    return has_row(text, _has_metric)


def read(text: str, source: str) -> Reading:
    sheet = Sheet.of(text, source, _has_metric)
    rows = list(sheet.rows(_first_line(sheet)))
    margins = any(row.cell(_MARGIN) for row in rows)
    sheet.check_widths(rows, _MARGIN + margins)
    numbers = [row.cell(_COUNT) for row in rows] + [_margin(row)[0] for row in rows]
    notation = Notation.of(numbers, sheet.delimiter)
    records = [Record(sheet.place(row), _result(sheet, row, notation, margins)) for row in rows]
    return Reading(records, Environment(counting=COUNTING), warnings=notation.warnings(source))


def id_of(name: str, metric: str) -> str:
    return name if metric == _USUAL else f"{name}[metric={metric}]"


def _has_metric(cells: list[str]) -> bool:
    return len(cells) > _METRIC and cells[_METRIC].casefold() in COUNTS


def _first_line(sheet: Sheet) -> int:
    """With no header to go by, a row that has a count is data, however damaged its metric."""
    counted = (row.line for row in sheet.rows(1) if row.cell(_COUNT).isdigit())
    return min(next(counted, sheet.first.line), sheet.first.line)


def _margin(row: Row) -> tuple[str, int]:
    """Its number, and what takes that to per cent."""
    cell = row.cell(_MARGIN)
    return (cell[:-1].rstrip(), 1) if cell.endswith("%") else (cell, 100)


def _result(sheet: Sheet, row: Row, notation: Notation, margins: bool) -> Result:
    place, name = sheet.place(row), sheet.name(row, _NAME)
    if not _has_metric(row.cells):
        raise InputError(
            f"{place}: the metric is {quoted(row.cell(_METRIC))}, not {_USUAL} or {_WHOLE_RUN}"
        )
    what = f"the count of {quoted(name)}"
    count = figure(notation.read(row.cell(_COUNT), place, what), place, what)
    if not count.is_integer():
        raise InputError(f"{place}: {what} is {quoted(row.cell(_COUNT))}, not a whole number")
    threshold = None
    if margins:
        what, (cell, scale) = f"the margin of {quoted(name)}", _margin(row)
        percent = notation.read(cell, place, what) * scale
        if not 0 <= percent <= _WIDEST_MARGIN:
            raise InputError(
                f"{place}: {what} is {quoted(row.cell(_MARGIN))}, and must lie between 0 and 1: "
                "0.015 means 1.5%"
            )
        threshold = f"instructions={Threshold(abs(float(percent)), '%')}"
    return Result(
        id=id_of(name, row.cell(_METRIC).casefold()),
        instructions=Count(per_call=count),
        threshold=threshold,
    )
