"""The sequential signed-rank procedure for interleaved pairs of fresh processes."""

import math
from functools import lru_cache

from icount_stats.inputs import Array, Samples, check_cases, log_ratios, log_threshold
from icount_stats.ranks import signed_rank_shift
from icount_stats.verdict import SUITE_ALPHA, UNBOUNDED, PairedJudgement, Shift, Verdict

# Every look takes an equal share of the error rates. Four let quiet cases stop early without
# widening the intervals much.
LOOKS = 4

# A change at the threshold reads unchanged at most 5% of the time, over all the looks.
CASE_ALPHA = 0.05 / LOOKS

# Enough to settle a 2% threshold where pairs differ by 2.5%, the most seen on real machines.
DEFAULT_MAX_PAIRS = 40

# Pairs by the hundred take hours, and by then drift matters more than sampling error.
MOST_PAIRS = 500


def suite_alpha(cases: int) -> float:
    """The error rate of one side of one case's suite interval at one look."""
    return SUITE_ALPHA / (LOOKS * cases)


@lru_cache(maxsize=256)
def looks(cases: int, *, max_pairs: int = DEFAULT_MAX_PAIRS) -> tuple[int, ...]:
    """The pair counts at which `judge_pairs` decides, spaced geometrically up to `max_pairs`.

    The first is the fewest pairs that can raise an alarm, by all having one sign. The last is
    never less than twice the first, so it outgrows the default beyond 6,553 cases.
    """
    check_cases(cases)
    if not 1 <= max_pairs <= MOST_PAIRS:
        raise ValueError(f"max_pairs must be from 1 to {MOST_PAIRS}, got {max_pairs}")
    first = math.ceil(-math.log2(suite_alpha(cases)))
    growth = max(max_pairs / first, 2)
    return tuple(round(first * growth ** (look / (LOOKS - 1))) for look in range(LOOKS))


def judge_pairs(
    old: Samples,
    new: Samples,
    threshold: float,
    cases: int,
    *,
    max_pairs: int = DEFAULT_MAX_PAIRS,
) -> PairedJudgement:
    """Judge the pairs so far, one figure for each process, in the order they were measured.

    Call it after each pair and stop once the result is `settled`. The verdict is that of the
    latest look that the data reach, so stored pairs give it again under the same `cases` and
    `max_pairs`, and another threshold is judged on as much data. The error rates are summed over
    all the looks, so they hold however the measuring came to stop.

    Pairs beyond an undecided look refine the estimate but never give a verdict.
    """
    limit = log_threshold(threshold)
    ratios = log_ratios(old, new)
    schedule = looks(cases, max_pairs=max_pairs)
    look = latest_look(schedule, len(ratios))
    if not len(ratios):
        return PairedJudgement(Verdict.INCONCLUSIVE, None, None, None, 0, False)
    tested = UNBOUNDED
    if look:
        shift = paired_shift(ratios[:look], cases)
        found, tested = shift.judged(limit), shift.suite
        settled = found.verdict is not Verdict.INCONCLUSIVE or look == schedule[-1]
        if settled or look == len(ratios):
            return PairedJudgement(**vars(found), pairs=look, settled=settled)
    shift = paired_shift(ratios, cases)
    wider = shift.widened(limit, tested)
    return PairedJudgement(Verdict.INCONCLUSIVE, *shift.changes(), len(ratios), False, wider=wider)


def latest_look(schedule: tuple[int, ...], pairs: int) -> int:
    """The last look that so many pairs reach, or 0 before the first."""
    return max((look for look in schedule if look <= pairs), default=0)


def paired_shift(ratios: Array, cases: int) -> Shift:
    return signed_rank_shift(ratios, CASE_ALPHA, suite_alpha(cases))
