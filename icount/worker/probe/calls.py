"""Looks at a case call by call: which calls do more, and what they hold, keep and wait for.

These are observations. icount.measure.probing draws the conclusions.
"""

import array
import contextlib
import gc
import os
import resource
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from .. import blas, clocks
from ..channel import Channel, Message
from ..clocks import elapsed, thread_time_ns
from ..program import Program
from . import inputs, memory

_MOST_GROWTH = 128 << 20  # a case that keeps its results must not fill the machine
_STRETCHES = 3
_STRETCH_CALLS, _STRETCH_SECONDS = 256, 0.02
_PAUSE_SECONDS = 1.05  # progress bars and loggers act once a second, or more often
_SLOWED_READINGS, _SLOWED_SECONDS = 20, 0.005
_QUIET_SECONDS, _NO_WORK_SECONDS = 2.0, 5e-5
_SMALLEST_NORMAL = sys.float_info.min


class _Probe:
    def __init__(self, compiled: str) -> None:
        self.program = program = Program(compiled)
        self.before_each, self.stmt = program.loop("before_each"), program.loop("stmt")
        self._traceable = not (program.compiles or program.loops_natively)
        self._lines = 0
        if torch.get_num_threads() > 1 and not program.compiles:
            torch.set_num_threads(1)  # how often a pool waits depends on the machine's load
            blas.use_threads(1)
        memory.reuse_all_that_glibc_can()
        gc.freeze()
        self.positions: dict[str, object] = {}
        self.seconds = self.growth = 0.0
        """Of one call, as far as is known."""

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        self._lines += 1
        return self._trace

    def traced(self, profile: Callable[..., object] | None = None) -> tuple[int, int]:
        """One call's lines of Python, which no noise moves, and its processor time."""
        self.before_each(1)
        self._lines, start = 0, thread_time_ns()
        if self._traceable:
            sys.setprofile(profile)
            sys.settrace(self._trace)
        try:
            self.stmt(1)
        finally:
            sys.settrace(None)
            sys.setprofile(None)
        return self._lines, thread_time_ns() - start

    def run(self, calls: int) -> None:
        for _ in range(calls):
            self.before_each(1)
            self.stmt(1)

    def usage(self, calls: int) -> list[float]:
        """The statement's waits, page faults, and seconds on the processor and blocked."""
        rounds, length = (calls, 1) if self.program.has_before_each else (1, calls)
        total = [0.0] * 4
        for _ in range(rounds):
            self.before_each(1)
            before = _usage()
            self.stmt(length)
            total = [sum_ + b - a for sum_, a, b in zip(total, before, _usage(), strict=True)]
        return total


_probe: _Probe


def begin(request: Message, channel: Channel) -> Message:
    """The set-up and the first call."""
    global _probe
    _probe = probe = _Probe(request["program"])
    namespace = probe.program.namespace
    if request["still_clock"]:
        clocks.stand_still()
    probe.positions = inputs.positions(namespace)
    kept = {} if probe.program.has_before_each else inputs.copies(namespace, probe.program.names)
    lines, _ = probe.traced()
    spent = None
    with contextlib.suppress(Exception):
        spent = inputs.made_easier(kept, namespace, probe.stmt)
    gc.freeze()
    return {"lines": lines, "spent": spent}


def survey(request: Message, channel: Channel) -> Message:
    """The next calls, one by one. A statement that raises has run out of input, and ends it."""
    probe, most = _probe, request["calls"]
    lines, times = array.array("q", [0]) * most, array.array("q", [0]) * most
    start, size, done, ended = elapsed(), _largest_size(), 0, False
    waits, full = _usage()[0], gc.get_stats()[-1]["collections"]
    while done < most and not ended and (done < 2 or elapsed() - start < request["seconds"]):
        try:
            lines[done], times[done] = probe.traced()
        except Exception:
            ended = True
            break
        done += 1
        gc.collect(0)
        ended = _largest_size() - size > _MOST_GROWTH
    if done:
        probe.seconds = (elapsed() - start) / done
        probe.growth = max(probe.growth, (_largest_size() - size) / done)
    found: Message = {"lines": lines[:done].tolist(), "ns": times[:done].tolist()}
    found["collects_all"] = gc.get_stats()[-1]["collections"] > full
    return {**found, "ended": ended, "waits": _usage()[0] - waits}


def habits(request: Message, channel: Channel) -> Message:
    """What the repeated calls do beside their work."""
    probe, period = _probe, request["period"]
    readings: list[object] = []

    def notice(frame: FrameType, event: str, target: object) -> None:
        if event == "c_call" and id(target) in clocks.READERS and not readings:
            readings.append(target)

    lines, _ = probe.traced(notice)
    spent = inputs.exhausted(
        probe.positions, probe.program.namespace, probe.before_each, probe.stmt
    )
    return {
        "reads_clock": bool(readings),
        "spent": spent,
        "collects": _gives_the_collector_work(probe, _stretch(probe, period, 16)),
        "needs_flushing": _SMALLEST_NORMAL / 2 == 0 and _unflushed(probe) != lines,
    }


