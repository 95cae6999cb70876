from typing import Annotated, Literal

import typer

import icount
from icount.cli import console
from icount.cli.options import Full


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A run, a Callgrind file, TensorRT's layer information or profile, or a TVM dump.",
        ),
    ],
    case: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="CASE",
            help="An id or a pattern. Default: the whole suite. For an engine: its other files.",
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD",
            help="Show the difference from this one. Once for each file of an engine.",
        ),
    ] = None,
    by: Annotated[
        icount.View | None,
        typer.Option(help="What a row is. Default: op. The last four are for engines."),
    ] = None,
    metric: Annotated[
        str,
        typer.Option(metavar="NAME", help="Show the lines behind another metric, such as waits."),
    ] = "instructions",
    format: Annotated[
        Literal["table", "json", "callgrind", "speedscope", "folded"],
        typer.Option(help="The last three are for KCachegrind, speedscope and flame graph tools."),
    ] = "table",
    full: Full = False,
) -> None:
    """Show where the instructions or an engine's time went, without measuring again."""
    sources, last = ([source, *case[:-1]], case[-1]) if case else ([source], None)
    if format == "table" or format == "json":
        console.show(
            icount.explain(sources, last, against=against, by=by, metric=metric), format, full
        )
    elif against:
        raise icount.InputError(f"--format {format} holds one side: export each, without --against")
    else:
        console.emit(icount.export_profile(sources, last, format=format, by=by, metric=metric))
