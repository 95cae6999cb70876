from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console, saving
from icount.cli.options import Judging, Measuring, Resume, Selection, Variables, variables
from icount.errors import InputError
from icount.files import check_writable
from icount.measure.shards import excused
from icount.workflows.commits.ab import run_ab_git

BuildCommand = Annotated[
    str | None,
    typer.Option(metavar="CMD", help="A shell command that builds a commit, in its worktree."),
]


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
    cases, options = selection.cases(), measuring.options()
    judging.check_gate(options)
    paths = [output / "a.json", output / "b.json"] if output else []
    for path in paths:
        check_writable(path)
    if git and (a or b or a_env or b_env):
        raise InputError("--git runs both commits on one build: give it with --python and --env")
    if git:
        measure = partial(run_ab_git, cases, *git, build=build, python=python, env=variables(env))
    elif build:
        raise InputError("--build needs --git BASE HEAD")
    else:
        measure = partial(icount.run_ab, cases, a or python, b or python)
        measure = partial(measure, a_env=variables(env, a_env), b_env=variables(env, b_env))
    judged = partial(measure, threshold=judging.threshold or (), gate=judging.gate, options=options)
    old, new = saving.measured(
        lambda journals, earlier, progress: judged(
            journals=journals, resume=earlier, progress=progress
        ),
        paths,
        resume,
    )
    try:
        if paths:
            saving.keep([old, new], paths, resumed=resume)
    finally:
        comparison = excused(judging.compare(old, new))
        judging.show(comparison)
    raise typer.Exit(console.exit_code(comparison))
