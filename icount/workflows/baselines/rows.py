"""The rows that a baseline keeps, and which of them an update rewrites."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from icount.compare.model import VERDICTS, CaseComparison
from icount.compare.policy import DEFAULT_TIME, Gate
from icount.errors import InputError, Texts, comma_separated, several
from icount.metrics import METRICS
from icount.results.comparability import BLINDING_NOTES, why_not_comparable
from icount.results.run import Count, Note, Result, Timing
from icount.suite.selection import check_patterns, matches

GATED: dict[Gate | None, set[str]] = {
    None: set(),
    "counts": {"instructions"},
    "time": {"time"},
    "both": set(METRICS),
}

# The notes that can change a verdict. The others come and go with the machine's load.
_DECISIVE_NOTES = {name: ("background_thread", *codes) for name, codes in BLINDING_NOTES.items()}


def metrics_of(*results: Result | None) -> set[str]:
    return {m for result in results if result for m in METRICS if result.figure(m) is not None}


def decisive_notes(results: Sequence[Result], metrics: Collection[str]) -> dict[str, Note]:
    codes = {code for metric in metrics for code in _DECISIVE_NOTES[metric]}
    return {note.code: note for result in results for note in result.notes if note.code in codes}


def mean_row(results: Sequence[Result], metrics: Collection[str], kept: Result | None) -> Result:
    """`metrics` come from the results, and any other from the row `kept`."""
    others = [kept] if kept else []
    sources = {metric: results if metric in metrics else others for metric in METRICS}
    counts = [result.instructions for result in sources["instructions"] if result.instructions]
    times = [result.time.median_ns for result in sources["time"] if result.time]
    notes: dict[str, Note] = {}
    for metric, found in zip(METRICS, (counts, times), strict=True):
        notes |= decisive_notes(sources[metric], [metric]) if found else {}
    return Result(
        id=results[-1].id,
        definition=next((r.definition for r in (*results, *others) if r.definition), None),
        instructions=_mean_count(counts) if counts else None,
        time=Timing(median_ns=float(f"{statistics.fmean(times):.7g}")) if times else None,
        notes=list(notes.values()),
    )


def _mean_count(counts: Sequence[Count]) -> Count:
    values = [count.per_call for count in counts]
    raws = [count.raw_per_call for count in counts if count.raw_per_call is not None]
    mean = _mean(values)
    # Operators cannot be averaged: a fraction of a call would read as one more call.
    nearest = min(counts, key=lambda count: (abs(count.per_call - mean), count.per_call))
    return Count(
        per_call=mean,
        raw_per_call=_mean(raws) if raws else None,
        calls=nearest.calls,
        spread=max(round(max(values) - min(values), 4), *(count.spread for count in counts)),
        profile=nearest.profile,
    )


def _mean(values: Sequence[float]) -> float:
    return values[0] if len(set(values)) == 1 else round(statistics.fmean(values), 4)


KINDS = (*(verdict for verdict in VERDICTS if verdict != "failed"), "edited", "renamed")
"""What `--only` takes."""

_BY_DEFAULT = frozenset({"regressed", "improved", "added", "edited"})


def kind_of(case: CaseComparison) -> str:
    """Its verdict, unless an edited definition is why it has none."""
    if case.verdict == "inconclusive" and case.old and case.new:
        return "edited" if why_not_comparable(case.old, case.new) else case.verdict
    return case.verdict


def is_renamed(case: CaseComparison) -> bool:
    return bool(case.old and case.new and case.new.status == "ok" and case.old.id != case.new.id)


def moved_unjudged(case: CaseComparison) -> bool:
    """A time that moved, where too few runs and no threshold allow no verdict."""
    time = case.time
    if not time or not time.gates or time.method != "not judged" or time.change is None:
        return False
    return abs(time.change) > DEFAULT_TIME.fraction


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
        shared = metrics_of(case.old) & metrics_of(*results)
        return decisive_notes([case.old], shared).keys() != decisive_notes(results, shared).keys()

    def renames(self, case: CaseComparison) -> bool:
        return is_renamed(case) and (not self.only or "renamed" in self.only)
