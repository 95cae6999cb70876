"""The adaptive loop: rounds of fresh processes, until a stopping rule has had enough.

In an A/B, the two sides of a case are one group. On one build, the cases of a family are.
"""

import contextlib
import os
import random
import statistics
import time
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from icount.errors import MeasurementError
from icount.measure.counting.valgrind import fixed_addresses
from icount.measure.options import Options, Progress, Step
from icount.measure.processes import procfs
from icount.measure.processes.server import Server
from icount.measure.processes.worker import WorkerFailed
from icount.measure.side import CaseState, Rehearsal, Side
from icount.measure.source import compiler, uses_torch
from icount.measure.timing.stopping import StoppingRule
from icount.measure.timing.turns import Timed, take_turns
from icount.results.notes import make_note
from icount.suite.case import Case

# By the number of sides, as (seconds, seconds a case). They let small cases reach a verdict.
_BUDGETS = {1: (30, 1), 2: (90, 5)}
_COMPILING = 40  # more for each side of a case that compiles, as it does in every process
# A ratio takes more rounds than a median does. These seconds are added to a default budget.
_FAMILY_BUDGET, _VARIANT_BUDGET = 60, 4
_MODULES = ["timing"]
_STACK_SHIFT = 1 << 14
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
    while pending and (not rounds or time.monotonic() < deadline):
        rounds += 1
        with contextlib.ExitStack() as stack:
            servers = _ready_servers(sides, pending.values(), stack, options.memory_cap)
            pending = {key: _preloaded(group, servers) for key, group in pending.items()}
            cores = procfs.cores_by_preference()
            for key in random.sample(list(pending), len(pending)):
                if rounds > 1 and time.monotonic() > deadline:
                    break
                progress(Step("timing", done, total, f"round {rounds}"))
                pending[key], finished = _next_turn(pending[key], servers, cores, enough, options)
                yield pending[key]
                if finished:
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


def can_share(sides: Sequence[Side]) -> bool:
    """The interpreter itself then stays at one address, which is fair only if both have it."""
    builds = {
        (python and (python.version, python.compiler), os.path.getsize(side.build.command[0]))
        for side in sides
        for python in [side.facts.environment.python]
    }
    return len(sides) > 1 and len(builds) == 1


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
    enough: StoppingRule,
    options: Options,
) -> tuple[Group, bool]:
    """The group with one more process for each working case, and whether that was its last."""
    members = [(servers[name], _rehearsal(state)) for name, state in group if state.ok]
    turns = iter(take_turns(members, _cases_in(group), cores, options))
    usable = {name: len(server.usable(cores)) for name, server in servers.items()}
    group = [(name, with_timing(s, next(turns), usable[name]) if s.ok else s) for name, s in group]
    working = [state for _, state in group if state.ok]
    if not working:
        return group, True
    decision = enough(working)
    judged = iter(decision.states)
    return [(name, next(judged) if state.ok else state) for name, state in group], decision.enough


def _preloaded(group: Group, servers: Mapping[str, Server]) -> Group:
    """Start the parents now, so that no import runs between two turns."""

    def load(server: Server, state: CaseState) -> CaseState:
        server.parent(_rehearsal(state).case)
        return state

    return [(name, s.after(partial(load, servers[name])) if s.ok else s) for name, s in group]


def _ready_servers(
    sides: Sequence[Side], groups: Collection[Group], stack: contextlib.ExitStack, cap: int
) -> dict[str, Server]:
    wanted = {(name, uses_torch(_rehearsal(s).case)) for g in groups for name, s in g if s.ok}
    servers = [(side, stack.enter_context(server)) for side, server in _fresh_servers(sides)]
    roots = [(*each, t) for each in servers for t in (True, False) if (each[0].name, t) in wanted]
    for side, server, torch in roots:
        server.cap, server.cores = cap, side.build.cores
        server.expect(torch)
    for side, server, torch in roots:
        try:
            server.wait(torch)
        except WorkerFailed as failure:
            raise MeasurementError(f"{side.build.label} did not start again:\n{failure}") from None
    return {side.name: server for side, server in servers}


def _fresh_servers(sides: Sequence[Side]) -> Iterator[tuple[Side, Server]]:
    """In random order. A fork keeps its parent's layout, so each starts anew."""
    shared = can_share(sides)
    seed = str(random.getrandbits(32))
    pinned = {"PYTHONHASHSEED": seed, "ICOUNT_LAYOUT": seed} if shared else {}
    environs = {side.name: side.build.environment(pinned) for side in sides}
    size = max(map(_size, environs.values())) + random.randrange(_STACK_SHIFT)
    for side in random.sample(sides, len(sides)):
        environ = environs[side.name]
        if not shared:
            yield side, Server(side.build.worker(), environ, _MODULES)
            continue
        environ["ICOUNT_PADDING"] = "." * (size - _size(environ))  # the stack starts below it
        yield side, Server(side.build.worker(), environ, _MODULES, launching=fixed_addresses)


def _size(environ: dict[str, str]) -> int:
    """Each variable takes its text, `=`, a terminator and a pointer."""
    return sum(len(name) + len(value) + 10 for name, value in environ.items())
