"""A run or a comparison for the terminal: what changed first, then footnotes, then the tally."""

from collections import Counter

from icount.compare.model import CaseComparison, Comparison
from icount.report import findings, wording
from icount.report.columns import VERDICT_STYLES, Cell, Page
from icount.results.run import Result, Run, Timing

_HEADINGS = ["case", ">instructions", ">raw", ">time", ">within", ">processes", "notes"]


def run_table(run: Run, *, color: bool = False, full: bool = False) -> str:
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


_MOST_UNCHANGED = 30


def comparison_table(comparison: Comparison, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    quiet = sum(map(_is_quiet, comparison.cases))
    folded = not (full or comparison.across) and quiet > _MOST_UNCHANGED
    shown = [case for case in comparison.cases if not (folded and _is_quiet(case))]
    metrics = [
        m
        for m in findings.metrics(comparison.across)
        if any(_figures(case, m) != (None, None) for case in shown)
    ]
    both = len(metrics) > 1  # then the old figures would make a row too wide to read
    headings = ["case", "against"]
    old, new, change = (
        ("reference", "its", "ratio") if comparison.across else ("old", "new", "change")
    )
    for metric in metrics:
        names = [f">{metric}"] if both else [f">{old} {metric}", f">{new} {metric}"]
        headings += [*names, f">{change}", ">interval"]
    rows: list[list[Cell] | Cell] = []
    for case in shown:
        cells = [cell for metric in metrics for cell in _cells(case, metric)[both:]]
        verdict = findings.verdict(case) + page.marks(findings.remarks(case))
        rows.append(
            [
                Cell(case.id),
                Cell(case.reference or "", "dim"),
                *cells,
                Cell(verdict, VERDICT_STYLES.get(case.verdict, "")),
            ]
        )
        if case.causes:
            rows.append(Cell(f"    from {wording.causes(case.causes)}", "dim"))
    page.table([*headings, "verdict"], rows)
    if folded:
        page.line(f"{quiet:,} unchanged cases are not shown; --all lists them.", "dim")
    page.footnotes()
    for case in comparison.cases:
        if case.verdict == "failed":
            page.block(f"{case.id} failed:", case.reason, "red")
    for name, reason in comparison.skipped.items():
        page.line(f"{name} was skipped: {reason}", "dim")
    for line in filter(None, [*findings.ungated(comparison), findings.overall(comparison)]):
        page.line(line)
    conclude(page, comparison)
    return str(page)


def conclude(page: Page, comparison: Comparison) -> None:
    page.line(findings.conclusion(comparison), "bold red" if comparison.exit_code else "bold green")


def _is_quiet(case: CaseComparison) -> bool:
    return case.verdict == "unchanged" and not case.fails and not findings.remarks(case)


def _figures(case: CaseComparison, metric: str) -> tuple[float | None, float | None]:
    if change := getattr(case, metric):
        return change.old, change.new
    old, new = (result.figure(metric) if result else None for result in (case.old, case.new))
    return old, new


def _cells(case: CaseComparison, metric: str) -> list[Cell]:
    """Old, new, change and interval."""
    cells = [Cell("" if x is None else wording.figure(metric, x)) for x in _figures(case, metric)]
    change = findings.changes(case).get(metric)
    if change is None:
        return [*cells, Cell(""), Cell("")]
    style = VERDICT_STYLES.get(change.verdict, "") if change.gates else "dim"
    return [
        *cells,
        Cell(findings.size(change, metric), style),
        Cell(findings.bounds(change, metric), "dim"),
    ]
