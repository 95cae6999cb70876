"""From the results of one case on two sides to its verdict.

Each metric is judged alone, then qualified by what makes it doubtful. Those that gate decide.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from icount.compare.causes import Cause, find_causes
from icount.compare.counts import judge_counts, work_of
from icount.compare.matching import Match
from icount.compare.model import CaseComparison, Change, Verdict
from icount.compare.policy import Policy, gated_metrics
from icount.compare.times import (
    is_gross,
    judge_gross,
    judge_interleaved,
    judge_separate,
    shape_notes,
)
from icount.compare.weighing import is_settled, qualified, tolerated, weigh
from icount.metrics import CYCLES, INSTRUCTIONS, KEPT_BYTES, METRICS, TIME, Thresholds
from icount.results.comparability import OUTDATED, is_outdated, own_threshold, why_not_comparable
from icount.results.notes import blinding_notes, note_kind, why_not_judged
from icount.results.run import Pairing, Result, last_line

_AGREEING = 0.02  # how far outside a time's interval a count's change may lie without a remark

# By their words, since a note's text is stored with the run.
_ADVICE_TO_TIME = re.compile(r"(?:(?:, or j|\. J)udge (?:this case|it) by time|: time it with .*)$")

_Changes = dict[str, Change]


@dataclass(frozen=True)
class Context:
    policy: Policy
    pairing: Pairing | None
    unlike: Mapping[str, str]
    """The metrics that cannot be compared between these runs' environments, and why."""
    cases: int
    same_cpu: bool = False
    first_pricing: str | None = None
    """The side that was counted under the first pricing version, where only one was."""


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
    barred = dict.fromkeys(METRICS, edited) if edited else _barred(before, after, context)
    given = context.policy.given(own_threshold(before, after))
    alone = _judge_each(old, new, given, context)
    changes = {
        name: _refused(change, barred[name])
        if name in barred
        else qualified(name, change, before.notes, after.notes)
        for name, change in alone.items()
    }
    # A doubtful rise still gates: the other metrics cannot clear the case of it.
    blind = [
        name
        for name, change in alone.items()
        if name not in barred and change.verdict != "regressed"
        if why_not_judged(name, before.notes, after.notes, rose=False)
    ]
    gating = _gating(changes, blind, context)
    time = alone.get(TIME.name)
    may_gate = TIME.name in (gated_metrics(context.policy.gate) or METRICS) and not edited
    if time and may_gate and is_gross(time.old, time.new, given.of(TIME)):
        if not (TIME.name in gating and changes[TIME.name].verdict == "regressed"):
            changes[TIME.name] = _gross(time, before, after, context) or changes[TIME.name]
        gating.append(TIME.name)
    changes |= {name: replace(changes[name], gates=True) for name in gating}
    changes |= tolerated({name: changes[name] for name in gating})
    for name, change in changes.items():
        if change.reason and METRICS[name].exact:
            changes[name] = replace(change, reason=_advised(change.reason, changes, context))
    verdict, reason = _verdict(changes, context)
    notes = [_advised(text, changes, context) for text in _notes(before, after, gating)]
    notes = [text for text in notes if text not in reason]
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


def _barred(before: Result, after: Result, context: Context) -> Mapping[str, str]:
    first, second = (before, after) if context.first_pricing == "old" else (after, before)
    if context.first_pricing and is_outdated(first.counts, second.counts):
        return {INSTRUCTIONS.name: OUTDATED, **context.unlike}
    return context.unlike


def _judge_each(
    old: list[Result], new: list[Result], given: Thresholds, context: Context
) -> _Changes:
    """Every metric that both sides have, by its figures alone."""
    work = work_of(*(side[-1].figure(INSTRUCTIONS.name) for side in (old, new)))
    time_gates = TIME.name in gated_metrics(
        context.policy.gate or ("both" if context.pairing else None)
    )
    blind = blinding_notes(old[-1], TIME.name) or blinding_notes(new[-1], TIME.name)
    found: _Changes = {}
    for name, metric in METRICS.items():
        a, b = ([m for r in side if (m := getattr(r, name, None))] for side in (old, new))
        if not (a and b):
            continue
        if metric.exact:
            time = found.get(TIME.name) if time_gates and not blind else None
            timed = bool(time and is_settled(time))
            found[name] = judge_counts(a, b, given.of(metric), metric, work, timed=timed)
        elif context.pairing:
            found[name] = judge_interleaved(metric, a[0], b[0], given, context.pairing)
        else:
            found[name] = judge_separate(metric, a, b, given, context.cases)
    return found


