"""What the cases of a comparison mean together: which fail it, their mean, and its warnings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from icount.compare.cases import Context
from icount.compare.model import CaseComparison
from icount.compare.policy import Policy, required_metrics
from icount.errors import plural
from icount.metrics import METRICS
from icount.results.comparability import cautions, same_code
from icount.results.notes import blinding_notes
from icount.results.run import Run
from icount.suite.faults import first_few
from icount.suite.selection import matches
from icount_stats import Estimate, geometric_mean, judge_exact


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
    """No mean of a metric with a change that was not judged, which may be the machine's drift."""
    means = {}
    for metric in METRICS:
        rows = [
            (change.change, weight or 1.0, (change.low, change.high), change.method)
            for case in cases
            if (change := case.changes.get(metric)) and change.change is not None
            if (weight := stated_weight(case)) != 0 and change.change > -1
            if not any(side and blinding_notes(side, metric) for side in (case.old, case.new))
        ]
        if rows and all(row[-1] != "not judged" for row in rows):
            changes, weights, intervals, _ = zip(*rows, strict=True)
            means[metric] = geometric_mean(changes, weights, intervals)
    return means


def warnings_on(
    olds: list[Run], news: list[Run], cases: list[CaseComparison], context: Context
) -> Iterator[str]:
    old, new = olds[-1].environment, news[-1].environment
    timed = any(not METRICS[name].exact for case in cases for name in case.changes)
    yield from cautions(old, new, timed=timed)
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
    yield from _on_lacking_metrics(context.policy, cases)
    yield from on_unused_patterns(context.policy, cases)


def on_unused_patterns(policy: Policy, cases: list[CaseComparison]) -> Iterator[str]:
    for pattern in policy.accept:
        if not any(matches(case.id, pattern) for case in cases):
            yield f"--accept '{pattern}' matches no case"


def _on_lacking_metrics(policy: Policy, cases: list[CaseComparison]) -> Iterator[str]:
    """A headline metric that is missing shows in every table, so it is named only if it gates."""
    asked = required_metrics(policy.gate)
    gated = {name for name in asked if METRICS[name].headline}
    halved = [c.id for c in cases if 0 < len(gated & c.changes.keys()) < len(gated)]
    remark = f"judged by one metric despite --gate {policy.gate}, as a side lacks the other"
    yield from about(halved, remark)
    yield from on_missing_figures(cases, asked)


def on_missing_figures(
    cases: Sequence[CaseComparison], asked: Collection[str] = ()
) -> Iterator[str]:
    """What counting a side again would mend."""
    yield from about(
        [case.id for case in cases if case.outdated],
        "to count again with this icount, by `icount run` and then, for a baseline, "
        "`icount baseline update`",
    )
    further = [name for name, metric in METRICS.items() if not metric.headline]
    lacking: dict[str, list[str]] = {}
    for case in cases:
        if case.old and case.new and case.old.status == case.new.status == "ok":
            held = [*case.old.measurements, *case.new.measurements]
            wanted = {*asked, *(held if case.old.counts and case.new.counts else ())}
            if names := [name for name in further if name in wanted - case.changes.keys()]:
                lacking.setdefault(", ".join(names), []).append(case.id)
    for listed, ids in lacking.items():
        yield from about(ids, f"compared without {listed}, which a side lacks")


def _on_repeats(side: str, runs: list[Run]) -> Iterator[str]:
    if len(runs) == 1:
        return
    if any(run.environment.torch != runs[0].environment.torch for run in runs):
        yield f"the {side} runs are of different builds of torch, yet are taken as repeats"
    exact: dict[tuple[str, str], list[float]] = {}
    for case in (case for run in runs for case in run.cases):
        for metric, count in case.counts.items():
            if count.calls and not count.spread and METRICS[metric].headline:
                exact.setdefault((case.id, metric), []).append(count.per_call)
    moved = list(dict.fromkeys(id for (id, m), counts in exact.items() if _scatter(counts, m)))
    yield from about(
        moved, f"counted differently in the {side} runs, which cannot all be of one build"
    )


def _scatter(counts: list[float], metric: str) -> bool:
    threshold = METRICS[metric].threshold
    found = judge_exact(min(counts), max(counts), threshold.limit, absolute=threshold.absolute)
    return found.verdict.value == "regressed"


def about(names: Sequence[str], remark: str) -> Iterator[str]:
    if names:
        yield f"{plural(len(names), 'case')} {remark}: {first_few(names)}"
