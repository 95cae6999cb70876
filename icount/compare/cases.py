"""From the results of one case on two sides to its verdict.

Each metric is judged alone, then qualified by what makes it doubtful. Those that gate decide.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from icount.compare.causes import Cause, top_causes
from icount.compare.counts import judge_counts
from icount.compare.matching import Match
from icount.compare.model import VERDICTS, CaseComparison, Change, Verdict
from icount.compare.policy import Policy, gated_metrics
from icount.compare.times import judge_interleaved, judge_separate, shape_notes
from icount.metrics import METRICS
from icount.profile import codec
from icount.results.comparability import own_threshold, why_not_comparable
from icount.results.notes import blinding_notes, note_kind
from icount.results.run import Pairing, Result, last_line

_AGREEING = 0.02  # how far outside a time's interval a count's change may lie without a remark

_Changes = dict[str, Change]


@dataclass(frozen=True)
class Context:
    policy: Policy
    pairing: Pairing | None
    unlike: Mapping[str, str]
    """The metrics that cannot be compared between these runs' environments, and why."""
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
            if note_kind(note.code).fails_if_new:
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
    edited = next(filter(None, (why_not_comparable(a, b) for a in old for b in new)), None)
    barred = dict.fromkeys(METRICS, edited) if edited else context.unlike
    alone = dict(_judge_each(old, new, context))
    changes = {
        name: _refused(change, barred[name])
        if name in barred
        else _qualified(name, change, before, after)
        for name, change in alone.items()
    }
    # A doubtful rise still gates: the other metrics cannot clear the case of it.
    blind = [
        name
        for name, change in alone.items()
        if name not in barred and change.verdict != "regressed"
        if _doubt(name, change, before, after)
    ]
    gating = _gating(changes, blind, context)
    changes |= {name: replace(changes[name], gates=True) for name in gating}
    verdict, reason = _verdict(changes, context)
    notes = [text for text in _notes(before, after, gating) if text not in reason]
    if context.pairing and not edited:
        notes += _remarks_on_pairs(changes, before, after)
    comparable = {name: change for name, change in changes.items() if name not in barred}
    return CaseComparison(
        after.id,
        verdict,
        reason,
        changes,
        _causes(comparable, before, after) if verdict == "regressed" else (),
        tuple(dict.fromkeys(notes)),
        comparable=all(name in comparable for name in gating),
        old=before,
        new=after,
    )


def _judge_each(
    old: list[Result], new: list[Result], context: Context
) -> Iterator[tuple[str, Change]]:
    """Every metric that both sides have, by its figures alone."""
    given = context.policy.given(own_threshold(old[-1], new[-1]))
    for name, metric in METRICS.items():
        a, b = ([m for r in side if (m := getattr(r, name, None))] for side in (old, new))
        if not (a and b):
            continue
        if metric.exact:
            yield name, judge_counts(a, b, given.of(metric))
        elif context.pairing:
            yield name, judge_interleaved(metric, a[0], b[0], given, context.pairing)
        else:
            yield name, judge_separate(metric, a, b, given, context.cases)


def _refused(change: Change, why: str) -> Change:
    reason = f"not comparable: {why}"
    return Change(change.old, change.new, "inconclusive", "not judged", reason=reason)


def _qualified(metric: str, change: Change, before: Result, after: Result) -> Change:
    """The change as the notes of its two sides leave it."""
    if doubt := _doubt(metric, change, before, after):
        return replace(change, verdict="inconclusive", method="not judged", reason=doubt)
    for note in after.notes if change.verdict == "improved" else ():
        if (reason := note_kind(note.code).doubts_improvement) and not before.noted(note.code):
            return replace(change, verdict="inconclusive", reason=reason)
    return change


def _doubt(metric: str, change: Change, before: Result, after: Result) -> str | None:
    """The first note that keeps it from being judged."""
    opposite = {"new": before, "old": after}
    for note in (*blinding_notes(after, metric), *blinding_notes(before, metric)):
        side = note_kind(note.code).rise_stands_on
        if not (change.verdict == "regressed" and side and not opposite[side].noted(note.code)):
            return note.text
    return None


def _gating(changes: _Changes, blind: Collection[str], context: Context) -> list[str]:
    """By default a sampled metric gates only where it was interleaved, or nothing is exact."""
    if context.policy.gate:
        return [name for name in gated_metrics(context.policy.gate) if name in changes]
    exact = [name for name in changes if METRICS[name].exact]
    gating = exact if exact and not context.pairing else list(changes)
    return [name for name in gating if name not in blind] or gating


def _verdict(changes: _Changes, context: Context) -> tuple[Verdict, str]:
    """The worst of the metrics that gate, with its reason."""
    if not changes:
        return "inconclusive", "one side has only counts, and the other only times"
    gating = [name for name, change in changes.items() if change.gates]
    if not gating:
        return "inconclusive", f"--gate {context.policy.gate} needs a metric that one side lacks"
    worst = min(gating, key=lambda name: VERDICTS.index(changes[name].verdict))
    return changes[worst].verdict, changes[worst].reason or _reason(worst, changes[worst])


def _reason(metric: str, change: Change) -> str:
    amount = "from zero" if change.change is None else f"{change.change:+.2%}"
    side = "within" if change.verdict == "unchanged" else "beyond"
    label = " (threshold only)" if change.method == "threshold only" else ""
    return f"{metric} {amount}, {side} {change.threshold}{label}"


def _notes(before: Result, after: Result, gating: Collection[str]) -> list[str]:
    timed = any(not METRICS[name].exact for name in gating)
    notes = (*before.notes, *after.notes)
    return [note.text for note in notes if timed or not note_kind(note.code).timing]


def _remarks_on_pairs(changes: _Changes, before: Result, after: Result) -> Iterator[str]:
    counts = [c for name, c in changes.items() if METRICS[name].exact and METRICS[name].headline]
    for name in (name for name in changes if not METRICS[name].exact):
        yield from shape_notes(before.timings[name], after.timings[name])
        if any(_disagree(count, changes[name]) for count in counts):
            yield (
                "counts and time disagree. Counts see no waiting, cache misses or AVX-512 "
                "kernels, and not every instruction takes equally long"
            )


def _disagree(count: Change, time: Change) -> bool:
    """Falling on two sides of a threshold is not enough."""
    if count.verdict == time.verdict or "inconclusive" in (count.verdict, time.verdict):
        return False
    if count.change is None or time.low is None or time.high is None:
        return False
    return not time.low - _AGREEING <= count.change <= time.high + _AGREEING


def _causes(changes: _Changes, before: Result, after: Result) -> tuple[Cause, ...]:
    """Where only another metric rose, the operators whose counts did are not its cause."""
    for name, change in changes.items():
        if METRICS[name].profiled and change.new > change.old:
            counts = (side.counts.get(name) for side in (before, after))
            stored = [count.profile for count in counts if count and count.profile]
            if len(stored) == 2:
                return top_causes(*(codec.decode(s, after.id, functions=False) for s in stored))
    return ()
