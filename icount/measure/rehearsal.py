"""Runs every case once without Valgrind: a fault shows in seconds, with a plain traceback."""

import contextlib
import re
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from icount.measure import code, cpp, jobs, probing
from icount.measure.build import Build
from icount.measure.native import NO_TORCH, await_root, follow, no_torch, packages_of, with_origins
from icount.measure.options import Options, Progress, Step
from icount.measure.outputs import check_outputs
from icount.measure.processes.server import LAZY_MODULES, Server, again
from icount.measure.processes.worker import Lost, Message, TimedOut, Worker, WorkerFailed
from icount.measure.python.recording import dispensable, is_traced_natively, trace_natively
from icount.measure.reuse.evidence import Testimony, packed
from icount.measure.reuse.reusing import is_reusable
from icount.measure.side import CaseState, Rehearsal, Side, Skipped
from icount.measure.source import as_tried, compiler, for_worker, untried, uses_torch
from icount.results.notes import make_note
from icount.results.run import Note, last_line
from icount.suite.case import Case, Snippet

_LISTING_SECONDS = 10
_PROBE_SECONDS, _PROBED_CALLS = 120, 50  # beyond the case's own limit
_SLOW_SECONDS, _REHEARSED_CALLS = 1.0, 3
_AWAITS_NOTHING = Case("", Path(), Snippet("if False: await None", 1), "")
_CALLS_NOTHING = Case("", Path(), Snippet("f()", 1), "", setup=(Snippet("def f(): pass", 1),))
_COMPILER = "c++"  # a requirement that only icount can state
_NO_CUDA = re.compile(
    "not compiled with CUDA|No CUDA GPUs|no NVIDIA driver|no CUDA-capable device"
    "|support for cuda devices|without ATen_cuda|with arguments from the 'CUDA' backend"
)
# As from an extension that is linked against torch, and leaves importing that to its user.
_TAKES_TORCH_FOR_GRANTED = re.compile(r"lib(torch|c10)|undefined symbol|KeyError: 'torch'")
_OF_TORCH = re.compile(r"cuda$|torch\b")
_WAYS_OF_CALLING = ("renewed", "once")
"""What a benchmark of pytest's or asv's can need if it cannot just be repeated. Each has a note."""

_Unmet = Callable[[tuple[Path, ...], tuple[str, ...]], str | None]
"""Given `path` and `requires`, why this build does not meet them."""


class _Trial(NamedTuple):
    case: Case
    """With what it has turned out to need."""
    outcome: Rehearsal | WorkerFailed | Skipped | Note | None
    """None where it must be tried again with that. A note skips it, and says why."""
    places: Sequence[str] = ()
    """The code that the case loaded, even if it failed: the mend may be an edit of that code."""
    reports: Sequence[Message] = ()
    seconds: float = 0.0
    """Of one that ran a benchmark to its end."""


def rehearse(
    side: Side, server: Server, options: Options, progress: Progress
) -> Generator[Side, None, None]:
    """The side, again whenever more is known of it. In the last, each working case is rehearsed."""
    unmet = cache(partial(_unmet, server, options))
    if server.expects_torch() and server.has_torch():
        await_root(side.build, server, torch=True)
    side = side.with_states(
        s.after(partial(_required, unmet, server)) for s in side.states.values()
    )
    yield side
    library = cpp.build(side, server, progress)
    side = side.with_states(side.states[id].failed(why) for id, why in library.failures.items())
    side = side.with_facts(code.digests(side.build, library.headers, side.facts.code))
    yield side
    working = to_try(side, options)
    for done, state in enumerate(working):
        case, started = state.case, time.monotonic()
        progress(Step(side.stage("trying cases"), done, len(working), case.id))
        built = library.cases.get(case.id)
        trial = _with_what_it_needs(side.build, server.placed(case), server, options, built, unmet)
        side = with_origins(side, trial.case, packages_of(case, trial.case), server, options)
        side = side.with_facts(code.digests(side.build, trial.places, side.facts.code))
        state = state.charged(time.monotonic() - started)
        side = side.with_states([state.after(partial(_tried, trial, unmet, options))])
        yield side
    probed = partial(_after_its_probe, side.build, server, options, library, unmet)
    tasks = [
        (partial(state.after, probed), state.rehearsal.alone)
        for each in working
        if (state := side.states[each.case.id]).ok and state.rehearsal
        if options.times or not state.reused
    ]
    with contextlib.closing(jobs.done(tasks, options)) as finished:
        for done, state in enumerate(finished, 1):
            progress(Step(side.stage("probing cases"), done, len(tasks), state.case.id))
            yield (side := side.with_states([state]))
    faults = [state.reason or "" for state in side.states.values() if state.status == "failed"]
    if faults and not side.working() and all(NO_TORCH in f for f in faults):
        raise no_torch(side.build)
    for family in check_outputs(side, server, options, progress):
        side = side.with_states(family)
        yield side


