"""Looks at a case call by call: which calls do more, and what they hold, keep and wait for.

These are observations. icount.measure.probing draws the conclusions.
"""

import array
import contextlib
import ctypes
import dis
import gc
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from .. import blas, clocks, devices, needs
from ..channel import Channel, Message
from ..clocks import elapsed, thread_time_ns
from ..compiling import FILENAME
from ..program import Program
from . import counters, inputs, kernel, memory, witness

_MOST_GROWTH = 192 << 20  # a case that keeps or writes its results must not fill the machine
_STALL_SECONDS, _STALL_CALLS, _STALLED_NS = 5.0, 10, 20_000_000
_STRETCHES, _SLEEP_STRETCHES = 3, 5
_COLUMNS = (*kernel.Usage._fields, *memory.Held._fields)
_STRETCH_CALLS, _STRETCH_SECONDS = 256, 0.02
_WATCHED_CALLS = 128  # a progress bar looks at the clock only every so many calls
_PAUSE_SECONDS = 1.05  # progress bars and loggers act once a second, or more often
_SLOWED_READINGS, _SLOWED_SECONDS = 20, 0.005
_QUIET_SECONDS, _NO_WORK_SECONDS = 2.0, 5e-5
_SMALLEST_NORMAL = sys.float_info.min


class _Probe:
    def __init__(self, compiled: str) -> None:
        self.had_torch = "torch" in sys.modules
        self.program = program = Program(compiled)
        witness.pause()
        self.before_each, self.stmt = program.loop("before_each"), program.loop("stmt")
        self._traceable = not (program.compiles or program.loops_natively)
        self._lines = self._frames = 0
        self._call_ns: Callable[[], int] = thread_time_ns
        # How often a pool waits depends on the machine's load.
        if program.threads() > 1 and not program.compiles:
            if torch := sys.modules.get("torch"):
                torch.set_num_threads(1)
            blas.use_threads(1)
        memory.reuse_all_that_glibc_can()
        gc.freeze()
        self.positions: dict[str, object] = {}
        self._last_look = (0, 0)
        self.calls = self.size = 0
        self.reads_clock = False
        self.longest_stretch = _STRETCH_CALLS
        self.restless = False
        """Its threads never come to rest."""
        self.seconds = self.growth = 0.0
        """Of one call, as far as is known."""

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "call":
            if (code := frame.f_code) is _STALL:
                return None
            self._frames += 1
            witness.saw(code)
        self._lines += 1
        return self._trace

    def traced(
        self, profile: Callable[..., object] | None = None, trace: counters.Tracer | None = None
    ) -> tuple[int, int]:
        """One call's lines of Python, which no noise moves, and its processor time."""
        if self.program.has_before_each:
            witness.during(self.before_each, 1)
        self.calls += 1
        self._lines, self._frames, start = 0, 0, self._call_ns()
        if self._traceable:
            sys.setprofile(profile)
            sys.settrace(trace or self._trace)
        try:
            self.stmt(1)
        finally:
            sys.settrace(None)
            sys.setprofile(None)
        return self._lines, self._call_ns() - start

    def wait_for_devices(self) -> None:
        """From now on, if one is started. Else a call's time would be that of queueing its work."""
        if devices.may_be_busy():
            self._call_ns = _ns_after_the_devices

    def run(self, calls: int) -> None:
        self.calls += calls
        for _ in range(calls):
            self.before_each(1)
            self.stmt(1)

    def usage(self, calls: int) -> list[float]:
        """The statement's share of `kernel.usage`."""
        rounds, length = (calls, 1) if self.program.has_before_each else (1, calls)
        self.calls += calls
        total = [0.0] * len(kernel.Usage._fields)
        for _ in range(rounds):
            self.before_each(1)
            before = kernel.usage()
            self.stmt(length)
            after = kernel.usage()
            total = [sum_ + b - a for sum_, a, b in zip(total, before, after, strict=True)]
        return total

    def notice(self, frame: FrameType, event: str, target: object) -> None:
        if event == "c_call" and clocks.is_reader(target):
            self.reads_clock = witness.stage.untracked = True

    def may_branch(self) -> bool:
        """Whether the last traced call ran Python that could take another path next time."""
        code = getattr(self.stmt, "__code__", None)
        steps = dis.get_instructions(code) if code else ()
        return self.program.compiles or self._frames > 1 or any(map(counters.is_branch, steps))

    def watch_for_stalls(self, seconds: float) -> None:
        """Make a call raise that blocks for this long, as on a queue that has run empty."""
        free = signal.getsignal(signal.SIGALRM) == signal.SIG_DFL
        if free and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGALRM, self._end_a_stall)
            signal.setitimer(signal.ITIMER_REAL, seconds, seconds)

    def _end_a_stall(self, number: int, frame: FrameType | None) -> None:
        """It calls no Python, which would be traced as the statement's."""
        waits, busy = self._last_look
        self._last_look = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw, thread_time_ns()
        if self._last_look[0] == waits + 1 and self._last_look[1] < busy + _STALLED_NS:
            while frame:
                if frame.f_code.co_filename == FILENAME:
                    raise TimeoutError
                frame = frame.f_back

    def is_full(self) -> bool:
        return _footprint() - self.size > _MOST_GROWTH

    def let_threads_finish(self) -> None:
        """Work that is still queued for them is not memory that a call keeps."""
        deadline = elapsed() + _QUIET_SECONDS
        while not (self.restless or _other_threads_rest()):
            self.restless = elapsed() > deadline


