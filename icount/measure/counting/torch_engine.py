"""The reference engine: torch's own `Timer.collect_callgrind`, a new Valgrind for each case."""

import contextlib
import math
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from icount.errors import MeasurementError
from icount.measure.build import Build
from icount.measure.counting.valgrind import Valgrind, counting_environment, few_descriptors
from icount.measure.options import Options
from icount.measure.processes import cleanup
from icount.measure.processes.server import Server
from icount.measure.side import BuildFacts, Counted, Rehearsal, Skipped
from icount.measure.source import for_worker
from icount.metrics import INSTRUCTIONS
from icount.results.environment import Counting, Environment
from icount.results.notes import make_note
from icount.results.run import Adjustment, Count
from icount.suite.case import Case

_TOOLS = ("valgrind", "callgrind_control", "callgrind_annotate")
_START_SECONDS = 1800  # torch is imported with instrumentation on
_SLOWDOWN = 500
_CALLS = 100  # collect_callgrind's default, for a case that is small enough
_WINDOW_SECONDS = 0.1


class TorchEngine:
    def __init__(self, build: Build, valgrind: Valgrind, options: Options) -> None:
        self._options = options
        self._resources = contextlib.ExitStack()
        self._environ = environ = counting_environment(build)
        # torch runs `python` and Valgrind's tools by name, and builds its own environment.
        tools = self._resources.enter_context(cleanup.scratch())
        exports = "".join(
            f"export {shlex.quote(f'{k}={v}')}\n" for k, v in environ.items() if k != "PATH"
        )
        for name in _TOOLS:
            tool = (
                Path(valgrind.path).with_name(name) if name != "valgrind" else Path(valgrind.path)
            )
            if not tool.exists():
                self._resources.close()
                raise MeasurementError(f"--engine torch needs {name} beside {valgrind.path}")
            launcher = tools / name
            launcher.write_text(f'#!/bin/sh\n{exports}exec {shlex.quote(str(tool))} "$@"\n')
            launcher.chmod(0o700)
        interpreter = Path(build.command[0])
        if not interpreter.with_name("python").exists():
            (tools / "python").symlink_to(interpreter)
        environ |= {"PATH": f"{tools}{os.pathsep}{environ['PATH']}", "TMPDIR": str(tools)}
        self._server = Server(
            build.worker(), environ, ["callgrind.reference"], launching=few_descriptors
        )
        self._server.cap = options.memory_cap

    def expect(self, torch: bool) -> None:
        self._server.expect(torch=True)

    def prepare(self, case: Case) -> None:
        """Nothing can be loaded ahead, since each case starts its own Valgrind."""

    def settle(self) -> None:
        """And so nothing is loading."""

    def close(self) -> None:
        self._server.close()
        self._resources.close()

    def unload(self, only_failed: bool) -> None:
        self._server.unload(only_failed)

    def start(self, symbols: Mapping[str, str], torch: bool) -> BuildFacts:
        with self._server.bare_child(torch=True) as child:
            dispatch = child.ask("describe.dispatch")["dispatch"]
        allocator = self._environ.get("PYTHONMALLOC", "pymalloc")
        counting = Counting(
            engine="torch",
            pricing="none",
            dispatch=dispatch,
            fixed_addresses=False,
            allocator=allocator,
        )
        return BuildFacts(Environment(counting=counting))

    def count(self, rehearsal: Rehearsal) -> Counted:
        case = replace(rehearsal.case, library="torch")
        if case.cold or case.before_each or case.backward or case.mode != "eager":
            raise Skipped("--engine torch cannot count `cold`, `before_each`, `backward` or a mode")
        if case.host:
            raise Skipped(f"--engine torch cannot count a benchmark that {case.host.tool} sets up")
        if rehearsal.empty_program:
            raise Skipped("--engine torch cannot count a statement that is awaited")
        calls = max(1, min(_CALLS, int(_WINDOW_SECONDS / max(rehearsal.call_seconds, 1e-9))))
        period = rehearsal.behaviour.period if rehearsal.behaviour.countable else 1
        lengthened = calls % period > 0
        calls = math.ceil(calls / period) * period
        native = rehearsal.setup_seconds + 2 * calls * rehearsal.call_seconds
        limit = (case.timeout or self._options.timeout) + _START_SECONDS + _SLOWDOWN * native
        with self._server.child(case).allow(limit) as child:
            path = list(map(str, case.path))
            found = child.ask(
                "callgrind.reference.count", case=for_worker(case), path=path, calls=calls
            )
        per_call = found["total"] / calls
        adjusted: list[Adjustment] | None = ["period"] if lengthened else None
        count = Count(per_call=per_call, raw_per_call=per_call, calls=calls, adjusted=adjusted)
        notes = (make_note("main_thread_only"),) if case.threads > 1 else ()
        return Counted({INSTRUCTIONS.name: count}, notes)
