"""What the cases of a comparison mean together: which fail it, their mean, and its warnings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from icount.compare.cases import Context
from icount.compare.model import CaseComparison
from icount.compare.policy import DEFAULT_INSTRUCTIONS, Policy
from icount.errors import plural
from icount.metrics import METRICS
from icount.results.comparability import cautions, is_blind, same_code
from icount.results.run import Run
from icount.suite.faults import first_few
from icount.suite.selection import matches
from icount_stats import Estimate, geometric_mean


def enforce(case: CaseComparison, policy: Policy, failing: Collection[str]) -> CaseComparison:
    if case.verdict == "failed":
        return replace(case, fails=True)
    if case.verdict not in failing and case.comparable:
        return case
    accepted = any(matches(case.id, pattern) for pattern in policy.accept)
    return replace(case, accepted=accepted, fails=not accepted)


def stated_weight(case: CaseComparison) -> float | None:
    """The new side's, else the old side's. In a baseline or another tool's file, 1 is a default."""
    sides = (side for side in (case.new, case.old) if side and side.states_weight)
    return next((side.weight for side in sides), None)


def overall(cases: list[CaseComparison]) -> dict[str, Estimate]:
    means = {}
    for metric in METRICS:
        rows = [
            (change.change, weight or 1.0, (change.low, change.high))
            for case in cases
            if (change := case.changes.get(metric)) and change.change is not None
            if (weight := stated_weight(case)) != 0 and change.change > -1
            if not any(side and is_blind(side, metric) for side in (case.old, case.new))
        ]
        if rows:
            changes, weights, intervals = zip(*rows, strict=True)
            means[metric] = geometric_mean(changes, weights, intervals)
    return means


def warnings_on(
    olds: list[Run], news: list[Run], cases: list[CaseComparison], context: Context
) -> Iterator[str]:
    old, new = olds[-1].environment, news[-1].environment
    yield from cautions(old, new, timed=any(case.time for case in cases))
    if context.pairing and (warning := same_code(old, new)):
        yield warning
    for side, runs in (("old", olds), ("new", news)):
        yield from _on_repeats(side, runs)
        for run in runs:
            yield from run.warnings
    broken = [c.id for c in cases if c.verdict == "added" and c.old and c.old.status == "failed"]
    yield from about(broken, "failed on the old side only, and so read as added")
    lost = [c.id for c in cases if c.verdict == "removed" and c.new]
    yield from about(lost, "skipped on the new side only, and so not checked")
    if context.policy.gate == "both":
        halved = [case.id for case in cases if bool(case.instructions) != bool(case.time)]
        yield from about(
            halved, "judged by one metric despite --gate both, as a side lacks the other"
        )
    yield from on_unused_patterns(context.policy, cases)


def on_unused_patterns(policy: Policy, cases: list[CaseComparison]) -> Iterator[str]:
    for pattern in policy.accept:
        if not any(matches(case.id, pattern) for case in cases):
            yield f"--accept '{pattern}' matches no case"


def _on_repeats(side: str, runs: list[Run]) -> Iterator[str]:
    if len(runs) == 1:
        return
    if any(run.environment.torch != runs[0].environment.torch for run in runs):
        yield f"the {side} runs are of different builds of torch, yet are taken as repeats"
    exact: dict[str, list[float]] = {}
    for case in (case for run in runs for case in run.cases):
        if case.instructions and case.instructions.calls and not case.instructions.spread:
            exact.setdefault(case.id, []).append(case.instructions.per_call)
    most = 1 + DEFAULT_INSTRUCTIONS.fraction
    moved = [name for name, counts in exact.items() if max(counts) > most * min(counts)]
    yield from about(
        moved, f"counted differently in the {side} runs, which cannot all be of one build"
    )


def about(names: Sequence[str], remark: str) -> Iterator[str]:
    if names:
        yield f"{plural(len(names), 'case')} {remark}: {first_few(names)}"
