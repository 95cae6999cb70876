"""The order of a measurement: rehearse, count, time. Timing never overlaps with anything.

Each stage takes values and returns new ones, which this module puts into the `RunState`.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from icount.errors import MeasurementError
from icount.measure import code, jobs, native, rehearsal
from icount.measure.build import Build
from icount.measure.counting.fork_engine import ForkEngine
from icount.measure.counting.torch_engine import TorchEngine
from icount.measure.counting.valgrind import find_valgrind
from icount.measure.options import Options, Progress, Step
from icount.measure.processes.server import Preload, Server
from icount.measure.resuming import Resumption
from icount.measure.reuse.evidence import Stage, unpacked
from icount.measure.reuse.inputs import Input
from icount.measure.reuse.reusing import Found, Reuse
from icount.measure.side import BuildFacts, CaseState, Counted, Side
from icount.measure.source import uses_torch
from icount.measure.state import RunState
from icount.measure.timing.rounds import time_cases
from icount.measure.timing.stopping import StoppingRule
from icount.metrics import INSTRUCTIONS
from icount.results.environment import Environment, Loaded
from icount.results.fingerprint import is_data

Engine = ForkEngine | TorchEngine
_T = TypeVar("_T")


@dataclass
class _RunningBuild:
    """The processes of one build, and what they said of it."""

    build: Build
    server: Server
    engine: Engine | None = None
    facts: BuildFacts = field(default_factory=BuildFacts)
    """Those that no case has a part in."""
    symbols: Mapping[str, str] = field(default_factory=dict)
    """The operator behind each C++ name."""
    described: set[bool] = field(default_factory=set)
    """The native roots that the facts take in, by whether they hold torch."""
    counting: dict[bool, BuildFacts] = field(default_factory=dict)
    """What each root under Valgrind has added to them."""


class Session:
    """Warm builds. Sides that hold one and the same `Build` object share theirs."""

    def __init__(
        self,
        options: Options,
        progress: Progress,
        check: Callable[[Side], None] = lambda side: None,
    ) -> None:
        """`check` is called whenever more is known about a side's build."""
        self._options, self._progress, self._check = options, progress, check
        self._valgrind = find_valgrind(options.valgrind) if options.counts else None
        self._processes = contextlib.ExitStack()
        self._running: dict[int, _RunningBuild] = {}
        self._state = RunState([])
        forks = self._valgrind and options.engine == "fork"
        self._reuse = Reuse(options, self._valgrind) if self._valgrind and forks else None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._processes.close()

    def holds(self, places: Collection[str]) -> bool:
        """Whether a root has loaded any of this code, which `unload` therefore keeps."""
        return any(place in each.facts.code for each in self._running.values() for place in places)

    def inputs(self) -> Mapping[Input, tuple[str, bool]]:
        """As `Reuse.met`, of the latest `count`."""
        return self._reuse.met if self._reuse else {}

    def unload(self, *, only_failed: bool = False) -> None:
        """Forget the `imports`, and keep torch."""
        for running in self._running.values():
            running.server.unload(only_failed)
            if running.engine:
                running.engine.unload(only_failed)

    def rehearse(self, state: RunState, *, counting: bool = False) -> None:
        """Record which builds these are, and try the cases. With `counting`, wait for Valgrind."""
        self._state = state
        self._rehearse([side.name for side in state.sides], {}, counting=counting)
        for side in state.sides if counting and self._valgrind else ():
            state.put(side.with_facts(self._await_engine(side.build, side.working())))

    def _sides(self, names: Collection[str]) -> list[Side]:
        return [side for side in self._state.sides if side.name in names]

    def _rehearse(
        self, names: Collection[str], reused: Mapping[str, Sequence[Found]], *, counting: bool
    ) -> None:
        state, since = self._state, time.time()
        for side in self._sides(names):
            # Beside cases that are reused, the others may be those that never work.
            self._launch(
                side.build, counting or bool(side.uncounted() and not reused.get(side.name))
            )
        tried = [s for side in self._sides(names) for s in rehearsal.to_try(side, self._options)]
        if any(uses_torch(each.case) for each in tried):
            for running in self._running.values():
                running.server.expect(torch=True)
        for side in self._sides(names):
            side = side.with_facts(self._described(side, since, torch=False))
            running = self._running[id(side.build)]
            if running.engine and not running.server.expects_torch():
                running.engine.expect(torch=False)
            self._check(state.put(self._with_facts_of(reused.get(side.name, ()), side)))
        for side in self._sides(names):
            self._check(state.put(self._rehearsed(side, since)))

    def _with_facts_of(self, reused: Sequence[Found], side: Side) -> Side:
        """What running those cases would have shown of the build."""
        server = self._running[id(side.build)].server
        places = {place for found in reused for place in found.places}
        side = side.with_facts(code.digests(side.build, sorted(places), side.facts.code))
        for found in reused:
            side = side.with_facts(found.facts)
            if all(side.facts.code.get(place) == then for place, then in found.places.items()):
                side = side.with_facts(BuildFacts(Environment(imports=dict(found.imports))))
            case = replace(found.state.case, library="torch") if found.torch else found.state.case
            side = native.with_origins(side, case, list(found.imports), server, self._options)
        return side

    def _rehearsed(self, side: Side, since: float) -> Side:
        running, waiting = self._running[id(side.build)], [s.case.id for s in side.uncounted()]
        stages = rehearsal.rehearse(side, running.server, self._options, self._progress)
        with contextlib.closing(stages):
            for tried in stages:
                self._state.put(tried)
                while waiting and ((first := tried.states[waiting[0]]).rehearsal or not first.ok):
                    del waiting[0]
                    if first.rehearsal and first.countable and (engine := self._engine(running)):
                        engine.expect(uses_torch(first.rehearsal.case))
                        if jobs.number(self._options) > 1:
                            engine.prepare(first.rehearsal.case)
        if running.server.expects_torch() and running.server.has_torch():
            return tried.with_facts(self._described(tried, since, torch=True))
        return tried

    def count(self, state: RunState, resumed: Collection[str] = ()) -> None:
        """Rehearse the sides, and reuse or count what has no counts if the options ask for them.

        The cases with the ids `resumed` are reused even under `fresh`, being of this very run.
        """
        self._state = state
        if self._reuse:
            self._reuse.begin()
        for names in self._turns():
            reused = {side.name: self._found(side, resumed) for side in self._sides(names)}
            for side in self._sides(names):
                state.put(side.with_states(found.state for found in reused[side.name]))
            self._rehearse(names, reused, counting=False)
            if kept := [
                (side.name, side.states[found.state.case.id])
                for side in self._sides(names)
                for found in reused[side.name]
            ]:
                state.record(kept)
            if self._valgrind:
                self._count(names)
        if self._reuse:
            self._reuse.end()

    def _turns(self) -> list[list[str]]:
        """A side waits for the one before it if it may reuse that one's counts."""
        sides, reuse = self._state.sides, self._reuse
        builds = {reuse.key_of(side.build) for side in sides} if reuse else ()
        if len(builds) == 1 and not self._options.fresh:
            return [[side.name] for side in sides]
        return [[side.name for side in sides]]

    def _found(self, side: Side, resumed: Collection[str]) -> list[Found]:
        wanted = (s for s in side.uncounted() if not self._options.fresh or s.case.id in resumed)
        reuse = self._reuse
        return list(filter(None, (reuse.find(side.build, s) for s in wanted))) if reuse else []

    def _count(self, names: Collection[str]) -> None:
        for side in self._sides(names):
            if side.uncounted():
                facts = self._await_engine(side.build, side.uncounted())
                self._check(self._state.put(side.with_facts(facts)))
        waiting = [
            (side, state, state.rehearsal)
            for side in self._sides(names)
            for state in side.uncounted()
            if state.rehearsal
        ]
        if jobs.number(self._options) > 1:
            waiting = jobs.parents_first(
                waiting, lambda each: (each[0].name, Preload.of(each[2].case))
            )
        tasks = [
            (partial(self._counted, side, state), tried.alone and not self._options.jobs)
            for side, state, tried in waiting
        ]
        with contextlib.closing(jobs.done(tasks, self._options)) as finished:
            # Only here, so that a case which an interrupt kills is not taken for a failure.
            for done, (name, state, counted) in enumerate(finished, 1):
                if counted:
                    state = self._kept(name, state, counted)
                self._state.record([(name, state)])
                self._progress(Step("counting", done, len(tasks), state.case.id))
        for running in self._running.values():
            if running.engine:
                running.engine.settle()

    def _kept(self, name: str, state: CaseState, counted: Counted) -> CaseState:
        """Keep its counts for reuse. Of its rehearsal, only what timing goes by is left."""
        (side,), tried = self._sides([name]), state.rehearsal
        assert tried
        running, seen = self._running[id(side.build)], unpacked(tried.reports)
        read = (file for trail in counted.trails[1:] for file in trail.read)
        places = [*tried.places, *code.data_among(read, seen.since)]
        side = self._state.put(side.with_facts(code.digests(side.build, places, side.facts.code)))
        if self._reuse and tried.followed and counted.trails:
            known, names = side.facts, native.packages_of(state.case, tried.case)
            own = Environment(
                imports=_only(known.environment.imports, names),
                loaded=Loaded(code=_only(known.code, places)),
            )
            facts = BuildFacts(own).joined(running.counting[uses_torch(tried.case)])
            for file, line in counted.functions:
                seen.ran.setdefault(file, set()).add(line)
            stages = list(map(Stage, counted.trails, [*running.server.observed(tried.case), seen]))
            self._reuse.keep(side.build, state, counted, stages, facts)
        return replace(state, rehearsal=replace(tried, traces={}, places=(), reports=()))

    def _launch(self, build: Build, counting: bool) -> None:
        options = self._options
        if id(build) not in self._running:
            self._progress(Step("starting Python"))
            server = self._processes.enter_context(native.native_server(build, options.counts))
            server.cap, server.before_restart = options.memory_cap, self._restarting
            server.on_torch = self._expect_torch
            server.expect(torch=False)
            self._running[id(build)] = _RunningBuild(build, server)
        if counting:
            self._engine(self._running[id(build)])

    def _engine(self, running: _RunningBuild) -> Engine | None:
        build, options = running.build, self._options
        if self._valgrind and not running.engine:
            running.engine = (
                ForkEngine(build, self._valgrind, options, self._restarting)
                if options.engine == "fork"
                else TorchEngine(build, self._valgrind, options)
            )
            self._processes.callback(running.engine.close)
            if running.server.expects_torch():
                running.engine.expect(torch=True)
        return running.engine

    def _expect_torch(self) -> None:
        """On every side at once. Its slow import under Valgrind goes on behind the rehearsal."""
        for running in self._running.values():
            running.server.expect(torch=True)
            if running.engine:
                running.engine.expect(torch=True)
        self._progress(Step("loading torch"))

    def _described(self, side: Side, since: float, torch: bool) -> BuildFacts:
        running = self._running[id(side.build)]
        if torch not in running.described:
            facts = native.describe(side.build, running.server, self._options, side.cases, torch)
            with running.server.bare_child(torch) as child:
                places = code.places(child, since)
                if self._valgrind and torch:
                    running.symbols = child.ask("describe.operators")["symbols"]
            if self._valgrind:
                facts = facts.joined(BuildFacts(Environment(valgrind=self._valgrind.version)))
            known = running.facts.joined(code.digests(side.build, places, running.facts.code))
            running.facts = facts.joined(known)
            running.described.add(torch)
        return running.facts

    def _await_engine(self, build: Build, states: Sequence[CaseState]) -> BuildFacts:
        running = self._running[id(build)]
        engine = self._engine(running)
        assert engine is not None
        wanted = {uses_torch(state.rehearsal.case) for state in states if state.rehearsal}
        for torch in sorted((wanted or {False}) - running.counting.keys()):
            self._progress(
                Step(f"{'loading torch' if torch else 'starting Python'} under Valgrind")
            )
            running.counting[torch] = engine.start(running.symbols, torch)
            running.facts = running.facts.joined(running.counting[torch])
        return running.facts

    def _counted(self, side: Side, state: CaseState) -> tuple[str, CaseState, Counted | None]:
        engine, counted = self._running[id(side.build)].engine, None

        def count(state: CaseState) -> CaseState:
            nonlocal counted
            assert engine is not None
            assert state.rehearsal is not None
            counted = engine.count(state.rehearsal)
            usage = state.rehearsal.used(counted.transfers)
            used = usage.beside(counted.counts[INSTRUCTIONS.name].per_call)
            return replace(state, counts={**counted.counts, **used}).with_notes(*counted.notes)

        return side.name, state.after(count), counted

    def _restarting(self) -> None:
        for side in self._state.sides:
            if changed := [place for place in code.changed(side.facts.code) if not is_data(place)]:
                raise MeasurementError(
                    f"a warm parent died, and {changed[0]} has changed since it was started. "
                    "Measure again once the build is finished"
                )
        self._progress(Step("a warm parent died: starting it again"))


def _only(known: Mapping[str, _T], keys: Iterable[str]) -> dict[str, _T]:
    return {key: known[key] for key in keys if key in known}


def measure(
    state: RunState,
    earlier: Resumption,
    options: Options,
    enough: StoppingRule,
    budget: float,
    progress: Progress,
) -> None:
    """Fill in what the sides lack. Whatever interrupts this, `state` keeps what was finished."""
    with Session(options, progress, earlier.check_facts) as session:
        session.count(state, earlier.counted)
    untimed = [side.only_families(earlier.untimed) for side in state.sides]
    record_timings(state, untimed, enough, budget, options, progress)
    for side in state.sides:
        if changed := code.changed(side.facts.code):
            warning = f"{changed[0]} changed while it was measured: measure again"
            state.put(side.with_warnings([warning]))


def record_timings(
    state: RunState,
    sides: Sequence[Side],
    enough: StoppingRule,
    budget: float,
    options: Options,
    progress: Progress,
) -> None:
    """Time the cases of `sides`, which are rehearsed and are some or all of those in `state`."""
    with contextlib.closing(time_cases(sides, enough, budget, options, progress)) as groups:
        for group in groups:
            state.record(group)
