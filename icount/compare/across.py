"""`compare_across`: the variants or modes in one run, each against a reference."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from icount.compare.cases import Context, compare_case
from icount.compare.matching import Match
from icount.compare.model import Across, Axis, CaseComparison, Change, Comparison, Mean, Ratio
from icount.compare.policy import Policy
from icount.compare.summary import about, enforce, on_unused_patterns, overall
from icount.compare.times import taking_turns
from icount.errors import InputError, Texts, plural
from icount.metrics import METRICS, TIME
from icount.results.notes import note_kind
from icount.results.opening import load_run
from icount.results.run import Count, Pairing, Process, Result, Run, Schedule, last_line
from icount.suite.faults import quote
from icount_stats import DEFAULT_MAX_PAIRS, judge_exact

_UNRANKED = "counts do not rank the speed of different implementations"
_UNTIMED = f"it has no time to compare, and {_UNRANKED}: run it with --measure time"
_APART = (
    "it was not interleaved with its reference, so the ratio includes the machine's drift: "
    "measure both in one `icount run`"
)


def judge_ratio(reference: Result, result: Result, policy: Policy) -> CaseComparison:
    """`result` was measured."""
    if reference.status != "ok":
        state = "failed" if reference.status == "failed" else "was skipped"
        reason = f"its reference {state}: {last_line(reference.reason)}"
        return CaseComparison(result.id, "added", reason, old=reference, new=result)
    if reference.time and result.time:
        judged = _by_time(reference, result, policy)
    else:
        notes = dict.fromkeys(note.text for note in (*reference.notes, *result.notes))
        judged = CaseComparison(result.id, "inconclusive", _UNTIMED, notes=tuple(notes))
    old, new = reference.counts, result.counts
    found = {name: _unranked(old[name], new[name]) for name in old.keys() & new} | judged.changes
    changes = {name: found[name] for name in METRICS if name in found}
    return replace(judged, changes=changes, old=reference, new=result)


def _by_time(reference: Result, result: Result, policy: Policy) -> CaseComparison:
    assert reference.time
    assert result.time
    old, new = taking_turns(reference.time.processes, result.time.processes)
    schedule = result.time.schedule or Schedule(cases=1, max_pairs=DEFAULT_MAX_PAIRS)
    pairing = Pairing(id=result.id, side="b", cases=schedule.cases, max_pairs=schedule.max_pairs)
    match = Match([_as_side(reference, result.id, old)], [_as_side(result, result.id, new)])
    judged = compare_case(match, Context(policy, pairing if old else None, {}, 1))
    time = judged.time
    assert time
    notes = (*result.notes, *reference.notes)
    doubt = next((note.text for note in notes if note_kind(note.code).blinds_across), None)
    # A threshold alone would rank two times that may be from different machines.
    if reason := doubt if old else _APART:
        time = Change(time.old, time.new, "inconclusive", "not judged", time.change, gates=True)
        time = replace(time, reason=reason)
        others = tuple(text for text in judged.notes if text != reason)
        judged = replace(judged, verdict="inconclusive", reason=reason, notes=others)
    return replace(judged, changes={TIME.name: Ratio(**vars(time))})


def _as_side(result: Result, id: str, processes: list[Process]) -> Result:
    """The case as one side of an A/B that has only times."""
    assert result.time
    return result.model_copy(
        update={
            "id": id,
            "definition": None,
            **dict.fromkeys(result.measurements),
            TIME.name: result.time.model_copy(update={"processes": processes}),
            "notes": [
                note for note in result.notes if note_kind(note.code).timing != "all processes"
            ],
        }
    )


def _unranked(reference: Count, count: Count) -> Change:
    old, new = reference.per_call, count.per_call
    # Another library's threads may spin, and then no two of its counts agree.
    found = judge_exact(old, new, noise=reference.spread + count.spread)
    low = found.low and max(found.low, -1.0)
    return Ratio(
        old, new, "inconclusive", "not judged", found.change, low, found.high, reason=_UNRANKED
    )


def compare_across(
    run: Run | str | os.PathLike[str],
    across: Axis = "variant",
    reference: str | None = None,
    *,
    threshold: Texts = (),
    fail_on: Texts = (),
    accept: Texts = (),
) -> Comparison:
    """Give each variant, or mode, as a ratio to `reference`: by default, to its benchmark's first.

    Only time decides a verdict, and a slower one passes unless `fail_on` has `regressed`.
    """
    policy = Policy.parse(threshold, TIME.name, fail_on, accept)
    if across not in get_args(Axis):
        raise InputError(f"across must be variant or mode, not {quote(across)}")
    run = load_run(run)
    groups = _groups(run, across)
    reference = _checked(reference or ("eager" if across == "mode" else None), groups, across)
    cases: list[CaseComparison] = []
    left_out: list[Result] = []
    unmatched: list[str] = []
    for group in groups:
        wanted = reference or _name(group[0], across)
        references = [result for result in group if _name(result, across) == wanted]
        if not references or len(references) == len(group):
            unmatched += [r.id for r in group if not references]
            continue
        left_out += [result for result in group if result.status == "skipped"]
        cases += sorted(_judged(group, references, wanted, policy), key=_fastest_first)
    cases = [enforce(case, policy, policy.fail_on) for case in cases]
    skipped = {result.id: last_line(result.reason) for result in left_out}
    warnings = [
        *run.warnings,
        *about(unmatched, f"left out, with no {across} '{reference}' beside them in the run"),
        *on_unused_patterns(policy, cases),
    ]
    code, outcome = _outcome(cases, run.complete, across)
    summary = Across(across, reference, _means(cases, across))
    return Comparison(tuple(cases), code, outcome, {}, skipped, tuple(warnings), run, run, summary)


def _name(result: Result, axis: Axis) -> str | None:
    return getattr(result.member, axis) if result.member else None


def _groups(run: Run, axis: Axis) -> list[list[Result]]:
    """The cases that are compared with each other. Modes are so only within one variant."""
    groups = defaultdict(list)
    for result in run.cases:
        if result.member and _name(result, axis):
            groups[result.member.family, axis == "mode" and result.member.variant].append(result)
    if not groups or (axis == "mode" and max(map(len, groups.values())) < 2):
        raise InputError(
            f"no case of this run has other {axis}s: give a benchmark `{axis}s`, measure them "
            "all with `icount run`, and compare the file that it saves"
        )
    return list(groups.values())


def _checked(reference: str | None, groups: list[list[Result]], axis: Axis) -> str | None:
    names = [n for n in dict.fromkeys(_name(r, axis) for group in groups for r in group) if n]
    if reference is None or reference in names:
        return reference
    raise InputError(
        f"this run has no {axis} {quote(reference)}: give --reference one of {', '.join(names)}"
    )


def _judged(
    group: list[Result], references: list[Result], name: str | None, policy: Policy
) -> Iterator[CaseComparison]:
    """A variant in several modes meets the reference in the same mode, or else its first."""
    by_mode = {_name(result, "mode"): result for result in references}
    for result in group:
        if result.status == "failed":
            reason = result.reason or "it failed"
            yield CaseComparison(result.id, "failed", reason, new=result, reference=name)
        elif result.status == "ok" and all(result is not other for other in references):
            partner = by_mode.get(_name(result, "mode"), references[0])
            yield replace(judge_ratio(partner, result, policy), reference=name)


def _fastest_first(case: CaseComparison) -> tuple[bool, float]:
    change = case.time and case.time.change
    return change is None, change or 0.0


def _means(cases: list[CaseComparison], axis: Axis) -> dict[str, Mean]:
    """Only where all of one name's ratios are to one reference, and of those that were judged."""
    by_name = defaultdict(list)
    for case in cases:
        if case.new and case.time and case.time.method == "interleaved":
            by_name[str(_name(case.new, axis))].append(case)
    return {
        name: Mean(str(group[0].reference), len(group), mean)
        for name, group in by_name.items()
        if len({case.reference for case in group}) == 1 and (mean := overall(group).get(TIME.name))
    }


def _outcome(cases: list[CaseComparison], complete: bool, axis: Axis) -> tuple[int, str]:
    failing = [case for case in cases if case.fails]
    if refused := [case for case in failing if case.verdict != "failed"]:
        verdicts = ",".join(sorted({case.verdict for case in refused}))
        return 1, f"Failed: {plural(len(refused), 'case')} under --fail-on {verdicts}."
    if failing:
        return 3, f"No answer: {plural(len(failing), 'case')} failed."
    if not complete:
        return 3, "No answer: the measurement was interrupted."
    references = dict.fromkeys(case.reference for case in cases if case.changes)
    if not references:
        return 3, f"No answer: no {axis} was measured beside its reference."
    return 0, f"Compared with {', '.join(map(str, references))}."
