"""From the results of one case on two sides to its verdict."""

from dataclasses import dataclass, replace

from icount.compare.causes import Cause, top_causes
from icount.compare.counts import judge_counts
from icount.compare.matching import Match
from icount.compare.model import VERDICTS, CaseComparison, Change
from icount.compare.policy import DEFAULT_INSTRUCTIONS, Policy
from icount.compare.times import judge_interleaved, judge_separate, shape_notes
from icount.profile import codec
from icount.results.comparability import BLINDING_NOTES, own_threshold, why_not_comparable
from icount.results.run import Pairing, Result, last_line

_AGREEING = 0.02
_TIMING_NOTES = ("below_resolution", "oversubscribed", "unsettled", "two_modes")


@dataclass(frozen=True)
class Context:
    policy: Policy
    pairing: Pairing | None
    counts_differ: str | None
    """Why no count of these runs can be compared."""
    cases: int


def compare_case(match: Match, context: Context) -> CaseComparison:
    """At least one side has a result that was not skipped."""
    old = [result for result in match.old if result.status == "ok"]
    new = [result for result in match.new if result.status == "ok"]
    last_old = next(reversed(old or match.old), None)
    last_new = next(reversed(new or match.new), None)
    name = (match.new or match.old)[-1].id
    for result in match.new:
        if result.status == "failed":
            return CaseComparison(
                name, "failed", result.reason or "it failed", old=last_old, new=result
            )
        for note in result.notes if old else ():
            if note.code == "undeclared_cuda":  # a need that is new may well be a fault
                return CaseComparison(name, "failed", note.text, old=last_old, new=result)
    if not new:
        reason = (
            f"skipped on the new side: {last_new.reason}" if last_new else "only on the old side"
        )
        return CaseComparison(name, "removed", reason, old=last_old, new=last_new)
    if not old:
        reason = "only on the new side"
        if last_old:
            reason = f"{last_old.status} on the old side: {last_line(last_old.reason)}"
        return CaseComparison(name, "added", reason, old=last_old, new=last_new)
    compared = _compare(old, new, context)
    if old[-1].id == name:
        return compared
    how = ", ignoring letter case and spacing" if match.loose else ""
    return replace(compared, notes=(*compared.notes, f"matched with '{old[-1].id}'{how}"))


def _compare(old: list[Result], new: list[Result], context: Context) -> CaseComparison:
    before, after = old[-1], new[-1]
    metrics = _judge(old, new, context)
    edited = next(filter(None, (why_not_comparable(a, b) for a in old for b in new)), None)
    barred = {"instructions": edited or context.counts_differ, "time": edited}
    blind = set()
    for metric, change in metrics.items():
        if barred[metric]:
            reason = f"not comparable: {barred[metric]}"
            metrics[metric] = Change(
                change.old, change.new, "inconclusive", "not judged", reason=reason
            )
        elif doubt := _doubt(metric, change, before, after):
            if change.verdict != "regressed":  # else the other metric alone cannot clear the case
                blind.add(metric)
            metrics[metric] = replace(
                change, verdict="inconclusive", method="not judged", reason=doubt
            )
        elif change.verdict == "improved" and _new_note("background_thread", before, after):
            reason = "the new side leaves a thread running, to which the work may have moved"
            metrics[metric] = replace(change, verdict="inconclusive", reason=reason)
    gating = _gating(metrics, blind, context)
    for metric in gating:
        metrics[metric] = replace(metrics[metric], gates=True)
    worst = min(gating, key=lambda metric: VERDICTS.index(metrics[metric].verdict), default=None)
    verdict = metrics[worst].verdict if worst else "inconclusive"
    reason = _reason(worst, metrics[worst]) if worst else _nothing_gates(metrics, context)
    notes = [
        note.text
        for note in (*before.notes, *after.notes)
        if ("time" in gating or note.code not in _TIMING_NOTES) and note.text not in reason
    ]
    if context.pairing and before.time and after.time and not edited:
        notes += shape_notes(before.time, after.time) + _disagreement(metrics)
    # Where only the time rose, the operators whose counts did are not its cause.
    count = metrics.get("instructions")
    counts_rose = count and count.new > count.old and not barred["instructions"]
    return CaseComparison(
        after.id,
        verdict,
        reason,
        metrics,
        _causes(before, after) if verdict == "regressed" and counts_rose else (),
        tuple(dict.fromkeys(notes)),
        comparable=not any(barred[metric] for metric in gating),
        old=before,
        new=after,
    )


