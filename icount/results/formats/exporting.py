"""A run in the format of another tool.

A format that icount also reads is written by the module that reads it.
"""

import json
import re
from collections.abc import Callable
from typing import Literal

from icount.errors import InputError
from icount.metrics import CYCLES, METRICS
from icount.results.formats import dashboard, opbench
from icount.results.formats.records import quoted
from icount.results.run import Count, Result, Run, Timing

ExportFormat = Literal["opbench-csv", "pytorch-v3", "bencher", "github-action-benchmark", "go"]

_GO_PARAMETERS = re.compile(r"([^\[]+)\[(\w+=.*)\]")
_BENCHER_NAME_BYTES = 1024  # one longer name makes it refuse the whole report
_BENCHER_MEASURES = {CYCLES.name: "estimated-cycles"}  # built in, and so shown with its unit


def exported_text(run: Run, format: ExportFormat) -> str:
    """The text that `icount export` writes. A case with no figure for the format is left out."""
    if format not in _WRITERS:
        raise InputError(f"format must be one of {', '.join(_WRITERS)}, not '{format}'")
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
    if format == "bencher" and len(case.id.encode()) > _BENCHER_NAME_BYTES:
        return f"has an id of over {_BENCHER_NAME_BYTES:,} bytes, which Bencher refuses"
    return None


def _bencher(run: Run) -> str:
    """Bencher Metric Format, for `bencher run --adapter json`. Its own `latency` is in ns."""
    ids = {case.id for case in run.cases}
    for case in run.cases:
        # Bencher gives each name such a slug, and takes a key that is a slug for that benchmark.
        slug = "-".join(re.findall("[a-z0-9]+", case.id.lower()))
        if slug != case.id and slug in ids and case.id.isascii():
            raise InputError(
                f"Bencher could take {quoted(slug)} for the slug of {quoted(case.id)}, and merge "
                "the two: rename one"
            )
    document = {
        case.id: {
            _BENCHER_MEASURES.get(metric, dashboard.outside_name(metric)): {
                "value": found.figure,
                **_ends(found),
            }
            for metric, found in case.measurements.items()
        }
        for case in run.cases
    }
    return json.dumps(document, indent=2) + "\n"


def _ends(found: Count | Timing) -> dict[str, float]:
    if isinstance(found, Count):
        return {}
    ends = {"lower_value": found.low_ns, "upper_value": found.high_ns}
    return {key: value for key, value in ends.items() if value}


def _github_action(run: Run) -> str:
    """What github-action-benchmark reads with `tool: customSmallerIsBetter`."""
    points = []
    for case in run.cases:
        for metric, found in case.measurements.items():
            # A chart goes by its name alone, so the name always says which metric it is.
            name, unit = f"{case.id} ({metric})", METRICS[metric].unit
            ends = [f"{end:.6g}" for end in _ends(found).values()]
            interval = {"range": " to ".join(ends)} if len(ends) == 2 else {}
            points.append({"name": name, "unit": unit, "value": found.figure, **interval})
    return json.dumps(points, indent=2) + "\n"


def _go(run: Run) -> str:
    """Go's benchmark format, for benchstat."""
    torch = run.environment.torch
    facts = {"cpu": run.environment.cpu, "torch": torch.version if torch else None}
    # benchstat gives each configuration a table of its own, so the build is only a comment.
    lines = [f"# {key}: {' '.join(text.split())}" for key, text in facts.items() if text]
    # Without this, benchstat wants several samples before it shows a difference in counts.
    lines += [
        f"Unit {_go_unit(name)} assume=exact"
        for name, metric in METRICS.items()
        if metric.exact and any(name in case.measurements for case in run.cases)
    ]
    owners: dict[str, str] = {}
    for case in run.cases:
        name = _go_name(case)
        if owners.setdefault(name, case.id) != case.id:
            raise InputError(
                f"{quoted(owners[name])} and {quoted(case.id)} would both be {name} in Go's "
                "format, whose names have no spaces and start with a capital: rename one"
            )
        for metric, found in case.measurements.items():
            unit = _go_unit(metric)
            lines += [f"{name}\t{calls}\t{value:.15g} {unit}" for calls, value in _samples(found)]
    return "\n".join(lines) + "\n"


def _go_name(case: Result) -> str:
    """`add[m=2,n=4]` is `BenchmarkAdd/m=2/n=4`, whose parameters benchstat can group by."""
    name = re.sub(r"\s", "_", case.id)
    if match := _GO_PARAMETERS.fullmatch(name):
        name = f"{match[1]}/" + re.sub(r",(?=\w+=)", "/", match[2])
    name = name[0].upper() + name[1:]
    if re.search(r"-[0-9]+$", name):  # else benchstat takes the -1 of `dim=-1` for GOMAXPROCS
        name += f"-{case.threads}"
    return f"Benchmark{name}" if name[0].isupper() else f"BenchmarkCase{name}"


def _go_unit(metric: str) -> str:
    """benchstat tells metrics apart by their unit alone, which two further ones may share."""
    return f"{METRICS[metric].unit if METRICS[metric].headline else metric}/op"


def _samples(found: Count | Timing) -> list[tuple[int, float]]:
    """One time for each process: benchstat takes its lines as independent, which blocks are not."""
    if isinstance(found, Count):
        return [(found.calls or 1, found.per_call)]
    samples = [(p.calls * len(p.samples_ns), p.median_ns) for p in found.processes]
    return samples or [(1, found.median_ns)]


_WRITERS: dict[str, Callable[[Run], str]] = {
    "opbench-csv": opbench.write,
    "pytorch-v3": dashboard.write,
    "bencher": _bencher,
    "github-action-benchmark": _github_action,
    "go": _go,
}
