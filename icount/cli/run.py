from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console, saving
from icount.cli.options import (
    MeasuringWhatIsNeeded,
    Output,
    Python,
    Resume,
    Selection,
    Variables,
    variables,
)
from icount.cli.watch import watch as keep_watching
from icount.errors import InputError
from icount.measure.options import Progress
from icount.measure.shards import is_a_part


def command(
    selection: Selection,
    measuring: MeasuringWhatIsNeeded,
    output: Output = None,
    python: Python = None,
    env: Variables = None,
    resume: Resume = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Stay warm, and measure again whatever an edit changes.")
    ] = False,
) -> None:
    """Measure one build: instruction counts and times, or with --watch only counts.

    Exits 3 if a case failed or none could run; the others are kept.
    """
    measure = measuring.measure or ("counts" if watch else "both")
    cases, options = selection.cases(), replace(measuring, measure=measure).options()
    if output:
        saving.check_output(output)
    if watch and resume:
        raise InputError("--watch starts afresh: leave out --resume")
    if watch:
        keep_watching(selection, python, variables(env), options, output)
    run = measured(cases, python, env, options, output, resume)
    try:
        if output:
            saving.keep([run], [output], resumed=resume)
    finally:
        if str(output) != "/dev/stdout":
            console.show(run)
    if not run.complete:
        raise typer.Exit(console.INTERRUPTED)
    statuses = {case.status for case in run.cases}
    # Whether any case could run is a matter for the whole suite, and not for a shard of it.
    if "failed" in statuses or not ("ok" in statuses or is_a_part(run)):
        raise typer.Exit(3)


def measured(
    cases: Sequence[icount.Case],
    python: str | None,
    env: list[str] | None,
    options: icount.Options,
    output: Path | None,
    resume: bool,
) -> icount.Run:
    """After Ctrl-C, what was finished by then."""

    def measure(
        journals: Sequence[Path], earlier: Sequence[icount.Run], progress: Progress
    ) -> list[icount.Run]:
        run = icount.run(
            cases,
            python=python,
            env=variables(env),
            options=options,
            progress=progress,
            journal=next(iter(journals), None),
            resume=next(iter(earlier), None),
        )
        return [run]

    return saving.measured(measure, [output] if output else [], resume)[0]
