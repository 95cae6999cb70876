"""What the cases of a comparison mean together: which of them fail it, and their mean."""

from collections.abc import Collection
from dataclasses import replace

from icount.compare.model import CaseComparison
from icount.compare.policy import Policy
from icount.results.comparability import is_blind
from icount.suite import matches
from icount.thresholds import METRICS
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
            if (change := getattr(case, metric)) and change.change is not None
            if (weight := stated_weight(case)) != 0 and change.change > -1
            if not any(side and is_blind(side, metric) for side in (case.old, case.new))
        ]
        if rows:
            changes, weights, intervals = zip(*rows, strict=True)
            means[metric] = geometric_mean(changes, weights, intervals)
    return means
