import contextlib
from pathlib import Path
from typing import Annotated, NoReturn

import typer

import icount
from icount.cli import console
from icount.cli.options import (
    AllMetrics,
    MeasuringWhatIsNeeded,
    Output,
    Python,
    Resume,
    Selection,
    Variables,
    variables,
)

_STARTING = ("starting", "loading", "building", "a warm")
"""The stages that are slow enough to be shown between edits."""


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
    full: AllMetrics = False,
) -> None:
    """Measure one build: instruction counts and times, or with --watch only counts.

    Exits 3 if a case failed or none could run; the others are kept.
    """
    if watch and resume:
        raise icount.InputError("--watch starts afresh: leave out --resume")
    if watch:
        _watch(selection, python, variables(env), measuring.options_or("counts"), output, full)
    run = console.measure_and_show(
        lambda progress: icount.run(
            selection.cases(python, variables(env)),
            python=python,
            env=variables(env),
            options=measuring.options_or("both"),
            progress=progress,
            output=output,
            resume=resume,
        ),
        lambda run: None if str(output) == "/dev/stdout" else console.show(run, full=full),
    )
    statuses = {case.status for case in run.cases}
    # Whether any case could run is a matter for the whole suite, and not for a shard of it.
    a_part = run.shard and len(run.cases) < len(run.shard.suite)
    if "failed" in statuses or not ("ok" in statuses or a_part):
        raise typer.Exit(3)


def _watch(
    selection: Selection,
    python: str | None,
    env: dict[str, str],
    options: icount.Options,
    output: Path | None,
    full: bool,
) -> NoReturn:
    first = True

    def progress(step: icount.Step) -> None:
        if first or step.stage.startswith(_STARTING):
            report(step)

    events = icount.watch(
        *selection.definitions,
        python=python,
        env=env,
        options=options,
        progress=progress,
        output=output,
        **selection.keywords(),
    )
    with (
        console.lines() as report,
        contextlib.suppress(KeyboardInterrupt),
        contextlib.closing(events),
    ):
        for event in events:
            if isinstance(event, icount.IcountError):
                console.say(f"error: {event}", "red")
            elif event.measured.cases:
                console.warn(event.run.warnings if first else ())
                console.show(event, full=full)
            else:
                console.say("No case has changed.")
            first = False
            console.say("Watching for edits. Ctrl-C ends it.", "dim")
    raise typer.Exit(icount.Interrupted.exit_code)
