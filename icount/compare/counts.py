"""The verdict on one case's counts of an exact metric."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from icount.compare.model import Change, Verdict
from icount.compare.weighing import rounded
from icount.metrics import INSTRUCTIONS, Metric, Threshold
from icount.results.run import Count
from icount_stats import judge_exact

# The heap's layout alone has moved a raw count by 11%.
_LARGE_RAW_MOVE = 0.25
# The interpreter's occasional work spreads over a window, so its length moves a count a little.
_OTHER_WINDOW = 0.003
# Waits and faults matter once they cost this share of the call.
_WORTH = 0.05
# A busy machine alone makes a short sleep a third longer.
_LONGER_WAITS = 1.5
_MUCH_OF_A_CALL = 0.25

Work = tuple[float, float] | None
"""The instructions of a call on each side, where both are known."""


def work_of(old: float | None, new: float | None) -> Work:
    return (old, new) if old and new else None


def judge_counts(
    old: Sequence[Count],
    new: Sequence[Count],
    threshold: Threshold,
    metric: Metric = INSTRUCTIONS,
    work: Work = None,
    *,
    timed: bool = False,
) -> Change:
    """`timed`: settled times gate too, and they tell better how long its waits take."""
    if metric.headline:
        return _judge_headline(old, new, threshold)
    change = _judge_further(old, new, threshold, metric, work)
    if timed or change.verdict == "regressed":
        return change
    if change.verdict == "unchanged" and _may_be_dear(old, new, threshold, metric, work):
        return replace(
            change,
            verdict="inconclusive",
            low=None,
            high=None,
            reason=f"{metric.name} rose from {rounded(change.old)} to {rounded(change.new)}, "
            "which matters if the kernel does more than copy them: time it with `icount ab`",
        )
    return _with_longer_waits(change, _blocked(old), _blocked(new), work)


def _judge_further(
    old: Sequence[Count], new: Sequence[Count], threshold: Threshold, metric: Metric, work: Work
) -> Change:
    """Spread alone raises no doubt here, or few cases would be clear of it in every metric."""
    (before, old_spread), (after, new_spread) = _typical(old), _typical(new)
    allowed = threshold.amount
    if not threshold.absolute:
        worth = _least_worth(
            metric, work, max(before, after), _blocked(max(old, new, key=_typical))
        )
        allowed = max(threshold.fraction * min(before, after), metric.floor, worth)
    noise = old_spread + new_spread
    if judge_exact(before, after, allowed, absolute=True).verdict.value == "unchanged":
        noise = 0.0
    found = judge_exact(before, after, allowed, absolute=True, noise=noise)
    verdict: Verdict = found.verdict.value
    change = Change(
        before, after, verdict, "exact", found.change, found.low, found.high, str(threshold)
    )
    if verdict != "inconclusive":
        return change
    return replace(
        change,
        reason=f"{metric.name} varies by {rounded(noise)} from one measurement to the next, which "
        "may account for its change: steady the case, or widen that threshold",
    )


def _may_be_dear(
    old: Sequence[Count], new: Sequence[Count], threshold: Threshold, metric: Metric, work: Work
) -> bool:
    """Whether it would regress at its highest price, by more than any instructions saved."""
    if not (metric.dearest and work):
        return False
    dear = _judge_further(old, new, threshold, replace(metric, price=metric.dearest), work)
    return (
        dear.verdict == "regressed" and metric.dearest * (dear.new - dear.old) > work[0] - work[1]
    )


def _least_worth(metric: Metric, work: Work, events: float, blocked: float | None) -> float:
    """How many more events it takes to matter: by their price, or by how long they block."""
    if not metric.price:
        return 0.0
    by_price = [_WORTH * min(work) / metric.price] if work else []
    by_time = [_WORTH * events / blocked] if blocked else []
    return min(by_price + by_time, default=0.0)


def _blocked(counts: Sequence[Count]) -> float | None:
    known = [count.blocked for count in counts if count.blocked is not None]
    return statistics.median(known) if known else None


def _with_longer_waits(change: Change, old: float | None, new: float | None, work: Work) -> Change:
    if old is None or not (new and change.old and change.new):
        return change
    scale = work[1] / work[0] if work else 1.0  # each is relative to its own side's instructions
    share = new / (1 + new)
    if new * scale <= _LONGER_WAITS * old or share <= _MUCH_OF_A_CALL:
        return change
    return replace(
        change,
        verdict="inconclusive",
        low=None,
        high=None,
        reason=f"its waits block over {_LONGER_WAITS} times as long as they did, now for "
        f"{share:.0%} of the call: time it with `icount ab`",
    )


def _judge_headline(old: Sequence[Count], new: Sequence[Count], threshold: Threshold) -> Change:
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
