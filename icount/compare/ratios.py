"""One case against another of the same run. Time is judged as in an A/B; counts are only shown."""

from dataclasses import replace

from icount.compare.cases import Context, compare_case
from icount.compare.matching import Match
from icount.compare.model import CaseComparison, Change, Ratio
from icount.compare.policy import Policy
from icount.compare.times import taking_turns
from icount.results.run import Pairing, Process, Result, Schedule, last_line
from icount_stats import DEFAULT_MAX_PAIRS, judge_exact

_UNRANKED = "counts do not rank the speed of different implementations"
_UNTIMED = f"it has no time to compare, and {_UNRANKED}: run it with --measure time"
_APART = (
    "it was not interleaved with its reference, so the ratio includes the machine's drift: "
    "measure both in one `icount run`"
)
_OF_ONE_MEDIAN = ("unsettled", "two_modes")  # the pairs cancel what these are about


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
    return replace(judged, instructions=_counts(reference, result), old=reference, new=result)


def _by_time(reference: Result, result: Result, policy: Policy) -> CaseComparison:
    assert reference.time
    assert result.time
    old, new = taking_turns(reference.time.processes, result.time.processes)
    schedule = result.time.schedule or Schedule(cases=1, max_pairs=DEFAULT_MAX_PAIRS)
    pairing = Pairing(id=result.id, side="b", cases=schedule.cases, max_pairs=schedule.max_pairs)
    match = Match([_as_side(reference, result.id, old)], [_as_side(result, result.id, new)])
    judged = compare_case(match, Context(policy, pairing if old else None, None, 1))
    time = judged.time
    assert time
    if not old:  # a threshold alone would rank two times that may be from different machines
        time = Change(time.old, time.new, "inconclusive", "not judged", time.change, gates=True)
        time = replace(time, reason=_APART)
        judged = replace(judged, verdict="inconclusive", reason=_APART)
    return replace(judged, time=Ratio(**vars(time)))


def _as_side(result: Result, id: str, processes: list[Process]) -> Result:
    """The case as one side of an A/B that has only times."""
    assert result.time
    return result.model_copy(
        update={
            "id": id,
            "definition": None,
            "instructions": None,
            "time": result.time.model_copy(update={"processes": processes}),
            "notes": [note for note in result.notes if note.code not in _OF_ONE_MEDIAN],
        }
    )


def _counts(reference: Result, result: Result) -> Ratio | None:
    if not (reference.instructions and result.instructions):
        return None
    old, new = reference.instructions.per_call, result.instructions.per_call
    # Another library's threads may spin, and then no two of its counts agree.
    found = judge_exact(old, new, noise=reference.instructions.spread + result.instructions.spread)
    low = found.low and max(found.low, -1.0)
    return Ratio(
        old, new, "inconclusive", "not judged", found.change, low, found.high, reason=_UNRANKED
    )
