"""The adaptive loop: rounds of fresh processes, until a stopping rule has had enough.

In an A/B, the two sides of a case are one group. On one build, the cases of a family are.
"""

import random
import statistics
import time
from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from icount.measure.options import Options, Progress, Step
from icount.measure.processes import procfs
from icount.measure.processes.server import Server
from icount.measure.processes.worker import WorkerFailed
from icount.measure.side import CaseState, Rehearsal, Side
from icount.measure.source import compiler, uses_torch
from icount.measure.timing.roots import Roots, Wanted
from icount.measure.timing.stopping import Decision, StoppingRule
from icount.measure.timing.turns import Timed, take_turns
from icount.results.notes import make_note
from icount.suite.case import Case

# By the number of sides, as (seconds, seconds a case). They let small cases reach a verdict.
_BUDGETS = {1: (30, 1), 2: (90, 5)}
_COMPILING = 40  # more for each side of a case that compiles, as it does in every process
# A ratio takes more rounds than a median does. These seconds are added to a default budget.
_FAMILY_BUDGET, _VARIANT_BUDGET = 60, 4
_RESOLUTION_MARGIN = 3

Group = list[tuple[str, CaseState]]
"""The cases that take turns, each with the name of its side."""


def default_budget(cases: Sequence[Case], sides: int) -> float:
    base, each = _BUDGETS[sides]
    return base + each * len(cases)


def time_cases(
    sides: Sequence[Side], enough: StoppingRule, budget: float, options: Options, progress: Progress
) -> Generator[Group, None, None]:
    """Each group of the rehearsed sides, again after each of its turns.

    The first round gives every case a figure. No later one outlasts `budget`.
    """
    pending = _groups(sides)
    total = sum(map(len, pending.values())) // len(sides)
    done = rounds = 0
    deadline = (
        time.monotonic() + budget + (0 if options.budget else _further_seconds(pending.values()))
    )
    tolerances = dict.fromkeys(pending, 0.0)
    with Roots(sides, options.memory_cap) as roots:
        while pending and (not rounds or time.monotonic() < deadline):
            servers = roots.next_round(_wanted(pending.values()), options.max_pairs - rounds)
            rounds += 1
            pending = {key: _preloaded(group, servers) for key, group in pending.items()}
            cores = procfs.cores_by_preference()
            for key in random.sample(list(pending), len(pending)):
                if rounds > 1 and time.monotonic() > deadline:
                    break
                progress(Step("timing", done, total, f"round {rounds}"))
                timed = _next_turn(pending[key], servers, cores, tolerances[key], options)
                pending[key], decision = _decided(timed, enough)
                tolerances[key] = decision.tolerance
                yield pending[key]
                if decision.enough:
                    done += len(pending.pop(key)) // len(sides)


def with_timing(state: CaseState, timed: Timed, cores: int) -> CaseState:
    state = state.charged(timed.seconds)
    if isinstance(timed.outcome, WorkerFailed):
        return state.failed(str(timed.outcome))
    processes, floors = (*state.processes, timed.outcome), (*state.floors_ns, timed.floor_ns)
    state = replace(state, processes=processes, floors_ns=floors).without_notes("below_resolution")
    # Over all processes, since any one may have been interrupted while it read its floor.
    typical = statistics.median(process.median_ns for process in processes)
    if typical < _RESOLUTION_MARGIN * statistics.median_low(floors):
        state = state.with_notes(make_note("below_resolution"))
    if state.case.threads > cores:
        note = make_note("oversubscribed", threads=state.case.threads, cores=cores)
        state = state.with_notes(note)
    return state


def _groups(sides: Sequence[Side]) -> dict[str, Group]:
    if len(sides) > 1:
        ids = dict.fromkeys(state.case.id for side in sides for state in side.working())
        return {id: [(side.name, side.states[id]) for side in sides] for id in ids}
    groups: dict[str, Group] = {}
    for state in sides[0].working():
        groups.setdefault(state.case.family, []).append((sides[0].name, state))
    return groups


def _further_seconds(groups: Collection[Group]) -> float:
    rehearsed = [state.rehearsal.case for group in groups for _, state in group if state.rehearsal]
    compiling = sum(compiler(case) == "inductor" for case in rehearsed)
    families = [group for group in groups if _cases_in(group) > 1]
    variants = sum(bool(state.case.variant) for family in families for _, state in family)
    return _FAMILY_BUDGET * bool(families) + _VARIANT_BUDGET * variants + _COMPILING * compiling


def _cases_in(group: Group) -> int:
    return len({state.case.id for _, state in group})


def _rehearsal(state: CaseState) -> Rehearsal:
    assert state.rehearsal is not None
    return state.rehearsal


def _next_turn(
    group: Group,
    servers: Mapping[str, Server],
    cores: list[int],
    tolerance: float,
    options: Options,
) -> Group:
    """The group with one more process for each working case."""
    members = [(servers[name], _rehearsal(state)) for name, state in group if state.ok]
    turns = iter(take_turns(members, _cases_in(group), cores, tolerance, options))
    usable = {name: len(server.usable(cores)) for name, server in servers.items()}
    return [(name, with_timing(s, next(turns), usable[name]) if s.ok else s) for name, s in group]


def _decided(group: Group, enough: StoppingRule) -> tuple[Group, Decision]:
    working = [state for _, state in group if state.ok]
    if not working:
        return group, Decision(True, [])
    decision = enough(working)
    judged = iter(decision.states)
    return [(name, next(judged) if state.ok else state) for name, state in group], decision


def _preloaded(group: Group, servers: Mapping[str, Server]) -> Group:
    """Start the parents now, so that no import runs between two turns."""

    def load(server: Server, state: CaseState) -> CaseState:
        server.parent(_rehearsal(state).case)
        return state

    return [(name, s.after(partial(load, servers[name])) if s.ok else s) for name, s in group]


def _wanted(groups: Collection[Group]) -> Wanted:
    return {(name, uses_torch(_rehearsal(s).case)) for g in groups for name, s in g if s.ok}
