from typing import Annotated

import typer

from icount.cli import console
from icount.cli.options import Judging


def command(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A run, a baseline or outside results.")
    ],
    new: Annotated[
        list[str], typer.Argument(metavar="NEW...", help="One run, or several of one build.")
    ],
    judging: Judging,
) -> None:
    """Judge stored results against older ones. Exits 1 on a regression."""
    comparison = judging.compare(old, new)
    console.show(comparison, judging.format, judging.full)
    raise typer.Exit(comparison.exit_code)
