"""Trends: what every report on a history is made from."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from icount.compare.model import Change, Verdict
from icount.compare.times import is_gross
from icount.compare.weighing import MOVED, follows_instructions, tolerated, weigh
from icount.metrics import INSTRUCTIONS, METRICS, TIME, Threshold, by_metric
from icount.results.history import Commit

Flag = Literal["drift", "unstable", "two-state"]
Method = Literal["exact", "ranks"]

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
    step: Change | None = field(default=None, repr=False)
    """What `verdict` rests on, where the counts are exact."""

    @property
    def moved(self) -> bool:
        """Beyond the threshold: at the newest commit, at an earlier one, or by drift."""
        verdicts = (self.verdict, *(point.verdict for point in self.change_points))
        return "drift" in self.flags or any(verdict in MOVED for verdict in verdicts)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "step"} | {
            "change_points": [asdict(point) for point in self.change_points],
            "breaks": [asdict(found) for found in self.breaks],
        }


def _overall_change(trend: Trend) -> Change:
    known = [value for value in trend.values if value is not None]
    start = known[0] if trend.baseline is None else trend.baseline
    return Change(start, known[-1], "regressed" if known[-1] > start else "improved", "exact")


def _latest_change(metric: str, trend: Trend) -> Change | None:
    if trend.step or not trend.verdict or trend.previous is None or trend.latest is None:
        return trend.step
    return Change(
        trend.previous,
        trend.latest,
        trend.verdict,
        "prediction interval",
        trend.change,
        threshold=trend.threshold,
        reason=f"its change in {metric} may be noise" if trend.verdict == "inconclusive" else None,
    )


def weigh_trends(trends: dict[str, Trend]) -> tuple[Verdict | None, str | None]:
    """Beside counts, a time takes part only where it clearly moved, or rose grossly."""
    changes = {
        name: step for name, trend in trends.items() if (step := _latest_change(name, trend))
    }
    time = changes.get(TIME.name)
    if time and time.verdict != "regressed":
        if is_gross(time.old, time.new, Threshold.parse(trends[TIME.name].threshold)):
            reason = f"it takes {time.new / time.old:,.1f} times as long: confirm with `icount ab`"
            changes[TIME.name] = replace(time, verdict="inconclusive", reason=reason)
        elif INSTRUCTIONS.name in changes and time.verdict != "improved":
            del changes[TIME.name]
    if not changes:
        return None, None
    verdict, reason = weigh(changes | tolerated(changes))
    if verdict in ("improved", "unchanged") and not any(METRICS[n].headline for n in changes):
        return "inconclusive", "neither its instructions nor its time could be judged"
    return verdict, reason


@dataclass(frozen=True)
class CaseTrends:
    id: str
    status: str
    """At the newest commit: `ok`, `failed`, `skipped` or `absent`."""
    former_ids: tuple[str, ...]
    failed_at: tuple[str, ...]
    metrics: dict[str, Trend]
    """Of those that have a figure at any commit, in the order of METRICS."""
    verdict: Verdict | None = None
    """On the newest commit, from all its metrics, as in a comparison."""
    reason: str | None = None

    @property
    def instructions(self) -> Trend | None:
        return self.metrics.get(INSTRUCTIONS.name)

    @property
    def time(self) -> Trend | None:
        return self.metrics.get(TIME.name)

    @property
    def shown(self) -> dict[str, Trend]:
        """What tables and plots show: the headline metrics, and any other that moved."""
        return {
            name: trend
            for name, trend in self.metrics.items()
            if METRICS[name].headline
            or ((trend.moved or self._decides(name)) and not self._follows(name))
        }

    def _decides(self, metric: str) -> bool:
        return self.metrics[metric].verdict == self.verdict == "inconclusive"

    def _follows(self, metric: str) -> bool:
        """Whether instructions account for each of its steps, and for any drift."""
        trend, lead = self.metrics[metric], self.instructions
        if not (lead and trend.moved) or ("drift" in trend.flags and "drift" not in lead.flags):
            return False
        steps = {p.commit: Change(p.old, p.new, p.verdict, "exact") for p in lead.change_points}
        pairs = [
            (steps.get(point.commit), Change(point.old, point.new, point.verdict, "exact"))
            for point in trend.change_points
        ]
        if "drift" in trend.flags:
            pairs.append((_overall_change(lead), _overall_change(trend)))
        return all(
            step and follows_instructions(metric, {INSTRUCTIONS.name: step, metric: own})
            for step, own in pairs
        )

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
