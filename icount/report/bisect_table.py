"""A bisection for the terminal: the two ends, then each commit that was found, with its causes."""

from collections.abc import Iterator, Sequence

from icount.errors import plural
from icount.metrics import METRICS
from icount.report import wording
from icount.report.columns import VERDICT_STYLES, Cell, Page, cause_rows
from icount.workflows.commits.bisection import Bisection, Finding, Move

_MOST_ROWS = 10
_MOST_REASON_LINES = 4


def bisect_table(bisection: Bisection, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    page.line(f"From {bisection.good} to {bisection.bad}:", "bold")
    changed = [move for move in bisection.cases if move.verdict != "unchanged"]
    quiet = len(bisection.cases) - len(changed)
    folded = not full and quiet > _MOST_ROWS
    _moves(page, changed if folded else bisection.cases)
    if folded:
        page.line(f"{quiet:,} unchanged cases are not shown.", "dim")
    for finding in bisection.findings:
        page.gap()
        _heading(page, finding, bisection.complete)
        _moves(page, finding.cases)
    page.gap()
    for commit, reason in bisection.skipped.items():
        first, *rest = reason.split("\n")
        page.block(f"Skipped {commit}:", "\n".join([first, *rest[-_MOST_REASON_LINES:]]), "dim")
    measured = plural(sum(map(bool, bisection.measured.values())), "commit")
    style = "bold yellow" if bisection.exit_code else "bold"
    page.line(f"{measured} counted. {bisection.outcome}", style)
    return str(page)


def _heading(page: Page, finding: Finding, complete: bool) -> None:
    commits = finding.commits
    if finding.kind == "commit":
        page.line(f"Moved by {commits[0]}:", "bold")
        return
    if finding.kind == "drift":
        page.line(f"Drifted over these {len(commits):,} commits, with no one step found:", "bold")
    else:
        why = "cannot be told apart" if complete else "are left to search"
        page.line(f"Moved within these {len(commits):,} commits, which {why}:", "bold")
    names = [f"{commit.short} {commit.subject}" for commit in commits]
    if len(names) > _MOST_ROWS:
        names[_MOST_ROWS // 2 : -_MOST_ROWS // 2] = [f"and {len(names) - _MOST_ROWS:,} more"]
    for name in names:
        page.line(f"    {name}")


def _moves(page: Page, moves: Sequence[Move]) -> None:
    """A table for each metric that is followed."""
    for metric in METRICS:
        rows = [row for move in moves if move.metric == metric for row in _rows(move)]
        page.table(["case", f">old {metric}", f">new {metric}", ">change", "verdict"], rows)


def _rows(move: Move) -> Iterator[list[Cell] | Cell]:
    style = VERDICT_STYLES.get(move.verdict, "")
    counts = [Cell(wording.figure(move.metric, count)) for count in (move.old, move.new)]
    change = Cell(wording.percent(move.change, move.metric), style)
    yield [Cell(move.id), *counts, change, Cell(move.verdict, style)]
    yield from cause_rows(move.causes)