def _judge(old: list[Result], new: list[Result], context: Context) -> dict[str, Change]:
    given = context.policy.given(own_threshold(old[-1], new[-1]))
    metrics = {}
    counts = [[r.instructions for r in side if r.instructions] for side in (old, new)]
    if all(counts):
        threshold = given.get("instructions") or DEFAULT_INSTRUCTIONS
        metrics["instructions"] = judge_counts(counts[0], counts[1], threshold)
    times = [[r.time for r in side if r.time] for side in (old, new)]
    if all(times) and context.pairing:
        metrics["time"] = judge_interleaved(
            times[0][0], times[1][0], given.get("time"), context.pairing
        )
    elif all(times):
        metrics["time"] = judge_separate(times[0], times[1], given.get("time"), context.cases)
    return metrics


def _doubt(metric: str, change: Change, before: Result, after: Result) -> str | None:
    """A rise stands where the flaw can only hide cost: on the new side, or under the clock."""
    flaws = [note for note in (*after.notes, *before.notes) if note.code in BLINDING_NOTES[metric]]
    if change.verdict == "regressed" and not before.noted("child_process"):
        flaws = [note for note in flaws if note.code != "child_process"]
    if change.verdict == "regressed" and not after.noted("below_resolution"):
        flaws = [note for note in flaws if note.code != "below_resolution"]
    return flaws[0].text if flaws else None


def _new_note(code: str, before: Result, after: Result) -> bool:
    return after.noted(code) and not before.noted(code)


def _gating(metrics: dict[str, Change], blind: set[str], context: Context) -> list[str]:
    gate = context.policy.gate
    if gate:
        wanted = {"counts": ["instructions"], "time": ["time"], "both": ["instructions", "time"]}
        return [metric for metric in wanted[gate] if metric in metrics]
    gating = [m for m in metrics if m != "time" or context.pairing or len(metrics) == 1]
    return [metric for metric in gating if metric not in blind] or gating


def _reason(metric: str, change: Change) -> str:
    if change.reason:
        return change.reason
    amount = "from zero" if change.change is None else f"{change.change:+.2%}"
    side = "within" if change.verdict == "unchanged" else "beyond"
    label = " (threshold only)" if change.method == "threshold only" else ""
    return f"{metric} {amount}, {side} {change.threshold}{label}"


def _nothing_gates(metrics: dict[str, Change], context: Context) -> str:
    if metrics:
        return f"--gate {context.policy.gate} needs a metric that one side lacks"
    return "one side has only counts, and the other only times"


def _disagreement(metrics: dict[str, Change]) -> list[str]:
    count, time = metrics.get("instructions"), metrics.get("time")
    if not count or not time or "inconclusive" in (count.verdict, time.verdict):
        return []
    if (
        count.change is None
        or time.low is None
        or time.high is None
        or count.verdict == time.verdict
    ):
        return []
    if time.low - _AGREEING <= count.change <= time.high + _AGREEING:
        return []  # they fall on two sides of a threshold, no more
    return [
        "counts and time disagree. Counts see no waiting, cache misses or AVX-512 kernels, and "
        "not every instruction takes equally long"
    ]


def _causes(before: Result, after: Result) -> tuple[Cause, ...]:
    stored = [side.instructions and side.instructions.profile for side in (before, after)]
    profiles = [codec.decode(text, after.id, functions=False) for text in stored if text]
    return top_causes(*profiles) if len(profiles) == 2 else ()