def slowed(request: Message, channel: Channel) -> Message:
    """The lines of one call while time flies, as it does under Valgrind."""
    delays = [_SLOWED_SECONDS] * _SLOWED_READINGS

    def delay(frame: FrameType, event: str, target: object) -> None:
        if event == "c_call" and id(target) in clocks.READERS and delays:
            clocks.sleep(delays.pop())

    clocks.sleep(_PAUSE_SECONDS)
    return {"lines": _probe.traced(delay)[0]}


def stretches(request: Message, channel: Channel) -> Message:
    """What a few stretches of whole periods use, and what is held between them."""
    probe = _probe
    calls = _stretch(probe, request["period"], _STRETCH_CALLS)
    # Made beforehand, so that they do not count as kept.
    table = array.array("d", [0]) * 6 * (_STRETCHES + 2)
    _let_threads_finish()
    elsewhere = _time_of_other_threads()
    gc.enable()
    for row in range(0, len(table), 6):  # the first rows only warm this loop and the collector up
        usage = probe.usage(calls if row else 0)
        _let_threads_finish()
        table[row : row + 6] = array.array("d", [*usage, *memory.held()])
    gc.disable()
    names = ("waits", "faults", "busy", "blocked", "allocated", "resident")
    threaded = len(os.listdir("/proc/self/task")) > 1
    return {
        "calls": calls,
        "races": threaded and _time_of_other_threads() - elsewhere > _NO_WORK_SECONDS,
        **{name: table[6 + column :: 6].tolist() for column, name in enumerate(names)},
    }


def peaks(request: Message, channel: Channel) -> Message:
    """The most that any call of a period holds. It spoils the heap, and so comes last."""
    probe = _probe

    def highest(measure: Callable[[Callable[[], object]], Any], calls: int) -> Any:
        found = []
        for _ in range(calls):
            probe.before_each(1)
            _let_threads_finish()
            gc.collect()
            found.append(measure(partial(probe.stmt, 1)))
        return max(found)

    traced = highest(memory.traced_peak, request["period"])
    highest(memory.native_peak, 1)  # what a call replaces is then mapped too
    native = highest(memory.native_peak, request["period"])
    return {"traced": traced, **native._asdict()}


def first_call(request: Message, channel: Channel) -> Message:
    """For a `cold` case, which has no other."""
    probe = _Probe(request["program"])
    probe.before_each(1)
    marks = []

    def call() -> None:
        marks.append(_usage())
        probe.stmt(1)
        marks.append(_usage())

    peak = memory.native_peak(call)
    waits, _, busy, blocked = (b - a for a, b in zip(*marks, strict=True))
    return {"waits": waits, "busy": busy, "blocked": blocked, "traced": 0, **peak._asdict()}


def _stretch(probe: _Probe, period: int, most: int) -> int:
    affordable = min(_STRETCH_SECONDS / probe.seconds, _MOST_GROWTH / 8 / max(1, probe.growth))
    return max(1, int(min(most, affordable)) // period) * period


def _gives_the_collector_work(probe: _Probe, calls: int) -> bool:
    """Whether the calls set off a collection, or pile up objects for a later one."""

    def collections() -> int:
        return sum(generation["collections"] for generation in gc.get_stats())

    gc.collect()
    before, young = collections(), array.array("q", [0, 0, 0])
    gc.enable()
    for stretch in range(len(young)):
        probe.run(calls)
        young[stretch] = len(gc.get_objects(0))
    gc.disable()
    return collections() > before or young[0] < young[1] < young[2]


def _unflushed(probe: _Probe) -> int:
    """The lines of a call without flush-to-zero, which Valgrind ignores."""
    torch.set_flush_denormal(False)
    lines, _ = probe.traced()
    torch.set_flush_denormal(True)
    return lines


def _let_threads_finish() -> None:
    """Work that is still queued for them is not memory that a call keeps."""
    deadline, own = elapsed() + _QUIET_SECONDS, str(threading.get_native_id())
    while (others := set(os.listdir("/proc/self/task")) - {own}) and elapsed() < deadline:
        before = _time_of_other_threads()
        clocks.sleep(0.002)
        with contextlib.suppress(OSError):
            states = {Path(f"/proc/self/task/{id}/stat").read_bytes() for id in others}
            runnable = any(b") R " in state for state in states)
            if not runnable and _time_of_other_threads() - before < _NO_WORK_SECONDS:
                return


def _time_of_other_threads() -> float:
    return clocks.process_time() - thread_time_ns() / 1e9


def _usage() -> tuple[float, ...]:
    try:
        with open("/proc/thread-self/schedstat", "rb", buffering=0) as file:
            queued = int(file.read(100).split()[1]) / 1e9
    except OSError:
        queued = 0.0
    busy = thread_time_ns() / 1e9
    waits = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    return waits, faults, busy, elapsed() - busy - queued


def _largest_size() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
