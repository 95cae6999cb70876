from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.cli.options import GATES, Patterns, Thresholds, joined
from icount.report.update_table import update_summary

app = typer.Typer(
    help="Create and update the file that `icount check` compares with.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def update(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A baseline, made if it is missing, or an operator-benchmark CSV."
        ),
    ],
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN", help="One run, or several of one build.")
    ],
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VERDICT",
            help="Only the rows with this verdict, or those `edited`, `outdated` or `renamed`. "
            "Default: regressed,improved,added,edited,outdated,renamed, and trade-offs.",
        ),
    ] = None,
    patterns: Patterns = None,
    threshold: Thresholds = None,
    gate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC",
            help=f"The metrics that decide, and are stored: {GATES}. Default: those that the file "
            "holds; for a new file, counts where there are any.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the table, and write nothing.")
    ] = False,
) -> None:
    """Store the mean of the runs, and print the table for the pull request.

    Exits 3 if a chosen case had failed; the others are stored.
    """
    done = icount.update_baseline(
        file,
        runs,
        only=only or (),
        patterns=patterns or (),
        threshold=threshold or (),
        gate=joined(gate),
        dry_run=dry_run,
    )
    console.show(done)
    console.say(update_summary(done, file, dry_run=dry_run))
    raise typer.Exit(done.exit_code)
