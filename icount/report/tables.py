"""A run or a comparison for the terminal: what changed first, then footnotes, then the tally."""

from collections import Counter
from collections.abc import Iterable

from icount.compare.model import CaseComparison, Change, Comparison
from icount.errors import plural
from icount.metrics import METRICS
from icount.report import findings, wording
from icount.report.columns import VERDICT_STYLES, Cell, Page, cause_rows
from icount.results.run import Count, Result, Run, Timing
from icount.workflows.measuring import WatchPass

_MOST_UNCHANGED = 30


def run_table(run: Run, *, color: bool = False, full: bool = False) -> str:
    """Further metrics have columns only with `full`, or where the run has no others."""
    page = Page(color)
    measured = {name for case in run.cases for name in case.measurements}
    every = full or measured.isdisjoint(findings.headlines())
    metrics = findings.metrics() if every else findings.headlines()
    headings = [f">{heading}" for name in metrics for heading in (name, *_details_of(name))]
    page.table(["case", *headings, "notes"], [_row(case, metrics, page) for case in run.cases])
    page.footnotes()
    _say_failures(page, ((c.id, c.reason) for c in run.cases if c.status == "failed"))
    counts = Counter(case.status for case in run.cases)
    tally = ", ".join(f"{counts[s]:,} {s}" for s in ("ok", "failed", "skipped") if counts[s])
    _say_reused(page, run.cases)
    page.line(f"{tally}{'' if run.complete else '; interrupted'}.", "bold")
    return str(page)


def _say_failures(page: Page, failures: Iterable[tuple[str, str | None]]) -> None:
    """Each reason once: an import that fails gives all cases of a file the same one."""
    ids: dict[str, list[str]] = {}
    for id, reason in failures:
        ids.setdefault(reason or "no reason given", []).append(id)
    for reason, (first, *others) in ids.items():
        more = f" and {plural(len(others), 'other case')}" if others else ""
        page.block(f"{first}{more} failed:", reason, "red")


def _say_reused(page: Page, results: Iterable[Result | None]) -> None:
    counted = [result for result in results if result and result.counts]
    if reused := sum(result.reused for result in counted):
        page.line(f"Reused {reused:,} of {len(counted):,} counts; --fresh measures all.", "dim")


def pass_table(found: WatchPass, *, color: bool = False, full: bool = False) -> str:
    """The cases that a pass of `run --watch` measured, then the counts that the edit moved."""
    text = run_table(found.measured, color=color, full=full)
    for id, metric, old, new in found.moves:
        name = wording.printable(id if METRICS[metric].headline else f"{id} {metric}")
        change = wording.percent(new / old - 1, metric) if old else "up"
        text += f"{name}: {change} from {wording.figure(metric, old)}\n"
    return text


def _details_of(metric: str) -> tuple[str, ...]:
    return ("raw",) if METRICS[metric].exact else ("within", "processes")


def _row(case: Result, metrics: list[str], page: Page) -> list[Cell]:
    cells = [Cell(case.id)]
    measurements = case.measurements
    for name in metrics:
        found = measurements.get(name)
        details = _details(name, found) if found else {}
        mark = findings.UNSETTLED * (isinstance(found, Timing) and case.noted("unsettled"))
        cells.append(Cell(wording.figure(name, found.figure) + mark if found else ""))
        cells += [Cell(details.get(heading, ""), "dim") for heading in _details_of(name)]
    notes = [note.text for note in case.notes]
    if case.status == "skipped" and case.reason:
        notes.insert(0, case.reason)
    status = ("" if case.status == "ok" else case.status) + page.marks(notes)
    return [*cells, Cell(status.strip(), "red" if case.status == "failed" else "yellow")]


def _details(metric: str, found: Count | Timing) -> dict[str, str]:
    if isinstance(found, Count):
        return {"raw": wording.figure(metric, found.raw_per_call)} if found.raw_per_call else {}
    details = {"processes": str(len(found.processes) or "")}
    if found.low_ns and found.high_ns:
        details["within"] = f"±{(found.high_ns - found.low_ns) / 2 / found.median_ns:.1%}"
    return details


def comparison_table(comparison: Comparison, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    quiet = sum(map(_is_quiet, comparison.cases))
    folded = not (full or comparison.across) and quiet > _MOST_UNCHANGED
    shown = [case for case in comparison.cases if not (folded and _is_quiet(case))]
    metrics = [
        m
        for m in findings.headlines(comparison.across)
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
        for metric, moved in findings.further(case).items():
            rows.append(Cell(f"    {metric} {findings.movement(metric, moved)}", _style(moved)))
        rows += cause_rows(case.causes)
    page.table([*headings, "verdict"], rows)
    if folded:
        page.line(f"{quiet:,} unchanged cases are not shown; --all lists them.", "dim")
    page.footnotes()
    _say_failures(page, ((c.id, c.reason) for c in comparison.cases if c.verdict == "failed"))
    for name, reason in comparison.skipped.items():
        page.line(f"{name} was skipped: {reason}", "dim")
    for line in filter(None, [*findings.ungated(comparison), findings.overall(comparison)]):
        page.line(line)
    # Of a baseline or an earlier run, nothing was asked for now.
    olds = [case.old for case in comparison.cases if comparison.old.pairing]
    _say_reused(page, [*olds, *(case.new for case in comparison.cases)])
    conclude(page, comparison)
    return str(page)


def conclude(page: Page, comparison: Comparison) -> None:
    page.line(findings.conclusion(comparison), "bold red" if comparison.exit_code else "bold green")


def _is_quiet(case: CaseComparison) -> bool:
    verdicts = {case.verdict, *(change.verdict for change in findings.further(case).values())}
    return verdicts == {"unchanged"} and not case.fails and not findings.remarks(case)


def _style(change: Change) -> str:
    return VERDICT_STYLES.get(change.verdict, "") if change.gates else "dim"


def _figures(case: CaseComparison, metric: str) -> tuple[float | None, float | None]:
    if change := case.changes.get(metric):
        return change.old, change.new
    old, new = (result.figure(metric) if result else None for result in (case.old, case.new))
    return old, new


def _cells(case: CaseComparison, metric: str) -> list[Cell]:
    """Old, new, change and interval."""
    cells = [Cell("" if x is None else wording.figure(metric, x)) for x in _figures(case, metric)]
    change = case.changes.get(metric)
    if change is None:
        return [*cells, Cell(""), Cell("")]
    return [
        *cells,
        Cell(findings.size(change, metric), _style(change)),
        Cell(findings.bounds(change, metric), "dim"),
    ]
