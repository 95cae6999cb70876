from typing import Annotated

import typer

import icount
from icount.cli import suites
from icount.cli.options import Python, Variables, seconds, variables
from icount.importers.workloads.capturing import TIMEOUT


def command(
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="SUITE.yaml", help="The suite to write.")
    ],
    choosing: suites.Choosing,
    telling: suites.Telling,
    script: Annotated[
        str | None, typer.Argument(metavar="SCRIPT", help="A Python file to run.")
    ] = None,
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="ARGS", help="For the script, after --.")
    ] = None,
    stmt: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="Record only this, after SCRIPT and --setup have run."),
    ] = None,
    setup: Annotated[
        str | None, typer.Option(metavar="CODE", help="Runs before --stmt, unrecorded.")
    ] = None,
    python: Python = None,
    env: Variables = None,
    timeout: Annotated[
        str, typer.Option(metavar="TIME", help="For all the code.")
    ] = f"{TIMEOUT:g}s",
) -> None:
    """Record the operator calls of a script or a statement as a suite."""
    path = suites.target(output, [], telling)
    workload = icount.capture(
        script,
        arguments or (),
        stmt=stmt,
        setup=setup,
        python=python,
        env=variables(env),
        timeout=seconds("--timeout", timeout),
        **choosing.keywords(),
    )
    suites.write(workload, output, path, telling)
