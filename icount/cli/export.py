from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console


def command(
    source: Annotated[
        str, typer.Argument(metavar="RUN", help="A run, a baseline or outside results.")
    ],
    format: Annotated[icount.ExportFormat, typer.Option(help="What to write.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="The file to write. Default: stdout."),
    ] = None,
) -> None:
    """Write a run in the format of another tool."""
    text = icount.export_run(source, format, output=output)
    if output:
        console.say(f"Wrote {output}.")
    else:
        console.emit(text)
