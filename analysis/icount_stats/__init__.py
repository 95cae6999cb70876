"""Benchmark statistics: numbers in, verdicts out.

Throughout, larger values are worse, a `change` is new/old - 1, and a `threshold` is a fraction
that applies symmetrically on the log scale: regressed above 1 + t, improved below 1/(1 + t).
`cases` is the number of cases judged together, among which false alarms are shared out.
A figure that does not exist is None, never NaN. Invalid input raises ValueError.

Of SciPy, only `scipy.special` is used. `scipy.stats` takes a second to import and milliseconds for
each interval, so it serves as the reference in the tests instead.
"""

from icount_stats.changes import MIN_SERIES, Step, exact_steps, rank_steps
from icount_stats.exact import judge_exact
from icount_stats.paired import DEFAULT_MAX_PAIRS, MOST_PAIRS, judge_pairs, looks
from icount_stats.planning import detectable_change, is_futile, pairs_needed, settling_threshold
from icount_stats.shape import outliers, two_modes
from icount_stats.stability import scatter, two_states, wavers
from icount_stats.summary import Estimate, geometric_mean, median_interval
from icount_stats.unpaired import MIN_RUNS, judge_runs, judge_unpaired
from icount_stats.verdict import Judgement, PairedJudgement, Verdict

__all__ = [
    "DEFAULT_MAX_PAIRS",
    "MIN_RUNS",
    "MIN_SERIES",
    "MOST_PAIRS",
    "Estimate",
    "Judgement",
    "PairedJudgement",
    "Step",
    "Verdict",
    "detectable_change",
    "exact_steps",
    "geometric_mean",
    "is_futile",
    "judge_exact",
    "judge_pairs",
    "judge_runs",
    "judge_unpaired",
    "looks",
    "median_interval",
    "outliers",
    "pairs_needed",
    "rank_steps",
    "scatter",
    "settling_threshold",
    "two_modes",
    "two_states",
    "wavers",
]
