import inspect
from typing import Annotated

import typer

import icount
from icount.cli.options import CallSelection, Python, SuiteReport, Variables, seconds, variables

_TIMEOUT = inspect.signature(icount.capture).parameters["timeout"].default


def command(
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="SUITE.yaml", help="The suite to write.")
    ],
    calls: CallSelection,
    report: SuiteReport,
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
    ] = f"{_TIMEOUT:g}s",
) -> None:
    """Record the operator calls of a script or a statement as a suite."""
    report.check_output(output)
    icount.check_output(output, "workload")
    workload = icount.capture(
        script,
        arguments or (),
        stmt=stmt,
        setup=setup,
        python=python,
        env=variables(env),
        timeout=seconds("--timeout", timeout),
        **calls.keywords(),
    )
    report.show(icount.save_suite(workload, output))
