"""The CSV of PyTorch's operator benchmark: one row a case, in microseconds."""

import csv
import io
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from icount.errors import InputError
from icount.files import decode_any, lossless_encoding
from icount.results.formats.records import Entry, Reading, figure, quoted
from icount.results.formats.sheet import Heading, Notation, Row, Sheet, spelt
from icount.results.run import Result, Run, Timing

BACKWARD = "_BACKWARD"
"""The CSV ends the name of a backward case with this; the JSON files do not."""

_HEADER = (
    "Benchmarking Framework",
    "Benchmarking Module Name",
    "Case Name",
    "tag",
    "run_backward",
    "Execution Time",
)
_NAME, _TIME = "casename", "executiontime"


class _Table(NamedTuple):
    rows: list[Row]
    entries: list[Entry]
    """One for each row."""
    time: int
    notation: Notation


def read(text: str, source: str) -> Reading | None:
    sheet = Sheet.find(text, source, _is_header)
    if sheet is None:
        return None
    table = _parse(sheet)
    return Reading(table.entries, warnings=table.notation.warnings(source))


def missing_column(text: str, source: str) -> str | None:
    """For a file that no reader took: the message, where it is this CSV but for one column."""
    for word, other in ((_NAME, "Execution Time"), (_TIME, "Case Name")):
        if sheet := Sheet.find(text, source, partial(_has_columns, {word})):
            return f"{sheet.place(sheet.first)}: the column '{other}' is missing"
    return None


def is_opbench_csv(data: bytes) -> bool:
    return Sheet.find(decode_any(data), "", _is_header) is not None


def with_times(data: bytes, source: str, times_ns: Mapping[str, float]) -> bytes:
    """The file with new times for these cases, and every other byte as it was."""
    encoding, text = lossless_encoding(data), decode_any(data)
    order_mark = data.decode(encoding).removesuffix(text)
    sheet = Sheet.find(text, source, _is_header)
    if sheet is None:
        raise InputError(f"{source} is not an operator-benchmark CSV")
    table = _parse(sheet)
    run = Reading(table.entries).to_run(source)
    for name in sorted(times_ns.keys() - {case.id for case in run.cases}):
        raise InputError(f"{source} has no row for {quoted(name)}")
    changes, unit = [], 10 ** sheet.power(table.time)
    for row, (place, case) in zip(table.rows, table.entries, strict=True):
        if case.id in times_ns and times_ns[case.id] != case.figure("time"):
            time = figure(times_ns[case.id], place, "the new time")
            changes.append((row, table.notation.write(time / unit, sheet.delimiter)))
    return (order_mark + sheet.with_cells(table.time, changes)).encode(encoding)


def write(run: Run) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_HEADER)
    for case in run.cases:
        if case.time:
            module = (case.model_extra or {}).get("module") or case.id.partition("[")[0]
            tag, time = " ".join(case.tags), spelt(case.time.median_ns / 1000)
            writer.writerow(["PyTorch", module, case.id, tag, is_backward(case.id), time])
    return text.getvalue()


def is_backward(name: str) -> bool:
    """By the operator benchmark's naming, or by icount's."""
    return name.endswith(BACKWARD) or "backward=True" in name


def _has_columns(words: set[str], cells: list[str]) -> bool:
    return words <= {Heading.parse(cell).word for cell in cells}


def _is_header(cells: list[str]) -> bool:
    return _has_columns({_NAME, _TIME}, cells)


def _parse(sheet: Sheet) -> _Table:
    name, time, tag, module = (
        sheet.column(word.__eq__) for word in (_NAME, _TIME, "tag", "benchmarkingmodulename")
    )
    assert name is not None
    assert time is not None
    rows, power = sheet.body(), sheet.power(time)
    notation = Notation.of((row.cell(time) for row in rows), sheet.delimiter)
    entries = []
    for row in rows:
        place, id = sheet.place(row), sheet.name(row, name)
        what = f"the time of {quoted(id)}"
        median = figure(notation.read(row.cell(time), place, what), place, what, power)
        fields = {
            "id": id,
            "time": Timing(median_ns=median),
            "tags": [] if tag is None else row.cell(tag).split(),
            "module": None if module is None else row.cell(module),
        }
        entries.append(Entry(place, Result.model_validate(fields)))
    return _Table(rows, entries, time, notation)
