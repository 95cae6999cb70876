"""The fast engine: torch is imported under Callgrind once, and each case gets a fork."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from icount.errors import InputError, MeasurementError
from icount.measure.build import Build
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
from icount.measure.processes import cleanup
from icount.measure.processes.server import NotLoaded, Preload, Server, again
from icount.measure.processes.worker import Lost, Worker, WorkerFailed
from icount.measure.side import BuildFacts, Counted, Rehearsal
from icount.measure.source import compiler, for_worker
from icount.metrics import INSTRUCTIONS
from icount.profile import codec, pricing
from icount.profile.attribution import attribute
from icount.profile.callgrind import read_callgrind
from icount.profile.frames import Namer
from icount.profile.pricing import miss_routines, misses
from icount.profile.profile import Profile
from icount.results.environment import Counting, Environment
from icount.results.notes import make_note
from icount.results.run import Count, Note
from icount.suite.case import Case, Snippet

# Switching instrumentation off makes Valgrind translate everything again, which takes a second.
# Leaving it on makes Python some 300 times slower.
_HEAVY_SETUP_SECONDS = 0.015
# Callgrind slows vector kernels several hundred times, and a count takes a few calls.
_SLOWDOWN = 5000
_TRANSLATION_SECONDS = 60
_MOST_FOR_A_NAME = 200  # instructions to free one; it takes about 90
_SMALL_STATEMENT = 100_000  # instructions a call; beyond, that is under 0.1%
_RESETS = re.compile(r"\btorch\.(_dynamo|compiler)\.reset\(")
_EMPTY = Case("", Path(), Snippet("pass", 1), "")


@dataclass(frozen=True)
class _Window:
    profile: Profile
    totals: dict[str, int]
    """Raw, for every event."""
    misses: int
    """Of Python's type cache."""


