import sys
from dataclasses import asdict
from typing import Annotated

import typer

from icount.cli import console
from icount.cli.options import Python, TableOrJson, Valgrind, Variables, variables
from icount.report.columns import Cell, Page
from icount.report.rendering import as_json
from icount.workflows.doctor import diagnose

_FORMAT = 1
_STYLES = {"ok": "green", "warning": "yellow", "failed": "red"}


def command(
    python: Python = None,
    env: Variables = None,
    valgrind: Valgrind = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Skip the trial count, which takes half a minute.")
    ] = False,
    format: TableOrJson = "table",
) -> None:
    """Check that this machine and a build can be measured. Exits 3 if a check fails."""
    with console.progress() as progress:
        checks = diagnose(python, variables(env), valgrind, trial=not quick, progress=progress)
    if format == "json":
        console.emit(as_json({"format": _FORMAT, "checks": [asdict(check) for check in checks]}))
    else:
        rows: list[list[Cell] | Cell] = []
        for check in checks:
            first, *rest = check.finding.split("\n")
            rows.append([Cell(check.name), Cell(check.status, _STYLES[check.status]), Cell(first)])
            rows += [Cell(f"    {line}") for line in rest]
        page = Page(console.colored(sys.stdout))
        page.table(["check", "status", "finding"], rows)
        console.emit(str(page))
    raise typer.Exit(3 if any(check.status == "failed" for check in checks) else 0)