def to_try(side: Side, options: Options) -> list[CaseState]:
    """A case whose counts are reused is run only to time it, or to check its output."""
    every = options.times or options.engine != "fork"
    return [s for s in side.working() if every or s.case.same_output or not s.reused]


def _unmet(
    server: Server, options: Options, path: tuple[Path, ...], requires: tuple[str, ...]
) -> str | None:
    if not requires:
        return None
    wanted = server.expects_torch() or any(map(_OF_TORCH.match, requires))
    with server.bare_child(wanted and server.has_torch()).allow(options.timeout) as child:
        answer = child.ask("loading.unmet", path=list(map(str, path)), requires=requires)
    reason: str | None = answer["reason"]
    return reason


def _required(unmet: _Unmet, server: Server, state: CaseState) -> CaseState:
    case = state.case
    if case.unusable:
        return replace(state, status=case.unusable[0], reason=case.unusable[1])
    compiles = case.mode == "cpp" or compiler(case) == "inductor"
    reason = unmet(case.path, (*case.requires, *[_COMPILER] * compiles))
    if reason:
        return state.skipped(reason)
    return state.failed(NO_TORCH) if uses_torch(case) and not server.has_torch() else state


def _tried(trial: _Trial, unmet: _Unmet, options: Options, state: CaseState) -> CaseState:
    outcome = trial.outcome
    assert outcome is not None
    if isinstance(outcome, Skipped):
        return state.skipped(str(outcome))
    if isinstance(outcome, Note):
        return state.skipped(outcome.text).with_notes(outcome)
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


def _with_what_it_needs(
    build: Build,
    case: Case,
    server: Server,
    options: Options,
    built: cpp.Built | None,
    unmet: _Unmet,
) -> _Trial:
    """Each trial that shows a need is followed by one in a parent that meets it."""
    places: list[str] = []
    reports: list[Message] = []
    once, limit = 0.0, case.timeout or options.timeout
    while True:
        if uses_torch(case):
            await_root(build, server, torch=True)
        try:
            trial = again(partial(_trial, case, server, options, built, unmet))
        except WorkerFailed as failure:
            trial = _Trial(case, failure)
        places += trial.places
        reports += trial.reports
        if trial.outcome is None:
            case, once = trial.case, max(once, trial.seconds)
        elif isinstance(trial.outcome, TimedOut) and case.host and once * _REHEARSED_CALLS > limit:
            slow = make_note("too_slow", seconds=f"{once:.3g}", limit=f"{limit:.3g}")
            return _Trial(case, slow, places)
        elif isinstance(trial.outcome, WorkerFailed) and lacked_torch(case, server, trial.outcome):
            case = replace(case, library="torch")
        else:
            break
    if not (reports and all(reports)):
        return trial._replace(places=places)
    for seen in (Testimony.of(reports), *server.observed(case)[1:]):
        places += code.data_among(seen.opened, seen.since)
    if isinstance(outcome := trial.outcome, Rehearsal):
        last = reports[-1]
        large = jobs.is_large(last["size"], options)
        shares = last["shares"] or outcome.noted("child_process", "background_thread")
        outcome = replace(
            outcome,
            places=list(map(sys.intern, places)),
            reports=list(map(packed, reports)),
            alone=shares or outcome.on_a_device or case.threads > 1 or large,
        )
    return _Trial(case, outcome, places)


def lacked_torch(case: Case, server: Server, failure: object) -> bool:
    """Whether the case has failed as one does that needs torch loaded, and never imports it."""
    said = last_line(str(failure))
    return (
        not uses_torch(case) and bool(_TAKES_TORCH_FOR_GRANTED.search(said)) and server.has_torch()
    )


def _trial(
    case: Case, server: Server, options: Options, built: cpp.Built | None, unmet: _Unmet
) -> _Trial:
    with server.child(case) as child:
        since = time.time()
        try:
            # Only a benchmark's first trial runs it to its end, and that one is not timed.
            whole = bool(case.host) and "names" not in case.entry
            follow(child, functions=whole and options.counts)
            found = _run(case, child, server, options, built)
            seconds = (time.time() - since) * whole
        except Lost:
            raise
        except WorkerFailed as failure:
            if child.alive:
                with contextlib.suppress(WorkerFailed):
                    places = code.places(child.allow(_LISTING_SECONDS), since)
                    return _Trial(case, failure, places)
            return _Trial(case, failure)
        places = code.places(child, since)
        try:
            # One that was cut short has not made all that its teardown expects.
            child.finish() if isinstance(found, Rehearsal) else child.close()
        except WorkerFailed as failure:
            return _Trial(case, failure, places)
    if isinstance(found, Rehearsal):
        return _Trial(case, found, places, [child.report])
    if found.unusable:
        return _Trial(case, Skipped(found.unusable[1]), places)
    if found.compiles and (reason := unmet((), (_COMPILER,))):
        return _Trial(case, Skipped(reason), places)
    return _Trial(found, None, places, [child.report], seconds)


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
        "lazy": (() if case.cold else LAZY_MODULES) if uses_torch(case) else ("numpy",),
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
    idle = _AWAITS_NOTHING if found["awaits"] else case.entry.get("wraps") and _CALLS_NOTHING
    empty = built.empty if built else idle and for_worker(idle)
    return Rehearsal(
        case,
        program,
        empty_program=compiled(empty) if empty else "",
        setup_seconds=found["setup_seconds"],
        call_seconds=found["call_seconds"],
        later_seconds=found["later_seconds"],
        recompiles=found["recompiles"],
        keeps_result=keeps_result,
        on_a_device=found["on_a_device"],
        ops=tuple(found["ops"]),
        notes=tuple(_notes(case, found, options)),
    )


