"""The cases of a run or of a comparison in one shape, from which the page and plots are made."""

from dataclasses import dataclass, field
from functools import cached_property

from icount.breakdown.causes import Cause
from icount.compare.model import CaseComparison, Change, Comparison
from icount.report import findings, wording
from icount.report.anatomy import Anatomy, anatomy_of
from icount.report.distribution import Distribution, distribution_of
from icount.results.run import Result, Run


@dataclass(frozen=True)
class Entry:
    name: str
    state: str
    """A verdict, or the status of a case that has none."""
    label: str
    reason: str = ""
    sides: dict[str, Result] = field(default_factory=dict)
    """What was measured, under `old` and then `new`, or `reference` and then `case`.

    A lone run has one side, without a name.
    """
    changes: dict[str, Change] = field(default_factory=dict)
    causes: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()
    reference: str | None = None
    """In a comparison within one run, the variant or mode that it is set against."""

    def figure(self, metric: str) -> float | None:
        """Of the newest side that has one."""
        if change := self.changes.get(metric):
            return change.new
        figures = (side.figure(metric) for side in reversed(self.sides.values()))
        return next((figure for figure in figures if figure is not None), None)

    @cached_property
    def distribution(self) -> Distribution | None:
        return distribution_of(self.sides)

    @cached_property
    def anatomy(self) -> Anatomy | None:
        """Of the new side alone, where the counts cannot be compared."""
        change = self.changes.get("instructions")
        barred = change and change.method == "not judged" and change.change is None
        return anatomy_of(dict([*self.sides.items()][-1:]) if barred else self.sides)


def entries_of(subject: Run | Comparison) -> list[Entry]:
    if isinstance(subject, Run):
        failed_first = sorted(subject.cases, key=lambda result: result.status != "failed")
        return [_of_result(result) for result in failed_first]
    skipped = [
        Entry(wording.printable(name), "skipped", "skipped", reason)
        for name, reason in subject.skipped.items()
    ]
    return [*map(_of_case, subject.cases), *skipped]


def most_notable_first(entries: list[Entry]) -> list[Entry]:
    """What changed, by how much; in a lone run, what costs most. Variants keep their order."""
    if any(entry.reference for entry in entries):
        return entries

    def rank(entry: Entry) -> tuple[bool, bool, float, float, float]:
        sizes = [abs(change.change or 0) for change in entry.changes.values() if change.gates]
        return (
            entry.state in ("regressed", "improved"),
            entry.state == "inconclusive",
            max(sizes, default=0.0),
            entry.figure("instructions") or 0.0,
            entry.figure("time") or 0.0,
        )

    return sorted(entries, key=rank, reverse=True)


def _of_result(result: Result) -> Entry:
    return Entry(
        wording.printable(result.id),
        result.status,
        result.status,
        result.reason or "",
        {"": result} if result.status == "ok" else {},
        notes=tuple(note.text for note in result.notes),
    )


def _of_case(case: CaseComparison) -> Entry:
    # Beside "failed", the old side's figure would be read as the case's.
    old, new = ("reference", "case") if case.reference else ("old", "new")
    sides = {} if case.verdict == "failed" else {old: case.old, new: case.new}
    return Entry(
        wording.printable(case.id),
        case.verdict,
        findings.verdict(case),
        case.reason,
        {name: side for name, side in sides.items() if side and side.status == "ok"},
        findings.changes(case),
        case.causes,
        case.notes,
        case.reference,
    )
