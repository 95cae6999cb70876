"""`export_run`: a run in the format of another tool."""

import os
from collections.abc import Callable
from typing import Literal

from icount.errors import InputError
from icount.results.formats import bencher, dashboard, github_action, go_benchmark, opbench
from icount.results.opening import load_run
from icount.results.run import Result, Run

ExportFormat = Literal["opbench-csv", "pytorch-v3", "bencher", "github-action-benchmark", "go"]

_WRITERS: dict[str, Callable[[Run], str]] = {
    "opbench-csv": opbench.write,
    "pytorch-v3": dashboard.write,
    "bencher": bencher.write,
    "github-action-benchmark": github_action.write,
    "go": go_benchmark.write,
}


def export_run(run: Run | str | os.PathLike[str], format: ExportFormat) -> str:
    """The text that `icount export` writes. A case with no figure for the format is left out."""
    if format not in _WRITERS:
        raise InputError(f"format must be one of {', '.join(_WRITERS)}, not '{format}'")
    run = load_run(run)
    cases = [case for case in run.cases if not why_left_out(case, format)]
    if not cases:
        why = f": '{run.cases[0].id}' {why_left_out(run.cases[0], format)}" if run.cases else ""
        raise InputError(f"no case of the run can be exported{why}")
    return _WRITERS[format](run.model_copy(update={"cases": cases}))


def why_left_out(case: Result, format: ExportFormat) -> str | None:
    if case.status != "ok":
        return "failed" if case.status == "failed" else "was skipped"
    if format == "opbench-csv" and not case.time:
        return f"was not timed, and {format} holds only times"
    return None
