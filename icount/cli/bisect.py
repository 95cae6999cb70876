import sys
from typing import Annotated

import typer

from icount.cli import console
from icount.cli.ab import BuildCommand
from icount.cli.options import (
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
from icount.errors import Interrupted
from icount.report.bisect_table import bisect_table
from icount.report.rendering import as_json
from icount.workflows.commits.search import bisect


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
    valgrind: Valgrind = None,
    timeout: Timeout = Measuring.timeout,
    max_memory: MaxMemory = None,
    format: TableOrJson = "table",
) -> None:
    """Find the commit that moved an instruction count. Exits 3 if it can name none."""
    measuring = Measuring(jobs=jobs, valgrind=valgrind, timeout=timeout, max_memory=max_memory)
    options = measuring.options()
    try:
        with console.progress() as progress:
            bisection = bisect(
                selection.cases(),
                good,
                bad,
                build=build,
                python=python,
                env=variables(env),
                threshold=threshold or (),
                options=options,
                progress=progress,
            )
    except Interrupted as interrupt:
        if interrupt.result is None:
            raise
        bisection = interrupt.result
    console.warn(bisection.warnings)
    if format == "json":
        console.emit(as_json(bisection.to_dict()))
    else:
        console.emit(bisect_table(bisection, color=console.colored(sys.stdout)))
    raise typer.Exit(bisection.exit_code if bisection.complete else console.INTERRUPTED)
