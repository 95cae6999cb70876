from typing import Annotated, Literal

import typer

import icount
from icount.breakdown.rows import By
from icount.cli import console
from icount.cli.options import Full
from icount.errors import InputError


def command(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A run, or a Callgrind file.")],
    case: Annotated[
        str | None,
        typer.Argument(metavar="[CASE]", help="An id or a pattern. Default: the whole suite."),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="OLD", help="Show the difference from this one.")
    ] = None,
    by: Annotated[By | None, typer.Option(help="What a row is. Default: op.")] = None,
    format: Annotated[
        Literal["table", "json", "callgrind", "speedscope", "folded"],
        typer.Option(help="The last three are for KCachegrind, speedscope and flame graph tools."),
    ] = "table",
    full: Full = False,
) -> None:
    """Show where the instructions went, without measuring again."""
    if format == "table" or format == "json":
        console.show(icount.explain(source, case, against=against, by=by), format, full)
    elif against:
        raise InputError(f"--format {format} holds one side: export each, without --against")
    else:
        console.emit(icount.export_profile(source, case, format=format, by=by))
