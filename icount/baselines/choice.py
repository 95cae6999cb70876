"""Which rows an update rewrites. One that is left keeps its figure, so small moves add up."""

from collections.abc import Sequence
from dataclasses import dataclass

from icount.baselines.rows import decisive_notes, metrics_of
from icount.compare.model import VERDICTS, CaseComparison
from icount.compare.policy import DEFAULT_TIME
from icount.errors import InputError
from icount.plurals import Texts, comma_separated, several
from icount.results.comparability import why_not_comparable
from icount.results.run import Result
from icount.suite.selection import check_patterns, matches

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
