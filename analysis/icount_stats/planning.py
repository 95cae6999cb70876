"""What a set of pairs could have shown, and what it would take to settle it."""

import math
from statistics import NormalDist

from icount_stats.inputs import Array, Samples, log_ratios, log_threshold
from icount_stats.paired import (
    CASE_ALPHA,
    DEFAULT_MAX_PAIRS,
    MOST_PAIRS,
    judge_pairs,
    latest_look,
    looks,
    paired_shift,
    suite_alpha,
)
from icount_stats.verdict import HARMLESS_SHARE, Shift, Verdict, as_change

_NORMAL = NormalDist()
_CASE_Z = -_NORMAL.inv_cdf(CASE_ALPHA)

# Plans aim at the customary 80% chance of success; without a margin half of them would fail.
_POWER_Z = _NORMAL.inv_cdf(0.8)


def pairs_needed(
    old: Samples,
    new: Samples,
    threshold: float,
    cases: int,
    *,
    max_pairs: int = DEFAULT_MAX_PAIRS,
) -> int | None:
    """Roughly how many pairs in all would give a verdict, if the estimate and the noise hold.

    A count beyond the last look is a value for `max_pairs`. None means more than MOST_PAIRS:
    the change is too near the threshold for this much noise.
    """
    judgement = judge_pairs(old, new, threshold, cases, max_pairs=max_pairs)
    if judgement.verdict is not Verdict.INCONCLUSIVE:
        return judgement.pairs
    schedule = looks(cases, max_pairs=max_pairs)
    if judgement.pairs < 2:
        return schedule[0]

    ratios = log_ratios(old, new)[: judgement.pairs]
    shift = paired_shift(ratios, cases)
    size, limit = abs(shift.estimate), log_threshold(threshold)
    if size == limit:
        return None
    # The standard error must shrink to 1/precision.
    if size < limit:
        precision = (_CASE_Z + _POWER_Z) / (limit - size)
    else:
        suite_z = -_NORMAL.inv_cdf(suite_alpha(cases))
        precision = max(
            (suite_z + _POWER_Z) / (size - HARMLESS_SHARE * limit), _POWER_Z / (size - limit)
        )
    deviations = min(_deviation(ratios, shift) * precision, MOST_PAIRS)
    needed = max(math.ceil(deviations**2), judgement.pairs + 1)
    if needed > MOST_PAIRS:
        return None
    return next((look for look in schedule if look >= needed), needed)


def detectable_change(
    old: Samples, new: Samples, cases: int, *, max_pairs: int = DEFAULT_MAX_PAIRS
) -> float | None:
    """The smallest change, either way, that these pairs could have told from none.

    It is the longer arm of the suite interval: the noise alone, whatever the threshold. An alarm
    takes half the threshold on top of it. None before the first look.
    """
    shift = _shift_at_latest_look(old, new, cases, max_pairs)
    if shift is None:
        return None
    return as_change(max(shift.estimate - shift.suite[0], shift.suite[1] - shift.estimate))


def settling_threshold(
    old: Samples, new: Samples, cases: int, *, max_pairs: int = DEFAULT_MAX_PAIRS
) -> float | None:
    """The smallest threshold under which these pairs read unchanged; None before the first look."""
    shift = _shift_at_latest_look(old, new, cases, max_pairs)
    return None if shift is None else as_change(max(abs(bound) for bound in shift.case))


def _shift_at_latest_look(old: Samples, new: Samples, cases: int, max_pairs: int) -> Shift | None:
    ratios = log_ratios(old, new)
    look = latest_look(looks(cases, max_pairs=max_pairs), len(ratios))
    return paired_shift(ratios[:look], cases) if look else None


def _deviation(ratios: Array, shift: Shift) -> float:
    """The noise of one pair as the rank test feels it, which outliers inflate far less than SD."""
    width = shift.case[1] - shift.case[0]
    if math.isinf(width):
        return float(ratios.std(ddof=1))
    return width / (2 * _CASE_Z) * math.sqrt(len(ratios))
