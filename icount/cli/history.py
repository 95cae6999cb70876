from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.cli.options import Full, Patterns, TableOrJson, Thresholds
from icount.errors import plural

app = typer.Typer(
    help="Keep runs by commit, and see trends, change points and drift.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_Database = Annotated[str, typer.Argument(metavar="DB", help="The history: one SQLite file.")]
_Repo = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="The repository that holds the commits. Default: this one."),
]


@app.command()
def add(
    history: _Database,
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN", help="Runs, baselines or outside results.")
    ],
    commit: Annotated[
        str | None,
        typer.Option(
            metavar="REV", help="What was measured: a git revision or a label. Default: the run's."
        ),
    ] = None,
    date: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Orders the commits that git does not know. Default: when the run was made.",
        ),
    ] = None,
    repo: _Repo = None,
) -> None:
    """Store runs under their commit. Several processes may do so at once."""
    added = icount.add_to_history(history, runs, commit=commit, date=date, repo=repo)
    if added:
        console.say(f"Added {plural(added, 'run')} to {history}.")
    else:
        console.say(f"Nothing added: {history} has these results already.")


@app.command()
def show(
    history: _Database,
    new: Annotated[
        list[str] | None,
        typer.Argument(metavar="NEW", help="Runs to show as this change, without storing."),
    ] = None,
    patterns: Patterns = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Measure drift from here. Default: the first commit."),
    ] = None,
    threshold: Thresholds = None,
    last: Annotated[
        int | None, typer.Option(metavar="N", help="Only the newest N commits.")
    ] = None,
    repo: _Repo = None,
    format: TableOrJson = "table",
    full: Full = False,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also draw the trends, as .png or .svg.")
    ] = None,
) -> None:
    """Show this change apart from the drift, and the change points. It never gates."""
    if plot:
        icount.check_output(plot)
    trends = icount.find_trends(
        history,
        new or (),
        baseline=() if baseline is None else baseline,
        patterns=patterns or (),
        threshold=threshold or (),
        last=last,
        repo=repo,
    )
    console.show(trends, format, full)
    if plot:
        icount.plot_trends(trends, plot)
        console.say(f"Wrote {plot}.")


@app.command()
def get(
    history: _Database,
    commit: Annotated[str, typer.Argument(metavar="COMMIT", help="A hash, its start or a label.")],
    number: Annotated[
        int | None,
        typer.Option("--run", metavar="N", help="Which of several runs; 1 is the oldest."),
    ] = None,
) -> None:
    """Print a stored run, whole, for `compare` or `explain`."""
    runs = icount.runs_in_history(history, commit)
    if len(runs) > 1 and number not in range(1, len(runs) + 1):
        raise icount.InputError(f"{commit} has {len(runs):,} runs: give --run 1 to {len(runs)}")
    if len(runs) == 1 and number not in (None, 1):
        raise icount.InputError(f"{commit} has 1 run: leave out --run")
    console.emit(runs[(number or 1) - 1].to_json())
