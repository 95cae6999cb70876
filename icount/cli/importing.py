from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from icount.cli import console, suites
from icount.errors import InputError, plural
from icount.importers.tvm.importing import import_tvm
from icount.importers.tvm.reading import DUMP
from icount.importers.tvm.sizes import parse_dims
from icount.importers.workloads.importing import find_calls, workload_of
from icount.importers.workloads.planning import Choice
from icount.results.formats.several_runs import split
from icount.results.outputs import is_occupied, plan_import
from icount.results.reading import File
from icount.results.run import Run


def command(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE", help="Results, operator logs and folders of them, or a TVM module."
        ),
    ],
    output: Annotated[
        str,
        typer.Option("-o", "--output", metavar="OUT", help="RUN.json, SUITE.yaml or a folder."),
    ],
    choosing: suites.Choosing,
    telling: suites.Telling,
    model: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Only the calls of these models.")
    ] = None,
    keep_first: Annotated[
        bool, typer.Option("--keep-first", help="Of rows with one name, take the first and warn.")
    ] = False,
    dim: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SIZE", help="The value of a TVM module's symbolic size."),
    ] = None,
) -> None:
    """Turn operator logs or a TVM module into a suite, or other tools' results into runs."""
    choice, found = Choice.parse(**choosing.keywords()), find_calls(files)
    module = next((file for file, opened in found.others.items() if DUMP.recognises(opened)), None)
    if module:
        if found.logs or len(found.others) > 1:
            raise InputError(f"{module} is a TVM module: import it by itself")
        if model or keep_first or choosing != suites.Choosing():
            raise InputError(f"{module} is a TVM module: only -o, --dim, --format and --all apply")
        path = suites.target(output, [module], telling, tvm=True)
        suites.write(import_tvm(module, dims=parse_dims(dim or ())), output, path, telling)
    elif dim:
        raise InputError(f"{files[0]} is not a TVM module, and --dim applies to nothing else")
    elif found.logs:
        path = suites.target(output, found.logs, telling)
        suites.write(workload_of(found, model or (), choice), output, path, telling)
    elif model or choosing != suites.Choosing() or telling != suites.Telling():
        raise InputError(
            f"{files[0]} is not an operator log or a table of calls, "
            "and only -o and --keep-first apply to results"
        )
    else:
        _store(found.others, output, keep_first)


def _store(files: Mapping[str, File], output: str, keep_first: bool) -> None:
    planned = plan_import(files, output, keep_first=keep_first)
    console.warn(dict.fromkeys(text for run in planned.values() for text in run.warnings))
    for path, run in planned.items():
        verb = "Replaced" if is_occupied(path) else "Wrote"
        run.save(path)
        console.say(f"{verb} {path}: {_contents(run, path)}.")


def _contents(run: Run, path: Path) -> str:
    parts = [plural(len(run.cases), "case")]
    for status in ("failed", "skipped"):
        if count := sum(case.status == status for case in run.cases):
            parts.append(f"{count:,} {status}")
    if columns := split(run, str(path)):
        parts.append(f"with the columns {', '.join(columns)}")
    return ", ".join(parts)
