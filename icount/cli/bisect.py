from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.cli.options import (
    BuildCommand,
    Fresh,
    Jobs,
    MaxMemory,
    Measuring,
    Python,
    Selection,
    TableOrJson,
    Thresholds,
    Timeout,
    Valgrind,
    Variables,
    variables,
)


def command(
    selection: Selection,
    good: Annotated[str, typer.Option(metavar="REV", help="A commit from before the change.")],
    bad: Annotated[
        str, typer.Option(metavar="REV", help="A later one, whose count is higher or lower.")
    ] = "HEAD",
    build: BuildCommand = None,
    threshold: Thresholds = None,
    python: Python = None,
    env: Variables = None,
    jobs: Jobs = Measuring.jobs,
    fresh: Fresh = False,
    valgrind: Valgrind = None,
    timeout: Timeout = Measuring.timeout,
    max_memory: MaxMemory = None,
    format: TableOrJson = "table",
) -> None:
    """Find the commit that moved an instruction count. Exits 3 if it can name none."""
    measuring = Measuring(
        jobs=jobs, fresh=fresh, valgrind=valgrind, timeout=timeout, max_memory=max_memory
    )
    bisection = console.measure_and_show(
        lambda progress: icount.bisect(
            selection.cases(python, variables(env)),
            good,
            bad,
            build=build,
            python=python,
            env=variables(env),
            threshold=threshold or (),
            options=measuring.options(),
            progress=progress,
        ),
        lambda found: console.show(found, format),
    )
    raise typer.Exit(bisection.exit_code)
