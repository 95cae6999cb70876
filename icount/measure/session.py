"""The order of a measurement: rehearse, count, time. Timing never overlaps with anything."""

import contextlib
import copy
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from icount.errors import MeasurementError
from icount.measure import code, rehearsal
from icount.measure.counting.fork_engine import ForkEngine
from icount.measure.counting.torch_engine import TorchEngine
from icount.measure.counting.valgrind import find_valgrind
from icount.measure.options import Options, Progress, Step
from icount.measure.processes.server import Server
from icount.measure.resuming import Resumption
from icount.measure.side import Entry, Side
from icount.measure.timing.rounds import StoppingRule, time_cases
from icount.results.run import Count

Engine = ForkEngine | TorchEngine
Keep = Callable[[Collection[str]], None]
"""Told the ids of cases about which more is known, so that it can put that on disk."""


class _Warm:
    """The processes of one build, and what they said of it."""

    def __init__(self, side: Side, server: Server) -> None:
        self.blank = Side(side.build, [entry.case for entry in side.entries.values()][:1])
        """Holds the facts that no case has a part in."""
        self.server = server
        self.engine: Engine | None = None


class Session:
    """Warm copies of torch. Sides that hold one and the same `Build` object share theirs."""

    def __init__(
        self,
        options: Options,
        progress: Progress,
        keep: Keep = lambda ids: None,
        check: Callable[[Side], None] = lambda side: None,
    ) -> None:
        """`check` is called whenever more is known about a side's build."""
        self._options, self._progress, self._keep, self._check = options, progress, keep, check
        self._valgrind = find_valgrind(options.valgrind) if options.counts else None
        self._processes = contextlib.ExitStack()
        self._warm: dict[int, _Warm] = {}
        self._sides: Sequence[Side] = ()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._processes.close()

    def holds(self, places: Collection[str]) -> bool:
        """Whether torch itself has loaded any of this code, which `unload` therefore keeps."""
        return any(
            not code.of(warm.blank).keys().isdisjoint(places) for warm in self._warm.values()
        )

    def unload(self, *, only_failed: bool = False) -> None:
        """Forget the `imports`, and keep torch."""
        for warm in self._warm.values():
            warm.server.unload(only_failed)
            if warm.engine:
                warm.engine.unload(only_failed)

    def rehearse(self, sides: Sequence[Side], *, counting: bool = False) -> None:
        """Record which builds these are, and try the cases. With `counting`, wait for Valgrind."""
        self._sides, since = sides, time.time()
        for side in sides:
            self._launch(side, counting or any(e.count is None for e in side.countable()))
        for side in sides:
            warm = self._warm[id(side.build)]
            if not warm.blank.facts:
                rehearsal.describe(warm.blank, warm.server, self._options)
                with warm.server.bare_child() as child:
                    code.record(warm.blank, child, since)
            _adopt(side, warm.blank)
            if self._valgrind:
                side.facts["valgrind"] = self._valgrind.version
            self._check(side)
        for side in sides:
            server = self._warm[id(side.build)].server
            rehearsal.rehearse(side, server, self._options, self._progress)
            self._check(side)
        for side in sides if counting and self._valgrind else ():
            self._await_engine(side)

    def count(self, sides: Sequence[Side]) -> None:
        """Rehearse the sides, and count what has no count yet if the options ask for counts."""
        self.rehearse(sides)
        work = []
        for side in sides if self._valgrind else ():
            if entries := [entry for entry in side.countable() if entry.count is None]:
                engine = self._await_engine(side)
                work += [(engine, entry) for entry in entries]
            self._check(side)
        self._count(work)

    def _launch(self, side: Side, counting: bool) -> None:
        options = self._options
        if id(side.build) not in self._warm:
            self._progress(Step("loading torch"))
            server = rehearsal.native_server(side.build, options.counts)
            self._processes.enter_context(server)
            server.cap, server.before_restart = options.memory_cap, self._restarting
            self._warm[id(side.build)] = _Warm(side, server)
        warm = self._warm[id(side.build)]
        if self._valgrind and counting and not warm.engine:
            # Its slow import goes on behind the rehearsal.
            warm.engine = (
                ForkEngine(warm.blank, self._valgrind, options, self._restarting)
                if options.engine == "fork"
                else TorchEngine(warm.blank, self._valgrind, options)
            )
            self._processes.callback(warm.engine.close)

    def _restarting(self) -> None:
        for side in self._sides:
            if changed := code.changed(code.of(side)):
                raise MeasurementError(
                    f"a warm parent died, and {changed[0]} has changed since it was started. "
                    "Measure again once the build is finished"
                )
        self._progress(Step("a warm parent died: starting it again"))

    def _await_engine(self, side: Side) -> Engine:
        warm = self._warm[id(side.build)]
        assert warm.engine is not None
        if "counting" not in warm.blank.facts:
            self._progress(Step("loading torch under Valgrind"))
            warm.blank.facts["counting"] = warm.engine.start()
        _adopt(side, warm.blank)
        return warm.engine

    def _count(self, work: Sequence[tuple[Engine, Entry]]) -> None:
        pool = ThreadPoolExecutor(self._options.jobs)
        try:
            futures = {pool.submit(_counted, engine, entry): entry for engine, entry in work}
            for done, future in enumerate(as_completed(futures), 1):
                entry = futures.pop(future)
                # Only here, so that a case which an interrupt kills is not taken for a failure.
                with entry.guard():
                    entry.count = future.result()
                self._keep([entry.case.id])
                self._progress(Step("counting", done, len(work), entry.case.id))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _adopt(side: Side, blank: Side) -> None:
    """Give the side the facts of its build that it lacks."""
    for name in blank.facts.keys() - side.facts.keys():
        side.facts[name] = copy.deepcopy(blank.facts[name])
    side.warn(blank.warnings)


def _counted(engine: Engine, entry: Entry) -> Count | None:
    started = time.monotonic()
    try:
        return engine.count(entry)
    finally:
        entry.seconds += time.monotonic() - started


def measure(
    sides: Sequence[Side],
    earlier: Resumption,
    options: Options,
    enough: StoppingRule,
    budget: float,
    progress: Progress,
    keep: Keep,
) -> None:
    """Fill in what the sides lack. Whatever interrupts this, they keep what was finished."""

    def enough_and_kept(entries: Sequence[Entry]) -> bool:
        found = enough(entries)
        keep({entry.case.id for entry in entries})
        return found

    for side in sides:
        earlier.check_files(side)
    with Session(options, progress, keep, earlier.check_facts) as session:
        # Finished cases are rehearsed too: only that shows which code they would load now.
        session.count(sides)
    time_cases(parts(sides, earlier.untimed), enough_and_kept, budget, options, progress)
    for side in sides:
        if changed := code.changed(code.of(side)):
            side.warnings.append(f"{changed[0]} changed while it was measured: measure again")


def parts(sides: Sequence[Side], families: Collection[str]) -> list[Side]:
    """Views of the sides with only these families. They share their entries and facts."""
    views = [copy.copy(side) for side in sides]
    for view in views:
        view.entries = {id: e for id, e in view.entries.items() if e.case.family in families}
    return views
