"""Runs every case once without Valgrind: a fault shows in seconds, with a plain traceback."""

from pathlib import Path

from icount.errors import InputError, MeasurementError
from icount.measure import host
from icount.measure.build import Build
from icount.measure.options import Options, Progress, Step
from icount.measure.process import WorkerFailed
from icount.measure.server import Server
from icount.measure.side import Entry, Side
from icount.measure.source import for_worker


def native_server(build: Build, counts: bool) -> Server:
    """With `counts` it also imports what a counting worker will, which leaves .pyc files behind:
    a worker that had to compile a module would have another heap, and so other raw counts.
    """
    modules = ["rehearsal", "describe", *(["counting"] if counts else [])]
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
    unmet: dict[object, str | None] = {}
    for done, entry in enumerate(side.entries.values()):
        case = entry.case
        progress(Step(side.stage("trying cases"), done, len(side.entries), case.id))
        with entry.guard():
            needs = (case.path, case.requires)
            if case.requires and needs not in unmet:
                with server.bare_child().allow(options.timeout) as child:
                    path = list(map(str, case.path))
                    answer = child.ask("loading.unmet", path=path, requires=case.requires)
                unmet[needs] = answer["reason"]
            if unmet.get(needs):
                entry.status, entry.reason = "skipped", unmet[needs]
                continue
            if not side.facts["imports"].keys() >= set(case.imports):
                with server.child(case).allow(options.timeout) as child:
                    side.facts["imports"] |= child.ask("describe.imports", imports=case.imports)
            _rehearse(entry, server, options)


def _rehearse(entry: Entry, server: Server, options: Options) -> None:
    case = entry.case
    with server.child(case).allow(case.timeout or options.timeout) as child:
        entry.program = child.ask("compiling.compile_case", case=for_worker(case))["program"]
        found = child.ask(
            "rehearsal.rehearse", program=entry.program, cold=case.cold, counted=options.counts
        )
    entry.setup_seconds, entry.call_seconds = found["setup_seconds"], found["call_seconds"]
    entry.ops = found["ops"]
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
