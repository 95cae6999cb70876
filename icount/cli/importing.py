from pathlib import Path
from typing import Annotated

import typer

from icount.cli import console
from icount.formats.importing import is_occupied, plan_import
from icount.formats.several_runs import split
from icount.plurals import plural
from icount.results.run import Run


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Results, recognised by their content.")
    ],
    output: Annotated[
        str,
        typer.Option(
            "-o", "--output", metavar="OUT", help="RUN.json, or a folder for a file a run."
        ),
    ],
    keep_first: Annotated[
        bool, typer.Option("--keep-first", help="Of rows with one name, take the first and warn.")
    ] = False,
) -> None:
    """Turn the results of other tools into runs."""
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
