"""The fast engine: a build is loaded under Callgrind once, and each case gets a fork."""

import contextlib
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path

from icount.errors import InputError, MeasurementError
from icount.measure.build import Build
from icount.measure.counting.figures import (
    Window,
    estimated_call,
    read_stacks,
    read_total,
    read_window,
    steady_counts,
)
from icount.measure.counting.sampling import (
    Sample,
    attributed,
    doubts,
    has_a_first_call,
    later_calls,
    one_at_a_time,
    transfers,
    uncollided,
)
from icount.measure.counting.self_check import check_a_known_count
from icount.measure.counting.valgrind import (
    ASLR_COST,
    Valgrind,
    counting_environment,
    explained,
    few_descriptors,
    fixed_addresses,
)
from icount.measure.counting.windows import Dumps, Windows, check_scratch
from icount.measure.options import Options
from icount.measure.probing import Behaviour
from icount.measure.processes import cleanup
from icount.measure.processes.server import NotLoaded, Preload, Server, again
from icount.measure.processes.worker import Lost, Worker, WorkerFailed
from icount.measure.python.assembly import with_python
from icount.measure.python.recording import Recording, dispensable
from icount.measure.reuse.evidence import Trail
from icount.measure.side import BuildFacts, Counted, Rehearsal
from icount.measure.source import compiler, for_worker, uses_torch
from icount.metrics import CYCLES, INSTRUCTIONS
from icount.profile import codec, pricing
from icount.profile.callgrind import read_callgrind
from icount.profile.frames import Namer, Stack
from icount.profile.pricing import miss_routines
from icount.results.environment import NO_DISPATCH, Counting, Environment
from icount.results.run import Adjustment, Count
from icount.suite.case import Case, Snippet

# Switching instrumentation off makes Valgrind translate everything again, which takes a second.
# Leaving it on makes Python some 300 times slower.
_HEAVY_SETUP_SECONDS = 0.015
# Callgrind slows vector kernels several hundred times, and a count takes a few calls.
_SLOWDOWN = 5000
_TRANSLATION_SECONDS = 60
_GRACE_SECONDS = 20
_LONGEST_FIRST_CALL = 0.25  # seconds beyond a later one's; counting it would take minutes
# Half of what would change a verdict.
_ALIKE = {
    metric.name: {"rel_tol": metric.threshold.fraction / 2, "abs_tol": metric.floor / 2}
    for metric in (INSTRUCTIONS, CYCLES)
}
# Less than this is not what made the times uneven by a tenth: that was noise, on one side only.
_ROUGHLY_ALIKE = {**_ALIKE, INSTRUCTIONS.name: {"rel_tol": 0.02, "abs_tol": 0.0}}
_EMPTY = Case("", Path(), Snippet("pass", 1), "")


