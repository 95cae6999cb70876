from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.cli.options import (
    BuildCommand,
    Judging,
    Measuring,
    Resume,
    Selection,
    Variables,
    variables,
)


def command(
    selection: Selection,
    measuring: Measuring,
    judging: Judging,
    a: Annotated[
        str | None,
        typer.Option("--a", metavar="PY", help="The old build: an interpreter, or a command."),
    ] = None,
    b: Annotated[str | None, typer.Option("--b", metavar="PY", help="The new build.")] = None,
    git: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="BASE HEAD", help="Two commits of your package, as A and B."),
    ] = None,
    build: BuildCommand = None,
    python: Annotated[
        str | None,
        typer.Option(
            metavar="PY", help="For a side that names none. Default: the one that runs icount."
        ),
    ] = None,
    a_env: Annotated[
        list[str] | None, typer.Option(metavar="K=V", help="A variable for A alone.")
    ] = None,
    b_env: Annotated[
        list[str] | None, typer.Option(metavar="K=V", help="A variable for B alone.")
    ] = None,
    env: Variables = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Keep a.json and b.json here."),
    ] = None,
    resume: Resume = False,
) -> None:
    """Measure two builds or commits with their timings interleaved, and judge B against A."""
    sides = [
        (py or python, variables(env) | variables(own)) for py, own in ((a, a_env), (b, b_env))
    ]
    comparison = console.measure_and_show(
        lambda progress: icount.ab(
            selection.cases(*sides[0], other=sides[1]),
            a,
            b,
            git=git,
            build=build,
            python=python,
            env=variables(env),
            a_env=variables(a_env),
            b_env=variables(b_env),
            options=measuring.options(),
            progress=progress,
            output=output,
            resume=resume,
            **judging.keywords(),
        ),
        judging.show,
    )
    raise typer.Exit(comparison.exit_code)