_STALL = _Probe._end_a_stall.__code__
_probe: _Probe


def begin(request: Message, channel: Channel) -> Message:
    """The set-up and the first call."""
    global _probe
    _probe = probe = _Probe(request["program"])
    namespace = probe.program.namespace
    probe.longest_stretch = request["longest_stretch"] or _STRETCH_CALLS
    if request["still_clock"]:
        clocks.stand_still()
    probe.positions = inputs.positions(namespace, probe.program.names)
    kept = {}
    if not probe.program.has_before_each:
        with contextlib.suppress(Exception):  # the case's mode may allow only its own operators
            kept = inputs.copies(namespace, probe.program.names)
    start = elapsed()
    lines, _ = probe.traced(probe.notice)  # tqdm may not look again for a thousand calls
    probe.watch_for_stalls(max(_STALL_SECONDS, _STALL_CALLS * (elapsed() - start)))
    spent = None
    with contextlib.suppress(Exception):
        spent = inputs.made_easier(kept, namespace, probe.stmt, partial(witness.during, probe.stmt))
    gc.freeze()
    probe.size, witness.stage.calls = _footprint(), 1
    return {"lines": lines, "spent": spent}


def survey(request: Message, channel: Channel) -> Message:
    """The next calls, one by one. A statement that raises has run out of input, and ends it."""
    probe, most = _probe, request["calls"]
    probe.wait_for_devices()
    lines, times = array.array("q", [0]) * most, array.array("q", [0]) * most
    start, size, done, ended = elapsed(), _footprint(), 0, None
    waits, full = kernel.usage().waits, gc.get_stats()[-1]["collections"]
    while done < most and not ended and (done < 2 or elapsed() - start < request["seconds"]):
        try:
            lines[done], times[done] = probe.traced()
        except Exception:
            ended = "input"
            break
        done += 1
        witness.during(gc.collect, 0)
        ended = "room" if probe.is_full() else None
    needs.check_not_late(probe.had_torch)
    if done:
        probe.seconds = (elapsed() - start) / done
        probe.growth = max(probe.growth, (_footprint() - size) / done)
    branches = probe.may_branch()
    witness.stage.calls = probe.calls if branches else None
    return {
        "lines": lines[:done].tolist(),
        "ns": times[:done].tolist(),
        "seconds": probe.seconds * done,
        "waits": kernel.usage().waits - waits,
        "collects_all": gc.get_stats()[-1]["collections"] > full,
        "branches": branches,
        "ended": ended,
    }


def advance(request: Message, channel: Channel) -> None:
    """Go on to the call with this number."""
    probe, deadline = _probe, elapsed() + request["seconds"]
    while probe.calls < request["calls"] and elapsed() < deadline and not probe.is_full():
        probe.run(1)
        gc.collect(0)


def habits(request: Message, channel: Channel) -> Message:
    """What the repeated calls do beside their work."""
    probe, period = _probe, request["period"]
    calls = _stretch(probe, period, _WATCHED_CALLS)
    lines = [probe.traced(probe.notice)[0] for _ in range(calls)]
    flushing = _SMALLEST_NORMAL / 2 == 0
    spent = inputs.exhausted(probe.positions, probe.program)
    return {
        "reads_clock": probe.reads_clock,
        "spent": spent,
        "collects": _gives_the_collector_work(probe, _stretch(probe, period, 16)),
        "needs_flushing": flushing and sorted(_unflushed(probe, calls)) != sorted(lines),
    }


def counted_periods(request: Message, channel: Channel) -> Message:
    """Those that the calls' counters announce."""
    return {"periods": counters.periods(lambda trace: _probe.traced(trace=trace))}


def slowed(request: Message, channel: Channel) -> Message:
    """The lines of some whole periods while time flies, as it does under Valgrind."""
    delays = [_SLOWED_SECONDS] * _SLOWED_READINGS

    def delay(frame: FrameType, event: str, target: object) -> None:
        if event == "c_call" and clocks.is_reader(target) and delays:
            clocks.sleep(delays.pop())

    clocks.sleep(_PAUSE_SECONDS)
    calls = _stretch(_probe, request["period"], _WATCHED_CALLS)
    return {"lines": [_probe.traced(delay)[0] for _ in range(calls)]}


