"""A run for the terminal."""

from collections import Counter

from icount.report import wording
from icount.report.columns import Cell, Page
from icount.results.run import Result, Run, Timing

_HEADINGS = ["case", ">instructions", ">raw", ">time", ">within", ">processes", "notes"]


def run_table(run: Run, *, color: bool = False) -> str:
    page = Page(color)
    page.table(_HEADINGS, [_row(case, page) for case in run.cases])
    page.footnotes()
    for case in run.cases:
        if case.status == "failed":
            page.block(f"{case.id} failed:", case.reason or "no reason given", "red")
    counts = Counter(case.status for case in run.cases)
    tally = ", ".join(f"{counts[s]:,} {s}" for s in ("ok", "failed", "skipped") if counts[s])
    page.line(f"{tally}{'' if run.complete else '; interrupted'}.", "bold")
    return str(page)


def _row(case: Result, page: Page) -> list[Cell]:
    count, time = case.instructions, case.time
    notes = [note.text for note in case.notes]
    if case.status == "skipped" and case.reason:
        notes.insert(0, case.reason)
    status = ("" if case.status == "ok" else case.status) + page.marks(notes)
    return [
        Cell(case.id),
        Cell(wording.amount(count.per_call) if count else ""),
        Cell(wording.amount(count.raw_per_call) if count and count.raw_per_call else "", "dim"),
        Cell(wording.duration(time.median_ns) if time else ""),
        Cell(_precision(time) if time else "", "dim"),
        Cell(str(len(time.processes) or "") if time else "", "dim"),
        Cell(status.strip(), "red" if case.status == "failed" else "yellow"),
    ]


def _precision(time: Timing) -> str:
    if time.low_ns is None or time.high_ns is None:
        return ""
    return f"±{(time.high_ns - time.low_ns) / 2 / time.median_ns:.1%}"
