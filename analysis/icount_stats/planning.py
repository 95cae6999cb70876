"""What a set of pairs could have shown, and what it would take to settle it."""

import math
from statistics import NormalDist, median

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

# Below this chance of a verdict, a case is given up. calibrate.py shows what that costs in power.
_FUTILE_CHANCE = 0.05
# Asking after every pair would give up more cases on a run of bad luck.
_FUTILITY_STEP = 3
_MAD_TO_SD = 1 / _NORMAL.inv_cdf(0.75)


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


def is_futile(
    old: Samples,
    new: Samples,
    threshold: float,
    cases: int,
    *,
    max_pairs: int = DEFAULT_MAX_PAIRS,
) -> bool:
    """Whether the remaining looks are so unlikely to give a verdict that measuring should stop.

    It is true only while `judge_pairs` is inconclusive, so stopping for it can add no wrong
    verdict. Ask after each pair. Those before the second look say too little about their noise.
    """
    schedule = looks(cases, max_pairs=max_pairs)
    ratios = log_ratios(old, new)
    if len(ratios) not in range(schedule[1], schedule[-1], _FUTILITY_STEP):
        return False
    shift, limit = paired_shift(ratios, cases), log_threshold(threshold)
    # The lower of two estimates, since too much noise would give up a case that can be settled.
    spread = _MAD_TO_SD * median(abs(ratios - shift.estimate).tolist())
    deviation = min(_deviation(ratios, shift), spread)
    if not deviation:
        return False
    chance = sum(
        _chance_of_verdict(shift.estimate, deviation, len(ratios), look, limit, cases)
        for look in schedule
        if look > len(ratios)
    )
    return (
        chance < _FUTILE_CHANCE
        and not judge_pairs(old, new, threshold, cases, max_pairs=max_pairs).settled
    )


def _chance_of_verdict(
    estimate: float, deviation: float, pairs: int, look: int, limit: float, cases: int
) -> float:
    """At a later look. It is predictive power: the true change is as uncertain as the estimate."""
    later = NormalDist(estimate, deviation * math.sqrt(1 / pairs - 1 / look))
    error = deviation / math.sqrt(look)
    alarm = max(limit, HARMLESS_SHARE * limit - _NORMAL.inv_cdf(suite_alpha(cases)) * error)
    within = max(0.0, limit - _CASE_Z * error)
    return later.cdf(-alarm) + 1 - later.cdf(alarm) + later.cdf(within) - later.cdf(-within)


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
