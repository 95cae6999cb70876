from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console, saving
from icount.cli.options import Measuring, Python, Selection, Variables, variables

Output = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="RUN.json", help="Keep the run here.")
]


def command(
    selection: Selection,
    measuring: Measuring,
    output: Output = None,
    python: Python = None,
    env: Variables = None,
) -> None:
    """Measure one build: instruction counts and times.

    Exits 3 if a case failed or none could run; the others are kept.
    """
    cases, options = selection.cases(), measuring.options()
    if output:
        saving.check_output(output)
    run = measured(cases, python, env, options, output)
    try:
        if output:
            saving.keep([run], [output])
    finally:
        if str(output) != "/dev/stdout":
            console.show(run)
    if not run.complete:
        raise typer.Exit(console.INTERRUPTED)
    statuses = {case.status for case in run.cases}
    if "failed" in statuses or "ok" not in statuses:
        raise typer.Exit(3)


def measured(
    cases: Sequence[icount.Case],
    python: str | None,
    env: list[str] | None,
    options: icount.Options,
    output: Path | None,
) -> icount.Run:
    """After Ctrl-C, what was finished by then."""
    try:
        with saving.keeping_on_failure([output] if output else []), console.progress() as progress:
            return icount.run(
                cases, python=python, env=variables(env), options=options, progress=progress
            )
    except icount.Interrupted as interrupt:
        return interrupt.runs[0]