class ForkEngine:
    def __init__(
        self, build: Build, valgrind: Valgrind, options: Options, before_restart: Callable[[], None]
    ) -> None:
        self._before_restart = before_restart
        self._build = build
        self._symbols: Mapping[str, str] = {}
        self._options = options
        self._resources = contextlib.ExitStack()
        self._scratch = self._resources.enter_context(cleanup.scratch())
        self._environ = counting_environment(build)
        self._unpriced: dict[bool, dict[str, int]] = {False: {}, True: {}}
        """By whether torch is loaded."""
        self._harnesses: dict[tuple[object, ...], Sample] = {}
        self._empty_program = ""
        self._counters = 0
        self._lock = threading.Lock()
        self._valgrind = valgrind
        self._servers: dict[bool, Server] = {}
        self._launching = threading.Lock()
        self._started: dict[bool, Future[BuildFacts]] = {}
        self._loader = ThreadPoolExecutor(1)
        self._resources.callback(self._loader.shutdown, wait=False, cancel_futures=True)
        self._loading: dict[Preload, Future[None]] = {}
        self._server = self._launch(short_chains=False)

    def _launch(self, short_chains: bool) -> Server:
        with self._launching:
            if short_chains not in self._servers:
                optimised = self._build.hides_pymalloc
                tool = self._valgrind.command(self._scratch, short_chains, optimised)
                command = self._build.worker(under=tool)
                server = Server(
                    command,
                    self._environ,
                    ["callgrind.counting"],
                    _warm_up,
                    launching=self._fit,
                    grace=_GRACE_SECONDS,
                    observer=self._trail,
                )
                server.cap, server.before_restart = self._options.memory_cap, self._before_restart
                self._servers[short_chains] = self._resources.enter_context(server)
            return self._servers[short_chains]

    def _trail(self, worker: Worker, root: bool) -> Callable[[], Trail]:
        trail = Trail(self._log(worker.pid))
        return (trail if root else trail.skip()).follow

    @contextlib.contextmanager
    def _fit(self) -> Iterator[None]:
        with few_descriptors(), fixed_addresses() as self._fixed:
            yield

    def close(self) -> None:
        self._resources.close()

    def unload(self, only_failed: bool) -> None:
        if not only_failed:
            self._harnesses.clear()
        for server in self._servers.values():
            server.unload(only_failed)

    def expect(self, torch: bool) -> None:
        """Start the root with torch, or the one without, and do not wait for it."""
        self._server.expect(torch)

    def prepare(self, case: Case) -> None:
        """Have the case's parent loaded, and do not wait for it."""

        def load() -> None:
            started.result()
            self._server.parent(case)  # it keeps a failure for whoever wants a child

        if compiler(case) != "inductor" and (preload := Preload.of(case)) not in self._loading:
            started = self._starting(uses_torch(case))
            self._loading[preload] = self._loader.submit(load)

    def settle(self) -> None:
        """Wait until nothing is loading, as the parent of a case that has since failed may be."""
        wait([each for each in self._loading.values() if not each.cancel()])
        self._loading.clear()

    def start(self, symbols: Mapping[str, str], torch: bool) -> BuildFacts:
        """Wait for that root. `symbols` gives the operator behind each C++ name."""
        self._symbols = symbols
        try:
            return self._starting(torch).result()
        except MeasurementError:
            del self._started[torch]
            raise

    def _starting(self, torch: bool) -> Future[BuildFacts]:
        if torch not in self._started:
            self._started[torch] = self._loader.submit(self._checked, torch)
        return self._started[torch]

    def _checked(self, torch: bool) -> BuildFacts:
        warnings = []
        try:
            with self._server.bare_child(torch) as child:
                dispatch = child.ask("describe.dispatch")["dispatch"] if torch else NO_DISPATCH
                answer = child.ask("compiling.compile_case", case=for_worker(_EMPTY))
                self._empty_program = answer["program"]
                self._counters = child.ask("callgrind.counting.find_counters")["pointer"]
                check_a_known_count(child, self._scratch / f"{child.pid}.1")
                if self._build.hides_pymalloc:
                    child.ask("callgrind.counting.miss_type_cache")
                    graph = read_callgrind(self._scratch / f"{child.pid}.2")
                    self._unpriced[torch] = miss_routines(graph)
        except (WorkerFailed, InputError) as failure:
            check_scratch(self._scratch)
            said = explained(str(failure), self._log(self._server.pid(torch)))
            raise MeasurementError(
                f"{self._build.label} does not start under Valgrind:\n{said}"
            ) from None
        if self._build.hides_pymalloc and not self._unpriced[torch]:
            warnings.append(
                "this Python's type cache could not be priced, so the counts of two copies of "
                "one build can differ by up to 3%. Prefer a Python with symbols"
            )
        if not self._fixed:
            warnings.append(ASLR_COST)
        counting = Counting(
            engine="fork",
            pricing=pricing.VERSION,
            dispatch=dispatch,
            fixed_addresses=self._fixed,
            allocator=self._environ.get("PYTHONMALLOC", "pymalloc"),
        )
        return BuildFacts(Environment(counting=counting), tuple(warnings))

    def count(self, rehearsal: Rehearsal) -> Counted:
        """A plain window stands where the slow calls were only malloc's, which has a price."""
        whole, behaviour = self._count(rehearsal), rehearsal.behaviour
        if not (behaviour.by_times and behaviour.countable):
            return whole
        steady = replace(behaviour, period=1, uneven=False, rarest=1)
        plain = self._count(replace(rehearsal, behaviour=steady))
        alike = all(
            math.isclose(whole.counts[name].per_call, plain.counts[name].per_call, **tolerance)
            for name, tolerance in (_ROUGHLY_ALIKE if behaviour.uneven else _ALIKE).items()
        )
        covered = all(note.code != "long_period" for note in whole.notes)
        chosen = plain if alike and covered and not plain.notes else whole
        return replace(whole, counts=chosen.counts, notes=chosen.notes)

    def _count(self, rehearsal: Rehearsal) -> Counted:
        behaviour = rehearsal.behaviour
        found = again(lambda: self._windows(rehearsal))
        harness, dumps = self._harness(rehearsal, found.dumps.calls), found.dumps
        empty = harness.later[len(harness.later) // 2]
        later = [window.without(empty, window.calls // dumps.calls) for window in found.later]
        adjustments: dict[Adjustment, bool] = {
            "period": behaviour.period > 1,
            "uneven": dumps.error is not None,
            "garbage": behaviour.collects,
            "await": rehearsal.case.awaited,
            "kept_result": rehearsal.keeps_result,
            "clock": behaviour.clock_share is not None,
            "spinning": any(window.spun for window in later),
            "process": any(s.imports_in_child(rehearsal.case) for s in [*self._servers.values()]),
        }
        counts = steady_counts(
            later,
            (dumps.error or 0) + (behaviour.clock_share or 0),
            [name for name, applies in adjustments.items() if applies],
            with_events=self._options.simulate,
        )
        if found.first and harness.first:
            total = float(max(0, found.first - harness.first))
            racy = found.threaded or behaviour.clock_share is not None
            counts["first_call"] = Count(per_call=total, spread=total / 2 if racy else 0.0)
        elif has_a_first_call(rehearsal.case):
            counts["first_call"] = estimated_call(rehearsal.call_seconds)
        profile = with_python(
            later[len(later) // 2].profile,
            rehearsal.case,
            found.python,
            {**counts, **behaviour.used.counts},
            empty.profile.total,
        )
        stored = {"profile": codec.encode(profile)}
        counts[INSTRUCTIONS.name] = counts[INSTRUCTIONS.name].model_copy(update=stored)
        notes = tuple(doubts(rehearsal, found, counts))
        functions = found.python.functions_under_valgrind
        return Counted(
            counts, notes, found.trails, found.calls, found.threaded, functions, found.transfers
        )

    def _harness(self, rehearsal: Rehearsal, calls: int) -> Sample:
        """The same windows around a statement that does nothing."""
        case, program = rehearsal.case, rehearsal.empty_program or self._empty_program
        collects = rehearsal.behaviour.collects
        key = (Preload.of(case), program, one_at_a_time(case), calls, collects)
        with self._lock:
            if key not in self._harnesses:
                behaviour = Behaviour(collects=collects)
                empty = Rehearsal(replace(case, timeout=None), program, behaviour=behaviour)
                self._harnesses[key] = again(lambda: self._windows(empty, calls))
            return self._harnesses[key]

    def _windows(self, rehearsal: Rehearsal, calls: int | None = None) -> Sample:
        case, behaviour = rehearsal.case, rehearsal.behaviour
        native = rehearsal.setup_seconds + rehearsal.call_seconds + behaviour.window_seconds
        allowance = _TRANSLATION_SECONDS + _SLOWDOWN * native
        affordable = rehearsal.call_seconds < _LONGEST_FIRST_CALL + 3 * rehearsal.later_seconds
        counts_first = case.cold or (has_a_first_call(case) and affordable)
        unmeasured = rehearsal.setup_seconds + (0 if counts_first else rehearsal.call_seconds)
        heavy = unmeasured > _HEAVY_SETUP_SECONDS or compiler(case) == "inductor"
        compiling = compiler(case) == "inductor" and (case.cold or rehearsal.recompiles)
        server = self._launch(short_chains=compiling)
        unpriced = self._unpriced[uses_torch(case)]
        with self._child(server, case) as child, Windows.of(child, self._scratch) as windows:
            trail = Trail(self._log(child.pid), os.path.abspath(case.file.parent)).skip()
            try:
                ready = child.allow((case.timeout or self._options.timeout) + allowance).ask(
                    "callgrind.counting.count",
                    program=rehearsal.program,
                    heavy_setup=int(heavy),
                    first_calls=int(not counts_first),
                    ops=rehearsal.ops,
                    collects=int(behaviour.collects),
                    still_clock=int(behaviour.clock_share is not None),
                )
                trail.follow_set_up(hosted=bool(case.host))
                first = windows.one_call() if counts_first else None
                dumps = (
                    Dumps([[first]], 1)
                    if case.cold and first
                    else later_calls(windows, rehearsal, calls, lambda d: read_total(d, unpriced))
                )
                if windows.busy:  # that thread would slow the reading
                    child.finish()
                namer = Namer(self._symbols, dict(ready["stubs"]))

                def read(sample: Sequence[Path], each: int) -> Window:
                    window = read_window(sample, each * len(sample), namer, unpriced)
                    if sample != [first] or case.cold:
                        readings = sum(windows.trails[dump].readings for dump in sample)
                        trail.untracked |= readings > window.readings_of_locks
                    return window.without_spinning() if windows.threaded else window

                later = [read(sample, dumps.calls) for sample in dumps.samples]
                later.sort(key=lambda window: window.profile.total)
                # On one thread, windows that nearly agree differ by Python's occasional work.
                if dumps.steady and not windows.threaded:
                    single = len(dumps.samples[0]) == 1 and not case.cold
                    later = [uncollided(later[0], windows, read) if single else later[0]]
                opening = None
                if first and not case.cold and windows.threaded:
                    opening = read([first], 1).profile.total
                elif first and not case.cold:
                    opening = read_total(first, unpriced)
            except Lost:
                raise
            except WorkerFailed as failure:
                raise self._diagnosed(failure, child.pid) from None
            trails = () if server.imports_in_child(case) else server.observed(case)
            found = Sample(
                *(opening, later, dumps, windows.threaded, windows.busy),
                Recording(rehearsal.traces),
                trails and (*trails, trail.follow_calls()),
                windows.calls + (not counts_first),
                transfers(windows, rehearsal, dumps),
            )
            if calls is None and not windows.busy:
                with dispensable():
                    child.allow(allowance)
                    stacks = partial(self._stacks, dict(ready["stubs"]), unpriced)
                    python = attributed(windows, rehearsal, later[0], self._counters, stacks)
                    found = replace(found, python=python)
            child.finish()
        return found

    def _stacks(
        self,
        ops: Mapping[int, str],
        unpriced: Mapping[str, int],
        dumps: Sequence[Path],
        named: Iterable[tuple[int, str]],
    ) -> dict[Stack, list[int]]:
        return read_stacks(dumps, Namer(self._symbols, ops, named=named), unpriced)

    def _child(self, server: Server, case: Case) -> Worker:
        try:
            return server.child(case)
        except NotLoaded as failure:
            raise self._diagnosed(failure, failure.pid) from None

    def _diagnosed(self, failure: WorkerFailed, pid: int) -> WorkerFailed:
        check_scratch(self._scratch)
        return WorkerFailed(explained(f"under Valgrind only: {failure}", self._log(pid)))

    def _log(self, pid: int) -> Path:
        return self._scratch / f"{pid}.log"


def _warm_up(parent: Worker, preload: Preload) -> None:
    scripted = preload.compiler == "script" and not preload.cold
    parent.ask(
        "callgrind.counting.warm_up",
        cold=preload.cold,
        scripted=scripted,
        backward=preload.backward,
    )
    if preload.host:
        parent.ask("suites.hosting.warm_up")
