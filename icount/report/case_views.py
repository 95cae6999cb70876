"""The cases of a run or of a comparison in one shape, from which the page and plots are drawn."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from icount.compare.causes import Cause
from icount.compare.model import CaseComparison, Change, Comparison
from icount.metrics import METRICS
from icount.profile import codec
from icount.profile.profile import Profile
from icount.profile.rows import figures
from icount.profile.symbols import readable
from icount.report import findings, wording
from icount.results.run import Result, Run

_TOP = 6
_SMALLEST_CHANGE = 0.5  # of an instruction a call; less is what averaging over calls leaves
_BINS = 40
# One block that was descheduled would squeeze all the others into the first bin.
_TAILS = (0.5, 98)
_MARGIN = 0.04


class TopRow(NamedTuple):
    name: str
    own: float
    delta: float | None


@dataclass(frozen=True)
class Breakdown:
    """Where the instructions of one call go: by component, operator, function and stack."""

    components: dict[str, dict[str, float]]
    """side -> component -> cost"""
    changed: bool
    """Whether the top rows are those that changed most, or else those that cost most."""
    operators: list[TopRow]
    functions: list[TopRow]
    tree: list[Any]
    """[name, own cost on each side, calls on each side, children]"""

    @property
    def largest(self) -> float:
        return max(sum(costs.values()) for costs in self.components.values())


class _OwnCosts(NamedTuple):
    profile: Profile
    components: dict[str, float]
    operators: dict[str, float]
    functions: dict[str, float]


def _profiled() -> str:
    return next(name for name, metric in METRICS.items() if metric.profiled)


def _breakdown(results: dict[str, Result]) -> Breakdown | None:
    """None where no side has a profile with anything in it."""
    stored = {
        name: count.profile
        for name, result in results.items()
        if (count := result.counts.get(_profiled())) and count.profile
    }
    # The two profiles of an unchanged case are often the same to the byte.
    distinct = {text: results[name].id for name, text in stored.items()}
    opened = {text: _own_costs(codec.decode(text, case)) for text, case in distinct.items()}
    sides = [opened[text] for text in stored.values()]
    if not any(side.profile.total for side in sides):
        return None
    operators, functions = [side.operators for side in sides], [side.functions for side in sides]
    changed = bool(_most_changed(operators) or _most_changed(functions))
    top = _most_changed if changed else _most_costly
    return Breakdown(
        {name: side.components for name, side in zip(stored, sides, strict=True)},
        changed,
        top(operators),
        top(functions),
        _tree([side.profile for side in sides]),
    )


def _own_costs(profile: Profile) -> _OwnCosts:
    # Not `figures`, which spends most of its time on inclusive costs that are not shown.
    functions: dict[str, float] = defaultdict(float)
    for symbol, (_, own, _) in profile.functions.items():
        functions[readable(symbol, profile.libraries[symbol])] += own / profile.repeats
    return _OwnCosts(
        profile,
        {name: row.own for name, row in figures(profile, "component").items()},
        {name: row.own for name, row in figures(profile, "op").items()},
        functions,
    )


def _most_changed(sides: list[dict[str, float]]) -> list[TopRow]:
    old, new = sides[0], sides[-1]
    deltas = {name: new.get(name, 0.0) - old.get(name, 0.0) for name in old | new}
    names = heapq.nlargest(_TOP, deltas, key=lambda name: abs(deltas[name]))
    return [
        TopRow(n, new.get(n, 0.0), deltas[n]) for n in names if abs(deltas[n]) > _SMALLEST_CHANGE
    ]


def _most_costly(sides: list[dict[str, float]]) -> list[TopRow]:
    new = sides[-1]
    return [
        TopRow(name, new[name], None) for name in heapq.nlargest(_TOP, new, key=new.__getitem__)
    ]


def _tree(profiles: list[Profile]) -> list[Any]:
    stacks = {stack[:n] for p in profiles for stack in p.stacks for n in range(len(stack) + 1)}
    nodes: dict[tuple[str, ...], list[Any]] = {}
    for stack in sorted(stacks):
        calls, own = (
            [_rounded(p.stacks.get(stack, (0, 0))[column] / p.repeats) for p in profiles]
            for column in (0, 1)
        )
        nodes[stack] = [
            wording.printable(stack[-1] if stack else profiles[-1].root),
            own,
            calls,
            [],
        ]
        if stack:
            nodes[stack[:-1]][-1].append(nodes[stack])
    return nodes[()]


def _rounded(value: float) -> float:
    return int(value) if value.is_integer() else round(value, 2)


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

    @cached_property
    def distribution(self) -> Distribution | None:
        return _distribution(self.sides)

    @cached_property
    def breakdown(self) -> Breakdown | None:
        """Of the new side alone, where the counts cannot be compared."""
        change = self.changes.get(_profiled())
        barred = change and change.method == "not judged" and change.change is None
        return _breakdown(dict([*self.sides.items()][-1:]) if barred else self.sides)


def case_views(subject: Run | Comparison) -> list[CaseView]:
    if isinstance(subject, Run):
        failed_first = sorted(subject.cases, key=lambda result: result.status != "failed")
        return [_of_result(result) for result in failed_first]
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
