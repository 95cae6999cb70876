"""The adaptive loop: rounds of fresh processes, which take turns on the same cores.

In an A/B, the two sides of a case take turns. On one build, the cases of a family do.
"""

import contextlib
import itertools
import os
import random
import secrets
import signal
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from icount.errors import MeasurementError
from icount.measure.counting.valgrind import fixed_addresses
from icount.measure.options import Options, Progress, Step
from icount.measure.processes import procfs
from icount.measure.processes.server import Server, again
from icount.measure.processes.worker import Worker, WorkerFailed
from icount.measure.side import Entry, Side
from icount.measure.source import compiler
from icount.results.run import Process
from icount.suite.case import Case

# By the number of sides, as (seconds, seconds a case). They let small cases reach a verdict.
_BUDGETS = {1: (30, 1), 2: (90, 5)}
_COMPILING = 40  # more for each side of a case that compiles, as it does in every process


def default_budget(cases: Sequence[Case], sides: int) -> float:
    base, each = _BUDGETS[sides]
    compiling = sides * sum(compiler(case) == "inductor" for case in cases)
    return base + each * len(cases) + _COMPILING * compiling


_MODULES = ["timing"]
_STACK_SHIFT = 1 << 14


def fresh_servers(sides: Sequence[Side]) -> Iterator[tuple[Side, Server]]:
    """In random order. A fork keeps its parent's layout, so each imports torch anew."""
    shared = can_share(sides)
    seed = str(random.getrandbits(32))
    pinned = {"PYTHONHASHSEED": seed, "ICOUNT_LAYOUT": seed} if shared else {}
    environs = {side: side.build.environment(pinned) for side in sides}
    size = max(map(_size, environs.values())) + random.randrange(_STACK_SHIFT)
    for side in random.sample(sides, len(sides)):
        environ = environs[side]
        if not shared:
            yield side, Server(side.build.worker(), environ, _MODULES)
            continue
        environ["ICOUNT_PADDING"] = "." * (size - _size(environ))  # the stack starts below it
        with fixed_addresses():
            server = Server(side.build.worker(), environ, _MODULES)
        yield side, server


def can_share(sides: Sequence[Side]) -> bool:
    """The interpreter itself then stays at one address, which is fair only if both have it."""
    builds = {
        (python["version"], python["compiler"], os.path.getsize(side.build.command[0]))
        for side in sides
        for python in [side.facts["python"]]
    }
    return len(sides) > 1 and len(builds) == 1


def _size(environ: dict[str, str]) -> int:
    """Each variable takes its text, `=`, a terminator and a pointer."""
    return sum(len(name) + len(value) + 10 for name, value in environ.items())


StoppingRule = Callable[[Sequence[Entry]], bool]
"""Given the working entries that take turns with each other: have they been timed enough?"""
_Group = list[tuple[Side, Entry]]

# Beyond this many blocks, what is left is the bias of the process, which only a new one removes.
_BLOCKS = 60
_FEWEST_BLOCKS = 3
_PROCESS_SECONDS = 0.3
# A ratio takes more rounds than a median does. These seconds are added to a default budget.
_FAMILY_BUDGET, _VARIANT_BUDGET = 60, 4
_SIMILAR_SPEED = 3
_RESOLUTION_MARGIN = 3
_SHORTEST_NS = 1e-3  # a coarse clock can read zero


def time_cases(
    sides: Sequence[Side], enough: StoppingRule, budget: float, options: Options, progress: Progress
) -> None:
    """The first round gives every case a figure. No later one outlasts `budget`."""
    pending = _groups(sides)
    total = sum(map(len, pending.values())) // len(sides)
    done = rounds = 0
    deadline = time.monotonic() + budget + (0 if options.budget else _for_ratios(pending.values()))
    while pending and (not rounds or time.monotonic() < deadline):
        rounds += 1
        with contextlib.ExitStack() as stack:
            servers = _ready_servers(sides, pending.values(), stack, options.memory_cap)
            cores = procfs.cores_by_preference()
            for name, group in random.sample(list(pending.items()), len(pending)):
                if rounds > 1 and time.monotonic() > deadline:
                    break
                progress(Step("timing", done, total, f"round {rounds}"))
                places = [(servers[side], entry) for side, entry in group]
                _time_whole_group(places, cores, options)
                working = [entry for _, entry in group if entry.status == "ok"]
                if not working or enough(working):
                    done += len(pending.pop(name)) // len(sides)


def _groups(sides: Sequence[Side]) -> dict[str, _Group]:
    if len(sides) > 1:
        ids = dict.fromkeys(entry.case.id for side in sides for entry in side.working())
        return {id: [(side, side.entries[id]) for side in sides] for id in ids}
    groups: dict[str, _Group] = {}
    for entry in sides[0].working():
        groups.setdefault(entry.case.family, []).append((sides[0], entry))
    return groups


