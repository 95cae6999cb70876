"""Runs a case natively, to find what a short window of instructions would miss.

That is work which only some calls do, garbage, waiting, memory, an input that gets used up, and
work that the clock decides. What is found steers the counting and the timing.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from icount.measure import periods, usage
from icount.measure.processes.worker import Lost, Message, Worker, WorkerFailed
from icount.measure.source import raised_by_case
from icount.metrics import KEPT_BYTES
from icount.results.notes import make_note
from icount.results.run import Note

# (calls, seconds) for a survey. A quick case gets three of the longest periods at once, and a
# slower one gets a single one unless that shows something. Python that branches is given longer.
_ONE, _THREE = (repeats * periods.LONGEST + periods.WARM_UP for repeats in (1, 3))
_QUICK, _BRIEF, _CLOSE = (_THREE, 0.05), (_ONE, 0.25), (_THREE, 15.0)
_THOROUGH, _BOUNDED = (_ONE, 10.0), (_ONE, 2.0)  # the first is small only beside counting
_SUSPECTED = (_THREE, 2.0)  # for slow calls that may be noise, and so must be run again
_CACHE_FILLING = (10_000, 5.0)  # what stops growing by this call is a cache, and no leak
_LONGEST_COUNTED = 1.5  # seconds of a period, which Valgrind makes some ten minutes
_SUSPECT_SHARE = 0.1
_LASTING = 0.8  # each further process takes more than the rest from spikes that are noise
_UNEVEN_SECONDS = 0.1
_MOST_PROCESSES = 3
# An input that runs out is shared among so many stretches, of which these follow a cache's filling.
_STRETCHES, _LAST_STRETCHES = 32, 13
_STILL_CLOCK_SECONDS = 20  # beyond the case's own time; one that waits for the clock never ends


@dataclass(frozen=True)
class Behaviour:
    """How the calls of a case behave."""

    period: int = 1
    """Any so many calls in a row do the same work."""
    uneven: bool = False
    """They differ in cost, and no period was found."""
    by_times: bool = False
    """Only their times differ, and not the Python that they run."""
    rarest: int = 1
    """Among uneven calls, how many it takes to meet each kind that matters once."""
    collects: bool = False
    """They give the garbage collector work."""
    collects_all: bool = False
    """They ask for a full collection, whose cost is that of every object there is."""
    clock_share: float | None = None
    """Set where the clock sets off work, as in a progress bar: that work's share of the time."""
    lazy: bool = False
    """The first call runs more Python than the later ones."""
    runs_out: bool = False
    """One of them raised, for want of input."""
    call_seconds: float = 0.0
    """The mean processor time of a later call, while it is traced."""
    wall_seconds: float = 0.0
    """The same on the clock, with `before_each`."""
    used: usage.Usage = field(default_factory=usage.Usage)
    notes: Sequence[Note] = ()

    @property
    def whole(self) -> int:
        """How many calls in a row stand for all."""
        if not (self.uneven or self.clock_share):
            return self.period
        affordable = int(_UNEVEN_SECONDS / self.wall_seconds)
        return max(1, min(periods.LONGEST, affordable) // self.period) * self.period

    @property
    def countable(self) -> bool:
        """Whether Valgrind can get through a whole period."""
        return self.period == 1 or self.period * self.call_seconds <= _LONGEST_COUNTED

    @property
    def window_seconds(self) -> float:
        return self.call_seconds * (self.whole if self.countable else 1)

    def noting(self, code: str, **details: object) -> "Behaviour":
        others = (note for note in self.notes if note.code != code)
        return replace(self, notes=(*others, make_note(code, **details)))


@dataclass(frozen=True)
class _Survey:
    """Some calls in a row: the lines of Python that each ran, and its processor time."""

    lines: Sequence[int] = ()
    ns: Sequence[int] = ()
    seconds: float = 0.0
    waits: int = 0
    collects_all: bool = False
    branches: bool = False
    ended: str | None = None
    """`input` where the statement ran out of that, and `room` where it was filling the machine."""

    def extended(self, child: Worker, calls: int, seconds: float) -> "_Survey":
        done = len(self.lines)
        if self.ended or done >= calls or (done and self.seconds / done > seconds):
            return self
        found = child.ask("probe.calls.survey", calls=calls - done, seconds=seconds)
        return _Survey(
            [*self.lines, *found["lines"]],
            [*self.ns, *found["ns"]],
            self.seconds + found["seconds"],
            self.waits + found["waits"],
            self.collects_all or found["collects_all"],
            found["branches"],
            found["ended"],
        )

    @property
    def blocks(self) -> bool:
        """Then its times follow the disk or the scheduler, and show no period of its own."""
        return 2 * self.waits >= len(self.ns)


def probe(start: Callable[[], Worker], program: str, *, counted: bool) -> Behaviour:
    """`start` gives a fresh process. Only a case that is `counted` has its usage measured."""
    return _Prober(start, program, counted).behaviour()


def begin(child: Worker, program: str, still_clock: bool = False, stretch: int = 0) -> Message:
    """The set-up and the first call."""
    return child.ask(
        "probe.calls.begin", program=program, still_clock=still_clock, longest_stretch=stretch
    )


def probe_cold(start: Callable[[], Worker], program: str) -> Behaviour:
    with start() as child:
        found = child.ask("probe.calls.first_call", program=program)
    return Behaviour(used=usage.of_a_first_call(found))


@dataclass(frozen=True)
class _Prober:
    start: Callable[[], Worker]
    program: str
    counted: bool
    still_clock: bool = False
    supply: int = 0
    """Where the input runs out, how many calls it is known to last."""

    def behaviour(self) -> Behaviour:
        with self.start() as child:
            first = self._begin(child)
            survey = self._survey(child)
            if not survey.lines:
                return Behaviour()  # its second call raises, which measuring it will say
            found = replace(
                self._rhythm(survey),
                collects_all=survey.collects_all,
                lazy=first["lines"] > min(survey.lines),
                runs_out=survey.ended == "input",
                call_seconds=statistics.fmean(survey.ns) / 1e9,
                wall_seconds=survey.seconds / len(survey.ns),
            )
            if first["spent"]:
                found = found.noting("spent_input", input=first["spent"])
            try:
                if survey.ended != "input":
                    return self._completed(child, survey, found)
            except WorkerFailed as failure:
                if not (child.alive and raised_by_case(str(failure))):
                    raise
        if not self.counted:
            return found
        return replace(self, supply=len(survey.lines))._sparingly(survey, found)

    def _sparingly(self, survey: _Survey, found: Behaviour) -> Behaviour:
        """The rest of the probe in a new process, within the calls that its input lasts."""
        try:
            with self.start() as child:
                self._begin(child)
                if _Survey().extended(child, self._longest_stretch, _BRIEF[1]).lines:
                    return self._completed(child, survey, found)
        except Lost:
            raise
        except WorkerFailed:
            pass  # a count needs fewer calls, and may yet succeed
        return found.noting("runs_out")

    @property
    def _longest_stretch(self) -> int:
        """In calls. 0 is no limit."""
        return self.supply and max(1, self.supply // _STRETCHES)

    def _whole(self, found: Behaviour) -> int:
        calls = min(found.whole, self._longest_stretch or found.whole)
        return max(1, calls // found.period) * found.period

    def _begin(self, child: Worker) -> Message:
        return begin(child, self.program, self.still_clock, self._longest_stretch)

    def _survey(self, child: Worker) -> _Survey:
        survey = _Survey().extended(child, *_QUICK).extended(child, *_BRIEF)
        if not survey.lines:
            return survey
        if survey.branches:
            thorough = self.counted and not survey.blocks
            survey = survey.extended(child, *(_THOROUGH if thorough else _BOUNDED))
        if periods.of_lines(survey.lines) is None:
            return survey.extended(child, *_CLOSE)
        suspect = _is_spiky(survey.ns) and not survey.blocks and survey.seconds < _SUSPECTED[1]
        return survey.extended(child, *_SUSPECTED) if suspect else survey

    def _again(self, calls: int, seconds: float) -> _Survey:
        """In another process. Empty where that fails, as where the set-up takes a lock."""
        try:
            with self.start() as child:
                self._begin(child)
                return _Survey().extended(child, calls, seconds)
        except Lost:
            raise
        except WorkerFailed:
            return _Survey()

    def _rhythm(self, survey: _Survey) -> Behaviour:
        """Times stand in for lines only if other processes show the same calls to be slow."""
        period = periods.of_lines(survey.lines)
        if period is None:
            return Behaviour(uneven=True, rarest=periods.rarest(survey.lines, survey.ns))
        times, native = survey.ns, periods.of_times(survey.ns)
        shares = [periods.spike_share(times)]

        def periodic() -> bool:
            return period < math.lcm(period, native) <= periods.LONGEST

        while not survey.blocks and (periodic() or (period == 1 and shares[-1] > _SUSPECT_SHARE)):
            again = len(shares) < _MOST_PROCESSES and self._again(len(times), 2 * _SUSPECTED[1]).ns
            if not again:
                break
            times = list(map(min, times, again))
            before, native = native, periods.of_times(times)
            shares.append(periods.spike_share(times))
            if len(shares) == _MOST_PROCESSES and native != before:
                native = 1  # noise gives another period each time
        if periodic() and not survey.blocks:
            return Behaviour(period=math.lcm(period, native), by_times=period == 1)
        lasting = len(shares) == _MOST_PROCESSES and shares[-1] > _LASTING * shares[-2]
        if period == 1 and lasting and shares[-1] > _SUSPECT_SHARE:
            rarest = periods.rarest(periods.spikes(times), times)
            return Behaviour(uneven=True, by_times=True, rarest=rarest)
        return Behaviour(period=period)

    def _completed(self, child: Worker, survey: _Survey, found: Behaviour) -> Behaviour:
        habits = child.ask("probe.calls.habits", period=self._whole(found))
        found = replace(found, collects=habits["collects"] and not found.collects_all)
        if habits["spent"]:
            found = found.noting("spent_input", input=habits["spent"])
        if survey.branches and len(survey.lines) < _ONE and not self.supply:
            announced = child.ask("probe.calls.counted_periods")["periods"]
            seen = periods.warm_calls(len(survey.lines))
            if unseen := [p for p in announced if seen < p <= periods.LONGEST and found.period % p]:
                found = found.noting("rare_branch", calls=max(unseen))
        if not self.counted:
            return found
        if habits["needs_flushing"]:
            found = found.noting("flush_to_zero")
        if habits["reads_clock"]:
            slowed = child.ask("probe.calls.slowed", period=found.period)["lines"]
            usual = sum(survey.lines[-found.period :]) * len(slowed) // found.period
            if found.uneven or sum(slowed) != usual:
                found = self._by_the_clock(survey, found, min(slowed) < min(survey.lines))
        if not found.countable:
            found = found.noting("long_period", calls=found.period)
        return replace(found, used=self._usage(child, found))

    def _usage(self, child: Worker, found: Behaviour) -> usage.Usage:
        whole = self._whole(found)
        stretches = child.ask("probe.calls.stretches", period=whole)
        if usage.kept(stretches).per_call > KEPT_BYTES.floor:
            calls, seconds = _CACHE_FILLING
            if self.supply:
                calls = min(
                    calls, self.supply - _LAST_STRETCHES * max(whole, self._longest_stretch)
                )
            child.ask("probe.calls.advance", calls=calls, seconds=seconds)
            stretches = child.ask("probe.calls.stretches", period=whole)
        waits = min(stretches["waits"][1:])
        sleeps = child.ask("probe.calls.sleeps", period=whole) if waits else None
        peaks = child.ask("probe.calls.peaks", period=whole if found.uneven else found.period)
        return usage.of_later_calls(stretches, sleeps, peaks)

    def _by_the_clock(self, survey: _Survey, found: Behaviour, waits_for_it: bool) -> Behaviour:
        """Work that the clock sets off stops when the clock does. Waiting for it never ends."""
        noted = replace(found, uneven=False).noting("clock")
        if waits_for_it:
            return noted
        limit = _STILL_CLOCK_SECONDS + 10 * survey.seconds
        still = replace(self, start=lambda: self.start().allow(limit), still_clock=True)
        calm = still._again(len(survey.lines), _CLOSE[1])
        if not calm.lines or calm.ended == "input":
            return noted
        pairs = list(zip(survey.lines, calm.lines, strict=False))
        if found.uneven and all(lines == same for lines, same in pairs):
            return found  # it reads the clock, and does not go by it
        typical = statistics.median(calm.lines) == statistics.median(survey.lines)
        if not typical or periods.of_lines(calm.lines) is None:
            return noted
        extra = sum(
            max(0, survey.ns[call] - calm.ns[call])
            for call, (lines, fewer) in enumerate(pairs)
            if lines > fewer
        )
        rhythm = still._rhythm(calm)
        share = round(extra / sum(calm.ns), 3)
        return replace(
            found,
            period=rhythm.period,
            uneven=rhythm.uneven,
            by_times=rhythm.by_times,
            rarest=rhythm.rarest,
            clock_share=share,
        )


def _is_spiky(times: Sequence[int]) -> bool:
    return periods.spike_share(times) > _SUSPECT_SHARE
