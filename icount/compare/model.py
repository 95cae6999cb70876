"""A comparison: what every report is made from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from icount.breakdown.causes import Cause
from icount.results.run import Result, Run
from icount_stats import Estimate

Verdict = Literal[
    "regressed", "failed", "inconclusive", "improved", "added", "removed", "unchanged"
]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""The worst first."""

Method = Literal["exact", "interleaved", "prediction interval", "threshold only", "not judged"]

_FORMAT = 1


@dataclass(frozen=True)
class Change:
    """One metric of one case. `change`, `low` and `high` are new/old - 1."""

    old: float
    new: float
    verdict: Verdict
    method: Method
    change: float | None = None
    low: float | None = None
    high: float | None = None
    threshold: str | None = None
    reason: str | None = None
    """Why it is inconclusive, and what would settle it."""
    gates: bool = False
    pairs: int | None = None
    detectable: float | None = None
    """The smallest change that these pairs could have told from none."""
    raw_change: float | None = None


@dataclass(frozen=True)
class CaseComparison:
    id: str
    verdict: Verdict
    reason: str
    instructions: Change | None = None
    time: Change | None = None
    """In nanoseconds."""
    causes: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()
    comparable: bool = True
    accepted: bool = False
    """It would have failed the comparison, but for `accept`."""
    fails: bool = False
    """It is a reason for the exit code."""
    old: Result | None = field(default=None, repr=False)
    new: Result | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            **{key: value for key, value in vars(self).items() if key not in ("old", "new")},
            "old_id": self.old.id if self.old else None,
            "instructions": self.instructions and vars(self.instructions),
            "time": self.time and vars(self.time),
            "causes": [vars(cause) for cause in self.causes],
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Comparison:
    cases: tuple[CaseComparison, ...]
    """The worst verdict first, and within it the largest change."""
    exit_code: int
    outcome: str
    """The exit code in words."""
    overall: dict[str, Estimate]
    """For each metric, the geometric mean of its changes, weighted by `weight`."""
    skipped: dict[str, str]
    """The cases that neither side measured, with the reason."""
    warnings: tuple[str, ...]
    old: Run = field(repr=False)
    new: Run = field(repr=False)
    """Of several runs on a side, the last."""

    def __getitem__(self, id: str) -> CaseComparison:
        for case in self.cases:
            if case.id == id:
                return case
        raise KeyError(id)

    @property
    def tally(self) -> dict[Verdict, int]:
        counts = Counter(case.verdict for case in self.cases)
        return {verdict: counts[verdict] for verdict in VERDICTS}

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {
            "format": _FORMAT,
            "exit_code": self.exit_code,
            "outcome": self.outcome,
            "tally": self.tally,
            "overall": {
                metric: self.overall[metric]._asdict() if metric in self.overall else None
                for metric in ("instructions", "time")
            },
            "warnings": list(self.warnings),
            "skipped": self.skipped,
            "cases": [case.to_dict() for case in self.cases],
        }
