"""The order of a measurement: rehearse, count, time. Timing never overlaps with anything.

Each stage takes values and returns new ones, which this module puts into the `RunState`.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from functools import partial

from icount.errors import MeasurementError
from icount.measure import code, rehearsal
from icount.measure.build import Build
from icount.measure.counting.fork_engine import ForkEngine
from icount.measure.counting.torch_engine import TorchEngine
from icount.measure.counting.valgrind import find_valgrind
from icount.measure.options import Options, Progress, Step
from icount.measure.processes.server import Server
from icount.measure.resuming import Resumption
from icount.measure.side import BuildFacts, CaseState, Side
from icount.measure.source import uses_torch
from icount.measure.state import RunState
from icount.measure.timing.rounds import time_cases
from icount.measure.timing.stopping import StoppingRule
from icount.metrics import INSTRUCTIONS
from icount.results.environment import Environment

Engine = ForkEngine | TorchEngine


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
    counting: set[bool] = field(default_factory=set)
    """The roots that the facts take in, without and under Valgrind, by whether they hold torch."""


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

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._processes.close()

    def holds(self, places: Collection[str]) -> bool:
        """Whether a root has loaded any of this code, which `unload` therefore keeps."""
        return any(place in each.facts.code for each in self._running.values() for place in places)

    def unload(self, *, only_failed: bool = False) -> None:
        """Forget the `imports`, and keep torch."""
        for running in self._running.values():
            running.server.unload(only_failed)
            if running.engine:
                running.engine.unload(only_failed)

    def rehearse(self, state: RunState, *, counting: bool = False) -> None:
        """Record which builds these are, and try the cases. With `counting`, wait for Valgrind."""
        self._state, since = state, time.time()
        for side in state.sides:
            self._launch(side.build, counting or bool(side.uncounted()))
        if any(uses_torch(case) for side in state.sides for case in side.cases):
            for running in self._running.values():
                running.server.expect(torch=True)
        for side in state.sides:
            self._check(state.put(side.with_facts(self._described(side, since, torch=False))))
        for side in state.sides:
            self._check(state.put(self._rehearsed(side, since)))
        for side in state.sides if counting and self._valgrind else ():
            state.put(side.with_facts(self._await_engine(side.build, side.working())))

    def _rehearsed(self, side: Side, since: float) -> Side:
        running, waiting = self._running[id(side.build)], [s.case.id for s in side.uncounted()]
        for tried in rehearsal.rehearse(side, running.server, self._options, self._progress):
            self._state.put(tried)
            while waiting and ((first := tried.states[waiting[0]]).rehearsal or not first.ok):
                del waiting[0]
                if running.engine and first.rehearsal:
                    running.engine.expect(uses_torch(first.rehearsal.case))
        if running.server.expects_torch() and running.server.has_torch():
            return tried.with_facts(self._described(tried, since, torch=True))
        return tried

    def count(self, state: RunState) -> None:
        """Rehearse the sides, and count what has no counts yet if the options ask for counts."""
        self.rehearse(state)
        if not self._valgrind:
            return
        for side in state.sides:
            if side.uncounted():
                facts = self._await_engine(side.build, side.uncounted())
                self._check(state.put(side.with_facts(facts)))
        pool = ThreadPoolExecutor(self._options.jobs)
        try:
            names = {
                pool.submit(case.after, partial(self._counted, side.build)): side.name
                for side in state.sides
                for case in side.uncounted()
            }
            # Only here, so that a case which an interrupt kills is not taken for a failure.
            for done, future in enumerate(as_completed(names), 1):
                counted = future.result()
                state.record([(names[future], counted)])
                self._progress(Step("counting", done, len(names), counted.case.id))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _launch(self, build: Build, counting: bool) -> None:
        options = self._options
        if id(build) not in self._running:
            self._progress(Step("starting Python"))
            server = self._processes.enter_context(rehearsal.native_server(build, options.counts))
            server.cap, server.before_restart = options.memory_cap, self._restarting
            server.on_torch = self._expect_torch
            server.expect(torch=False)
            self._running[id(build)] = _RunningBuild(build, server)
        running = self._running[id(build)]
        if self._valgrind and counting and not running.engine:
            running.engine = (
                ForkEngine(build, self._valgrind, options, self._restarting)
                if options.engine == "fork"
                else TorchEngine(build, self._valgrind, options)
            )
            self._processes.callback(running.engine.close)
            if running.server.expects_torch():
                running.engine.expect(torch=True)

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
            facts = rehearsal.describe(side.build, running.server, self._options, side.cases, torch)
            with running.server.bare_child(torch) as child:
                places = code.loaded(child, since).places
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
        assert running.engine is not None
        wanted = {uses_torch(state.rehearsal.case) for state in states if state.rehearsal}
        for torch in sorted((wanted or {False}) - running.counting):
            self._progress(
                Step(f"{'loading torch' if torch else 'starting Python'} under Valgrind")
            )
            running.facts = running.facts.joined(running.engine.start(running.symbols, torch))
            running.counting.add(torch)
        return running.facts

    def _counted(self, build: Build, state: CaseState) -> CaseState:
        engine = self._running[id(build)].engine
        assert engine is not None
        assert state.rehearsal is not None
        counted = engine.count(state.rehearsal)
        used = state.rehearsal.used.beside(counted.counts[INSTRUCTIONS.name].per_call)
        counts = {**counted.counts, **used}
        return replace(state, counts=counts).with_notes(*counted.notes)

    def _restarting(self) -> None:
        for side in self._state.sides:
            if changed := code.changed(side.facts.code):
                raise MeasurementError(
                    f"a warm parent died, and {changed[0]} has changed since it was started. "
                    "Measure again once the build is finished"
                )
        self._progress(Step("a warm parent died: starting it again"))


def measure(
    state: RunState,
    earlier: Resumption,
    options: Options,
    enough: StoppingRule,
    budget: float,
    progress: Progress,
) -> None:
    """Fill in what the sides lack. Whatever interrupts this, `state` keeps what was finished."""
    for side in state.sides:
        earlier.check_files(side)
    with Session(options, progress, earlier.check_facts) as session:
        # Finished cases are rehearsed too: only that shows which code they would load now.
        session.count(state)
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