def stretches(request: Message, channel: Channel) -> Message:
    """What a few stretches of whole periods use, and what is held between them."""
    probe = _probe
    witness.stage.listening = False  # what it notes would pass for memory that the calls keep
    calls = _stretch(probe, request["period"], _STRETCH_CALLS)
    width = len(_COLUMNS)
    table = array.array("d", [0]) * width * (_STRETCHES + 2)  # beforehand, or it would be kept
    probe.let_threads_finish()
    elsewhere = _time_of_other_threads()
    gc.enable()
    for row in range(0, len(table), width):  # the first only warms this loop and the collector up
        usage = probe.usage(calls if row else 0)
        probe.let_threads_finish()
        table[row : row + width] = array.array("d", [*usage, *memory.held()])
    gc.disable()
    threaded = len(os.listdir("/proc/self/task")) > 1
    return {
        "calls": calls,
        "races": threaded and _time_of_other_threads() - elsewhere > _NO_WORK_SECONDS,
        "counts_io": kernel.COUNTS_IO,
        **{name: table[width + column :: width].tolist() for column, name in enumerate(_COLUMNS)},
    }


def sleeps(request: Message, channel: Channel) -> Message:
    """How often and how long a call waits for its own timers, in each of a few stretches."""
    calls, found = _stretch(_probe, request["period"], _WATCHED_CALLS), []
    for _ in range(_SLEEP_STRETCHES):
        found.append(watch := kernel.Sleeps())
        for _ in range(calls):
            _probe.traced(watch)
        if not found[0].number:
            break
    return {
        "number": [each.number / calls for each in found],
        "seconds": [each.seconds / calls for each in found],
    }


def peaks(request: Message, channel: Channel) -> Message:
    """The most that any call of a period holds. It spoils the heap, and so comes last."""
    probe = _probe

    def highest(measure: Callable[[Callable[[], object]], Any], calls: int) -> Any:
        found = []
        for _ in range(calls):
            probe.before_each(1)
            probe.let_threads_finish()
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
        marks.append(kernel.usage())
        probe.stmt(1)
        marks.append(kernel.usage())

    peak = memory.native_peak(call)
    used = kernel.Usage(*(b - a for a, b in zip(*marks, strict=True)))
    return {**used._asdict(), "counts_io": kernel.COUNTS_IO, "traced": 0, **peak._asdict()}


def _stretch(probe: _Probe, period: int, most: int) -> int:
    affordable = min(_STRETCH_SECONDS / probe.seconds, _MOST_GROWTH / 32 / max(1, probe.growth))
    return max(1, int(min(most, affordable, probe.longest_stretch)) // period) * period


def _gives_the_collector_work(probe: _Probe, calls: int) -> bool:
    """Whether the calls set off a collection, or pile up objects for a later one."""

    def collections() -> int:
        return sum(generation["collections"] for generation in gc.get_stats())

    witness.during(gc.collect, 2)
    before, young = collections(), array.array("q", [0, 0, 0])
    gc.enable()
    for stretch in range(len(young)):
        probe.run(calls)
        young[stretch] = len(gc.get_objects(0))
    gc.disable()
    return collections() > before or young[0] < young[1] < young[2]


def _unflushed(probe: _Probe, calls: int) -> list[int]:
    """The lines of some calls without flush-to-zero, which Valgrind ignores."""
    libm, modes = ctypes.CDLL("libm.so.6"), ctypes.create_string_buffer(64)
    libm.fegetenv(modes)
    libm.fesetenv(ctypes.c_void_p(-1))  # FE_DFL_ENV
    lines = [probe.traced()[0] for _ in range(calls)]
    libm.fesetenv(modes)
    return lines


def _ns_after_the_devices() -> int:
    devices.synchronise()
    return int(1e9 * elapsed())


def _other_threads_rest() -> bool:
    if not (others := set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}):
        return True
    before = _time_of_other_threads()
    clocks.sleep(0.002)
    try:
        for id in others:
            with open(f"/proc/self/task/{id}/stat", "rb") as state:
                if b") R " in state.read():
                    return False
    except OSError:  # one has just ended
        return False
    return _time_of_other_threads() - before < _NO_WORK_SECONDS


def _time_of_other_threads() -> float:
    return clocks.process_time() - thread_time_ns() / 1e9


def _footprint() -> int:
    """The most bytes that the process has held, and those that it has put on a disk."""
    used = resource.getrusage(resource.RUSAGE_SELF)
    return 1024 * used.ru_maxrss + 512 * used.ru_oublock
