"""Runs a case natively before it is measured: faults show at once, and so does drift."""

import faulthandler
import os
import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import torch

from . import blas, devices, drift
from .callgrind import op_stubs
from .channel import Channel, Message
from .program import Loop, Program

_STRETCH_CALLS = 64
_STRETCH_SECONDS = 0.005
# A statement slower than this is repeated too few times for its values to get anywhere.
_SLOW_SECONDS = 0.5


def rehearse(request: Message, channel: Channel) -> Message:
    faulthandler.enable()
    lazy = [name for name in request.get("lazy", ()) if name not in sys.modules]
    started = time.process_time()
    program = Program(request["program"])
    setup_seconds = time.process_time() - started
    inputs = [name for name in program.namespace if not name.startswith(("__", "_icount_"))]
    loop = program.loop("both")
    others = _other_processes()
    loop(1)
    call_seconds = time.process_time() - started - setup_seconds
    drifts, ops = None, []
    if not request["cold"]:
        others = _other_processes()  # what only the first call starts is never measured
        drifts = _drift(loop, partial(drift.snapshot, program.namespace, inputs))
        if request["counted"]:
            ops = op_stubs.called_by(partial(loop, 1))
    threads = torch.get_num_threads()
    if threads > 1:
        blas.end_pools()
    pools = 2 if request.get("variant") else 1  # another library has one beside torch's
    return {
        "setup_seconds": setup_seconds,
        "call_seconds": call_seconds,
        "drift": drifts,
        "ops": ops,
        "imported": [name for name in lazy if name in sys.modules],
        "device": devices.in_use(),
        "background_thread": len(os.listdir("/proc/self/task")) > 1 + pools * (threads - 1),
        "child_process": _other_processes() != others,
        "notes": getattr(sys.modules.get(f"{__package__}.tvmscript"), "NOTES", {}),
    }


def _drift(loop: Loop, snapshot: Callable[[], drift.Snapshot]) -> str | None:
    """Growth shows in single calls, before it can fill the memory; decay needs longer stretches."""
    snapshots = [snapshot()]
    for _ in range(2):
        start = time.perf_counter()
        loop(1)
        seconds = time.perf_counter() - start
        snapshots.append(snapshot())
    found = drift.growth(snapshots)
    if found or seconds > _SLOW_SECONDS:
        return found
    calls = max(1, min(_STRETCH_CALLS, int(_STRETCH_SECONDS / seconds)))
    del snapshots[:-1]
    for _ in range(3):
        loop(calls)
        snapshots.append(snapshot())
    return drift.growth(snapshots) or drift.decay(snapshots, calls)


def _other_processes() -> object:
    """A value that changes whenever a process that the case started does any work."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return ended, {}
    time.sleep(0.05)  # let one that was just handed work get to it
    living = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            with open(f"/proc/{pid}/stat") as stat:
                parent, group = map(int, stat.read().rpartition(")")[2].split()[1:3])
            if pid != os.getpid() and os.getpid() in (parent, group):
                # The CPU clock of another process, as clock_getcpuclockid(3) builds it.
                living[pid] = time.clock_gettime_ns(~pid << 3 | 2)
        except OSError:
            continue
    return ended, living
