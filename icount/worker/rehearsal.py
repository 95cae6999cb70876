"""Runs a case natively before it is measured: faults show at once, and so does drift."""

import faulthandler
import gc
import inspect
import os
import resource
import sys
import warnings
from collections.abc import Callable
from functools import partial

from . import blas, clocks, devices, drift
from .callgrind import op_stubs
from .channel import Channel, Message
from .modes import inductor
from .needs import TORCH, Needs
from .program import Loop, Program

_MOST_PARTS = 16
_STRETCH_CALLS = 64
_STRETCH_SECONDS = 0.005
# A statement slower than this is repeated too few times for its values to get anywhere.
_SLOW_SECONDS = 0.5


def rehearse(request: Message, channel: Channel) -> Message:
    """What the case is like, or under `needs` what must change before that can be told."""
    faulthandler.enable(2)  # a test may have replaced `sys.stderr`
    has_compiler = request.get("compiler", True)
    found: Message = {}
    with Needs(request.get("lazy", []), has_compiler) as needs:
        found = _rehearse(request)
    if not has_compiler and inductor.has_run():  # its `imports` hold a compiled function
        needs.found["compiler"] = True
    return {"needs": needs.found} if needs.found else found


def _rehearse(request: Message) -> Message:
    fallbacks = inductor.Fallbacks()
    started = clocks.process_time()
    program = Program(request["program"])
    setup_seconds = clocks.process_time() - started
    inputs = [name for name in program.namespace if not name.startswith(("__", "_icount_"))]
    loop = program.loop("both")

    others, modules = _other_processes(), len(sys.modules)
    with warnings.catch_warnings(record=True) as warned:
        warnings.filterwarnings("always", "coroutine .* was never awaited")
        result = program.result()
        call_seconds = clocks.process_time() - started - setup_seconds
        if inspect.isawaitable(result) and not _is_an_input(result, program.namespace, inputs):
            return {"needs": {"await": True}}
        # What an import costs depends on what is loaded, which must be alike on both sides.
        if request["cold"] and len(sys.modules) > modules and TORCH and "torch" not in sys.modules:
            return {"needs": {"torch": True}}
        unstarted = _unstarted(result, program.namespace, inputs)
        del result
    if any("never awaited" in str(each.message) for each in warned):
        unstarted = "a coroutine that nothing awaits"

    drifts, ops, recompiles, later_seconds = None, [], False, call_seconds
    if not request["cold"]:
        recompiles = program.compiles and inductor.keeps_compiling(loop)
        others = _other_processes()  # what only the first call starts is never measured
        drifts, later_seconds = _drift(loop, partial(drift.snapshot, program.namespace, inputs))
        if request["counted"]:
            ops = op_stubs.called_by(partial(loop, 1))
    threads = program.threads()
    if threads > 1:
        blas.end_pools()
    pools = 2 if request.get("variant") else 1  # another library has one beside torch's
    return {
        "setup_seconds": setup_seconds,
        "call_seconds": call_seconds,
        "drift": drifts,
        "ops": ops,
        "later_seconds": later_seconds,
        "awaits": program.awaits,
        "unstarted": unstarted,
        "recompiles": recompiles,
        "fallback": fallbacks.first,
        "graphs": inductor.graphs() if inductor.has_run() else None,
        "device": devices.in_use(),
        "on_a_device": devices.may_be_busy(),
        "background_thread": len(os.listdir("/proc/self/task")) > 1 + pools * (threads - 1),
        "child_process": _other_processes() != others,
        "notes": getattr(sys.modules.get(f"{__package__}.tvmscript"), "NOTES", {}),
    }


def _is_an_input(value: object, namespace: dict[str, object], inputs: list[str]) -> bool:
    return any(value is namespace.get(name) for name in inputs)


def _unstarted(
    result: object, namespace: dict[str, object], inputs: list[str], depth: int = 3
) -> str | None:
    """What the statement made that would do its work only if something ran it."""
    if _is_an_input(result, namespace, inputs):
        return None
    if inspect.isgenerator(result):
        fresh = inspect.getgeneratorstate(result) == inspect.GEN_CREATED
        return "a generator that nothing starts" if fresh else None
    if inspect.isasyncgen(result) or type(result) in (map, filter):
        return "an iterator that nothing runs"
    wraps = type(result) in (list, tuple, zip, enumerate) or type(result).__module__ == "itertools"
    parts = gc.get_referents(result)[:_MOST_PARTS] if wraps and depth else []
    return next(filter(None, (_unstarted(p, namespace, inputs, depth - 1) for p in parts)), None)


def _drift(loop: Loop, snapshot: Callable[[], drift.Snapshot]) -> tuple[str | None, float]:
    """Any drift, and the seconds of a call.

    Growth shows in single calls, before it can fill the memory; decay needs longer stretches.
    """
    snapshots = [snapshot()]
    for _ in range(2):
        devices.synchronise()
        start = clocks.perf_counter()
        loop(1)
        devices.synchronise()
        seconds = clocks.perf_counter() - start
        snapshots.append(snapshot())
    found = drift.growth(snapshots)
    if found or seconds > _SLOW_SECONDS:
        return found, seconds
    calls = max(1, min(_STRETCH_CALLS, int(_STRETCH_SECONDS / seconds)))
    del snapshots[:-1]
    for _ in range(3):
        loop(calls)
        snapshots.append(snapshot())
    return drift.growth(snapshots) or drift.decay(snapshots, calls), seconds


def _other_processes() -> object:
    """A value that changes whenever a process that the case started does any work."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return ended, {}
    clocks.sleep(0.05)  # let one that was just handed work get to it
    living = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            with open(f"/proc/{pid}/stat") as stat:
                parent, group = map(int, stat.read().rpartition(")")[2].split()[1:3])
            if pid != os.getpid() and os.getpid() in (parent, group):
                # The CPU clock of another process, as clock_getcpuclockid(3) builds it.
                living[pid] = clocks.clock_gettime_ns(~pid << 3 | 2)
        except OSError:
            continue
    return ended, living
