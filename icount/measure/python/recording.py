"""Has a case's Python traced, natively and under Valgrind. What fails here costs only causes."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from icount.measure.counting.windows import Windows
from icount.measure.probing import Behaviour
from icount.measure.processes.worker import Lost, Message, Worker, WorkerFailed
from icount.measure.source import compiler
from icount.metrics import (
    FIRST_CALL,
    IO_BYTES,
    IO_CALLS,
    KEPT_BYTES,
    PAGE_FAULTS,
    PEAK_BYTES,
    SLEEP_NS,
    WAITS,
)
from icount.profile.frames import Stack
from icount.suite.case import Case

HITS = "hits"
# Each has its function in worker/probe/lines.py. The last spoils the heap.
_GAUGED = (WAITS, SLEEP_NS, IO_CALLS, IO_BYTES, PAGE_FAULTS, KEPT_BYTES, PEAK_BYTES)

# Under Valgrind a traced line takes about ten times a plain one. Lines beyond these are estimated.
_MOST_EVENTS = 10_000
_FEW_EVENTS = 1_000
_CHEAP_CALL = 10_000_000  # instructions; beside a dearer one, preparing its functions is nothing
_DEAR_CALL = 50_000_000  # beside that, so is undoing what CPython has specialised
_MANY_MISSES = 0.5  # further cycles for each instruction
_HEAVY_EVENT = 300_000  # instructions a line; beside that, tracing disturbs no function's cost
# Callgrind writes each stack whole for every routine under it, and follows 1,000 C functions.
_DEEPEST, _BROADEST = 120, 40_000


class Plan(NamedTuple):
    """What one window is to record: see `_Attribution` in worker/callgrind/counting.py."""

    stubs: bool
    events: int = 0
    misses: bool = False
    rehearsed: int = 0
    """Calls before it, in which CPython prepares each function for tracing, or takes back what it
    specialised for calls without the stubs.
    """


@dataclass(frozen=True)
class Stubbed:
    """A window in which Callgrind told the Python functions apart."""

    stacks: Mapping[Stack, list[int]]
    """A function's frame is its index in `codes`, in digits."""
    codes: Sequence[list[Any] | None]
    """None for icount's own, of which the first is the evaluator that calls the stubs."""
    calls: int
    dumps: int
    traced: bool
    """Its lines were traced at the same time."""


@dataclass(frozen=True)
class Recording:
    native: Mapping[str, Message] = field(default_factory=dict)
    """Traces of whole periods by `HITS` and by each native metric, and one of the first call."""
    counted: Message | None = None
    """A trace by Callgrind's counters."""
    stubbed: Stubbed | None = None

    @property
    def functions_under_valgrind(self) -> list[tuple[str, int]]:
        traced = self.counted["codes"] if self.counted else []
        codes = filter(None, [*traced, *(self.stubbed.codes if self.stubbed else ())])
        return [(file, first) for file, _, first, *_ in codes]


def is_traced_natively(case: Case) -> bool:
    """Compiling once more would take seconds, so that is traced under Valgrind alone."""
    return case.mode != "cpp" and compiler(case) != "inductor"


def trace_natively(
    start: Callable[[], Worker], program: str, behaviour: Behaviour, *, cold: bool
) -> dict[str, Message]:
    """In a process of its own. Only the metrics of which the case has a part that can matter."""
    traces: dict[str, Message] = {}
    with dispensable(), start() as child:
        traces[FIRST_CALL.name] = child.ask(
            "probe.lines.begin",
            program=program,
            period=behaviour.whole if behaviour.countable else 1,
            still_clock=behaviour.clock_share is not None,
        )
        if not cold:
            traces[HITS] = child.ask("probe.lines.hits")
        for metric in () if cold else _GAUGED:
            count = behaviour.used.counts.get(metric.name)
            if count and count.per_call > metric.floor:
                traces[metric.name] = child.ask(f"probe.lines.{metric.name}", figure=count.per_call)
    return traces


@contextlib.contextmanager
def dispensable() -> Iterator[None]:
    """A case may fail in further calls, as when its input runs out."""
    try:
        yield
    except Lost:
        raise
    except WorkerFailed:
        pass


def record(
    windows: Windows,
    native: Mapping[str, Message],
    wanted: Sequence[Plan],
    pointer: int,
    calls: tuple[int, int],
    singly: bool,
    read: Callable[[Sequence[Path], Iterable[tuple[int, str]]], Mapping[Stack, list[int]]],
) -> Recording:
    """`calls` are those of a window with stubs alone, and of a traced one."""
    counted = stubbed = None
    for plan in wanted:
        length = calls[bool(plan.events)]
        said, dumps = windows.attributed({**plan._asdict(), "pointer": pointer}, length, singly)
        counted = said["trace"] or counted
        if said["stubs"]:
            addresses, codes = zip(
                (said["stubs"]["evaluator"], None), *said["stubs"]["stubs"], strict=True
            )
            stacks = read(dumps, ((address, str(n)) for n, address in enumerate(addresses)))
            stubbed = Stubbed(stacks, codes, length, len(dumps), traced=bool(plan.events))
    return Recording(native, counted, stubbed)


def plans(hits: Message | None, instructions: float, cycles: float, lines: int) -> list[Plan]:
    """The fewest windows that tell what is not plain. `lines` are the statement's.

    `hits` is None for compiled code, which is not traced natively.
    """
    rehearsed = int(instructions < _CHEAP_CALL)
    stubbed = Plan(stubs=True, rehearsed=int(instructions < _DEAR_CALL))
    if hits is None:
        return [stubbed, Plan(False, _MOST_EVENTS, True, rehearsed)]
    functions = len(hits["frames"]) > 1
    if not functions and lines == 1:
        return []
    stubs = functions and hits["depth"] <= _DEEPEST and hits["breadth"] <= _BROADEST
    misses = hits["events"] <= _FEW_EVENTS or cycles > (1 + _MANY_MISSES) * instructions
    if stubs and instructions * hits["calls"] > _HEAVY_EVENT * hits["events"]:
        return [Plan(stubs, _MOST_EVENTS, misses)]
    return [*[stubbed] * stubs, Plan(False, _MOST_EVENTS, misses, rehearsed * functions)]
