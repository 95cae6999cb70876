"""`rank_operators`: each operator's part in the change of a whole model."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from icount.compare.model import CaseComparison, Change, Comparison, may_be_noise
from icount.compare.summary import stated_weight
from icount.errors import InputError
from icount.metrics import INSTRUCTIONS, METRICS, TIME, by_metric
from icount.results.notes import blinding_notes
from icount.results.run import last_line

_GENERATED = re.compile(r"(\w+)\.(\w+)(\.\w+)?\[[^\]]*\bcall=")


@dataclass(frozen=True)
class Total:
    """Sums over cases, each times its weight."""

    name: str
    cases: int
    calls: float
    old: float
    new: float
    delta: float
    change: float | None
    low: float | None
    high: float | None
    regressed: int
    """How many of its cases did, in this metric."""
    unsettled: int = 0
    """How many have a change that may be noise."""


@dataclass(frozen=True)
class LeftOut:
    id: str
    calls: float | None
    """None where neither side has its weight."""
    reason: str


@dataclass(frozen=True)
class Ranked:
    """One metric."""

    rows: tuple[Total, ...]
    """The largest rise first."""
    total: Total
    left_out: tuple[LeftOut, ...]


@dataclass(frozen=True)
class Ranking:
    metrics: dict[str, Ranked]
    """In the order of METRICS."""
    comparison: Comparison = field(repr=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.comparison.warnings

    @property
    def instructions(self) -> Ranked | None:
        return self.metrics.get(INSTRUCTIONS.name)

    @property
    def time(self) -> Ranked | None:
        """In nanoseconds."""
        return self.metrics.get(TIME.name)

    def to_dict(self) -> dict[str, Any]:
        """What `--group-by op --format json` prints."""
        ranked = {metric: asdict(ranked) for metric, ranked in self.metrics.items()}
        return {**self.comparison.to_dict(), "operators": by_metric(ranked)}


class _Term(NamedTuple):
    weight: float
    change: Change


def rank_operators(comparison: Comparison) -> Ranking:
    """Rank by weight times difference. A weight is the new side's, or else the old side's."""
    results = [*comparison.old.cases, *comparison.new.cases]
    measured = [m for m in METRICS if any(m in case.changes for case in comparison.cases)]
    measured = measured or [m for m in METRICS if any(m in r.measurements for r in results)]
    weights = {result.id: result.weight for result in results if result.states_weight}
    skipped = [
        LeftOut(id, weights.get(id), f"not measured on either side: {reason}")
        for id, reason in comparison.skipped.items()
    ]
    ranked = {m: _ranked(comparison.cases, m, skipped) for m in measured or list(METRICS)[:1]}
    return Ranking(ranked, comparison)


def operator_of(id: str) -> str:
    """`aten::add` for a case of a workload, and the name of its benchmark for any other."""
    found = _GENERATED.match(id)
    return f"{found[1]}::{found[2]}" if found else id.partition("[")[0] or id


def _ranked(cases: Sequence[CaseComparison], metric: str, skipped: Sequence[LeftOut]) -> Ranked:
    terms, left_out = defaultdict(list), list(skipped)
    for case in cases:
        weight = stated_weight(case)
        if reason := _why_left_out(case, metric):
            left_out.append(LeftOut(case.id, weight, reason))
        elif weight is None:
            raise InputError(
                f"operators cannot be ranked, since neither side has the weight of '{case.id}'. "
                "Baselines and other tools' files hold no weights: "
                "give a run that icount saved as JSON for at least one side"
            )
        else:
            terms[operator_of(case.id)].append(_Term(weight, case.changes[metric]))
    rows = [_total(name, metric, group) for name, group in terms.items()]
    return Ranked(
        tuple(sorted(rows, key=lambda row: (-row.delta, -row.new, row.name))),
        _total("total", metric, [term for group in terms.values() for term in group]),
        tuple(sorted(left_out, key=lambda case: -(case.calls or 0))),
    )


def _why_left_out(case: CaseComparison, metric: str) -> str | None:
    change = case.changes.get(metric)
    if case.verdict == "failed":
        return f"failed on the new side: {last_line(case.reason)}"
    if change is None:
        return case.reason if case.verdict in ("added", "removed") else f"a side has no {metric}"
    if change.change is None and change.method == "not judged":
        return change.reason or "not judged"
    sides = filter(None, (case.new, case.old))
    return next((note.text for side in sides for note in blinding_notes(side, metric)), None)


def _total(name: str, metric: str, terms: Sequence[_Term]) -> Total:
    """The bounds are the sums of the cases' bounds, since their errors may all point one way."""
    old = sum(weight * change.old for weight, change in terms)
    new = sum(weight * change.new for weight, change in terms)

    def bound(side: str) -> float | None:
        moves = [(weight * change.old, getattr(change, side)) for weight, change in terms]
        known = old and all(move is not None for _, move in moves)
        return sum(cost * move for cost, move in moves) / old if known else None

    return Total(
        name,
        cases=len(terms),
        calls=sum(term.weight for term in terms),
        old=old,
        new=new,
        delta=new - old,
        change=new / old - 1 if old else None,
        low=bound("low"),
        high=bound("high"),
        regressed=sum(term.change.verdict == "regressed" for term in terms),
        unsettled=sum(may_be_noise(metric, term.change) for term in terms),
    )
