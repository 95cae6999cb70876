"""Verdicts, and the one rule that turns a noisy estimate into a verdict."""

import math
import sys
from dataclasses import dataclass, field, replace
from enum import Enum

# A suite in which every case moved by half the threshold fails at most this often. The same
# share again goes to false improvements, which makes the customary 5% in all.
SUITE_ALPHA = 0.025

# An alarm must rule out this share of the threshold, not merely zero: with enough data any
# harmless difference is significant, and ruling out the whole threshold costs too much power.
HARMLESS_SHARE = 0.5

Bounds = tuple[float | None, float | None]
UNBOUNDED = (-math.inf, math.inf)

# Far above the rounding error of a difference of logarithms, far below any measurable change.
_LOG_ROUNDING = 1e-12

_LARGEST_LOG = math.log(sys.float_info.max)


class Verdict(str, Enum):
    """What the data show. UNCHANGED is a positive finding: the change is within the threshold."""

    REGRESSED = "regressed"
    IMPROVED = "improved"
    UNCHANGED = "unchanged"
    INCONCLUSIVE = "inconclusive"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Judgement:
    """A verdict, the change (new/old - 1) and its interval; None where the data give none."""

    verdict: Verdict
    change: float | None
    low: float | None
    high: float | None
    wider: Bounds | None = field(default=None, kw_only=True, compare=False)
    """Where `low` and `high` suggest a verdict not reached: the bounds that withheld it."""

    @property
    def shown(self) -> Bounds:
        """The interval that agrees with the verdict."""
        return self.wider or (self.low, self.high)


@dataclass(frozen=True)
class PairedJudgement(Judgement):
    """A judgement on the first `pairs` pairs; `settled` says that no more are wanted."""

    pairs: int
    settled: bool


@dataclass(frozen=True)
class Shift:
    """An estimate of log(new/old). A bound is infinite where the data are too few for one."""

    estimate: float
    case: tuple[float, float]
    """The interval for this case alone, which is the one reported."""
    suite: tuple[float, float]
    """The wider interval that holds for all the cases at once."""

    def verdict(self, log_threshold: float) -> Verdict:
        limit = log_threshold + _LOG_ROUNDING
        harmless = HARMLESS_SHARE * log_threshold + _LOG_ROUNDING
        if self.estimate > limit and self.suite[0] > harmless:
            return Verdict.REGRESSED
        if self.estimate < -limit and self.suite[1] < -harmless:
            return Verdict.IMPROVED
        if -limit <= self.case[0] and self.case[1] <= limit:
            return Verdict.UNCHANGED
        return Verdict.INCONCLUSIVE

    def judged(self, log_threshold: float) -> Judgement:
        verdict = self.verdict(log_threshold)
        undecided = verdict is Verdict.INCONCLUSIVE
        wider = self.widened(log_threshold, self.suite) if undecided else None
        return Judgement(verdict, *self.changes(), wider=wider)

    def widened(self, log_threshold: float, tested: tuple[float, float]) -> Bounds | None:
        """The case interval joined with `tested`, if by itself it would suggest a verdict."""
        if replace(self, suite=self.case).verdict(log_threshold) is Verdict.INCONCLUSIVE:
            return None
        return as_change(min(self.case[0], tested[0])), as_change(max(self.case[1], tested[1]))

    def changes(self) -> tuple[float | None, float | None, float | None]:
        """The estimate and the case interval, as changes."""
        return as_change(self.estimate), as_change(self.case[0]), as_change(self.case[1])


def as_change(log_ratio: float) -> float | None:
    return math.expm1(log_ratio) if -math.inf < log_ratio < _LARGEST_LOG else None
