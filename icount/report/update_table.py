"""An update of a baseline as the Markdown table for its pull request."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from rich.cells import cell_len

from icount.compare.counts import judge_counts, work_of
from icount.compare.weighing import follows_instructions
from icount.errors import plural
from icount.metrics import INSTRUCTIONS, METRICS, Metric
from icount.report import markdown, wording
from icount.report.columns import column_width
from icount.results.run import Result
from icount.workflows.baselines.update import Update, UpdatedRow

_TEXT_COLUMNS = 2


def update_table(update: Update) -> str:
    """Padded, so that it reads in a terminal too. Empty where no row changed."""
    if not update.rows:
        return ""
    runs = len(update.rows[0].runs)
    repeats = [f"run {number}" for number in range(1, runs + 1)] if runs > 1 else []
    figures = ["old", *repeats, "mean" if repeats else "new", "change", "speed-up"]
    body = [cells for row in update.rows for cells in _lines(row)]
    used = [i for i in range(_TEXT_COLUMNS + len(figures)) if any(cells[i] for cells in body)]
    table = [[cells[i] for i in used] for cells in (["case", "verdict", *figures], *body)]
    widths = [column_width([*map(cell_len, column)]) for column in zip(*table, strict=True)]
    rule = [
        ":" + "-" * (width - 1) if index < _TEXT_COLUMNS else "-" * (width - 1) + ":"
        for index, width in enumerate(widths)
    ]
    return "".join(_padded(cells, widths) for cells in (table[0], rule, *table[1:]))


def update_summary(update: Update, path: str, *, dry_run: bool = False) -> str:
    done = f"{'Would change' if dry_run else 'Changed'} {plural(len(update.rows), 'row')}"
    lines = [f"{done} of {path}." if update.rows else f"Nothing was written to {path}."]
    if update.left:
        names = {"removed": "not in the runs", "added": "only in the runs"}
        tally = (f"{count:,} {names.get(kind, kind)}" for kind, count in update.left.items())
        lines.append(f"Left as they are: {', '.join(tally)}.")
    return " ".join(lines)


def _lines(row: UpdatedRow) -> Iterator[list[str]]:
    """One for each metric of the row. That of a further metric names it."""
    name = markdown.cell(row.id)
    if row.old and row.old.id != row.id:
        name += f" (was {markdown.cell(row.old.id)})"
    results = [row.old, *(row.runs if len(row.runs) > 1 else ()), row.new]
    for metric in _shown(row):
        values = [result.figure(metric.name) if result else None for result in results]
        old, new = values[0], values[-1]
        ratios = ["", ""]
        if old and new and row.change not in ("edited", "outdated"):
            speed_up = f"{old / new:.2f}x" if metric.headline else ""
            ratios = [wording.percent(new / old - 1, metric.name), speed_up]
        label = name if metric.headline else f"{name} {metric.name}"
        yield [label, row.change, *_figures(metric, values), *ratios]


def _shown(row: UpdatedRow) -> list[Metric]:
    """A further metric only where it moved, or where nothing else says why the row is here."""
    stored = row.new or row.old
    metrics = [METRICS[name] for name in stored.measurements] if stored else []
    moved = []
    if row.old and row.new and row.change != "edited":
        old, new = row.old, row.new
        moved = _moved(old, new)
        if not moved and row.change in ("regressed", "improved"):  # by a tighter threshold
            moved = [m for m in metrics if old.figure(m.name) not in (None, new.figure(m.name))]
    return [metric for metric in metrics if metric.headline or metric in moved] or metrics


def _moved(old: Result, new: Result) -> list[Metric]:
    """Beyond their default thresholds, since a row keeps no verdict for each metric."""
    work = work_of(*(row.figure(INSTRUCTIONS.name) for row in (old, new)))
    changes = {
        name: judge_counts(
            [old.counts[name]], [count], METRICS[name].threshold, METRICS[name], work
        )
        for name, count in new.counts.items()
        if name in old.counts
    }
    moved = [
        name
        for name, change in changes.items()
        if change.verdict != "unchanged" and not follows_instructions(name, changes)
    ]
    for name, timing in new.timings.items():
        before = old.figure(name)
        if not before or abs(timing.figure / before - 1) > METRICS[name].threshold.fraction:
            moved.append(name)
    return [METRICS[name] for name in moved]


def _figures(metric: Metric, values: Sequence[float | None]) -> list[str]:
    if metric.exact:
        return ["" if value is None else wording.figure(metric.name, value) for value in values]
    unit, size = wording.multiple(metric.unit, min(value for value in values if value))
    # Means often end in a 5, which a binary fraction would round up or down by chance.
    return [f"{Decimal(value) / size:,.2f} {unit}" if value else "" for value in values]


def _padded(cells: Sequence[str], widths: Sequence[int]) -> str:
    parts = []
    for index, (cell, width) in enumerate(zip(cells, widths, strict=True)):
        pad = " " * (width - cell_len(cell))
        parts.append(cell + pad if index < _TEXT_COLUMNS else pad + cell)
    return f"| {' | '.join(parts)} |\n"
