"""What icount lists without comparing: cases, imported suites, and the checks of `doctor`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict

from icount.errors import plural
from icount.importers.tvm.importing import TvmSuite
from icount.importers.workloads.model import Fate, Workload
from icount.importers.workloads.writing import case_id
from icount.report.columns import Cell, Page
from icount.report.wording import clipped
from icount.results.run import last_line
from icount.suite.case import Case
from icount.workflows.doctor import Check

_FORMAT = 1
_MOST_CALLS, _MOST_MODELS, _MOST_CASES = 3, 10, 20
_LONGEST_CALL = 160
_CHECK_STYLES = {"ok": "green", "warning": "yellow", "failed": "red"}


def cases_table(cases: Sequence[Case], *, color: bool = False, full: bool = False) -> str:
    rows = []
    for case in cases:
        first, *rest = case.stmt.source.strip().split("\n")
        stmt = f"{first} ..." if rest else first
        if case.unusable:
            stmt = f"({case.unusable[0]}: {last_line(case.unusable[1])})"
        rows.append([Cell(case.id), Cell(" ".join(case.tags), "dim"), Cell(stmt)])
    page = Page(color)
    page.table(["case", "tags", "stmt"], rows)
    return str(page)


def cases_document(cases: Sequence[Case]) -> dict[str, object]:
    listed = [
        {
            "id": case.id,
            "file": str(case.file),
            "line": case.stmt.line,
            "stmt": case.stmt.source,
            "threads": case.threads,
            "mode": case.mode,
            "variant": case.variant,
            "family": case.family,
            "backward": case.backward,
            "tags": case.tags,
            "weight": case.weight,
        }
        for case in cases
    ]
    return {"format": _FORMAT, "cases": listed}


def checks_table(checks: Sequence[Check], *, color: bool = False, full: bool = False) -> str:
    rows: list[list[Cell] | Cell] = []
    for check in checks:
        first, *rest = check.finding.split("\n")
        status = Cell(check.status, _CHECK_STYLES[check.status])
        rows.append([Cell(check.name), status, Cell(first)])
        rows += [Cell(f"    {line}") for line in rest]
    page = Page(color)
    page.table(["check", "status", "finding"], rows)
    return str(page)


def checks_document(checks: Sequence[Check]) -> dict[str, object]:
    return {"format": _FORMAT, "checks": [asdict(check) for check in checks]}


def workload_table(workload: Workload, *, color: bool = False, full: bool = False) -> str:
    page, folded = Page(color), False
    groups: dict[tuple[str, str], list[Fate]] = defaultdict(list)
    for fate in workload.fates:
        for reason in fate.reasons:
            groups["Altered" if fate.case else "Dropped", reason].append(fate)
    for (verb, reason), fates in sorted(groups.items()):
        style = "yellow" if verb == "Dropped" else ""
        page.line(f"{verb} {plural(len(fates), 'distinct call')}: {reason}", style)
        for fate in fates if full else fates[:_MOST_CALLS]:
            what = case_id(fate.case) if fate.case else clipped(fate.call.text, _LONGEST_CALL)
            page.line(f"    {fate.place}: {what}", "dim")
        if not full and len(fates) > _MOST_CALLS:
            page.line(f"    and {len(fates) - _MOST_CALLS:,} more", "dim")
            folded = True
    page.gap()
    shares = sorted(workload.shares.items(), key=lambda item: item[1].kept / item[1].calls)
    rows = [
        [Cell(model), Cell(f"{calls:,}"), Cell(f"{kept:,}"), Cell(_percent(kept, calls))]
        for model, (calls, kept) in (shares if full else shares[:_MOST_MODELS])
    ]
    page.table(["model", ">calls", ">kept", ">share"], rows)
    if len(rows) < len(shares):
        calls, kept = shares[len(rows)][1]
        rest = plural(len(shares) - len(rows), "more model")
        page.line(f"and {rest}, with at least {_percent(kept, calls)}", "dim")
    if folded or len(rows) < len(shares):
        page.line("--all lists every call and model.", "dim")
    return str(page)


def _percent(part: int, whole: int) -> str:
    """Rounded down, so that only the whole is 100%."""
    return f"{1000 * part // whole / 10:.1f}%"


def tvm_suite_table(suite: TvmSuite, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    ranked = sorted(suite.entries, key=lambda entry: (entry.tag == "kernel", -entry.weight))
    shown = [e for rank, e in enumerate(ranked) if full or rank < _MOST_CASES or e.notes]
    rows = [
        [Cell(entry.id + page.marks(entry.notes)), Cell(entry.tag), Cell(f"{entry.weight:,}")]
        for entry in shown
    ]
    page.table(["case", "tag", ">weight"], rows)
    if len(shown) < len(ranked):
        page.line(f"and {len(ranked) - len(shown):,} more: --all lists them", "dim")
    page.footnotes()
    return str(page)
