"""Traces a case natively: which lines run, wait, touch pages, read, write, hold and keep memory."""

import gc
import os
import resource
import tracemalloc
from collections import Counter
from collections.abc import Callable
from functools import partial

from .. import clocks
from ..channel import Channel, Message
from ..program import Program
from ..tracing import Gauge, Tracer
from . import kernel, memory

_MOST_EVENTS = 3_000_000  # about two seconds
_MOST_SLOW_READINGS = 20_000  # of a gauge that asks malloc or /proc
_KEPT_CALLS, _KEPT_SECONDS = 16, 0.05
_LEAST_KEPT = 8  # bytes a call; with less, what is kept is not Python's
_THREADS_SECONDS = 0.02


class _Case:
    def __init__(self, compiled: str, period: int) -> None:
        self.program = program = Program(compiled)
        self.before_each, self.stmt = program.loop("before_each"), program.loop("stmt")
        self.period = period

    def traced(self, tracer: Tracer, calls: int) -> Message:
        rounds, length = (calls, 1) if self.program.has_before_each else (1, calls)
        done = 0
        while done < rounds and not tracer.full:
            self.before_each(1)
            tracer.run(partial(self._calls, length), threads=True)
            done += 1
        return tracer.result(done * length)

    def _calls(self, calls: int) -> None:
        self.stmt(calls)
        if len(os.listdir("/proc/self/task")) > 1:
            clocks.sleep(_THREADS_SECONDS / self.period)

    def by(self, gauge: Gauge, most_events: int = _MOST_EVENTS) -> Message:
        return self.traced(Tracer(lambda: gauge, most_events), self.period)


_case: _Case


def begin(request: Message, channel: Channel) -> Message:
    """The set-up, and the first call by its processor time."""
    global _case
    _case = _Case(request["program"], request["period"])
    memory.reuse_all_that_glibc_can()
    gc.freeze()
    if request["still_clock"]:
        clocks.stand_still()
    return _case.traced(Tracer(lambda: clocks.thread_time_ns, _MOST_EVENTS), 1)


def hits(request: Message, channel: Channel) -> Message:
    return _case.by(int)


def waits(request: Message, channel: Channel) -> Message:
    return _case.by(lambda: resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw)


def sleep_ns(request: Message, channel: Channel) -> Message:
    return _case.by(lambda: int(1e9 * kernel.usage().blocked), _MOST_SLOW_READINGS)


def io_calls(request: Message, channel: Channel) -> Message:
    return _case.by(lambda: int(kernel.usage().io_calls), _MOST_SLOW_READINGS)


def io_bytes(request: Message, channel: Channel) -> Message:
    return _case.by(lambda: int(kernel.usage().io_bytes), _MOST_SLOW_READINGS)


def page_faults(request: Message, channel: Channel) -> Message:
    _case.program.loop("both")(1)  # after which malloc has the pages that it can reuse
    return _case.by(lambda: resource.getrusage(resource.RUSAGE_THREAD).ru_minflt)


def kept_bytes(request: Message, channel: Channel) -> Message:
    """By the line that made what survives. Failing that, by what each line adds to the heap."""
    tracer, both = Tracer(lambda: int, _MOST_EVENTS), _case.program.loop("both")
    _case.traced(tracer, _case.period)

    def held() -> tuple[Counter[tuple[str, int]], int]:
        calls, deadline = 0, clocks.elapsed() + _KEPT_SECONDS
        while not calls or (calls < _KEPT_CALLS and clocks.elapsed() < deadline):
            both(_case.period)
            calls += _case.period
        gc.collect()
        sizes: Counter[tuple[str, int]] = Counter()
        for each in tracemalloc.take_snapshot().statistics("lineno"):
            sizes[each.traceback[0].filename, each.traceback[0].lineno] = each.size
        return sizes, calls

    tracemalloc.start()
    (before, _), (after, calls) = held(), held()
    tracemalloc.stop()
    grown, runs = after - before, Counter[tuple[str, int]]()
    for file, line, row in tracer.rows():
        runs[file, line] += row[0]
    if sum(grown[place] for place in runs) < _LEAST_KEPT * calls:
        return _case.by(memory.on_the_heap, _MOST_SLOW_READINGS)
    for file, line, row in tracer.rows():
        row[2] = grown[file, line] * row[0] // max(1, runs[file, line])
    return tracer.result(_case.period)


def peak_bytes(request: Message, channel: Channel) -> Message:
    """By how far each line raises the most that is held. It spoils the heap, and so comes last."""
    found: Message = {}

    def rises(
        measure: Callable[[Callable[[], object]], object], gauge: Gauge, most: int
    ) -> Message:
        reading: list[Gauge] = [int]
        tracer = Tracer(lambda: reading[0], most)
        _case.traced(tracer, _case.period)
        tracer.forget()
        reading[0] = gauge
        gc.collect()
        measure(lambda: found.update(_case.traced(tracer, _case.period)))
        return found

    _case.before_each(1)
    if 2 * memory.traced_peak(partial(_case.stmt, 1)) > request["figure"]:
        peak = tracemalloc.get_traced_memory
        return rises(memory.traced_peak, lambda: peak()[1], _MOST_EVENTS // 10)
    memory.native_peak(partial(_case.program.loop("both"), 1))
    return rises(memory.native_peak, memory.most_mapped, _MOST_SLOW_READINGS)
