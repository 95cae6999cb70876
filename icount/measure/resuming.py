"""Takes over the timings of an earlier run, provided that it measured the very same build.

Its counts come back through icount.measure.reuse, like any others.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from icount.errors import InputError
from icount.measure import code
from icount.measure.options import Options
from icount.measure.side import CaseState, Side
from icount.results import fingerprint
from icount.results.environment import Environment
from icount.results.notes import NOTES
from icount.results.run import Run
from icount.suite.case import Case

_log = logging.getLogger(__name__)

_AFRESH = "Leave out --resume to start afresh"


@dataclass(frozen=True)
class Resumption:
    """What is left to do. Without an earlier run, that is everything."""

    environments: Mapping[str, Environment]
    """Of the earlier runs, by the name of their side."""
    uncounted: frozenset[str]
    """The families that lack counts."""
    untimed: frozenset[str]
    """The families that need more timing."""
    counted: frozenset[str]
    """The ids of the cases that the earlier runs counted."""

    def check_facts(self, side: Side) -> None:
        if earlier := self.environments.get(side.name):
            now = side.environment()
            found = fingerprint.differences(earlier, now)
            by_torch = earlier.torch and now.torch
            what, key = ("torch", "torch.file") if by_torch else ("Python", "python.executable")
            places = [each.flattened().get(key) for each in (earlier, now)]
            if places[0] != places[1]:  # another Python, whose other packages are unknown
                found.append(fingerprint.Difference(f"{what} is {places[0]} and {places[1]}", True))
            if found:
                raise refusal(side.name, found)


def resumed(
    sides: Sequence[Side], earlier: Sequence[Run], options: Options
) -> tuple[Sequence[Side], Resumption]:
    """The sides with what the earlier runs finished. A case that failed is tried again."""
    if earlier:
        _check_kind(sides, earlier)
    counted = frozenset(case.id for run in earlier for case in run.cases if case.counts)
    changes = (change for each in zip(sides, earlier, strict=False) for change in _changes(*each))
    if not options.scheduler and (changed := next(changes, None)):
        _log.info(f"{changed} has changed since: measuring again whatever may depend on it.")
        earlier = []
    if earlier:
        sides = _reopened(_restored(sides, earlier, options))
    whole = all(run.complete for run in earlier)
    working = [state for side in sides for state in side.working()]
    return sides, Resumption(
        {side.name: run.environment for side, run in zip(sides, earlier, strict=False)},
        frozenset(s.case.family for s in working if options.counts and _lacks_counts(s)),
        frozenset(s.case.family for s in working if _needs_timing(s, whole, options)),
        counted,
    )


def _changes(side: Side, run: Run) -> Iterator[str]:
    assert run.environment.loaded
    then = run.environment.loaded
    yield from sorted({name for name, _ in side.build.search().items() ^ then.search.items()})
    yield from code.changed(then.code)


def refusal(side: str, found: list[fingerprint.Difference]) -> InputError:
    return InputError(
        f"cannot resume: the build{f' of side {side}' if side else ''} has changed since the "
        f"earlier run: {fingerprint.listed(found)}. {_AFRESH}"
    )


def _check_kind(sides: Sequence[Side], earlier: Sequence[Run]) -> None:
    marks = [run.pairing for run in earlier]
    if [mark and mark.side for mark in marks] != ([None] if len(sides) == 1 else ["a", "b"]):
        kind = "a run of one build" if len(sides) == 1 else "the two sides of an A/B"
        raise InputError(f"cannot resume: what was measured earlier is not {kind}. {_AFRESH}")
    if len({mark and mark.id for mark in marks}) > 1:
        raise InputError(f"cannot resume: the two sides are not of one A/B. {_AFRESH}")
    if not all(run.environment.loaded for run in earlier):
        raise InputError(f"cannot resume: the earlier run does not record its code. {_AFRESH}")


def _restored(sides: Sequence[Side], earlier: Sequence[Run], options: Options) -> list[Side]:
    stale: set[str] = set()
    restored = []
    for side, run in zip(sides, earlier, strict=True):
        finished = {state.case.id: state for state in _finished(side, run, options)}
        stale |= {case.family for case in side.cases if case.id not in finished}
        restored.append(side.with_states(finished.values()).with_warnings(run.warnings))

    def pairs(case: Case) -> int:
        """A kill can fall between the two sides' records of one pair."""
        if not options.times or case.family in stale:
            return 0
        return min(len(s.processes) for side in restored if (s := side.states[case.id]).ok)

    return [
        side.with_states(_cut(state, pairs(state.case)) for state in side.working())
        for side in restored
    ]


def _finished(side: Side, run: Run, options: Options) -> Iterator[CaseState]:
    """The cases that the run has as they are defined now."""
    folders = set(run.environment.loaded.folders if run.environment.loaded else ())
    results = {result.id: result for result in run.cases if result.status != "failed"}
    for case in side.cases:
        result = results.get(case.id)
        if not result or result.definition != case.definition_hash:
            continue
        if new := sorted(set(map(str, case.path)) - folders):
            raise refusal(side.name, [fingerprint.Difference(f"{new[0]} is new in `path`", True)])
        state = CaseState.of(case, result)
        # The reference engine keeps nothing for reuse, and takes too long to count again.
        counting = run.environment.counting
        if options.counts and counting and options.engine == counting.engine == "torch":
            yield replace(state, reused=bool(state.counts))
        else:
            notes = [n for n in state.notes if n.code in NOTES and NOTES[n.code].timing]
            yield replace(state, counts={}, reused=False, notes=tuple(notes))


def _cut(state: CaseState, number: int) -> CaseState:
    """With that many processes, and without the notes that no longer hold for them."""
    if number < len(state.processes):
        state = replace(state, processes=state.processes[:number], settled=False)
    void = ("all processes",) if number else ("all processes", "any process")
    return state.without_notes(*(kind.code for kind in NOTES.values() if kind.timing in void))


def _reopened(sides: Sequence[Side]) -> list[Side]:
    """What was skipped gets another look, unless that would mean timing its family again."""
    timed = {s.case.family for side in sides for s in side.states.values() if s.processes}
    return [
        side.with_states(
            replace(state, status="ok", reason=None)
            for state in side.states.values()
            if state.case.family not in timed
        )
        for side in sides
    ]


def _lacks_counts(state: CaseState) -> bool:
    return not state.counts and (state.countable or not state.processes)


def _needs_timing(state: CaseState, whole: bool, options: Options) -> bool:
    number = len(state.processes)
    done = number > 0 and (whole or state.settled or number >= options.max_pairs)
    return options.times and not done
