from typing import Annotated

import typer

from icount.cli.across import Across
from icount.cli.options import Judging
from icount.errors import InputError
from icount.results.reading import collector_paused


def command(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A run, a baseline or outside results.")
    ],
    judging: Judging,
    within: Across,
    new: Annotated[
        list[str] | None,
        typer.Argument(metavar="NEW", help="One run, or several of one build. None with --across."),
    ] = None,
) -> None:
    """Judge stored results against older ones. Exits 1 on a regression.

    With --across, give one run: its variants or modes are compared with each other.
    """
    if within.across and (new or judging.group_by):
        way_out = "give one run, or `icount merge` them" if new else "leave out --group-by"
        raise InputError(f"--across compares the cases within a run: {way_out}")
    if not (within.across or new):
        raise InputError("NEW is missing: give two runs, or one with --across variant")
    with collector_paused():
        code = _show(old, new, judging, within)
    raise typer.Exit(code)


def _show(old: str, new: list[str] | None, judging: Judging, within: Across) -> int:
    """The runs are freed on return, so the collector never has to search them."""
    comparison = judging.compare(old, new) if new else within.compare(old, judging)
    judging.show(comparison)
    return comparison.exit_code
