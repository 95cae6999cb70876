"""The records of PyTorch's benchmark dashboard (schema v3): one for each metric of each case."""

import json
import statistics
from collections import Counter
from typing import Any

from pydantic import Field

from icount.errors import InputError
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
    lists_objects_with,
    unit_power,
)
from icount.results.run import Count, Result, Run, Timing

_LATENCY, _INSTRUCTIONS = "latency", "instructions"


class _Named(Shape):
    name: Text


class _Metric(_Named):
    benchmark_values: list[float] = Field(min_length=1)


class _Labels(Shape):
    model: _Named
    metric: _Named


class _Values(Shape):
    metric: _Metric


def recognises(document: Any) -> bool:
    return lists_objects_with(document, "model", "metric")


def read(document: Any, source: str) -> Reading:
    seen: Counter[tuple[str, str]] = Counter()
    # The nth record of a metric joins the nth of the other, so a duplicate stays a duplicate.
    cases: dict[tuple[str, int], tuple[str, dict[str, Any]]] = {}
    for index, item in enumerate(document):
        place = f"{source}: [{index}]"
        labels = checked(_Labels, item, place)
        if labels.metric.name not in (_LATENCY, _INSTRUCTIONS):
            continue
        name = case_id(labels.model.name, place)
        if fact(item, "benchmark", "mode") == "training" and not is_backward(name):
            name += BACKWARD
        seen[name, labels.metric.name] += 1
        _, fields = cases.setdefault((name, seen[name, labels.metric.name]), (place, {"id": name}))
        fields.update(_measured(item, place))
    if not cases:
        raise InputError(f"{source}: no record has the metric {_LATENCY} or {_INSTRUCTIONS}")
    return Reading([Record(place, Result(**fields)) for place, fields in cases.values()])


def write(run: Run) -> str:
    records = []
    for case in run.cases:
        if case.instructions:
            records.append(_record(run, case, _INSTRUCTIONS, case.instructions.per_call, "count"))
        if case.time:
            records.append(_record(run, case, _LATENCY, case.time.median_ns / 1000, "us"))
    return json.dumps(records, indent=2) + "\n"


def _measured(item: Any, place: str) -> dict[str, Count | Timing]:
    metric = checked(_Values, item, place).metric
    values = metric.benchmark_values
    if metric.name == _INSTRUCTIONS:
        counts = [figure(value, place, "the count") if value else 0.0 for value in values]
        return {"instructions": Count(per_call=statistics.median(counts))}
    unit = fact(item, "metric", "unit") or fact(item, "metric", "extra_info", "unit")
    if unit is None:
        raise InputError(f"{place}: metric.unit is missing")
    times = [figure(value, place, "the latency", unit_power(unit, place)) for value in values]
    return {"time": Timing(median_ns=statistics.median(times))}


def _record(run: Run, case: Result, metric: str, value: float, unit: str) -> dict[str, Any]:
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
        "metric": {"name": metric, "benchmark_values": [value], "extra_info": {"unit": unit}},
    }
