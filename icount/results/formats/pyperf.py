"""pyperf's JSON. Each of its runs is a fresh process, and its values are seconds a call."""

import statistics
from typing import Any

from icount.errors import InputError
from icount.results.environment import Environment, Python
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
    unit_power,
)
from icount.results.run import Process, Result, Timing

_VERSIONS = ("1.0", 6)


class _Run(Shape):
    metadata: dict[str, Any] | None = None
    values: list[float] | None = None
    """A calibration has only warm-ups."""


class _Benchmark(Shape):
    metadata: dict[str, Any] | None = None
    runs: list[_Run]


class _File(Shape):
    metadata: dict[str, Any] | None = None
    benchmarks: list[_Benchmark]


class _Metadata(Shape):
    """What all runs share moves up to their benchmark, and from there to the file."""

    name: Text
    unit: Text = "second"
    loops: float = 1
    inner_loops: float = 1


def recognises(document: Any) -> bool:
    return has_keys(document, "benchmarks") and lists_objects_with(document["benchmarks"], "runs")


def read(document: Any, source: str) -> Reading:
    if document.get("version") not in _VERSIONS:
        raise InputError(
            f"{source}: this version of pyperf's format is not read: "
            "`python -m pyperf convert FILE -o NEW` writes version 1.0"
        )
    file = checked(_File, document, source)
    records = []
    for index, benchmark in enumerate(file.benchmarks):
        place = f"{source}: benchmarks[{index}]"
        shared = _known_metadata(file.metadata) | _known_metadata(benchmark.metadata)
        records.append(Record(place, _result(benchmark.runs, shared, place)))
    return Reading(records, _environment(file.metadata))


def _known_metadata(metadata: dict[str, Any] | None) -> dict[str, Any]:
    """Only the keys that are read, since what all runs share is copied for each."""
    return {key: metadata[key] for key in _Metadata.model_fields if metadata and key in metadata}


def _result(runs: list[_Run], shared: dict[str, Any], place: str) -> Result:
    name = case_id(checked(_Metadata, shared, f"{place}.metadata").name, place)
    processes = []
    for index, run in enumerate(runs):
        at = f"{place}.runs[{index}]"
        metadata = checked(_Metadata, shared | _known_metadata(run.metadata), f"{at}.metadata")
        if metadata.unit != "second":
            reason = f"its unit is '{metadata.unit}', which is no time"
            return Result(id=name, status="skipped", reason=reason)
        if run.values:
            samples = [figure(value, at, "a value", unit_power("s", at)) for value in run.values]
            calls = figure(metadata.loops * metadata.inner_loops, at, "the number of loops")
            processes.append(Process(calls=call_count(calls), samples_ns=samples))
    if not processes:
        return Result(id=name, status="skipped", reason="it was only calibrated, and has no values")
    median = statistics.median(process.median_ns for process in processes)
    return Result(id=name, time=Timing(median_ns=median, processes=processes))


def _environment(metadata: dict[str, Any] | None) -> Environment:
    version = (fact(metadata, "python_version") or "").partition(" ")[0]  # `3.6.12 (64-bit)`
    python = Python(
        version=version,
        executable=fact(metadata, "python_executable"),
        compiler=fact(metadata, "python_compiler"),
    )
    return Environment(python=python if version else None, cpu=fact(metadata, "cpu_model_name"))