class ForkEngine:
    def __init__(
        self, build: Build, valgrind: Valgrind, options: Options, before_restart: Callable[[], None]
    ) -> None:
        """Start the import, without waiting for it."""
        self._before_restart = before_restart
        self._build = build
        self._symbols: Mapping[str, str] = {}
        self._options = options
        self._resources = contextlib.ExitStack()
        self._scratch = self._resources.enter_context(cleanup.scratch())
        self._environ = counting_environment(build)
        self._unpriced: dict[str, int] = {}
        self._harnesses: dict[tuple[Preload, str, bool, int], _Window] = {}
        self._empty_program = ""
        self._lock = threading.Lock()
        self._valgrind = valgrind
        self._servers: dict[bool, Server] = {}
        self._launching = threading.Lock()
        self._server = self._launch(short_chains=False)

    def _launch(self, short_chains: bool) -> Server:
        with self._launching:
            if short_chains not in self._servers:
                tool = self._valgrind.command(self._scratch, self._options.simulate, short_chains)
                command = [*tool, *self._build.worker()]
                server = Server(
                    command, self._environ, ["callgrind.counting"], _warm_up, launching=self._fit
                )
                server.cap, server.before_restart = self._options.memory_cap, self._before_restart
                self._servers[short_chains] = self._resources.enter_context(server)
            return self._servers[short_chains]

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

    def start(self, symbols: Mapping[str, str]) -> BuildFacts:
        """Wait for the import. `symbols` gives the operator behind each C++ name."""
        self._symbols, warnings = symbols, []
        try:
            with self._server.bare_child() as child:
                dispatch = child.ask("describe.dispatch")["dispatch"]
                answer = child.ask("compiling.compile_case", case=for_worker(_EMPTY))
                self._empty_program = answer["program"]
                if self._build.hides_pymalloc:
                    child.ask("callgrind.counting.miss_type_cache")
                    self._unpriced = miss_routines(read_callgrind(self._scratch / f"{child.pid}.1"))
        except (WorkerFailed, InputError) as failure:
            check_scratch(self._scratch)
            said = explained(str(failure), self._log(self._server.pid))
            raise MeasurementError(
                f"{self._build.label} does not start under Valgrind:\n{said}"
            ) from None
        if self._build.hides_pymalloc and not self._unpriced:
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
        found, notes = again(lambda: self._windows(rehearsal))
        window = found[len(found) // 2]
        calls = window.profile.repeats
        harness = self._harness(rehearsal, calls)
        profile = window.profile.without(harness.profile)
        raw, *simulated = [
            (event, max(0, total - harness.totals[event]) / calls)
            for event, total in window.totals.items()
        ]
        count = Count(
            per_call=profile.total / calls,
            # With no priced count, what is left is the heap's effect on the harness itself.
            raw_per_call=raw[1] if profile.total else 0.0,
            calls=calls,
            spread=(found[-1].profile.total - found[0].profile.total) / calls,
            simulated=dict(simulated) or None,
            profile=codec.encode(profile),
        )
        return Counted({INSTRUCTIONS.name: count}, notes)

    def _harness(self, rehearsal: Rehearsal, calls: int) -> _Window:
        """The same windows around a statement that does nothing."""
        case, program = rehearsal.case, rehearsal.empty_program or self._empty_program
        key = (Preload.of(case), program, _one_at_a_time(case), calls)
        with self._lock:
            if key not in self._harnesses:
                empty = Rehearsal(replace(case, timeout=None), program)
                found, _ = again(lambda: self._windows(empty, calls))
                self._harnesses[key] = found[len(found) // 2]
            return self._harnesses[key]

    def _windows(
        self, rehearsal: Rehearsal, calls: int | None = None
    ) -> tuple[list[_Window], tuple[Note, ...]]:
        """One window where the count is exact; else several, cheapest first."""
        case = rehearsal.case
        allowance = _TRANSLATION_SECONDS + _SLOWDOWN * (
            rehearsal.setup_seconds + rehearsal.call_seconds
        )
        unmeasured = rehearsal.setup_seconds + (0 if case.cold else rehearsal.call_seconds)
        heavy = unmeasured > _HEAVY_SETUP_SECONDS or compiler(case) == "inductor"
        server = self._launch(short_chains=_compiles_when_counted(case))
        with self._child(server, case) as child, Windows.of(child, self._scratch) as windows:
            try:
                ready = child.allow((case.timeout or self._options.timeout) + allowance).ask(
                    "callgrind.counting.count",
                    program=rehearsal.program,
                    heavy_setup=int(heavy),
                    first_calls=int(not case.cold),
                    ops=rehearsal.ops,
                )
                if case.cold:
                    dumps = windows.cold()
                elif _one_at_a_time(case):
                    dumps = windows.one_at_a_time()
                else:
                    dumps = windows.repeated(calls)
                if windows.threaded:  # a busy thread would slow the reading
                    child.close()
                namer = Namer(self._symbols, dict(ready["stubs"]))
                found = [self._read(dump, namer, dumps.calls) for dump in dumps.files]
                found.sort(key=lambda window: window.profile.total)
                # On one thread, windows that nearly agree differ by Python's occasional work.
                if dumps.steady and not windows.threaded:
                    found = [found[0] if case.cold else self._uncollided(found[0], windows, namer)]
            except Lost:
                raise
            except WorkerFailed as failure:
                raise self._diagnosed(failure, child.pid) from None
            child.close()
        return found, _notes(rehearsal, windows, dumps)

    def _uncollided(self, window: _Window, windows: Windows, namer: Namer) -> _Window:
        """That window, or another in which no temporary name has an unlucky address.

        Such a name misses the type cache once a call, and the cache frees it later, at no cost.
        Where a further lookup takes its slot, its maker frees it, and that counts.
        """
        calls = window.profile.repeats
        if window.misses <= calls or window.profile.total > _SMALL_STATEMENT * calls:
            return window
        other = self._read(windows.with_names_moved(calls), namer, calls)
        saved, spared = window.profile.total - other.profile.total, window.misses - other.misses
        return other if 0 < saved <= spared * _MOST_FOR_A_NAME else window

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

    def _read(self, dump: Path, namer: Namer, calls: int) -> _Window:
        graph = read_callgrind(dump)
        charges = pricing.charges(graph, self._unpriced)
        profile = attribute(graph, charges, namer, calls)
        return _Window(profile, graph.totals, misses(graph, self._unpriced))


def _compiles_when_counted(case: Case) -> bool:
    again = any(_RESETS.search(part.source) for part in (case.before_each, case.stmt) if part)
    return compiler(case) == "inductor" and (case.cold or again)


def _one_at_a_time(case: Case) -> bool:
    return case.before_each is not None or case.backward is True


def _warm_up(parent: Worker, preload: Preload) -> None:
    scripted = preload.compiler == "script" and not preload.cold
    parent.ask(
        "callgrind.counting.warm_up",
        cold=preload.cold,
        scripted=scripted,
        backward=preload.backward,
    )


def _notes(rehearsal: Rehearsal, windows: Windows, dumps: Dumps) -> tuple[Note, ...]:
    if windows.busy:
        return (make_note("busy_thread"),)
    return () if dumps.steady or rehearsal.noted("drift") else (make_note("unsteady"),)
