"""Runs every case once without Valgrind: a fault shows in seconds, with a plain traceback."""

import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from icount.errors import InputError, MeasurementError
from icount.measure import code, cpp, host
from icount.measure.build import Build
from icount.measure.options import Options, Progress, Step
from icount.measure.outputs import check_outputs
from icount.measure.processes.server import LAZY_MODULES, Server, again
from icount.measure.processes.worker import Worker, WorkerFailed
from icount.measure.side import Entry, Side
from icount.measure.source import compiler, for_worker
from icount.results.run import last_line

_LISTING_SECONDS = 10
_COMPILER = "c++"  # a requirement that only icount can state
_NO_CUDA = re.compile(
    "not compiled with CUDA|No CUDA GPUs|no NVIDIA driver|no CUDA-capable device"
    "|support for cuda devices|without ATen_cuda|with arguments from the 'CUDA' backend"
)


def native_server(build: Build, counts: bool) -> Server:
    """With `counts` it also imports what a counting worker will, which leaves .pyc files behind:
    a worker that had to compile a module would have another heap, and so other raw counts.
    """
    modules = ["rehearsal", "describe", *(["callgrind.counting"] if counts else [])]
    return Server(build.worker(), build.environment({"PYTHONHASHSEED": "0"}), modules)


def describe(side: Side, server: Server, options: Options) -> None:
    """Wait for torch to load, and record which build this is."""
    build = side.build
    try:
        with server.bare_child() as child:
            side.facts |= child.ask("describe.build")
            side.symbols = child.ask("describe.operators")["symbols"] if options.counts else {}
    except WorkerFailed as failure:
        if "No module named 'torch'" in str(failure):
            raise InputError(f"{build.label} has no torch: install torch there") from None
        raise MeasurementError(f"{build.label} cannot import torch:\n{failure}") from None
    dispatch = side.facts.pop("dispatch")
    folders = [entry.case.file.parent for entry in side.entries.values()][:1]
    side.facts |= {
        "cpu": host.cpu(),
        "git": host.git_state(*folders, Path.cwd()),
        "env": host.without_secrets(build.given),
        "timing_dispatch": dispatch if options.times else None,
        "imports": {},
    }
    if withheld := build.withheld():
        side.warnings.append(
            f"workers do not inherit {', '.join(withheld)}: pass what should apply, "
            f"as in --env {withheld[0]}"
        )


def rehearse(side: Side, server: Server, options: Options, progress: Progress) -> None:
    unmet = cache(partial(_unmet, server, options))
    for entry in side.entries.values():
        case = entry.case
        compiles = case.mode == "cpp" or compiler(case) == "inductor"
        with entry.guard():
            if reason := unmet(case.path, (*case.requires, *[_COMPILER] * compiles)):
                entry.status, entry.reason = "skipped", reason
    libraries = cpp.build(side, server, progress)
    entries = side.working()
    for done, entry in enumerate(entries):
        case = entry.case
        progress(Step(side.stage("trying cases"), done, len(entries), case.id))
        with entry.guard():
            if not side.facts["imports"].keys() >= set(case.imports):
                with server.child(case).allow(options.timeout) as child:
                    side.facts["imports"] |= child.ask("describe.imports", imports=case.imports)
            try:
                again(partial(_rehearse, side, entry, server, options, libraries.get(case.id)))
            except WorkerFailed as failure:
                if not (_NO_CUDA.search(str(failure)) and (reason := unmet((), ("cuda",)))):
                    raise
                entry.status, entry.reason = "skipped", reason
                entry.notes["undeclared_cuda"] = (
                    "it reached for CUDA without `requires: cuda`: " + last_line(str(failure))[:300]
                )
    check_outputs(side, server, options, progress)


def _unmet(
    server: Server, options: Options, path: tuple[Path, ...], requires: tuple[str, ...]
) -> str | None:
    if not requires:
        return None
    with server.bare_child().allow(options.timeout) as child:
        answer = child.ask("loading.unmet", path=list(map(str, path)), requires=requires)
    reason: str | None = answer["reason"]
    return reason


@contextlib.contextmanager
def _recording(side: Side, child: Worker) -> Iterator[None]:
    """Record the code that a case loads, even if it fails: the mend may be an edit of that code."""
    since = time.time()
    try:
        yield
    except WorkerFailed:
        if child.alive:
            with contextlib.suppress(WorkerFailed):
                code.record(side, child.allow(_LISTING_SECONDS), since)
        raise
    code.record(side, child, since)


def _rehearse(
    side: Side, entry: Entry, server: Server, options: Options, built: cpp.Built | None
) -> None:
    case = entry.case
    limit = case.timeout or options.timeout
    request = {
        "cold": case.cold,
        "counted": options.counts,
        "lazy": LAZY_MODULES,
        "variant": case.variant,
    }
    with server.child(case).allow(limit) as child, _recording(side, child):
        source = for_worker(case) | (built.fields if built else {})
        entry.program = child.ask("compiling.compile_case", case=source)["program"]
        if built:
            entry.empty_program = child.ask("compiling.compile_case", case=built.empty)["program"]
        if case.cold and compiler(case) == "inductor":
            # No measured call may be the one that waits for the C++ compiler.
            for counting in [True] * options.counts + [False] * options.times:
                with server.child(case).allow(limit) as first:
                    first.ask("modes.inductor.aim", counting=counting)
                    first.ask("rehearsal.rehearse", program=entry.program, **request)
        found = child.allow(limit).ask("rehearsal.rehearse", program=entry.program, **request)
        if case.mode == "compile" and not child.ask("modes.inductor.graphs")["graphs"]:
            entry.notes["not_compiled"] = (
                "torch.compile found no graph in the statement, so it ran as plain Python"
            )
    if found["imported"] and not case.cold:  # leave that to a parent, which does it once
        entry.case = replace(case, imports=(*case.imports, found["imported"][0]))
        _rehearse(side, entry, server, options, built)
        return
    entry.setup_seconds, entry.call_seconds = found["setup_seconds"], found["call_seconds"]
    entry.ops = found["ops"]
    entry.notes |= found["notes"]
    if found["device"] and options.counts:
        entry.notes["device"] = "it runs on a GPU, whose work cannot be counted. Judge it by time"
        if not options.times:
            entry.status, entry.reason = "skipped", entry.notes.pop("device")
    if found["drift"]:
        entry.notes["drift"] = (
            f"the statement drifts as it repeats: {found['drift']}. "
            "Restore its input in `before_each`"
        )
    if found["child_process"]:
        entry.notes["child_process"] = (
            "a child process does some of the work, and its instructions are not counted. "
            "Judge this case by time"
        )
    if found["background_thread"]:
        entry.notes["background_thread"] = (
            "a thread of its own outlives the statement. Work that it puts off can be missed: "
            "wait for it in `stmt`"
        )
