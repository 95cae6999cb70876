"""The rows that a baseline keeps, and which of them an update rewrites."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from icount.compare.model import VERDICTS, CaseComparison
from icount.errors import InputError, Texts, comma_separated, several
from icount.metrics import METRICS, Metric
from icount.results.baseline_syntax import rounded
from icount.results.comparability import why_not_comparable
from icount.results.notes import is_decisive
from icount.results.run import Count, Note, Result, Timing
from icount.suite.selection import check_patterns, matches

KINDS = (*(verdict for verdict in VERDICTS if verdict != "failed"), "edited", "outdated", "renamed")
"""What `--only` takes."""

_BY_DEFAULT = frozenset({"regressed", "improved", "added", "edited"})


def metrics_of(*results: Result | None) -> set[str]:
    return {name for result in results if result for name in result.measurements}


def _decisive_notes(results: Sequence[Result], metrics: Collection[str]) -> dict[str, Note]:
    notes = (note for result in results for note in result.notes)
    return {n.code: n for n in notes if any(is_decisive(n.code, metric) for metric in metrics)}


def mean_row(results: Sequence[Result], metrics: Collection[str], kept: Result | None) -> Result:
    """`metrics` come from the results, and any other from the row `kept`."""
    others = [kept] if kept else []
    means: dict[str, Any] = {}
    notes: dict[str, Note] = {}
    for name, metric in METRICS.items():
        sources = results if name in metrics else others
        if found := [each for result in sources if (each := getattr(result, name, None))]:
            means[name] = _mean_count(metric, found) if metric.exact else _mean_timing(found)
            notes |= _decisive_notes(sources, [name])
    return Result(
        id=results[-1].id,
        definition=next((r.definition for r in (*results, *others) if r.definition), None),
        notes=list(notes.values()),
        **means,
    )


def _mean_timing(timings: Sequence[Timing]) -> Timing:
    mean = statistics.fmean(timing.median_ns for timing in timings)
    return Timing(median_ns=float(f"{mean:.7g}"))


def _mean_count(metric: Metric, counts: Sequence[Count]) -> Count:
    """A further metric keeps only what its verdict needs, and no digits that are noise."""
    values = [count.per_call for count in counts]
    raws = [count.raw_per_call for count in counts if count.raw_per_call is not None]
    mean = _mean(values)
    spread = max(round(max(values) - min(values), 4), *(count.spread for count in counts))
    if not metric.headline:
        blocked = [count.blocked for count in counts if count.blocked is not None]
        return Count(
            per_call=rounded(mean),
            spread=rounded(spread),
            blocked=rounded(statistics.fmean(blocked)) if blocked and mean else None,
        )
    # Operators cannot be averaged: a fraction of a call would read as one more call.
    nearest = min(counts, key=lambda count: (abs(count.per_call - mean), count.per_call))
    return Count(
        per_call=mean,
        raw_per_call=_mean(raws) if raws else None,
        calls=nearest.calls,
        spread=spread,
        profile=nearest.profile,
        adjusted=nearest.adjusted,
    )


def _mean(values: Sequence[float]) -> float:
    return values[0] if len(set(values)) == 1 else round(statistics.fmean(values), 4)


def kind_of(case: CaseComparison) -> str:
    """Its verdict, unless an edited definition or an earlier icount is why it has none."""
    if case.verdict != "inconclusive" or not (case.old and case.new):
        return case.verdict
    if why_not_comparable(case.old, case.new):
        return "edited"
    return "outdated" if case.outdated else case.verdict


def is_traded(case: CaseComparison) -> bool:
    """It moved for certain, both ways."""
    lost = any(change.gates and change.verdict == "regressed" for change in case.changes.values())
    return lost and case.verdict == "inconclusive"


def is_renamed(case: CaseComparison) -> bool:
    return bool(case.old and case.new and case.new.status == "ok" and case.old.id != case.new.id)


def moved_unjudged(case: CaseComparison) -> list[str]:
    """The sampled metrics that moved, where too few runs and no threshold allow no verdict."""
    return [
        name
        for name, change in case.changes.items()
        if not METRICS[name].exact and change.gates and change.method == "not judged"
        if abs(change.change or 0) > METRICS[name].threshold.fraction
    ]


@dataclass(frozen=True)
class Choice:
    only: frozenset[str]
    patterns: tuple[str, ...]
    ids: frozenset[str]
    """The patterns that are the whole id of a case."""

    @classmethod
    def parse(cls, only: Texts, patterns: Texts, ids: Sequence[str]) -> "Choice":
        kinds = frozenset(comma_separated(only))
        for unknown in sorted(kinds.difference(KINDS)):
            why = "a failure is never stored" if unknown == "failed" else f"use {', '.join(KINDS)}"
            raise InputError(f"--only '{unknown}' chooses nothing: {why}")
        listed = several(patterns)
        whole = frozenset(listed).intersection(ids)
        hint = "neither the baseline nor the runs have such an id"
        check_patterns((pattern for pattern in listed if pattern not in whole), ids, hint)
        return cls(kinds, listed, whole)

    def selects(self, case: CaseComparison) -> bool:
        """By either name. An id drops only its own row: `add` spares `add[n=4]`."""
        names = {result.id for result in (case.old, case.new) if result}
        if not self.patterns or names & self.ids:
            return True
        patterns = (p for p in self.patterns if case.verdict != "removed" or p not in self.ids)
        return any(matches(name, pattern) for pattern in patterns for name in names)

    def drops(self, case: CaseComparison) -> bool:
        """A case that this machine skipped is still in the suite, so it has to be named."""
        return "removed" in self.only and (case.new is None or case.id in self.ids)

    def rewrites(self, case: CaseComparison, results: Sequence[Result]) -> bool:
        if self.only:
            return bool(self.only & {case.verdict, kind_of(case)})
        if kind_of(case) in _BY_DEFAULT or moved_unjudged(case) or not case.old:
            return True
        if case.outdated or is_traded(case):
            return True
        shared = metrics_of(case.old) & metrics_of(*results)
        return set(_decisive_notes([case.old], shared)) != set(_decisive_notes(results, shared))

    def renames(self, case: CaseComparison) -> bool:
        return is_renamed(case) and (not self.only or "renamed" in self.only)
