"""What pytest-benchmark writes under `--benchmark-json` or `--benchmark-save`."""

import re
from typing import Any

from icount.results.environment import Environment, Git, Python
from icount.results.formats.records import (
    Reading,
    Record,
    Shape,
    Text,
    case_id,
    checked,
    fact,
    figure,
    has_keys,
    lists_objects_with,
    unit_power,
)
from icount.results.run import Result, Timing, in_utc


class _Stats(Shape):
    median: float


class _Benchmark(Shape):
    name: Text
    fullname: Text | None = None
    """With the file, since two files may each have a test of one name."""
    stats: _Stats


class _File(Shape):
    benchmarks: list[_Benchmark]


def recognises(document: Any) -> bool:
    return has_keys(document, "benchmarks") and (
        "machine_info" in document or lists_objects_with(document["benchmarks"], "stats")
    )


def read(document: Any, source: str) -> Reading:
    records = []
    for index, benchmark in enumerate(checked(_File, document, source).benchmarks):
        place = f"{source}: benchmarks[{index}]"
        name = case_id(benchmark.fullname or benchmark.name, place)
        median = figure(benchmark.stats.median, place, "stats.median", unit_power("s", place))
        records.append(Record(place, Result(id=name, time=Timing(median_ns=median))))
    # Older versions write UTC without saying so.
    created = in_utc(fact(document, "datetime"))
    return Reading(records, _environment(document), created)


def _environment(document: dict[str, Any]) -> Environment:
    machine = document.get("machine_info")
    version, compiler = fact(machine, "python_version"), fact(machine, "python_compiler")
    commit = fact(document, "commit_info", "id") or ""
    known = re.fullmatch(r"[0-9a-f]{7,64}", commit)  # else a word, such as `unversioned`
    return Environment(
        python=Python(version=version, compiler=compiler) if version else None,
        cpu=fact(machine, "cpu", "brand_raw") or fact(machine, "cpu", "brand"),
        arch=fact(machine, "machine"),
        git=Git(commit=commit, dirty=bool(document["commit_info"].get("dirty"))) if known else None,
    )
