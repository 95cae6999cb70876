"""Trends: what every report on a history is made from."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from icount.compare.model import Verdict
from icount.metrics import INSTRUCTIONS, METRICS, TIME, by_metric
from icount.results.history import Commit

Flag = Literal["drift", "unstable", "two-state"]
Method = Literal["exact", "ranks"]

MOVED = ("regressed", "improved")

_FORMAT = 1


def relative(old: float | None, new: float | None) -> float | None:
    """new/old - 1. Growth from zero has no such figure."""
    if old is None or new is None or (new and not old):
        return None
    return new / old - 1 if old else 0.0


@dataclass(frozen=True)
class ChangePoint:
    commit: str
    """The likeliest first commit measured on the new level."""
    after: str
    until: str
    """The cause lies in git's range `after..until`."""
    old: float
    new: float
    change: float | None
    verdict: Verdict
    """By the threshold: `unchanged` is a step that a gate lets through."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Break:
    """A commit whose figure cannot be compared with the one before."""

    commit: str
    reason: str


@dataclass(frozen=True)
class Trend:
    """One metric of one case, in that metric's unit."""

    method: Method
    threshold: str
    baseline: float | None
    previous: float | None
    latest: float | None
    change: float | None
    """From `previous` to `latest`: what the newest commit did."""
    drift: float | None
    """From `baseline` to `previous`: what the commits before it did."""
    total: float | None
    verdict: Verdict | None
    """On `change` alone."""
    flags: tuple[Flag, ...]
    notes: tuple[str, ...]
    change_points: tuple[ChangePoint, ...]
    breaks: tuple[Break, ...]
    values: tuple[float | None, ...] = field(repr=False)
    """One for each commit; None where the case has no figure."""

    @property
    def moved(self) -> bool:
        """Beyond the threshold: at the newest commit, at an earlier one, or by drift."""
        verdicts = (self.verdict, *(point.verdict for point in self.change_points))
        return "drift" in self.flags or any(verdict in MOVED for verdict in verdicts)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "change_points": [asdict(point) for point in self.change_points],
            "breaks": [asdict(found) for found in self.breaks],
        }


@dataclass(frozen=True)
class CaseTrends:
    id: str
    status: str
    """At the newest commit: `ok`, `failed`, `skipped` or `absent`."""
    former_ids: tuple[str, ...]
    failed_at: tuple[str, ...]
    metrics: dict[str, Trend]
    """Of those that have a figure at any commit, in the order of METRICS."""

    @property
    def instructions(self) -> Trend | None:
        return self.metrics.get(INSTRUCTIONS.name)

    @property
    def time(self) -> Trend | None:
        return self.metrics.get(TIME.name)

    @property
    def shown(self) -> dict[str, Trend]:
        """What tables and plots show: the headline metrics, and any other that moved."""
        return {name: t for name, t in self.metrics.items() if METRICS[name].headline or t.moved}

    def to_dict(self) -> dict[str, Any]:
        facts = {key: value for key, value in vars(self).items() if key != "metrics"}
        return facts | by_metric({name: trend.to_dict() for name, trend in self.metrics.items()})


@dataclass(frozen=True)
class Trends:
    commits: tuple[Commit, ...] = field(repr=False)
    """The oldest first."""
    cases: tuple[CaseTrends, ...]
    """Those that most deserve a look come first."""
    warnings: tuple[str, ...]

    def __getitem__(self, id: str) -> CaseTrends:
        for case in self.cases:
            if case.id == id:
                return case
        raise KeyError(id)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {
            "format": _FORMAT,
            "warnings": list(self.warnings),
            "commits": [
                {"commit": commit.name, "date": commit.date, "subject": commit.subject}
                for commit in self.commits
            ],
            "cases": [case.to_dict() for case in self.cases],
        }
