"""The records of PyTorch's benchmark dashboard (schema v3): one for each metric of each case."""

import json
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from icount.errors import InputError
from icount.metrics import INSTRUCTIONS, METRICS, TIME, Metric
from icount.results.environment import Environment
from icount.results.formats import pr_time
from icount.results.formats.opbench import BACKWARD, is_backward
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
    unit_power,
)
from icount.results.reading import JsonLines
from icount.results.run import Count, Result, Run, Timing

_UNITS = {"ns": ("us", 1000), "bytes": ("bytes", 1)}
"""What a record holds in place of each of icount's units, and its size. Any other is a count."""


class _Named(Shape):
    name: Text


class _Metric(_Named):
    benchmark_values: list[float] = Field(min_length=1)


class _Labels(Shape):
    model: _Named
    metric: _Named


class _Values(Shape):
    metric: _Metric


def outside_name(metric: str) -> str:
    """What this dashboard, and Bencher too, calls a metric."""
    return "latency" if metric == TIME.name else metric


def recognises(document: Any) -> bool:
    return any(has_keys(item, "model", "metric") for _, item in _items(document, ""))


def _items(document: Any, source: str) -> Iterator[tuple[str, Any]]:
    """With their places. A file, or each of its lines, is one record or a list of them."""
    if isinstance(document, JsonLines):
        for line, each in document.by_line.items():
            yield from _items(each, f"{source}:{line}")
    elif isinstance(document, list):
        yield from ((f"{source}: [{index}]", item) for index, item in enumerate(document))
    else:
        yield source, document


def read(document: Any, source: str) -> Reading:
    metrics = {outside_name(name): metric for name, metric in METRICS.items()}
    metrics |= dict.fromkeys(pr_time.COUNTS, INSTRUCTIONS)
    by_hardware: dict[bool, str] = {}  # a place of each kind of count
    seen: Counter[tuple[str, str]] = Counter()
    # The nth record of a metric joins the nth of another, so a duplicate stays a duplicate.
    cases: dict[tuple[str, int], tuple[str, dict[str, Any]]] = {}
    for place, item in _items(document, source):
        labels = checked(_Labels, item, place)
        if (measure := labels.metric.name.strip()) not in metrics:
            continue
        name, metric = case_id(labels.model.name, place), metrics[measure]
        if metric is INSTRUCTIONS:
            by_hardware.setdefault(measure in pr_time.COUNTS, place)
        if measure in pr_time.COUNTS:
            name = pr_time.id_of(name, measure)
        elif fact(item, "benchmark", "mode") == "training" and not is_backward(name):
            name += BACKWARD
        seen[name, measure] += 1
        _, fields = cases.setdefault((name, seen[name, measure]), (place, {"id": name}))
        fields[metric.name] = _measured(metric, item, place)
    if not cases:
        known = " or ".join(sorted(metrics, key=lambda name: metrics[name].exact))
        raise InputError(f"{source}: no record has the metric {known}")
    if len(by_hardware) > 1:
        raise InputError(
            f"{by_hardware[True]}: this is a hardware count, and {by_hardware[False]} one of "
            "icount's, which are not comparable: put them in separate files"
        )
    records = [Record(place, Result(**fields)) for place, fields in cases.values()]
    return Reading(records, Environment(counting=pr_time.COUNTING if True in by_hardware else None))


def write(run: Run) -> str:
    records = [
        _record(run, case, metric, found.figure)
        for case in run.cases
        for metric, found in case.measurements.items()
    ]
    return json.dumps(records, indent=2) + "\n"


def _measured(metric: Metric, item: Any, place: str) -> Count | Timing:
    values = checked(_Values, item, place).metric.benchmark_values
    if metric.exact:
        counts = [figure(value, place, "the count") if value else 0.0 for value in values]
        return Count(per_call=statistics.median(counts))
    unit = fact(item, "metric", "unit") or fact(item, "metric", "extra_info", "unit")
    if unit is None:
        raise InputError(f"{place}: metric.unit is missing")
    times = [figure(value, place, "the latency", unit_power(unit, place)) for value in values]
    return Timing(median_ns=statistics.median(times))


def _record(run: Run, case: Result, metric: str, value: float) -> dict[str, Any]:
    unit, size = _UNITS.get(METRICS[metric].unit, ("count", 1))
    torch = run.environment.torch
    facts = {"arch": run.environment.arch, "torch": torch.version if torch else None}
    return {
        "benchmark": {
            "name": "icount",
            "mode": "training" if is_backward(case.id) else "inference",
            "extra_info": {key: text for key, text in facts.items() if text},
        },
        "model": {
            "name": case.id.removesuffix(BACKWARD) or case.id,
            "type": "micro-benchmark",
            "origins": ["icount"],
        },
        # The database has no column for a unit, and keeps only what stands in `extra_info`.
        "metric": {
            "name": outside_name(metric),
            "benchmark_values": [value / size],
            "extra_info": {"unit": unit},
        },
    }
