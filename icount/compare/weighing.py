"""From the changes in the metrics that gate to one verdict, and which of them say anything new."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from icount.compare.model import Change, Verdict
from icount.metrics import (
    CYCLES,
    FIRST_CALL,
    INSTRUCTIONS,
    IO_BYTES,
    IO_CALLS,
    METRICS,
    PAGE_FAULTS,
    PEAK_BYTES,
    SLEEP_NS,
    TIME,
    WAITS,
    Metric,
)
from icount.results.notes import why_not_improved, why_not_judged
from icount.results.run import Note

MOVED = ("regressed", "improved")

_OF_A_STEADY_CALL = (INSTRUCTIONS, TIME, CYCLES, WAITS, PAGE_FAULTS, SLEEP_NS, IO_CALLS, IO_BYTES)
_PAID_ONCE = {FIRST_CALL.name, PEAK_BYTES.name}
_IO = {IO_CALLS.name, IO_BYTES.name}
_ESTIMATES_OF_TIME = {INSTRUCTIONS.name, CYCLES.name}

_Changes = Mapping[str, Change]


def qualified(metric: str, change: Change, old: Sequence[Note], new: Sequence[Note]) -> Change:
    """The change as the notes of its two sides leave it."""
    if doubt := why_not_judged(metric, old, new, rose=change.verdict == "regressed"):
        return replace(change, verdict="inconclusive", method="not judged", reason=doubt)
    if change.verdict == "improved" and (reason := why_not_improved(old, new)):
        return replace(change, verdict="inconclusive", reason=reason)
    return change


def weigh(gating: _Changes) -> tuple[Verdict, str]:
    """The worst verdict and its reason, unless a loss bought a gain."""
    if lost := [name for name, change in gating.items() if change.verdict == "regressed"]:
        if gained := _bought(lost, gating):
            costs = (name for name in lost if not follows_instructions(name, gating))
            return "inconclusive", (
                f"a trade-off: {_amount(gained, gating[gained])}, against "
                f"{' and '.join(_amount(name, gating[name]) for name in costs)}. "
                "Choose what matters for this case with --gate or its `threshold`"
            )
        return "regressed", _reason(lost[0], gating[lost[0]])
    telling = {name: change for name, change in gating.items() if not _is_aside(name, change)}
    order = ("inconclusive", "improved", "unchanged")
    worst = min(telling or gating, key=lambda name: order.index(gating[name].verdict))
    return gating[worst].verdict, gating[worst].reason or _reason(worst, gating[worst])


def is_settled(time: Change) -> bool:
    return time.method in ("interleaved", "prediction interval") and time.verdict != "inconclusive"


def follows_instructions(metric: str, changes: _Changes) -> bool:
    """Whether it moved no further than the change in instructions would take it by itself."""
    lead = changes.get(INSTRUCTIONS.name)
    return bool(lead and lead.verdict in MOVED and _follows(METRICS[metric], changes[metric], lead))


def tolerated(gating: _Changes) -> dict[str, Change]:
    """Those that only follow a change in instructions which a wider threshold allows."""
    lead = gating.get(INSTRUCTIONS.name)
    usual = INSTRUCTIONS.threshold.fraction
    if not lead or lead.verdict != "unchanged" or abs(lead.new - lead.old) <= usual * lead.old:
        return {}
    return {
        name: replace(change, verdict="unchanged", threshold=lead.threshold)
        for name, change in gating.items()
        if change.verdict in MOVED and change.threshold == str(METRICS[name].threshold)
        if _follows(METRICS[name], change, lead)
    }


def _follows(row: Metric, change: Change, lead: Change) -> bool:
    if row not in (CYCLES, FIRST_CALL):
        return False
    step = lead.new - lead.old
    if row is CYCLES and lead.old:
        step *= change.old / lead.old
    low, high = sorted((change.old, change.old + step))
    margin = max(row.floor, row.threshold.fraction * high)
    return (change.new - change.old) * step > 0 and low - margin <= change.new <= high + margin


def _bought(lost: list[str], gating: _Changes) -> str | None:
    """The metric whose gain may be worth these losses. Nothing is worth a leak, waits or faults.

    I/O is worth a shorter time, or more instructions than it costs.
    """

    def gained(metric: Metric) -> bool:
        change = gating.get(metric.name)
        return bool(
            change and change.verdict == "improved" and (metric.exact or is_settled(change))
        )

    steady = set(lost) - _PAID_ONCE
    if io := steady & _IO:
        if not (gained(TIME) or _priced(io | {INSTRUCTIONS.name}, gating) < 0):
            return None
        steady -= io
    if not steady <= _ESTIMATES_OF_TIME:
        return None
    return next(
        (m.name for m in ((TIME, CYCLES) if steady else _OF_A_STEADY_CALL) if gained(m)), None
    )


def _priced(metrics: set[str], gating: _Changes) -> float:
    """By how many instructions these metrics rose together."""
    moves = ((METRICS[name], gating[name]) for name in metrics & gating.keys())
    return sum((metric.price or 1) * (change.new - change.old) for metric, change in moves)


def _is_aside(metric: str, change: Change) -> bool:
    """A cheaper first call makes no faster case, and a fall that may be noise no doubtful one."""
    if METRICS[metric].headline or change.new >= change.old:
        return False
    if change.verdict == "improved":
        return metric == FIRST_CALL.name
    return change.verdict == "inconclusive" and change.method == "exact" and change.low is not None


def _reason(metric: str, change: Change) -> str:
    if change.change is None and not METRICS[metric].headline:
        return _amount(metric, change)
    amount = "from zero" if change.change is None else f"{change.change:+.2%}"
    side = "within" if change.verdict == "unchanged" else "beyond"
    label = " (threshold only)" if change.method == "threshold only" else ""
    if side == "within" and change.old != change.new and not METRICS[metric].headline:
        return f"{_amount(metric, change)}, too little to matter"
    return f"{metric} {amount}, {side} {change.threshold}{label}"


def _amount(metric: str, change: Change) -> str:
    if change.change is not None and METRICS[metric].headline:
        return f"{metric} {change.change:+.1%}"
    return f"{metric} from {rounded(change.old)} to {rounded(change.new)}"


def rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
