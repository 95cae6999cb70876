"""A comparison: what every report is made from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from icount.compare.causes import Cause
from icount.metrics import INSTRUCTIONS, METRICS, TIME, by_metric
from icount.results.comparability import OUTDATED
from icount.results.run import Result, Run
from icount_stats import Estimate

Verdict = Literal[
    "regressed", "failed", "inconclusive", "improved", "added", "removed", "unchanged"
]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""The worst first."""

Method = Literal["exact", "interleaved", "prediction interval", "threshold only", "not judged"]

Axis = Literal["variant", "mode"]

RATIOS = ("ratio", "ratio_low", "ratio_high")
"""The keys that a comparison within one run adds to a change."""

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

    def to_dict(self) -> dict[str, Any]:
        return vars(self)


@dataclass(frozen=True)
class Ratio(Change):
    """A case against its reference in the same run, which stands as `old`."""

    @property
    def ratio(self) -> float | None:
        return None if self.change is None else 1 + self.change

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | _ratios(self.change, self.low, self.high)


def _ratios(*changes: float | None) -> dict[str, float | None]:
    named = zip(RATIOS, changes, strict=True)
    return {name: None if change is None else 1 + change for name, change in named}


def may_be_noise(metric: str, change: Change) -> bool:
    """Its size is no result. An exact figure that is inconclusive for another reason is one."""
    if change.verdict != "inconclusive" or change.change is None:
        return False
    if not METRICS[metric].exact:
        return True
    scatters = change.low != change.high
    return scatters or (change.method == "not judged" and not isinstance(change, Ratio))


class Mean(NamedTuple):
    """The geometric mean of one variant's times against its reference."""

    reference: str
    cases: int
    time: Estimate


@dataclass(frozen=True)
class Across:
    """What a comparison within one run was of."""

    axis: Axis
    reference: str | None
    """None where each benchmark's first variant served."""
    means: dict[str, Mean]

    def to_dict(self) -> dict[str, Any]:
        means = {
            name: {"reference": mean.reference, "cases": mean.cases, **_ratios(*mean.time)}
            for name, mean in self.means.items()
        }
        return {**vars(self), "means": means}


@dataclass(frozen=True)
class CaseComparison:
    id: str
    verdict: Verdict
    reason: str
    changes: dict[str, Change] = field(default_factory=dict)
    """Of the metrics that both sides have, in the order of METRICS."""
    causes: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()
    comparable: bool = True
    accepted: bool = False
    """It would have failed the comparison, but for `accept`."""
    fails: bool = False
    """It is a reason for the exit code."""
    old: Result | None = field(default=None, repr=False)
    new: Result | None = field(default=None, repr=False)
    reference: str | None = None
    """In a comparison within one run, the variant or mode that stands as `old`."""

    @property
    def instructions(self) -> Change | None:
        return self.changes.get(INSTRUCTIONS.name)

    @property
    def time(self) -> Change | None:
        """In nanoseconds."""
        return self.changes.get(TIME.name)

    @property
    def outdated(self) -> bool:
        """An earlier icount counted one side, in a way that no longer holds for this case."""
        return any(OUTDATED in (change.reason or "") for change in self.changes.values())

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "verdict": self.verdict,
            "reason": self.reason,
            **by_metric({name: change.to_dict() for name, change in self.changes.items()}),
            "causes": [vars(cause) for cause in self.causes],
            "notes": list(self.notes),
            "comparable": self.comparable,
            "accepted": self.accepted,
            "fails": self.fails,
            **({"reference": self.reference} if self.reference else {}),
            "old_id": self.old.id if self.old else None,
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
    across: Across | None = None
    """Set where the cases of one run are compared with each other. That run is on both sides."""
    judging: tuple[str, ...] = ()
    """The options that would judge it so again, but for `--accept`."""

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
            "overall": by_metric({name: mean._asdict() for name, mean in self.overall.items()}),
            **({"across": self.across.to_dict()} if self.across else {}),
            "warnings": list(self.warnings),
            "skipped": self.skipped,
            "cases": [case.to_dict() for case in self.cases],
        }