def _for_ratios(groups: Iterable[_Group]) -> float:
    families = [group for group in groups if len({entry.case.id for _, entry in group}) > 1]
    variants = sum(bool(entry.case.variant) for family in families for _, entry in family)
    return _FAMILY_BUDGET * bool(families) + _VARIANT_BUDGET * variants


def _ready_servers(
    sides: Sequence[Side], pending: Iterable[_Group], stack: contextlib.ExitStack, cap: int
) -> dict[Side, Server]:
    servers = {side: stack.enter_context(server) for side, server in fresh_servers(sides)}
    for side, server in servers.items():
        server.cap = cap
        try:
            server.wait()
        except WorkerFailed as failure:
            raise MeasurementError(f"{side.build.label} did not start again:\n{failure}") from None
    for side, entry in itertools.chain.from_iterable(pending):
        if entry.status == "ok":
            with entry.guard():
                servers[side].parent(entry.case)
    return servers


class _Runner:
    """One side's process for one case. It is stopped while it waits, in case its threads spin."""

    def __init__(self, entry: Entry, child: Worker, limit: float, cores: list[int]) -> None:
        case = entry.case
        self.entry, self._child, self._limit = entry, child, limit
        ready = child.allow(limit).ask(
            "timing.measure",
            program=entry.program,
            threads=case.threads,
            cores=cores,
            cold=case.cold,
        )
        self.calls, self.floor_ns = ready["calls"], ready["floor"] * 1e9
        self.samples: list[float] = []
        self._threaded = len(procfs.threads(child.pid)) > 1
        self._signal(signal.SIGSTOP)

    def block(self) -> None:
        self._signal(signal.SIGCONT)
        seconds = self._child.allow(self._limit).ask("block", calls=self.calls)["seconds"]
        self._signal(signal.SIGSTOP)
        self.samples.append(max(float(f"{seconds * 1e9:.6g}"), _SHORTEST_NS))

    def _signal(self, number: signal.Signals) -> None:
        if self._threaded:
            self._child.signal(number)


def _time_whole_group(
    places: list[tuple[Server, Entry]], cores: list[int], options: Options
) -> None:
    """Where a parent dies, all start again: a process without its partners is of no use."""
    try:
        again(partial(_time_group, places, cores, options))
    except WorkerFailed as failure:
        for entry in (entry for _, entry in places if entry.status == "ok"):
            with entry.guard():
                raise failure


def _time_group(places: list[tuple[Server, Entry]], cores: list[int], options: Options) -> None:
    cases = len({entry.case.id for _, entry in places})
    with contextlib.ExitStack() as stack:
        runners = []
        for server, entry in random.sample(places, len(places)):
            if entry.status == "ok":
                with entry.guard(restartable=True):
                    child = stack.enter_context(server.child(entry.case))
                    runners.append(
                        _Runner(entry, child, entry.case.timeout or options.timeout, cores)
                    )
        # Each block has a small cost of its own, which cancels between blocks of one size.
        fewest = min((runner.calls for runner in runners), default=1)
        for runner in runners:
            if runner.calls <= _SIMILAR_SPEED * fewest:
                runner.calls = fewest
        started = time.monotonic()
        for block in range(1 if any(entry.case.cold for _, entry in places) else _BLOCKS):
            if block >= _FEWEST_BLOCKS and time.monotonic() - started > cases * _PROCESS_SECONDS:
                break
            for runner in random.sample(runners, len(runners)):
                if runner.entry.status == "ok":
                    with runner.entry.guard(restartable=True):
                        runner.block()
    turn = secrets.token_hex(8) if cases > 1 else None
    for runner in runners:
        if runner.entry.status == "ok":
            _record(runner, len(cores), turn)


def _record(runner: _Runner, cores: int, turn: str | None) -> None:
    entry = runner.entry
    entry.processes.append(Process(calls=runner.calls, samples_ns=runner.samples, turn=turn))
    entry.floors_ns.append(runner.floor_ns)
    # Over all processes, since any one may have been interrupted while it read its floor.
    typical = statistics.median(each.median_ns for each in entry.processes)
    entry.notes.pop("below_resolution", None)
    if typical < _RESOLUTION_MARGIN * statistics.median_low(entry.floors_ns):
        entry.notes["below_resolution"] = (
            "its time lies below the resolution of the clock and loop: trust its count, "
            "or give the statement more work"
        )
    if entry.case.threads > cores:
        entry.notes["oversubscribed"] = (
            f"its {entry.case.threads} threads were timed on {cores} cores: use a larger machine"
        )
