from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.cli.options import Python, TableOrJson, Valgrind, Variables, variables


def command(
    python: Python = None,
    env: Variables = None,
    valgrind: Valgrind = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Skip the trial count, which takes half a minute.")
    ] = False,
    format: TableOrJson = "table",
) -> None:
    """Check that this machine and a build can be measured. Exits 3 if a check fails."""
    with console.progress() as progress:
        checks = icount.doctor(
            python=python, env=variables(env), valgrind=valgrind, quick=quick, progress=progress
        )
    console.show(checks, format)
    raise typer.Exit(3 if any(check.status == "failed" for check in checks) else 0)
