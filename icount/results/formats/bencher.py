"""Bencher Metric Format, for `bencher run --adapter json`."""

import json

from icount.results.run import Result, Run


def write(run: Run) -> str:
    return json.dumps({case.id: _measures(case) for case in run.cases}, indent=2) + "\n"


def _measures(case: Result) -> dict[str, dict[str, float]]:
    measures = {}
    if case.instructions:
        measures["instructions"] = {"value": case.instructions.per_call}
    if time := case.time:  # Bencher's built-in `latency` is in nanoseconds
        values = {"value": time.median_ns, "lower_value": time.low_ns, "upper_value": time.high_ns}
        measures["latency"] = {key: value for key, value in values.items() if value}
    return measures
