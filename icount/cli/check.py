from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.cli.options import (
    Judging,
    MeasuringWhatIsNeeded,
    Output,
    Python,
    Resume,
    Selection,
    Variables,
    variables,
)
from icount.report.columns import Page


def command(
    selection: Selection,
    baseline: Annotated[
        str, typer.Option(metavar="FILE", help="What `icount baseline update` wrote, or a run.")
    ],
    measuring: MeasuringWhatIsNeeded,
    judging: Judging,
    output: Output = None,
    python: Python = None,
    env: Variables = None,
    resume: Resume = False,
) -> None:
    """Measure one build and judge it against a baseline. Exits 1 on a regression.

    Measures what --gate names, or else what the baseline holds.
    """
    result = console.measure_and_show(
        lambda progress: icount.check(
            selection.definitions,
            baseline,
            python=python,
            env=variables(env),
            measure=measuring.measure,
            options=measuring.options_or("both"),
            progress=progress,
            output=output,
            resume=resume,
            **selection.keywords(),
            **judging.keywords(),
        ),
        judging.show,
    )
    for purpose, line in result.advice:
        if judging.format == "table":
            page = Page(color=False)
            page.line(purpose)
            page.line(f"    {line}")
            console.emit(f"\n{page}")
        else:
            console.say(f"{purpose}\n    {line}")
    raise typer.Exit(result.exit_code)
