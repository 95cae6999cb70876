"""Runs a case natively, to find what a short window of instructions would miss.

That is work which only some calls do, garbage, waiting, memory, an input that gets used up, and
work that the clock decides. What is found steers the counting and the timing.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from icount.measure import periods
from icount.measure.processes.worker import Lost, Message, Worker, WorkerFailed
from icount.results.notes import make_note
from icount.results.run import Count, Note

# (calls, seconds) for a survey. A quick case gets three of the longest periods at once, and a
# slower one gets a single one unless that shows something.
_ONE, _THREE = (repeats * periods.LONGEST + periods.WARM_UP for repeats in (1, 3))
_QUICK, _ONE_PERIOD, _THOROUGH, _CLOSE = (_THREE, 0.05), (_ONE, 1.0), (_ONE, 5.0), (_THREE, 15.0)
_STRAIGHT_LINES = 5  # the loop, and one line that calls no Python
_LONGEST_COUNTED = 1.5  # seconds of a period, which Valgrind makes some ten minutes
_SUSPECT_SHARE = 0.1
_UNEVEN_SECONDS = 0.1
_MOST_PROCESSES = 3
_STILL_CLOCK_SECONDS = 20  # beyond the case's own time; one that waits for the clock never ends

_PAGE = 4096
_RESIDENT_ERROR = 1 << 20  # the kernel counts resident pages in batches, and malloc keeps some
_ARENAS = 2 << 20  # pymalloc maps and unmaps these as the layout of its heap has it
_BRIEF = 0.01
_KEPT_ERROR = 1024  # bytes in a stretch, from tables that grow now and then


@dataclass(frozen=True)
class Behaviour:
    """How the calls of a case behave."""

    period: int = 1
    """Any so many calls in a row do the same work."""
    uneven: bool = False
    """They differ in cost, and no period was found."""
    collects: bool = False
    """They give the garbage collector work."""
    collects_all: bool = False
    """They ask for a full collection, whose cost is that of every object there is."""
    clock_share: float | None = None
    """Set where the clock sets off work, as in a progress bar: that work's share of the time."""
    lazy: bool = False
    """The first call runs much more Python than the later ones."""
    call_seconds: float = 0.0
    """The mean processor time of a later call, while it is traced."""
    measurements: Mapping[str, Count] = field(default_factory=dict)
    notes: Sequence[Note] = ()

    @property
    def whole(self) -> int:
        """How many calls in a row stand for all."""
        if not (self.uneven or self.clock_share):
            return self.period
        affordable = int(_UNEVEN_SECONDS / self.call_seconds)
        return max(1, min(periods.LONGEST, affordable) // self.period) * self.period

    @property
    def countable(self) -> bool:
        """Whether Valgrind can get through a whole period."""
        return self.period == 1 or self.period * self.call_seconds <= _LONGEST_COUNTED

    @property
    def window_seconds(self) -> float:
        return self.call_seconds * (self.whole if self.countable else 1)


@dataclass(frozen=True)
class _Survey:
    lines: list[int]
    ns: list[int]
    waits: int = 0
    collects_all: bool = False
    ended: bool = False
    """The statement ran out of input, or began to fill the memory."""

    def extended(self, child: Worker, calls: int, seconds: float) -> "_Survey":
        if self.ended or len(self.lines) >= calls or (self.ns and min(self.ns) > seconds * 1e9):
            return self
        found = child.ask("probe.calls.survey", calls=calls - len(self.lines), seconds=seconds)
        lines, ns = self.lines + found["lines"], self.ns + found["ns"]
        collects_all = self.collects_all or found["collects_all"]
        return _Survey(lines, ns, self.waits + found["waits"], collects_all, found["ended"])

    @property
    def blocks(self) -> bool:
        """Then its times follow the disk or the scheduler, and show no period of its own."""
        return 2 * self.waits >= len(self.ns)


def probe(start: Callable[[], Worker], program: str, *, counted: bool) -> Behaviour:
    """`start` gives a fresh process. Only a case that is `counted` gets measurements."""
    return _Prober(start, program, counted).behaviour()


def probe_cold(start: Callable[[], Worker], program: str) -> Behaviour:
    with start() as child:
        found = child.ask("probe.calls.first_call", program=program)
    waits = _events([found["waits"]], 0.5, found["blocked"] / found["busy"])
    return Behaviour(measurements={"peak_bytes": _peak(found), "waits": waits})


@dataclass(frozen=True)
class _Prober:
    start: Callable[[], Worker]
    program: str
    counted: bool
    still_clock: bool = False

    def behaviour(self) -> Behaviour:
        with self.start() as child:
            first = self._begin(child)
            survey = _Survey([], []).extended(child, *_QUICK).extended(child, *_ONE_PERIOD)
            if not survey.lines:
                return Behaviour()  # its second call raises, which measuring it will say
            if self.counted and max(survey.lines) > _STRAIGHT_LINES and not survey.blocks:
                survey = survey.extended(child, *_THOROUGH)
            if periods.of_lines(survey.lines) is None or (
                _is_spiky(survey.ns) and not survey.blocks
            ):
                survey = survey.extended(child, *_CLOSE)
            found = replace(
                self._rhythm(survey),
                collects_all=survey.collects_all,
                lazy=first["lines"] > min(survey.lines),
                call_seconds=max(1, statistics.fmean(survey.ns)) / 1e9,
            )
            found = self._noting_spent(found, first["spent"])
            try:
                return self._completed(child, survey, found)
            except WorkerFailed as failure:
                if isinstance(failure, Lost) or not child.alive:
                    raise
                return found  # it has run out of input, of which a count needs less

    def _begin(self, child: Worker) -> Message:
        return child.ask("probe.calls.begin", program=self.program, still_clock=self.still_clock)

    def _rhythm(self, survey: _Survey) -> Behaviour:
        """Times stand in for lines only if other processes show the same calls to be slow."""
        period = periods.of_lines(survey.lines)
        if period is None:
            return Behaviour(uneven=True)
        times = survey.ns
        for processes in itertools.count(1):
            both = math.lcm(period, periods.of_times(times))
            native = period < both <= periods.LONGEST
            if survey.blocks or not (native or (period == 1 and _is_spiky(times))):
                break
            if processes == _MOST_PROCESSES:
                return Behaviour(period=both) if native else Behaviour(uneven=True)
            with self.start() as child:
                self._begin(child)
                again = _Survey([], []).extended(child, len(times), _CLOSE[1])
            times = list(map(min, times, again.ns))
        return Behaviour(period=period)

    def _completed(self, child: Worker, survey: _Survey, found: Behaviour) -> Behaviour:
        habits = child.ask("probe.calls.habits", period=found.period)
        found = replace(found, collects=habits["collects"] and not found.collects_all)
        found = self._noting_spent(found, habits["spent"])
        if not self.counted:
            return found
        if not found.countable:
            found = replace(
                found, notes=(*found.notes, make_note("long_period", calls=found.period))
            )
        if habits["needs_flushing"]:
            found = replace(found, notes=(*found.notes, make_note("flush_to_zero")))
        if habits["reads_clock"] and not self.still_clock:
            slowed = child.ask("probe.calls.slowed")["lines"]
            usual = statistics.median_low(survey.lines)
            if slowed != usual and (found.uneven or slowed not in survey.lines):
                found = self._by_the_clock(survey, found, waits_for_it=slowed < usual)
        stretches = child.ask("probe.calls.stretches", period=found.whole)
        peaks = child.ask("probe.calls.peaks", period=found.whole if found.uneven else found.period)
        return replace(found, measurements=_measurements(stretches, peaks))

    def _by_the_clock(self, survey: _Survey, found: Behaviour, waits_for_it: bool) -> Behaviour:
        """Work that the clock sets off stops when the clock does. Waiting for it never ends."""
        noted = replace(found, uneven=False, notes=(*found.notes, make_note("clock")))
        if waits_for_it:
            return noted
        limit = _STILL_CLOCK_SECONDS + 10 * sum(survey.ns) / 1e9
        still = _Prober(lambda: self.start().allow(limit), self.program, False, still_clock=True)
        try:
            with still.start() as child:
                still._begin(child)
                calm = _Survey([], []).extended(child, len(survey.ns), _CLOSE[1])
        except Lost:
            raise
        except WorkerFailed:
            return noted
        if not calm.lines or statistics.median(calm.lines) != statistics.median(survey.lines):
            return noted
        extra = sum(
            max(0, ns - usual)
            for ns, usual, lines, fewer in zip(
                survey.ns, calm.ns, survey.lines, calm.lines, strict=False
            )
            if lines > fewer
        )
        rhythm = still._rhythm(calm)
        share = round(extra / sum(calm.ns), 3)
        return replace(found, period=rhythm.period, uneven=rhythm.uneven, clock_share=share)

    @staticmethod
    def _noting_spent(found: Behaviour, name: str | None) -> Behaviour:
        if not name or any(each.code == "spent_input" for each in found.notes):
            return found
        return replace(found, notes=(*found.notes, make_note("spent_input", input=name)))


def _is_spiky(times: Sequence[int]) -> bool:
    return periods.spike_share(times) > _SUSPECT_SHARE


def _measurements(stretches: Message, peaks: Message) -> dict[str, Count]:
    calls = stretches["calls"]

    def a_call(name: str) -> list[float]:
        return [total / calls for total in stretches[name][1:]]

    waits, faults, busy = a_call("waits"), a_call("faults"), min(a_call("busy"))
    # Which of two threads waits for the other is a race, and so is what they hold at one time.
    races = 1 + min(waits) if stretches["races"] else 0.0
    peak = _peak(peaks)
    if stretches["races"]:
        peak = Count(per_call=peak.per_call, spread=max(peak.spread, peak.per_call / 2))
    remapped = min(peaks["traced"], _ARENAS) / _PAGE if peaks["traced"] > _PAGE else 0.0
    return {
        "peak_bytes": peak,
        "kept_bytes": _kept(stretches),
        "waits": _events(waits, races, min(a_call("blocked")) / busy),
        "page_faults": _events(faults, remapped),
    }


def _events(rates: Sequence[float], error: float, blocked: float = 0.0) -> Count:
    """The quietest stretch, since whatever else the machine does can only add some."""
    least = min(rates)
    if not least:
        return Count(per_call=0.0)
    spread = error + statistics.median(rates) - least
    share = float(f"{blocked:.2g}") if blocked >= _BRIEF else None
    return Count(per_call=round(least, 4), spread=round(spread, 4), blocked=share)


def _peak(found: Message) -> Count:
    exact, rough = max(found["traced"], found["allocated"]), found["resident"] - _RESIDENT_ERROR
    if rough > exact:
        return Count(per_call=float(rough), spread=_RESIDENT_ERROR / 2)
    return Count(per_call=float(exact))


def _kept(stretches: Message) -> Count:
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
