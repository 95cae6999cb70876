"""Marks the lines that regressions come from in a pull request's diff."""

import difflib
from pathlib import Path

import job
from icount import CaseComparison, Comparison
from icount.errors import plural
from icount.git import run_git
from icount.report import findings, next_steps, wording

_MOST = 10  # GitHub drops a step's further annotations of one level
_MOST_CASES = 5


def annotate(comparison: Comparison, head: str | None) -> None:
    """One for each line, however many cases run it."""
    groups: dict[tuple[str, str | None, int | None], list[CaseComparison]] = {}
    for case in filter(next_steps.is_at_issue, comparison.cases):
        own = next((c for c in case.causes if c.in_repository and c.file and c.line), None)
        place = (own.file, own.line) if own else (None, None)
        groups.setdefault(("error" if case.fails else "notice", *place), []).append(case)
    for level in ("error", "notice"):
        chosen = [(key[1:], cases) for key, cases in groups.items() if key[0] == level]
        for (file, line), cases in chosen[:_MOST]:
            line = _line_at(head, file, line) if file and line else None
            where = {"file": file, "line": line} if line else {}
            job.command(level, _message(cases), **where, title=_title(cases))


def _title(cases: list[CaseComparison]) -> str:
    more = f", and {plural(len(cases) - 1, 'more case')}" * (len(cases) > 1)
    return wording.printable(f"icount: {cases[0].id} {findings.verdict(cases[0])}{more}")


def _message(cases: list[CaseComparison]) -> str:
    lines = [f"{case.id}: {case.reason}" for case in cases[:_MOST_CASES]]
    return "\n".join(map(wording.printable, [*lines, *wording.cause_lines(cases[0].causes)]))


def _line_at(head: str | None, file: str, line: int) -> int | None:
    """A merge with the target branch was measured, but the diff shows the commit as pushed."""
    measured, pushed = (_lines(commit, file) for commit in ("HEAD", head or "HEAD"))
    if measured is None:
        return None
    if pushed is None:
        return line
    for start, other, size in difflib.SequenceMatcher(None, measured, pushed).get_matching_blocks():
        if start < line <= start + size:
            return line - start + other
    return None


def _lines(commit: str, file: str) -> list[str] | None:
    shown = run_git(Path.cwd(), "cat-file", "blob", f"{commit}:{file}")
    return None if shown.returncode else shown.stdout.split("\n")
