"""PyTorch's operator benchmark: its CSV, one row a case in microseconds, and its JSON."""

import csv
import io
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, NoReturn

from pydantic import Field

from icount.errors import InputError
from icount.results.formats.records import (
    Reading,
    Record,
    Shape,
    Text,
    case_id,
    checked,
    figure,
    lists_objects_with,
    quoted,
    unit_power,
)
from icount.results.formats.sheet import Heading, Notation, Row, Sheet, has_row, spelt
from icount.results.formats.totals import Entry, refuse_totals
from icount.results.reading import File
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
    records: list[Record]
    """One for each row."""
    time: int
    notation: Notation


class _Latency(Shape):
    test_name: Text
    run: Literal["Forward", "Backward"]
    latency: float
    unit: Text = Field(alias="latency unit")


def is_json(document: Any) -> bool:
    return lists_objects_with(document, "test_name")


def read_json(document: Any, source: str) -> Reading:
    records = []
    for index, item in enumerate(document):
        place = f"{source}: [{index}]"
        latency = checked(_Latency, item, place)
        name = case_id(latency.test_name, place) + BACKWARD * (latency.run == "Backward")
        median = figure(latency.latency, place, "latency", unit_power(latency.unit, place))
        records.append(Record(place, Result(id=name, time=Timing(median_ns=median))))
    return Reading(records)


def is_csv(text: str) -> bool:
    return has_row(text, _is_header)


def read_csv(text: str, source: str) -> Reading:
    table = _parse(Sheet.of(text, source, _is_header))
    return Reading(table.records, warnings=table.notation.warnings(source))


def has_either_column(text: str) -> bool:
    return has_row(text, _wanted_columns)


def refuse_missing_column(text: str, source: str) -> NoReturn:
    sheet = Sheet.of(text, source, _wanted_columns)
    missing = "Execution Time" if _NAME in _wanted_columns(sheet.first.cells) else "Case Name"
    raise InputError(f"{sheet.place(sheet.first)}: the column '{missing}' is missing")


def with_times(data: bytes, source: str, times_ns: Mapping[str, float]) -> bytes:
    """The CSV with new times for these cases, and every other byte as it was."""
    file = File(source, data)
    text, encoding = file.text(code_page=True), file.decoded.encoding
    if not is_csv(text):
        raise InputError(f"{source} is not an operator-benchmark CSV")
    sheet = Sheet.of(text, source, _is_header)
    table = _parse(sheet)
    run = Reading(table.records).to_run(source)
    for name in sorted(times_ns.keys() - {case.id for case in run.cases}):
        raise InputError(f"{source} has no row for {quoted(name)}")
    changes = []
    for row, (place, case) in zip(table.rows, table.records, strict=True):
        if case.id in times_ns and times_ns[case.id] != case.figure("time"):
            time = figure(times_ns[case.id], place, "the new time")
            unit = 10 ** sheet.power(row, table.time)
            changes.append((row, table.notation.write(time / unit, sheet.delimiter)))
    order_mark = data.removesuffix(text.encode(encoding))
    return order_mark + sheet.with_cells(table.time, changes).encode(encoding)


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


def _wanted_columns(cells: list[str]) -> set[str]:
    return {_NAME, _TIME} & {Heading.parse(cell).word for cell in cells}


def _is_header(cells: list[str]) -> bool:
    return len(_wanted_columns(cells)) == 2


def _parse(sheet: Sheet) -> _Table:
    name, time, tag, module = (
        sheet.column(word.__eq__) for word in (_NAME, _TIME, "tag", "benchmarkingmodulename")
    )
    assert name is not None
    assert time is not None
    rows = sheet.body()
    notation = Notation.of((row.cell(time) for row in rows), sheet.delimiter)
    records, entries = [], []
    for row in rows:
        place, id = sheet.place(row), sheet.name(row, name)
        what = f"the time of {quoted(id)}"
        cell = notation.read(row.cell(time), place, what)
        median = figure(cell, place, what, sheet.power(row, time))
        entries.append(Entry(place, id, median, cell))
        fields = {
            "id": id,
            "time": Timing(median_ns=median),
            "tags": [] if tag is None else row.cell(tag).split(),
            "module": None if module is None else row.cell(module),
        }
        records.append(Record(place, Result.model_validate(fields)))
    refuse_totals(entries)
    return _Table(rows, records, time, notation)
