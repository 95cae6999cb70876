"""The verdict on one case's counts of an exact metric."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from icount.compare.model import Change
from icount.metrics import Threshold
from icount.results.run import Count
from icount_stats import judge_exact

# The heap's layout alone has moved a raw count by 11%.
_LARGE_RAW_MOVE = 0.25
# The interpreter's occasional work spreads over a window, so its length moves a count a little.
_OTHER_WINDOW = 0.003


def judge_counts(old: Sequence[Count], new: Sequence[Count], threshold: Threshold) -> Change:
    (before, old_spread), (after, new_spread) = _typical(old), _typical(new)
    noise = old_spread + new_spread
    if old[-1].calls and new[-1].calls and old[-1].calls != new[-1].calls:
        noise += _OTHER_WINDOW * before
    if before == after and len(old) == len(new) == 1:
        noise = 0.0  # equal to the instruction is no chance
    found = judge_exact(before, after, threshold.limit, absolute=threshold.absolute, noise=noise)
    old_raw, new_raw = old[-1].raw_per_call, new[-1].raw_per_call
    change = Change(
        before,
        after,
        found.verdict.value,
        "exact",
        found.change,
        found.low,
        found.high,
        str(threshold),
        raw_change=new_raw / old_raw - 1 if old_raw and new_raw else None,
    )
    if change.verdict == "inconclusive":
        return replace(
            change,
            reason=f"the count varies by {noise:,.0f} from one measurement to the next, which "
            "reaches across the threshold: widen that, or steady the case",
        )
    return _with_raw_move(change, 0.0 if threshold.absolute else threshold.fraction)


def _typical(counts: Sequence[Count]) -> tuple[float, float]:
    if len(counts) == 1:
        return counts[0].per_call, counts[0].spread
    values = [count.per_call for count in counts]
    spread = max(max(values) - min(values), *(count.spread for count in counts))
    return statistics.median(values), spread


def _with_raw_move(change: Change, limit: float) -> Change:
    """Pricing hides the work inside calloc and realloc, so a raw move withholds a clean bill."""
    raw, large = change.raw_change, 1 + max(_LARGE_RAW_MOVE, limit)
    if raw is None or change.change is None or change.verdict == "regressed":
        return change
    shrank = change.verdict == "unchanged" and (1 + raw) * large < 1 + change.change
    if not shrank and 1 + raw <= large * max(1.0, 1 + change.change):
        return change
    return replace(
        change,
        verdict="inconclusive",
        reason=f"the raw count moved by {raw:+.0%} inside routines that have a fixed price, such "
        "as calloc and realloc: time it with `icount ab`",
    )
