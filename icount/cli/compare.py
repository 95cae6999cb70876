from typing import Annotated

import typer

from icount.cli.options import Judging
from icount.results.reading import collector_paused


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
    with collector_paused():
        code = _show(old, new, judging)
    raise typer.Exit(code)


def _show(old: str, new: list[str], judging: Judging) -> int:
    """The runs are freed on return, so the collector never has to search them."""
    comparison = judging.compare(old, new)
    judging.show(comparison)
    return comparison.exit_code
