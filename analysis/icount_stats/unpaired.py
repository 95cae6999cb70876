"""Verdicts for replicates that were not measured in pairs."""

import math
from functools import lru_cache
from typing import Literal

from icount_stats.inputs import Array, Samples, check_cases, log_threshold, logs
from icount_stats.ranks import rank_sum_shift
from icount_stats.verdict import SUITE_ALPHA, UNBOUNDED, Judgement, Shift, Verdict

# There is a single look, so the case interval is the customary 95% one.
_CASE_ALPHA = 0.025

# Two runs leave one degree of freedom, and an interval of 13 standard errors either way.
MIN_RUNS = 3


def judge_runs(old: Samples, new: Samples, threshold: float, cases: int = 1) -> Judgement:
    """Judge one figure for each separate run, with MIN_RUNS or more on at least one side.

    Both sides are taken to scatter alike from run to run. Against a lone run that makes this the
    prediction interval for one more run, so the lone run is never treated as exact.
    """
    limit = log_threshold(threshold)
    check_cases(cases)
    before, after = logs("old", old), logs("new", new)
    fewer, more = sorted((len(before), len(after)))
    if fewer < 1 or more < MIN_RUNS:
        raise ValueError(
            f"need {MIN_RUNS} or more runs on one side and at least one on the other, "
            f"got {len(before)} old and {len(after)} new"
        )
    (old_mean, old_squares), (new_mean, new_squares) = _moments(before), _moments(after)
    freedom = fewer + more - 2
    error = math.sqrt((old_squares + new_squares) / freedom * (1 / fewer + 1 / more))
    shift = _student_shift(new_mean - old_mean, error, freedom, cases)
    return shift.judged(limit)


def judge_unpaired(
    old: Samples,
    new: Samples,
    threshold: float,
    cases: int = 1,
    method: Literal["mann-whitney", "welch"] = "mann-whitney",
) -> Judgement:
    """Judge two sets of independent replicates, such as fresh processes in a shuffled order.

    Blocks from one process are not independent, and no test here removes drift between the sides.
    Mann-Whitney compares typical values and withstands outliers; Welch compares geometric means
    and can decide on fewer replicates. Too few for an interval is inconclusive.
    """
    limit = log_threshold(threshold)
    check_cases(cases)
    if method not in ("mann-whitney", "welch"):
        raise ValueError(f"method must be 'mann-whitney' or 'welch', got {method!r}")
    before, after = logs("old", old), logs("new", new)
    if not len(before) or not len(after):
        return Judgement(Verdict.INCONCLUSIVE, None, None, None)
    if method == "welch":
        shift = _welch_shift(before, after, cases)
    else:
        shift = rank_sum_shift(before, after, _CASE_ALPHA, SUITE_ALPHA / cases)
    return shift.judged(limit)


def _welch_shift(old: Array, new: Array, cases: int) -> Shift:
    (old_mean, old_squares), (new_mean, new_squares) = _moments(old), _moments(new)
    estimate = new_mean - old_mean
    old_freedom, new_freedom = len(old) - 1, len(new) - 1
    if not old_freedom or not new_freedom:
        return Shift(estimate, UNBOUNDED, UNBOUNDED)
    old_variance = old_squares / old_freedom / len(old)
    variance = old_variance + new_squares / new_freedom / len(new)
    if not variance:
        return Shift(estimate, (estimate, estimate), (estimate, estimate))
    share = old_variance / variance
    freedom = 1 / (share**2 / old_freedom + (1 - share) ** 2 / new_freedom)
    return _student_shift(estimate, math.sqrt(variance), freedom, cases)


def _moments(values: Array) -> tuple[float, float]:
    """The mean, and the sum of squares around it."""
    mean = float(values.sum()) / len(values)
    residuals = values - mean
    return mean, float(residuals @ residuals)


def _student_shift(estimate: float, error: float, freedom: float, cases: int) -> Shift:
    case = error * _student_quantile(freedom, _CASE_ALPHA)
    suite = error * _student_quantile(freedom, SUITE_ALPHA / cases)
    return Shift(estimate, (estimate - case, estimate + case), (estimate - suite, estimate + suite))


@lru_cache(maxsize=256)
def _student_quantile(freedom: float, alpha: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, alpha))
