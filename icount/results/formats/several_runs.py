"""A table with a column for each run, and perhaps one for the baseline that they replace.

It is read as one run of the means. Each time keeps its cells, so the columns can be had back.
"""

import re
import statistics

from pydantic import Field

from icount.errors import InputError
from icount.results.formats.records import Reading, Record, Shape, checked, figure, quoted
from icount.results.formats.sheet import Heading, Notation, Sheet, has_row
from icount.results.formats.totals import Entry, refuse_totals
from icount.results.run import Positive, Result, Run, Timing

BASELINE = "baseline"

_NAME = re.compile(r"casename|case|name|benchmark")
_RUN = re.compile(r"(?:r|run)([0-9]{1,6})")
_BASELINE = re.compile(r"baseline|baselineold|oldbaseline|old|before|expected")
_NO_MEASUREMENT = re.compile(r"benchmarking.*|tag|runbackward|avg|average|mean|speedup|")


class _Cells(Shape):
    runs_ns: dict[str, Positive] = Field(min_length=1)
    baseline_ns: Positive | None = None


def recognises(text: str) -> bool:
    return has_row(text, _is_header)


def read(text: str, source: str) -> Reading:
    sheet = Sheet.of(text, source, _is_header)
    name = sheet.column(_NAME.fullmatch)
    assert name is not None
    columns, rows = _columns(sheet, name), sheet.body()
    numbers = (row.cell(column) for row in rows for column in columns.values())
    notation = Notation.of(numbers, sheet.delimiter)
    records, entries = [], []
    for row in rows:
        place, id, times = sheet.place(row), sheet.name(row, name), {}
        for label, column in columns.items():
            what = f"{quoted(sheet.first.cells[column])} of {quoted(id)}"
            value = notation.read(row.cell(column), place, what)
            times[label] = figure(value, place, what, sheet.power(row, column))
        entries.append(Entry(place, id, times[label], value))  # by the last run
        baseline = times.pop(BASELINE, None)
        mean = statistics.fmean(times.values())
        time = Timing.model_validate({"median_ns": mean, "runs_ns": times, "baseline_ns": baseline})
        records.append(Record(place, Result(id=id, time=time)))
    refuse_totals(entries)
    unread = _unread(sheet, {name, sheet.units, *columns.values()})
    return Reading(records, warnings=[*notation.warnings(source), *unread])


def split(run: Run, source: str) -> dict[str, Run]:
    """The columns by their labels, the baseline first. Empty where the run is not such a table."""
    rows = []
    for case in run.cases:
        if not case.time or "runs_ns" not in (case.time.model_extra or {}):
            return {}
        cells = checked(_Cells, case.time.model_extra, f"{source}: case {quoted(case.id)}: time")
        old = {BASELINE: cells.baseline_ns} if cells.baseline_ns else {}
        rows.append((case, old | cells.runs_ns))
    columns: dict[str, list[Result]] = {}
    for case, times in rows:
        for label, time in times.items():
            if label != BASELINE and not _RUN.fullmatch(label):
                raise InputError(f"{source}: case {quoted(case.id)}: {quoted(label)} names no run")
            result = case.model_copy(update={"time": Timing(median_ns=time)})
            columns.setdefault(label, []).append(result)
    return {label: run.model_copy(update={"cases": cases}) for label, cases in columns.items()}


def _is_header(cells: list[str]) -> bool:
    words = [Heading.parse(cell).word for cell in cells]
    return any(map(_NAME.fullmatch, words)) and any(map(_RUN.fullmatch, words))


def _columns(sheet: Sheet, name: int) -> dict[str, int]:
    headings = sheet.headings
    found = {BASELINE: sheet.column(_BASELINE.fullmatch)}
    numbered = {(int(m[1]), m[0]) for heading in headings if (m := _RUN.fullmatch(heading.word))}
    found |= {label: sheet.column(label.__eq__) for _, label in sorted(numbered)}
    columns = {label: column for label, column in found.items() if column is not None}
    bare = [column for column in columns.values() if headings[column].unit is None]
    # Only the operator benchmark's own heading vouches for microseconds.
    vouched = len(bare) == len(columns) and headings[name].word == "casename"
    if bare and not vouched and sheet.units is None:
        heading = sheet.first.cells[bare[0]]
        raise InputError(
            f"{sheet.place(sheet.first)}: the column {quoted(heading)} has no unit: "
            f"write it like '{heading} (us)'"
        )
    return columns


def _unread(sheet: Sheet, read: set[int | None]) -> list[str]:
    return [
        f"{sheet.place(sheet.first)}: the column {quoted(cell)} is not read: runs are headed "
        "r1, r2 and so on"
        for column, cell in enumerate(sheet.first.cells)
        if column not in read and not _NO_MEASUREMENT.fullmatch(Heading.parse(cell).word)
    ]
