"""Runs every case once without Valgrind: a fault shows in seconds, with a plain traceback."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from icount.errors import InputError, MeasurementError
from icount.measure import code, cpp, host, probing
from icount.measure.build import Build
from icount.measure.options import Options, Progress, Step
from icount.measure.outputs import check_outputs
from icount.measure.processes.server import LAZY_MODULES, Server, again
from icount.measure.processes.worker import Lost, Message, Worker, WorkerFailed
from icount.measure.python.recording import is_traced_natively, trace_natively
from icount.measure.side import BuildFacts, CaseState, Rehearsal, Side, Skipped
from icount.measure.source import compiler, for_worker
from icount.results.environment import Environment
from icount.results.notes import make_note
from icount.results.run import Note, last_line
from icount.suite.case import Case, Snippet

_LISTING_SECONDS = 10
_PROBE_SECONDS, _PROBED_CALLS = 120, 50  # beyond the case's own limit
_SLOW_SECONDS = 1.0
_AWAITS_NOTHING = Case("", Path(), Snippet("if False: await None", 1), "")
_COMPILER = "c++"  # a requirement that only icount can state
_NO_CUDA = re.compile(
    "not compiled with CUDA|No CUDA GPUs|no NVIDIA driver|no CUDA-capable device"
    "|support for cuda devices|without ATen_cuda|with arguments from the 'CUDA' backend"
)

_Unmet = Callable[[tuple[Path, ...], tuple[str, ...]], str | None]
"""Given `path` and `requires`, why this build does not meet them."""


class _Trial(NamedTuple):
    outcome: Rehearsal | WorkerFailed | Skipped
    places: Sequence[str] = ()
    """The code that the case loaded, even if it failed: the mend may be an edit of that code."""


def native_server(build: Build, counts: bool) -> Server:
    """With `counts` it also imports what a counting worker will, which leaves .pyc files behind:
    a worker that had to compile a module would have another heap, and so other raw counts.
    """
    modules = ["rehearsal", "describe", "probe.calls", *(["callgrind.counting"] if counts else [])]
    return Server(build.worker(), build.environment({"PYTHONHASHSEED": "0"}), modules)


def await_torch(build: Build, server: Server) -> Message:
    """What the build says of itself once torch is loaded."""
    try:
        with server.bare_child() as child:
            return child.ask("describe.build")
    except WorkerFailed as failure:
        if "No module named 'torch'" in str(failure):
            raise InputError(f"{build.label} has no torch: install torch there") from None
        raise MeasurementError(f"{build.label} cannot import torch:\n{failure}") from None


def describe(build: Build, server: Server, options: Options, cases: Sequence[Case]) -> BuildFacts:
    said = await_torch(build, server)
    dispatch = said.pop("dispatch")
    environment = Environment(
        **said,
        cpu=host.cpu(),
        git=host.git_state(cases),
        env=host.without_secrets(build.given),
        timing_dispatch=dispatch if options.times else None,
    )
    if withheld := build.withheld():
        warning = (
            f"workers do not inherit {', '.join(withheld)}: pass what should apply, "
            f"as in --env {withheld[0]}"
        )
        return BuildFacts(environment, (warning,))
    return BuildFacts(environment)


def rehearse(side: Side, server: Server, options: Options, progress: Progress) -> Iterator[Side]:
    """The side, again whenever more is known of it. In the last, each working case is rehearsed."""
    unmet = cache(partial(_unmet, server, options))
    side = side.with_states(s.after(partial(_required, unmet)) for s in side.states.values())
    yield side
    library = cpp.build(side, server, progress)
    side = side.with_states(side.states[id].failed(why) for id, why in library.failures.items())
    side = side.with_facts(code.digests(side.build, library.headers, side.facts.code))
    yield side
    working = side.working()
    for done, state in enumerate(working):
        case, started = state.case, time.monotonic()
        progress(Step(side.stage("trying cases"), done, len(working), case.id))
        try:
            if not side.facts.environment.imports.keys() >= set(case.imports):
                side = side.with_facts(_imports(case, server, options))
            trial = again(partial(_trial, case, server, options, library.cases.get(case.id), unmet))
        except WorkerFailed as failure:
            trial = _Trial(failure)
        side = side.with_facts(code.digests(side.build, trial.places, side.facts.code))
        state = state.charged(time.monotonic() - started)
        side = side.with_states([state.after(partial(_tried, trial.outcome, unmet, options))])
        yield side
    for family in check_outputs(side, server, options, progress):
        side = side.with_states(family)
        yield side


def _unmet(
    server: Server, options: Options, path: tuple[Path, ...], requires: tuple[str, ...]
) -> str | None:
    if not requires:
        return None
    with server.bare_child().allow(options.timeout) as child:
        answer = child.ask("loading.unmet", path=list(map(str, path)), requires=requires)
    reason: str | None = answer["reason"]
    return reason


def _required(unmet: _Unmet, state: CaseState) -> CaseState:
    case = state.case
    compiles = case.mode == "cpp" or compiler(case) == "inductor"
    reason = unmet(case.path, (*case.requires, *[_COMPILER] * compiles))
    return state.skipped(reason) if reason else state


def _imports(case: Case, server: Server, options: Options) -> BuildFacts:
    with server.child(case).allow(options.timeout) as child:
        return BuildFacts(Environment(imports=child.ask("describe.imports", imports=case.imports)))


def _tried(
    outcome: Rehearsal | WorkerFailed | Skipped, unmet: _Unmet, options: Options, state: CaseState
) -> CaseState:
    if isinstance(outcome, Skipped):
        return state.skipped(str(outcome))
    if isinstance(outcome, WorkerFailed):
        said = str(outcome)
        if _NO_CUDA.search(said) and (reason := unmet((), ("cuda",))):
            note = make_note("undeclared_cuda", error=last_line(said)[:300])
            return state.skipped(reason).with_notes(note)
        return state.failed(said)
    state = replace(state, rehearsal=outcome).with_notes(*outcome.notes)
    if outcome.noted("device") and not options.times:
        return state.without_notes("device").skipped(make_note("device").text)
    return state


def _trial(
    case: Case, server: Server, options: Options, built: cpp.Built | None, unmet: _Unmet
) -> _Trial:
    with server.child(case) as child:
        since = time.time()
        try:
            found = _run(case, child, server, options, built)
        except Lost:
            raise
        except WorkerFailed as failure:
            if child.alive:
                with contextlib.suppress(WorkerFailed):
                    return _Trial(failure, code.loaded(child.allow(_LISTING_SECONDS), since).places)
            return _Trial(failure)
        places = code.loaded(child, since).places
        try:
            # One that was cut short has not made all that its teardown expects.
            child.finish() if isinstance(found, Rehearsal) else child.close()
        except WorkerFailed as failure:
            return _Trial(failure, places)
    if isinstance(found, Rehearsal):
        return _Trial(_probed(found, server, options), places)
    if found.compiles and (reason := unmet((), (_COMPILER,))):
        return _Trial(Skipped(reason), places)
    second = _trial(found, server, options, built, unmet)
    return _Trial(second.outcome, [*places, *second.places])


def _run(
    case: Case, child: Worker, server: Server, options: Options, built: cpp.Built | None
) -> Rehearsal | Case:
    """The case itself where it has turned out to need more, and must be rehearsed with that."""
    limit = case.timeout or options.timeout

    def compiled(source: Message) -> str:
        return str(child.allow(limit).ask("compiling.compile_case", case=source)["program"])

    program = compiled(for_worker(case) | (built.fields if built else {}))
    request = {
        "program": program,
        "cold": case.cold,
        "counted": options.counts,
        "lazy": () if case.cold else LAZY_MODULES,
        "compiler": case.compiles or case.mode == "compile",
        "variant": case.variant,
    }
    if case.cold and compiler(case) == "inductor":
        # No measured call may be the one that waits for the C++ compiler.
        for counting in [True] * options.counts + [False] * options.times:
            with server.child(case).allow(limit) as first:
                first.ask("modes.inductor.aim", counting=counting)
                first.ask("rehearsal.rehearse", **request)
    found = child.allow(limit).ask("rehearsal.rehearse", **request)
    if "needs" in found:
        return _prepared(case, found["needs"])
    if found["fallback"]:
        raise WorkerFailed(
            f"{found['fallback']}\ntorch.compile gave up recompiling and runs it eagerly, so it "
            "would not be measured as compiled. Remove what changes from call to call"
        )
    keeps_result = built is not None and cpp.check_work(child.allow(limit), built)
    empty = built.empty if built else for_worker(_AWAITS_NOTHING) if found["awaits"] else None
    return Rehearsal(
        case,
        program,
        empty_program=compiled(empty) if empty else "",
        setup_seconds=found["setup_seconds"],
        call_seconds=found["call_seconds"],
        later_seconds=found["later_seconds"],
        recompiles=found["recompiles"],
        keeps_result=keeps_result,
        ops=tuple(found["ops"]),
        notes=tuple(_notes(case, found, options)),
    )


def _prepared(case: Case, needs: Message) -> Case:
    """A parent loads a lazy module or the compiler once for all of its cases."""
    given = [name for name in case.imports if name not in LAZY_MODULES]
    if "compiler" in needs:
        return replace(case, compiles=True, imports=tuple(given))
    if "module" in needs:  # the one that is found second, dynamo, imports the other
        return replace(case, imports=(*given, needs["module"]))
    return replace(case, awaited=True)


def _probed(rehearsal: Rehearsal, server: Server, options: Options) -> Rehearsal | WorkerFailed:
    case, seconds = rehearsal.case, rehearsal.later_seconds
    limit = (case.timeout or options.timeout) + _PROBE_SECONDS + _PROBED_CALLS * seconds
    compiling = rehearsal.recompiles or (case.cold and compiler(case))
    # One call fills a timed block, and few are timed: no period of them would be covered.
    too_slow = not options.counts and (case.cold or seconds > _SLOW_SECONDS)
    if compiling or too_slow or rehearsal.noted("device"):
        return rehearsal

    started: list[Worker] = []

    def start() -> Worker:
        started.append(child := server.child(case).allow(limit))
        if case.teardown and child is not started[0] and started[0].alive:
            started[0].keep(child)
        return child

    try:
        if case.cold:
            behaviour = probing.probe_cold(start, rehearsal.program)
        else:
            behaviour = probing.probe(start, rehearsal.program, counted=options.counts)
    except Lost:
        raise
    except WorkerFailed as failure:
        return failure
    if options.counts and options.engine == "fork" and is_traced_natively(case):
        traces = trace_natively(start, rehearsal.program, behaviour, cold=case.cold)
        rehearsal = replace(rehearsal, traces=traces)
    return replace(rehearsal, behaviour=behaviour, notes=(*rehearsal.notes, *behaviour.notes))


def _notes(case: Case, found: Message, options: Options) -> Iterator[Note]:
    if found["graphs"] == 0 or (case.mode == "compile" and not found["graphs"]):
        yield make_note("not_compiled")
    if found["unstarted"]:
        yield make_note("never_started", what=found["unstarted"])
    yield from (make_note(code, text=text) for code, text in found["notes"].items())
    if found["device"] and options.counts:
        yield make_note("device")
    if found["drift"]:
        yield make_note("drift", drift=found["drift"])
    yield from (make_note(code) for code in ("child_process", "background_thread") if found[code])
