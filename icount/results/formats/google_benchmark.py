"""Google Benchmark's JSON. The time is `real_time`, since icount's own times are wall-clock."""

import re
import statistics
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import Field

from icount.errors import InputError
from icount.results.formats.records import (
    Reading,
    Record,
    Shape,
    Text,
    call_count,
    case_id,
    checked,
    fact,
    figure,
    has_keys,
    lists_objects_with,
    quoted,
    unit_power,
)
from icount.results.run import Process, Result, Timing, in_utc

_SUFFIXED = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")
_FITS = ("BigO", "RMS")  # of a whole family's complexity, so they belong to no case


class _Row(Shape):
    name: Text
    run_name: Text | None = None
    run_type: Literal["iteration", "aggregate"] | None = None
    aggregate_name: Text | None = None
    family_index: float | None = None
    per_family_instance_index: float | None = None
    threads: float = Field(default=1, ge=1, le=2**31)
    error_occurred: bool = False
    error_message: Text = ""
    skipped: bool = False
    skip_message: Text = ""


class _File(Shape):
    benchmarks: list[_Row]


class _Time(Shape):
    """Checked only in the rows that are used: a deviation of NaN harms nothing."""

    real_time: float
    time_unit: Text
    iterations: float = 1


class _Member(NamedTuple):
    place: str
    row: _Row
    aggregate: str | None
    item: Any


def recognises(document: Any) -> bool:
    return has_keys(document, "benchmarks") and (
        "context" in document or lists_objects_with(document["benchmarks"], "real_time")
    )


def read(document: Any, source: str) -> Reading:
    rows = checked(_File, document, source).benchmarks
    names = {row.name for row in rows}
    cases: dict[tuple[str, float | None, float | None], list[_Member]] = {}
    for index, (row, item) in enumerate(zip(rows, document["benchmarks"], strict=True)):
        place = f"{source}: benchmarks[{index}]"
        name, aggregate = _role(row, names)
        if aggregate not in _FITS:
            key = case_id(name, place), row.family_index, row.per_family_instance_index
            cases.setdefault(key, []).append(_Member(place, row, aggregate, item))
    debug = fact(document, "context", "library_build_type") == "debug"
    return Reading(
        [Record(members[0].place, _result(key[0], members)) for key, members in cases.items()],
        created=in_utc(fact(document, "context", "date"), assumed=None),
        warnings=[f"{source}: Google Benchmark was a debug build, which adds to times"] * debug,
    )


def _role(row: _Row, names: set[str]) -> tuple[str, str | None]:
    """The row's case, and which aggregate it is. Old versions tell only by the name's ending."""
    if row.run_type == "iteration":
        return row.run_name or row.name, None
    if row.aggregate_name:
        return row.run_name or row.name.removesuffix(f"_{row.aggregate_name}"), row.aggregate_name
    match = _SUFFIXED.fullmatch(row.name)
    if match and (row.run_type or {f"{match[1]}_stddev", f"{match[1]}_RMS"} & names):
        return match[1], match[2]
    return row.name, "mean" if row.run_type else None


def _result(name: str, members: Sequence[_Member]) -> Result:
    for row in (member.row for member in members):
        if row.error_occurred:
            return Result(id=name, status="failed", reason=row.error_message or None)
    measured = [member for member in members if not member.row.skipped]
    if not measured:
        return Result(id=name, status="skipped", reason=members[0].row.skip_message or None)
    kinds = {member.aggregate for member in measured}
    usable = [kind for kind in (None, "median", "mean") if kind in kinds]
    if not usable:
        raise InputError(f"{members[0].place}: {quoted(name)} has no repetition, median or mean")
    times = [
        (m.place, checked(_Time, m.item, m.place)) for m in measured if m.aggregate == usable[0]
    ]
    if any(time.real_time == 0 for _, time in times):
        return Result(id=name, status="failed", reason="its time is zero: nothing was measured")
    samples = [figure(t.real_time, at, "real_time", unit_power(t.time_unit, at)) for at, t in times]
    # Repetitions share one process, so they are its blocks and never stand in for separate runs.
    process = Process(calls=call_count(times[0][1].iterations), samples_ns=samples)
    return Result(
        id=name,
        threads=int(members[0].row.threads),
        time=Timing(median_ns=statistics.median(samples), processes=[] if usable[0] else [process]),
    )