def _prepared(case: Case, needs: Message) -> Case:
    """A parent loads a library, a lazy module or the compiler once for all of its cases."""
    given = [name for name in case.imports if name not in LAZY_MODULES]
    if "skip" in needs:
        return replace(case, unusable=("skipped", needs["skip"]))
    if needs.keys() & {"call", "script", *_WAYS_OF_CALLING}:
        return as_tried(case, needs)
    if "torch" in needs:
        return replace(case, library="torch")
    if "numpy" in needs:  # also so that its generator is seeded before the set-up
        return replace(case, library="numpy")
    if "compiler" in needs:
        return replace(case, compiles=True, imports=tuple(given))
    if lazy := next((name for name in LAZY_MODULES if name in needs), None):
        return replace(case, imports=(*given, lazy))  # the first, dynamo, imports the other
    return replace(case, awaited=True)


def _after_its_probe(
    build: Build,
    server: Server,
    options: Options,
    library: cpp.Library,
    unmet: _Unmet,
    state: CaseState,
) -> CaseState:
    assert state.rehearsal
    case = state.rehearsal.case
    if state.counts or state.rehearsal.noted("device"):
        options = replace(options, measure="time", simulate=False)
    try:
        rehearsal = again(partial(_probed, state.rehearsal, server, options))
    except WorkerFailed as failure:
        if not lacked_torch(case, server, failure):
            return _tried(_Trial(case, failure), unmet, options, state)
        case = untried(replace(case, library="torch"))
    else:
        spent = rehearsal.behaviour.runs_out or rehearsal.noted("spent_input")
        if not (spent and (fallback := case.entry.get("fallback"))):
            return replace(state, rehearsal=rehearsal).with_notes(*rehearsal.notes)
        case = as_tried(case, {fallback: True})
    trial = _with_what_it_needs(build, case, server, options, library.cases.get(case.id), unmet)
    state = _tried(trial, unmet, options, state.without_notes("drift"))
    return _after_its_probe(build, server, options, library, unmet, state) if state.ok else state


def _probed(rehearsal: Rehearsal, server: Server, options: Options) -> Rehearsal:
    case, seconds = rehearsal.case, rehearsal.later_seconds
    limit = (case.timeout or options.timeout) + _PROBE_SECONDS + _PROBED_CALLS * seconds
    compiling = rehearsal.recompiles or (case.cold and compiler(case))
    # One call fills a timed block, and few are timed: no period of them would be covered.
    too_slow = not options.counts and (case.cold or seconds > _SLOW_SECONDS)
    if compiling or too_slow:
        return rehearsal

    started: list[Worker] = []

    def start() -> Worker:
        started.append(child := server.child(case).allow(limit))
        if (case.teardown or case.host) and child is not started[0] and started[0].alive:
            started[0].keep(child)
        return follow(child, functions=True) if follows and child is started[0] else child

    traced = options.counts and options.engine == "fork" and is_traced_natively(case)
    follows = traced and is_reusable(case)
    if case.cold and follows:
        with dispensable(), start() as child:
            probing.begin(child, rehearsal.program)
    if case.cold:
        behaviour = probing.probe_cold(start, rehearsal.program)
    else:
        behaviour = probing.probe(start, rehearsal.program, counted=options.counts)
    if traced:
        traces = trace_natively(start, rehearsal.program, behaviour, cold=case.cold)
        rehearsal = replace(rehearsal, traces=traces)
    if follows and rehearsal.reports and (report := started[0].report):
        rehearsal = replace(rehearsal, reports=[*rehearsal.reports, packed(report)], followed=True)
    return replace(rehearsal, behaviour=behaviour, notes=(*rehearsal.notes, *behaviour.notes))


def _notes(case: Case, found: Message, options: Options) -> Iterator[Note]:
    if found["graphs"] == 0 or (case.mode == "compile" and not found["graphs"]):
        yield make_note("not_compiled")
    yield from (make_note(code) for code in _WAYS_OF_CALLING if code in case.entry)
    if found["unstarted"]:
        yield make_note("never_started", what=found["unstarted"])
    yield from (make_note(code, text=text) for code, text in found["notes"].items())
    if found["device"] and options.counts:
        yield make_note("device")
    if found["drift"]:
        yield make_note("drift", drift=found["drift"])
    yield from (make_note(code) for code in ("child_process", "background_thread") if found[code])
