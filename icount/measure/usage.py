"""Memory, waits, page faults and I/O, from what the probe saw without Valgrind."""

import itertools
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from icount.measure.processes.worker import Message
from icount.metrics import IO_BYTES, IO_CALLS, KEPT_BYTES, PAGE_FAULTS, PEAK_BYTES, SLEEP_NS, WAITS
from icount.results.run import Count

_PAGE = 4096
_RESIDENT_ERROR = 1 << 20  # the kernel counts resident pages in batches, and malloc keeps some
_ARENAS = 2 << 20  # pymalloc maps and unmaps these as the layout of its heap has it
_KEPT_ERROR = 1024  # bytes in a stretch, from tables that grow now and then
# Time on the processor moves with the machine's load. Instructions at a fixed rate do not.
_INSTRUCTIONS_A_SECOND = 4e9
_LATE_NS = 150_000  # how long after its timer a thread may wake
_PACED_ERROR = 0.6  # such a figure must then rise about fivefold
_IO = (IO_CALLS.name, IO_BYTES.name)
_POLLING = (SLEEP_NS.name, IO_CALLS.name)


@dataclass(frozen=True)
class Usage:
    counts: Mapping[str, Count] = field(default_factory=dict)
    blocked_seconds: float = 0.0

    def beside(self, instructions: float) -> dict[str, Count]:
        """The counts, with the time blocked as a share of what so many instructions take."""
        counts = dict(self.counts)
        if (waits := counts.get(WAITS.name)) and waits.per_call:
            share = max(0, self.blocked_seconds) * _INSTRUCTIONS_A_SECOND / max(1, instructions)
            counts[WAITS.name] = waits.model_copy(update={"blocked": float(f"{share:.2g}")})
        return counts

    def plus(self, more: Mapping[str, float]) -> "Usage":
        counts = dict(self.counts)
        for name in counts.keys() & more:
            total = round(counts[name].per_call + more[name], 4)
            counts[name] = counts[name].model_copy(update={"per_call": total})
        return replace(self, counts=counts)

    def paced_by_the_clock(self) -> "Usage":
        """A faster machine gets more done before a deadline, and so uses more of everything."""
        return self._paced(self.counts)

    def paced_by_others(self) -> "Usage":
        """How long it polls a thread or a process, and in how many pieces it reads from one."""
        return self._paced(_POLLING)

    def _paced(self, metrics: Iterable[str]) -> "Usage":
        counts = dict(self.counts)
        for name in counts.keys() & metrics:
            spread = max(counts[name].spread, round(_PACED_ERROR * counts[name].per_call, 4))
            counts[name] = counts[name].model_copy(update={"spread": spread})
        return replace(self, counts=counts)


def of_later_calls(stretches: Message, sleeps: Message | None, peaks: Message) -> Usage:
    """A case that never waits has no `sleeps`."""

    def a_call(name: str) -> list[float]:
        return [total / stretches["calls"] for total in stretches[name][1:]]

    waits, peak, races = a_call("waits"), _peak(peaks), 0.0
    if stretches["races"]:  # which thread waits for which, and what they hold at one time
        races = 1 + min(waits)
        peak = Count(per_call=peak.per_call, spread=max(peak.spread, peak.per_call / 2))
    remapped = min(peaks["traced"], _ARENAS) / _PAGE if peaks["traced"] > _PAGE else 0.0
    counts = {
        PEAK_BYTES.name: peak,
        KEPT_BYTES.name: kept(stretches),
        WAITS.name: _events(waits, races),
        PAGE_FAULTS.name: _events(a_call("faults"), remapped),
        SLEEP_NS.name: _slept(sleeps) if sleeps else Count(per_call=0.0),
        **{name: _events(a_call(name), 0.0) for name in _IO if stretches["counts_io"]},
    }
    found = Usage(counts, min(a_call("blocked")))
    return found.paced_by_others() if stretches["races"] else found


def of_a_first_call(found: Message) -> Usage:
    """A single call may well wait once by chance."""
    counts = {PEAK_BYTES.name: _peak(found), WAITS.name: _events([found["waits"]], 0.5)}
    counts |= {name: _events([found[name]], 0.0) for name in _IO if found["counts_io"]}
    return Usage(counts, found["blocked"])


def kept(stretches: Message) -> Count:
    """Only what every stretch adds is steady growth."""

    def growth(name: str, error: int) -> tuple[float, float]:
        steps = sorted(after - before for before, after in itertools.pairwise(stretches[name]))
        return steps[0], steps[1] - steps[0] + error

    least, spread = growth("allocated", _KEPT_ERROR)
    rough, rough_spread = growth("resident", 4 * _PAGE)
    if rough - rough_spread > 2 * max(0, least):
        least, spread = rough, rough_spread
    if least <= 0:
        return Count(per_call=0.0)
    calls = stretches["calls"]
    return Count(per_call=round(least / calls, 1), spread=round(spread / calls, 1))


def _events(rates: Sequence[float], error: float) -> Count:
    """The quietest stretch, since whatever else the machine does can only add some."""
    least = min(rates)
    if not least:
        return Count(per_call=0.0)
    spread = error + statistics.median(rates) - least
    return Count(per_call=round(least, 4), spread=round(spread, 4))


def _slept(found: Message) -> Count:
    """The spread takes in all stretches but one, since a sleep may be drawn at random."""
    lengths = sorted(1e9 * seconds for seconds in found["seconds"])
    if not lengths[0]:
        return Count(per_call=0.0)
    spread = lengths[-2] - lengths[0] + _LATE_NS * min(found["number"])
    return Count(per_call=float(f"{lengths[0]:.3g}"), spread=float(f"{spread:.2g}"))


def _peak(found: Message) -> Count:
    exact, rough = max(found["traced"], found["allocated"]), found["resident"] - _RESIDENT_ERROR
    if rough > exact:
        return Count(per_call=float(rough), spread=_RESIDENT_ERROR / 2)
    return Count(per_call=float(exact))
