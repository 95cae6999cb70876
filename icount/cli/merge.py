from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.errors import plural


def command(
    runs: Annotated[list[str], typer.Argument(metavar="RUN", help="The parts of one run.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="RUN.json", help="Keep the whole run here.")
    ],
    force: Annotated[
        bool,
        typer.Option("--force", help="Only warn of doubled cases and different builds."),
    ] = False,
) -> None:
    """Join the shards of a suite into one run. Exits 3 if cases are missing."""
    icount.check_output(output, "run")
    run = icount.merge_runs(runs, force=force)
    console.warn(run.warnings)
    run.save(output)
    state = "" if run.complete else ", incomplete"
    console.say(
        f"Wrote {output}: {plural(len(run.cases), 'case')} from {plural(len(runs), 'run')}{state}."
    )
    if not run.complete:
        raise typer.Exit(3)
