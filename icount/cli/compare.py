import gc
from typing import Annotated

import typer

import icount
from icount.cli.options import Across, Judging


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
        raise icount.InputError(f"--across compares the cases within a run: {way_out}")
    if not (within.across or new):
        raise icount.InputError("NEW is missing: give two runs, or one with --across variant")
    gc.disable()  # large runs are many objects and no cycles, so a search for some is wasted
    try:
        code = _show(old, new, judging, within)
    finally:
        gc.enable()
    raise typer.Exit(code)


def _show(old: str, new: list[str] | None, judging: Judging, within: Across) -> int:
    """The runs are freed on return, so the collector never has to search them."""
    if new:
        comparison = icount.compare_runs(old, new, **judging.keywords())
    else:
        comparison = within.compare(old, judging)
    judging.show(comparison)
    return comparison.exit_code
