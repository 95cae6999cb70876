from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.files import write_atomically
from icount.results.formats.exporting import ExportFormat, export_run, why_left_out
from icount.results.outputs import check_replaceable


def command(
    source: Annotated[
        str, typer.Argument(metavar="RUN", help="A run, a baseline or outside results.")
    ],
    format: Annotated[ExportFormat, typer.Option(help="What to write.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="The file to write. Default: stdout."),
    ] = None,
) -> None:
    """Write a run in the format of another tool."""
    if output:
        check_replaceable(output, [source])
    run = icount.load_run(source)
    text = export_run(run, format)
    console.warn(run.warnings)
    for case in run.cases:
        if why := why_left_out(case, format):
            console.warn([f"'{case.id}' is left out: it {why}"])
    if not run.complete:
        console.warn(["the run was interrupted, so cases may be missing"])
    if output:
        write_atomically(output, text)
        console.say(f"Wrote {output}.")
    else:
        console.emit(text)
