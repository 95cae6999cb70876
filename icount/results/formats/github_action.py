"""The records that github-action-benchmark reads with `tool: customSmallerIsBetter`."""

import json
from collections.abc import Iterator

from icount.results.run import Result, Run


def write(run: Run) -> str:
    return json.dumps([record for case in run.cases for record in _entries(case)], indent=2) + "\n"


def _entries(case: Result) -> Iterator[dict[str, str | float]]:
    """A chart goes by its name alone, so the name always says which metric it is."""
    if count := case.instructions:
        yield {"name": f"{case.id} (instructions)", "unit": "instructions", "value": count.per_call}
    if time := case.time:
        known = time.low_ns and time.high_ns
        interval = {"range": f"{time.low_ns:.6g} to {time.high_ns:.6g}"} if known else {}
        yield {"name": f"{case.id} (time)", "unit": "ns", "value": time.median_ns, **interval}
