from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.formats.exporting import ExportFormat, export_run, why_left_out
from icount.formats.importing import check_not_input
from icount.results.files import write_atomically


def command(
    source: Annotated[str, typer.Argument(metavar="RUN", help="A run, or any results.")],
    format: Annotated[ExportFormat, typer.Option(help="What to write.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="OUT", help="Default: stdout.")
    ] = None,
) -> None:
    """Write a run in the format of another tool."""
    run = icount.load_run(source)
    text = export_run(run, format)
    console.warn(run.warnings)
    for case in run.cases:
        if why := why_left_out(case, format):
            console.warn([f"'{case.id}' is left out: it {why}"])
    if not run.complete:
        console.warn(["the run was interrupted, so cases may be missing"])
    if output:
        check_not_input(output, [source])
        write_atomically(output, text)
    else:
        console.emit(text)
