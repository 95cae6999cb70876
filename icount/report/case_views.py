"""The cases of a run or of a comparison in one shape, from which the page and plots are drawn."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from icount.compare.causes import Cause
from icount.compare.model import CaseComparison, Change, Comparison
from icount.report import findings, wording
from icount.report.breakdown import Breakdown, breakdown_of, profiled_metric
from icount.results.run import Result, Run

_BINS = 40
# One block that was descheduled would squeeze all the others into the first bin.
_TAILS = (0.5, 98)
_MARGIN = 0.04


@dataclass(frozen=True)
class Histogram:
    heights: list[float]
    """Of each bin, with the tallest of either side at 1."""
    processes: list[float]
    """Each one's median."""
    median: float


@dataclass(frozen=True)
class Distribution:
    """The timed blocks of each side on one axis, in nanoseconds a call."""

    low: float
    high: float
    sides: dict[str, Histogram]
    beyond: int
    """How many blocks lie outside the axis."""

    def position(self, nanoseconds: float) -> float:
        return (nanoseconds - self.low) / (self.high - self.low)


def _distribution(results: dict[str, Result]) -> Distribution | None:
    """None where no side kept its samples."""
    first = {name: next(iter(result.timings.values()), None) for name, result in results.items()}
    timings = {name: timing for name, timing in first.items() if timing and timing.processes}
    if not timings:
        return None
    blocks = {
        name: np.concatenate([process.samples_ns for process in timing.processes])
        for name, timing in timings.items()
    }
    medians = {name: [p.median_ns for p in timing.processes] for name, timing in timings.items()}
    inside = [
        float(value)
        for name, timing in timings.items()
        for value in (*np.percentile(blocks[name], _TAILS), *medians[name], timing.median_ns)
    ]
    margin = _MARGIN * max(max(inside) - min(inside), _MARGIN * max(inside))
    low, high = max(0.0, min(inside) - margin), max(inside) + margin
    counts = {name: np.histogram(times, _BINS, (low, high))[0] for name, times in blocks.items()}
    shares = {name: counts[name] / len(blocks[name]) for name in blocks}
    tallest = max(share.max() for share in shares.values()) or 1.0
    sides = {
        name: Histogram((shares[name] / tallest).tolist(), medians[name], timing.median_ns)
        for name, timing in timings.items()
    }
    return Distribution(
        low, high, sides, sum(len(blocks[n]) - int(counts[n].sum()) for n in blocks)
    )


@dataclass(frozen=True)
class CaseView:
    """A case of a run or of a comparison."""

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
    further: dict[str, Change] = field(default_factory=dict)
    """Those of `changes` that have no column, and yet are shown in its row."""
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

    @property
    def keywords(self) -> list[str]:
        """What a filter finds it by, beside its name."""
        named = (word for c in self.causes for word in (c.name, c.function, c.file, c.what) if word)
        return [*dict.fromkeys(named), *self.further]

    @cached_property
    def distribution(self) -> Distribution | None:
        return _distribution(self.sides)

    @cached_property
    def breakdown(self) -> Breakdown | None:
        """Of the new side alone, where the counts cannot be compared."""
        change = self.changes.get(profiled_metric())
        barred = change and change.method == "not judged" and change.change is None
        sides = dict([*self.sides.items()][-1:]) if barred else self.sides
        return breakdown_of(sides, self.causes, same_program=not self.reference)


def case_views(subject: Run | Comparison) -> list[CaseView]:
    if isinstance(subject, Run):
        dearest_first = most_notable_first([_of_result(result) for result in subject.cases])
        return sorted(dearest_first, key=lambda view: view.state != "failed")
    skipped = [
        CaseView(wording.printable(name), "skipped", "skipped", reason)
        for name, reason in subject.skipped.items()
    ]
    return [*map(_of_case, subject.cases), *skipped]


def most_notable_first(views: list[CaseView]) -> list[CaseView]:
    """What changed, by how much; in a lone run, what costs most. Variants keep their order."""
    if any(view.reference for view in views):
        return views
    headlines = findings.headlines()

    def rank(view: CaseView) -> tuple[float, ...]:
        gating = (view.changes.get(metric) for metric in (*headlines, *view.further))
        sizes = [abs(change.change or 0) for change in gating if change and change.gates]
        return (
            view.state in ("regressed", "improved"),
            view.state == "inconclusive",
            max(sizes, default=0.0),
            *(view.figure(metric) or 0.0 for metric in headlines),
        )

    return sorted(views, key=rank, reverse=True)


def _of_result(result: Result) -> CaseView:
    return CaseView(
        wording.printable(result.id),
        result.status,
        result.status,
        result.reason or "",
        {"": result} if result.status == "ok" else {},
        notes=tuple(note.text for note in result.notes),
    )


def _of_case(case: CaseComparison) -> CaseView:
    # Beside "failed", the old side's figure would be read as the case's.
    old, new = ("reference", "case") if case.reference else ("old", "new")
    sides = {} if case.verdict == "failed" else {old: case.old, new: case.new}
    return CaseView(
        wording.printable(case.id),
        case.verdict,
        findings.verdict(case),
        case.reason,
        {name: side for name, side in sides.items() if side and side.status == "ok"},
        findings.changes(case),
        findings.further(case),
        case.causes,
        case.notes,
        case.reference,
    )
