"""Times a case, one block at a time, as the supervisor orders. torch's Timer times torch's."""

import gc
import itertools
import math
import os
import sys
import time
import types
from collections.abc import Callable
from typing import Any

from . import devices, pinning
from .channel import Channel, Message
from .clocks import perf_counter
from .program import Program, collecting

if _WITH_TORCH := "torch" in sys.modules:
    from torch.utils import benchmark

# Short, so that adjacent blocks see the same machine and most escape a competing process.
_BLOCK_SECONDS = 0.0003
_DEVICE_BLOCK_SECONDS = 0.003  # a device idles while a block's first work is on its way
_WARM_UP_BLOCKS = 4
_SLOW_SECONDS = 0.1  # longer than an interruption lasts
# Timer.timeit makes two calls of its own first: worth it only in a block of many.
_MANY_CALLS = 20
# A call shorter than this is slowed by what the other side left in the caches.
_FEELS_COLD_CACHES = 0.002
_NATIVE_LOOP_SECONDS = 1e-9


class _Stopwatch:
    """What Timer drives in place of timeit.Timer, which cannot leave `before_each` out."""

    def __init__(self, globals: dict[str, Any], timer: Callable[[], float], **_: object) -> None:
        program: Program = globals["program"]
        self._clock = timer
        self._before_each = None
        # A loop that reads the clock itself also leaves out the start of an event loop.
        self._clocked = program.has_before_each or program.awaits
        self._loop = program.loop("clocked", timer) if self._clocked else program.loop("stmt")
        if globals["collects"]:  # else a collection falls into a rare block, which no median sees
            self._clocked, self._loop = False, collecting(program.loop("stmt"))
            if program.has_before_each:
                self._before_each = collecting(program.loop("before_each"))

    def timeit(self, number: int) -> float:
        gc.enable()
        if self._clocked:
            return float(self._loop(number))
        if self._before_each is None:
            return self._time(number)
        total = 0.0
        for _ in range(number):
            self._before_each(1)
            total += self._time(1)
        return total

    def _time(self, calls: int) -> float:
        start = self._clock()
        self._loop(calls)
        return self._clock() - start


class _Timer:
    def __init__(self, program: Program, collects: bool, on_a_device: bool) -> None:
        # Looking for devices at every reading is slow beside a small case on the CPU.
        self.clock = _device_clock() if on_a_device else perf_counter
        self.block_seconds = _DEVICE_BLOCK_SECONDS if on_a_device else _BLOCK_SECONDS
        given = {"program": program, "collects": collects}
        self._torchs = None
        if _WITH_TORCH:
            kind = type("Timer", (benchmark.Timer,), {"_timer_cls": _Stopwatch})
            self._torchs = kind(timer=self.clock, globals=given, num_threads=program.threads())
        self._stopwatch = self._torchs._timer if self._torchs else _Stopwatch(given, self.clock)
        self._last = math.inf

    def per_call(self, calls: int) -> float:
        if calls >= _MANY_CALLS:
            if self._torchs:
                return float(self._torchs.timeit(calls).raw_times[0] / calls)
            self._seconds(max(calls // 100, 2))  # as Timer does, since the other side may use that
            return self._seconds(calls) / calls
        if self._last < _FEELS_COLD_CACHES:
            self._seconds(1)
        self._last = self._seconds(calls) / calls
        return self._last

    def _seconds(self, calls: int) -> float:
        return max(self._stopwatch.timeit(calls), _NATIVE_LOOP_SECONDS)


def _device_clock() -> Callable[[], float]:
    """It waits for the devices, and leaves out what asking an idle one takes."""
    readings, idle = itertools.count(), 0.0

    def clock() -> float:
        devices.synchronise()
        return perf_counter() - idle * next(readings)

    idle = min(after - before for before, after in itertools.pairwise(clock() for _ in range(20)))
    return clock


def started(request: Message, channel: Channel) -> Message:
    """What a root's search path is, and where that led its imports."""
    # Not by getattr, on which a lazy module would load.
    modules = {
        name: str(vars(module).get("__file__")) if isinstance(module, types.ModuleType) else None
        for name, module in list(sys.modules.items())
    }
    return {"path": sys.path, "modules": modules}


def change_path(request: Message, channel: Channel) -> None:
    """In a fork of a root that was started with another PYTHONPATH."""
    known = {*request["old"], *request["new"]}
    sys.path[:] = [*request["new"], *(entry for entry in sys.path if entry not in known)]
    if request["variable"] is None:
        os.environ.pop("PYTHONPATH", None)
    else:
        os.environ["PYTHONPATH"] = request["variable"]


def measure(request: Message, channel: Channel) -> None:
    """Set up and choose a block size; then answer each request with one block's time a call."""
    cores = request["cores"]
    pinned = not request["has_processes"]  # native code can start one unseen
    if pinned:
        pinning.spare_children(cores)
        os.sched_setaffinity(0, cores[: request["threads"]])
    if request["on_a_device"] and request["in_cpp"]:
        sys.modules["torch"].cuda.init()  # or the seed would wait for Python to use the device
    program = Program(request["program"])
    if pinned:
        os.sched_setaffinity(0, cores[: program.threads()])  # the set-up may have changed it
    if not request["cold"]:
        program.loop("both")(1)
    if not request["collects_all"]:
        gc.freeze()
    timer, calls = _prepared(program, request)
    floor = _floor(timer.clock, 1 if program.has_before_each or program.awaits else calls)
    if program.loops_natively and not program.has_before_each:
        floor = max(_NATIVE_LOOP_SECONDS, _floor(timer.clock, 1) / calls)
    channel.send({"calls": calls, "floor": floor})
    while True:
        channel.send({"seconds": timer.per_call(channel.receive()["calls"])})


def _prepared(program: Program, request: Message) -> tuple[_Timer, int]:
    """With the calls of a block."""
    if request["cold"]:  # its one call may be the first to use a device
        return _Timer(program, request["collects"], request["on_a_device"]), 1
    on_a_device, period = request["on_a_device"] or devices.may_be_busy(), request["period"]
    timer = _Timer(program, request["collects"], on_a_device)
    calls = math.ceil(_block_size(timer, period) / period) * period
    if devices.is_built() and not on_a_device:  # only some of its calls may use one
        program.loop("both")(period - 1)
        if devices.may_be_busy():
            return _prepared(program, request)
    return timer, calls


def _block_size(timer: _Timer, period: int) -> int:
    """Grow the block until it fills its time, which also warms the case up.

    The quickest block decides, since on a busy machine any one may have been interrupted. One
    that is shorter than the period may lack the dear calls, and gives way to any that is not.
    """
    calls, full_blocks, blocks = 1, 0, []
    while full_blocks < _WARM_UP_BLOCKS:
        start = perf_counter()
        timer.per_call(calls)
        # Not the timer's figure, which leaves `before_each` out.
        blocks.append((calls < period, (perf_counter() - start) / calls))
        _, quickest = min(blocks)
        if quickest > _SLOW_SECONDS:
            break
        wanted = max(1, round(timer.block_seconds / quickest))
        full_blocks += 2 * calls >= wanted
        calls = min(wanted, 4 * calls)
    return calls


def _floor(clock: Callable[[], float], calls: int) -> float:
    """The time a call that the loop and the clock alone account for."""
    calls = min(calls, 1000)
    samples = []
    for _ in range(5):
        start = clock()
        for _ in itertools.repeat(None, calls):
            pass
        samples.append(clock() - start)
    return max(min(samples), time.get_clock_info("perf_counter").resolution) / calls
