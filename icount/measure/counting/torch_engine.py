"""The reference engine: torch's own `Timer.collect_callgrind`, a new Valgrind for each case."""

import contextlib
import os
import shlex
from pathlib import Path

from icount.errors import MeasurementError
from icount.measure.counting.valgrind import Valgrind, counting_environment, few_descriptors
from icount.measure.options import Options
from icount.measure.processes import cleanup
from icount.measure.processes.server import Server
from icount.measure.side import Entry, Side
from icount.measure.source import for_worker
from icount.results.environment import Counting
from icount.results.run import Count

_TOOLS = ("valgrind", "callgrind_control", "callgrind_annotate")
_START_SECONDS = 1800  # torch is imported with instrumentation on
_SLOWDOWN = 500
_CALLS = 100  # collect_callgrind's default, for a case that is small enough
_WINDOW_SECONDS = 0.1


class TorchEngine:
    def __init__(self, side: Side, valgrind: Valgrind, options: Options) -> None:
        self._options = options
        self._resources = contextlib.ExitStack()
        self._environ = environ = counting_environment(side.build)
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
        interpreter = Path(side.build.command[0])
        if not interpreter.with_name("python").exists():
            (tools / "python").symlink_to(interpreter)
        environ |= {"PATH": f"{tools}{os.pathsep}{environ['PATH']}", "TMPDIR": str(tools)}
        self._server = Server(
            side.build.worker(), environ, ["callgrind.reference"], launching=few_descriptors
        )
        self._server.cap = options.memory_cap

    def close(self) -> None:
        self._server.close()
        self._resources.close()

    def unload(self, only_failed: bool) -> None:
        self._server.unload(only_failed)

    def start(self) -> Counting:
        with self._server.bare_child() as child:
            dispatch = child.ask("describe.dispatch")["dispatch"]
        allocator = self._environ.get("PYTHONMALLOC", "pymalloc")
        return Counting(
            engine="torch",
            pricing="none",
            dispatch=dispatch,
            fixed_addresses=False,
            allocator=allocator,
        )

    def count(self, entry: Entry) -> Count | None:
        case = entry.case
        if case.cold or case.before_each or case.backward or case.mode != "eager":
            entry.status = "skipped"
            entry.reason = "--engine torch cannot count `cold`, `before_each`, `backward` or a mode"
            return None
        if case.threads > 1:
            entry.notes["main_thread_only"] = "--engine torch counts only the main thread"
        calls = max(1, min(_CALLS, int(_WINDOW_SECONDS / max(entry.call_seconds, 1e-9))))
        native = entry.setup_seconds + 2 * calls * entry.call_seconds
        limit = (case.timeout or self._options.timeout) + _START_SECONDS + _SLOWDOWN * native
        with self._server.child(case).allow(limit) as child:
            path = list(map(str, case.path))
            found = child.ask(
                "callgrind.reference.count", case=for_worker(case), path=path, calls=calls
            )
        return Count(
            per_call=found["total"] / calls, raw_per_call=found["total"] / calls, calls=calls
        )