def _gross(time: Change, before: Result, after: Result, context: Context) -> Change | None:
    """The verdict on a gross rise in time, which no note excuses unless no work was done."""
    if any(note_kind(note.code).blinds == "all" for note in (*before.notes, *after.notes)):
        return None
    if not context.pairing:
        old, new = (side.timings[TIME.name] for side in (before, after))
        return judge_gross(time, old, new, same_cpu=context.same_cpu)
    return time


def _refused(change: Change, why: str) -> Change:
    reason = f"not comparable: {why}"
    return Change(change.old, change.new, "inconclusive", "not judged", reason=reason)


def _gating(changes: _Changes, blind: Collection[str], context: Context) -> list[str]:
    """By default a sampled metric gates only where it was interleaved, or nothing was counted.

    Further metrics see too little to clear a case in which every headline metric is blind.
    """
    if context.policy.gate:
        return [name for name in gated_metrics(context.policy.gate) if name in changes]
    sampled = context.pairing or INSTRUCTIONS.name not in changes
    gating = [name for name in changes if sampled or METRICS[name].exact]
    headlines = [name for name in gating if METRICS[name].headline]
    needed = headlines if all(name in blind for name in headlines) else []
    return [name for name in gating if name not in blind or name in needed] or gating


def _verdict(changes: _Changes, context: Context) -> tuple[Verdict, str]:
    if not changes:
        return "inconclusive", "one side has only counts, and the other only times"
    gating = {name: change for name, change in changes.items() if change.gates}
    if not gating:
        return "inconclusive", f"--gate {context.policy.gate} needs a metric that one side lacks"
    return weigh(gating)


def _advised(text: str, changes: _Changes, context: Context) -> str:
    """Its advice to time the case, fitted to how much of that was done."""
    time = changes.get(TIME.name)
    if context.pairing:
        option = "--gate" if time else "--measure"
        rest = "" if time and time.gates else f". To judge it by time, give {option} both"
    elif time and time.gates and time.method != "not judged":
        rest = ""
    else:
        return text
    return _ADVICE_TO_TIME.sub(rest, text)


def _notes(before: Result, after: Result, gating: Collection[str]) -> list[str]:
    timed = any(not METRICS[name].exact for name in gating)
    notes = (*before.notes, *after.notes)
    return [note.text for note in notes if timed or not note_kind(note.code).timing]


def _remarks_on_pairs(changes: _Changes, before: Result, after: Result) -> Iterator[str]:
    counts = [c for name, c in changes.items() if METRICS[name].exact and METRICS[name].headline]
    for name in (name for name in changes if not METRICS[name].exact):
        yield from shape_notes(before.timings[name], after.timings[name])
        time = changes[name]
        explained = any(
            change.verdict == time.verdict != "unchanged"
            for other, change in changes.items()
            if METRICS[other].exact
        )
        if not explained and any(_disagree(count, time) for count in counts):
            yield (
                "counts and time disagree. Counts see no AVX-512 kernels, only estimate caches "
                "and the kernel's work, and take a slow instruction for a fast one"
            )


def _disagree(count: Change, time: Change) -> bool:
    """Falling on two sides of a threshold is not enough."""
    if count.verdict == time.verdict or "inconclusive" in (count.verdict, time.verdict):
        return False
    if count.change is None or time.low is None or time.high is None:
        return False
    return not time.low - _AGREEING <= count.change <= time.high + _AGREEING


def _explains(count: Change, changes: _Changes) -> bool:
    """Where only another metric rose, the operators whose counts did are not its cause."""
    slower = [
        change.change or 0.0
        for name, change in changes.items()
        if name in (TIME.name, CYCLES.name) and change.gates and change.verdict == "regressed"
    ]
    if count.verdict == "regressed":
        return count.gates or bool(slower)
    return any((count.change or 0) > rise / 2 for rise in slower)


def _causes(changes: _Changes, before: Result, after: Result) -> tuple[Cause, ...]:
    """Instructions lead where they rose. Cycles and the first call then only repeat them."""
    count = changes.get(INSTRUCTIONS.name)
    counted = bool(count and _explains(count, changes))
    further = [
        name
        for name, change in changes.items()
        if change.gates and change.verdict == "regressed" and not METRICS[name].headline
        if METRICS[name].native or not counted
    ]
    further.sort(key=lambda name: (name != KEPT_BYTES.name, not METRICS[name].native))
    return find_causes(before, after, [INSTRUCTIONS.name] * counted + further)
