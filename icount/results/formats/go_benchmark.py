"""Go's benchmark format, for benchstat."""

import re
from collections.abc import Iterator

from icount.errors import InputError
from icount.results.formats.records import quoted
from icount.results.run import Result, Run

# Without this, benchstat wants several samples before it shows a difference in counts.
_EXACT = "Unit instructions/op assume=exact"
_PARAMETERS = re.compile(r"([^\[]+)\[(\w+=.*)\]")


def write(run: Run) -> str:
    torch = run.environment.torch
    facts = {"cpu": run.environment.cpu, "torch": torch.version if torch else None}
    # benchstat gives each configuration a table of its own, so the build is only a comment.
    lines = [f"# {key}: {' '.join(text.split())}" for key, text in facts.items() if text]
    if any(case.instructions for case in run.cases):
        lines.append(_EXACT)
    owners: dict[str, str] = {}
    for case in run.cases:
        name = _name(case)
        if owners.setdefault(name, case.id) != case.id:
            raise InputError(
                f"{quoted(owners[name])} and {quoted(case.id)} would both be {name} in Go's "
                "format, whose names have no spaces and start with a capital: rename one"
            )
        lines += [f"{name}\t{sample}" for sample in _samples(case)]
    return "\n".join(lines) + "\n"


def _name(case: Result) -> str:
    """`add[m=2,n=4]` is `BenchmarkAdd/m=2/n=4`, whose parameters benchstat can group by."""
    name = re.sub(r"\s", "_", case.id)
    if match := _PARAMETERS.fullmatch(name):
        name = f"{match[1]}/" + re.sub(r",(?=\w+=)", "/", match[2])
    name = name[0].upper() + name[1:]
    if re.search(r"-[0-9]+$", name):  # else benchstat takes the -1 of `dim=-1` for GOMAXPROCS
        name += f"-{case.threads}"
    return f"Benchmark{name}" if name[0].isupper() else f"BenchmarkCase{name}"


def _samples(case: Result) -> Iterator[str]:
    """One time for each process: benchstat takes its lines as independent, which blocks are not."""
    if count := case.instructions:
        yield f"{count.calls or 1}\t{count.per_call:.15g} instructions/op"
    if time := case.time:
        samples = [(p.calls * len(p.samples_ns), p.median_ns) for p in time.processes]
        for calls, median in samples or [(1, time.median_ns)]:
            yield f"{calls}\t{median:.15g} ns/op"
