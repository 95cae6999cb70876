"""Verdicts for values that need no replication, such as instruction counts."""

import math
import sys

from icount_stats.inputs import check_non_negative
from icount_stats.verdict import Judgement, Verdict

# A few roundings of the larger value: 100 -> 101 is exactly 1%, yet one instruction in 10**14
# still shows.
_ROUNDING = 4 * sys.float_info.epsilon


def judge_exact(
    old: float, new: float, threshold: float = 0.0, *, absolute: bool = False, noise: float = 0.0
) -> Judgement:
    """Compare two values. A change exactly at the threshold is unchanged.

    With `absolute`, the threshold is in the values' own unit. `noise` is a known uncertainty of
    new - old in that unit: it sets `low` and `high`, and the verdict is inconclusive where it
    reaches across the threshold. Growth from zero has a verdict but no change.
    """
    check_non_negative("old", old)
    check_non_negative("new", new)
    check_non_negative("threshold", threshold)
    check_non_negative("noise", noise)

    difference = new - old
    # A fraction of the smaller value is what makes the threshold symmetric on the log scale.
    allowed = threshold if absolute else threshold * min(old, new)
    allowed += _ROUNDING * max(old, new)
    if abs(difference) - noise > allowed:
        verdict = Verdict.REGRESSED if difference > 0 else Verdict.IMPROVED
    elif abs(difference) + noise <= allowed:
        verdict = Verdict.UNCHANGED
    else:
        verdict = Verdict.INCONCLUSIVE
    return Judgement(
        verdict,
        _relative(difference, old),
        _relative(difference - noise, old),
        _relative(difference + noise, old),
    )


def _relative(difference: float, old: float) -> float | None:
    if old == 0:
        return 0.0 if difference == 0 else None
    change = max(difference / old, -1.0)
    return change if change < math.inf else None
