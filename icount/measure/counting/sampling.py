"""Chooses the windows that stand for a case, and says what they leave in doubt."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from icount.measure.counting.figures import Window
from icount.measure.counting.windows import Dumps, Windows, agree
from icount.measure.python.recording import HITS, Recording, plans, record
from icount.measure.reuse.evidence import Trail
from icount.measure.side import Rehearsal
from icount.measure.source import compiler
from icount.metrics import INSTRUCTIONS, IO_BYTES, IO_CALLS, WAITS
from icount.profile.frames import Stack
from icount.results.notes import make_note
from icount.results.run import Count, Note
from icount.suite.case import Case

_MOST_FOR_A_NAME = 200  # instructions to free one; it takes about 90
_SMALL_STATEMENT = 100_000  # instructions a call; beyond, that is under 0.1%
_LOOKUP = 2000  # instructions: less than any operator takes
_REAL_WORK = 50_000
_SPINNING_RANGE = 0.25

StackReader = Callable[[Sequence[Path], Iterable[tuple[int, str]]], dict[Stack, list[int]]]
"""Given dumps, and the name of each stub of a Python function."""


@dataclass(frozen=True)
class Sample:
    """What one process counted of a case, the harness included."""

    first: int | None
    later: list[Window]
    """One where the count is exact; else several, cheapest first."""
    dumps: Dumps
    threaded: bool
    busy: bool
    python: Recording
    trails: Sequence[Trail]
    calls: int
    transfers: Mapping[str, float]


def later_calls(
    windows: Windows, rehearsal: Rehearsal, calls: int | None, priced: Callable[[Path], int]
) -> Dumps:
    """`priced` gives a dump's count, which takes longer to read than its raw total."""
    behaviour, singly = rehearsal.behaviour, one_at_a_time(rehearsal.case)
    if behaviour.collects:
        windows.freeze()
    if not behaviour.uneven:
        period = behaviour.period if behaviour.countable else 1
        dumps = windows.one_at_a_time(period) if singly else windows.repeated(period, calls)
        # More calls of these would only cost more, or differ for the same reason.
        hopeless = windows.threaded or rehearsal.recompiles or rehearsal.noted("drift", "clock")
        if dumps.steady or hopeless or behaviour.period > 1 or calls:
            return dumps
        # The heap's layout decides in which call malloc tidies up.
        totals = [priced(dump) for [dump] in dumps.samples]
        if agree(min(totals), max(totals)):
            return replace(dumps, steady=True)
    return windows.uneven(singly, behaviour.wall_seconds)


def uncollided(
    window: Window, windows: Windows, read: Callable[[Sequence[Path], int], Window]
) -> Window:
    """That window, or another in which no temporary name has an unlucky address.

    Such a name misses the type cache once a call, and the cache frees it later, at no cost.
    Where a further lookup takes its slot, its maker frees it, and that counts.
    """
    calls = window.calls
    if window.misses <= calls or window.profile.total > _SMALL_STATEMENT * calls:
        return window
    other = read([windows.with_names_moved(calls)], calls)
    saved, spared = window.profile.total - other.profile.total, window.misses - other.misses
    return other if 0 < saved <= spared * _MOST_FOR_A_NAME else window


def transfers(windows: Windows, rehearsal: Rehearsal, dumps: Dumps) -> dict[str, float]:
    """What a call passes through sockets or draws from the kernel, which no native probe sees."""
    sample = dumps.samples[0]
    sizes = [size for dump in sample for size in windows.trails[dump].transfers]
    calls = len(sample) * dumps.calls
    # In how many pieces the bytes of another thread or of a server arrive is chance.
    waits = rehearsal.behaviour.used.counts.get(WAITS.name)
    pieces = 0 if windows.threaded or (waits and waits.per_call) else len(sizes)
    return {IO_CALLS.name: pieces / calls, IO_BYTES.name: sum(sizes) / calls}


def has_a_first_call(case: Case) -> bool:
    """A compiler's first calls are its own work, and a `cold` case has no later ones."""
    return not (case.cold or compiler(case))


def one_at_a_time(case: Case) -> bool:
    return case.before_each is not None or case.backward is True


def attributed(
    windows: Windows, rehearsal: Rehearsal, window: Window, counters: int, read: StackReader
) -> Recording:
    """Further windows, which move no count, tell what Python the count belongs to."""
    case, behaviour = rehearsal.case, rehearsal.behaviour
    hits = rehearsal.traces.get(HITS)
    compiled = compiler(case) == "inductor" and not (case.cold or rehearsal.recompiles)
    if not (hits or compiled):
        return Recording(rehearsal.traces)

    instructions, cycles = window.profile.total / window.calls, window.cycles / window.calls
    wanted = plans(hits, instructions, cycles, len(case.stmt.source.strip().splitlines()))
    singly, period = one_at_a_time(case), behaviour.period if behaviour.countable else 1
    if behaviour.uneven:
        period = window.calls
    stubbed = period if singly or instructions > _SMALL_STATEMENT else window.calls
    return record(windows, rehearsal.traces, wanted, counters, (stubbed, period), singly, read)


def doubts(rehearsal: Rehearsal, found: Sample, counts: Mapping[str, Count]) -> Iterator[Note]:
    steady, first = counts[INSTRUCTIONS.name], counts.get("first_call")
    if rehearsal.noted("clock"):
        return
    if found.busy:
        yield make_note("busy_thread")
    elif found.threaded and steady.spread > _SPINNING_RANGE * steady.per_call:
        yield make_note("spinning")
    elif not (rehearsal.noted("drift") or (found.dumps.steady and found.dumps.error is None)):
        yield make_note("unsteady")
    if steady.calls and steady.calls < rehearsal.behaviour.rarest:
        yield make_note("long_period", calls=rehearsal.behaviour.rarest)
    fetches = first and steady.per_call < _LOOKUP and first.per_call > _REAL_WORK
    if fetches and rehearsal.behaviour.lazy and not rehearsal.noted("spent_input"):
        yield make_note("memoised")
