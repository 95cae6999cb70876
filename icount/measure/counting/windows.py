"""Which stretches of a case are counted. Each window ends in one Callgrind dump."""

import contextlib
import math
import re
import shutil
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from icount.errors import InputError, MeasurementError
from icount.measure.processes import procfs
from icount.measure.processes.worker import Message, Worker, WorkerFailed
from icount.measure.reuse.evidence import Trail
from icount.profile.callgrind import stated_total

# The loops and endings that worker/callgrind/counting.py offers.
_STMT, _BEFORE_EACH, _BOTH, _MOVE_NAMES, _FREEZE, _BEGIN, _TRACED, _END = range(8)
_LOG_STATUS, _DUMP, _ZERO = range(3)

_LENGTHS = ((300_000, 16), (30_000_000, 2))  # (instructions a call, calls a window); beyond, 1
_WARM_CALLS = 8  # after which CPython has specialised the bytecode
# Wide enough that the heap's layout never decides which window counts; a JIT at work exceeds it.
_AGREEMENT = 0.05
_HARNESS_SLACK = 500
_MOST_WINDOWS = 4
_REPLICATES = 3
# Uneven calls are counted in parts, whose scatter gives the error of their mean.
_PARTS, _MOST_IN_A_PART, _PART_INSTRUCTIONS = 8, 128, 64_000_000
_PART_SECONDS = 1.0  # for calls that mostly wait
_SINGLE_CALLS = 32
_THREADS_COST = 8  # the supervisor cannot tell their races from uneven work
_QUIET_SECONDS = 10.0
_LEAST_FREE_BYTES = 1 << 20
_COUNTER_RANGE = 1 << 64  # switching instrumentation off and on leaves the counter about to wrap
_THREAD_COUNT = re.compile(r"^events-\d+: (\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Dumps:
    samples: list[list[Path]]
    """Each is one count of the case, whose dumps add up. There are several where those differ."""
    calls: int
    """In one dump."""
    steady: bool = True
    error: float | None = None
    """For the mean of uneven calls, as a share of it."""


class Windows:
    def __init__(self, child: Worker, scratch: Path) -> None:
        self._child = child
        self._scratch = scratch
        self._log = scratch / f"{child.pid}.log"
        self.trails: dict[Path, Trail] = {}
        """For each dump, the system calls of its window."""
        self._metered = self._logged = 0
        self.calls = 0
        """Of the statement, in all windows so far."""
        self.threaded = False
        self.busy = False
        """A thread was still at work when a window had to end."""

    @classmethod
    @contextlib.contextmanager
    def of(cls, child: Worker, scratch: Path) -> Iterator["Windows"]:
        windows = cls(child, scratch)
        try:
            yield windows
        except InputError as error:
            raise windows._no_profile(f"Callgrind left no usable profile: {error}") from None
        finally:
            for file in (*windows.trails, windows._log):
                file.unlink(missing_ok=True)

    def one_call(self) -> Path:
        self._discard(_BEFORE_EACH, 1)
        return self._dump(_STMT, 1)

    def freeze(self) -> None:
        """Keep what the first call built out of the collections that are counted."""
        self._discard(_FREEZE, 0)

    def one_at_a_time(self, period: int) -> Dumps:
        """For a statement whose `before_each` must stay out of the count."""
        self._meter(_BOTH, 0)
        if _length(self._meter(_BOTH, 1)) > 1:
            self._meter(_BOTH, _WARM_CALLS)
        if period > 1:
            self._meter(_BOTH, period)
            return Dumps([self._singly(period)], 1)
        dumps = self._singly(_REPLICATES)
        totals = list(map(stated_total, dumps))
        return Dumps([[dump] for dump in dumps], 1, steady=agree(min(totals), max(totals)))

    def repeated(self, period: int, calls: int | None = None) -> Dumps:
        """Whole periods, until two windows agree."""
        self._meter(_STMT, 0)
        previous = self._meter(_STMT, 1)
        calls = calls or math.ceil(_length(previous) / period) * period
        if calls > 1:
            self._meter(_STMT, _WARM_CALLS)
            previous = self._meter(_STMT, calls)
        self._discard(_STMT, 0)
        dumps = []
        for _ in range(_MOST_WINDOWS):
            dumps.append([self._dump(_STMT, calls)])
            total = stated_total(dumps[-1][0])
            if agree(total, previous):
                more = range(_REPLICATES - 1 if self.threaded else 0)
                return Dumps([dumps[-1], *([self._dump(_STMT, calls)] for _ in more)], calls)
            previous = total
        return Dumps(dumps[-_REPLICATES:], calls, steady=False)

    def uneven(self, singly: bool, wall_seconds: float) -> Dumps:
        """As many calls as can be afforded, in a number that a small change does not move."""
        self._meter(_BOTH, 0)
        one = self._meter(_BOTH, _WARM_CALLS) / _WARM_CALLS
        affordable = _PART_INSTRUCTIONS / one / (_THREADS_COST if self.threaded else 1)
        affordable = min(affordable, _PART_SECONDS / max(wall_seconds, 1e-9))
        calls = 1 << int(math.log2(max(1, min(_MOST_IN_A_PART, affordable))))
        if singly:
            dumps, calls = self._singly(min(_SINGLE_CALLS, calls * _PARTS)), 1
        else:
            self._discard(_STMT, _WARM_CALLS)
            dumps = [self._dump(_STMT, calls) for _ in range(_PARTS)]
        totals = list(map(stated_total, dumps))
        error = 2 * statistics.stdev(totals) / math.sqrt(len(totals)) / statistics.fmean(totals)
        return Dumps([dumps], calls, error=error)

    def _singly(self, calls: int) -> list[Path]:
        return [self.one_call() for _ in range(calls)]

    def with_names_moved(self, calls: int) -> Path:
        """One more window, in which temporary names have other addresses."""
        self._discard(_MOVE_NAMES, 0)
        self._discard(_BEFORE_EACH, 1)
        return self._dump(_STMT, calls)

    def attributed(self, wanted: Message, calls: int, singly: bool) -> tuple[Message, list[Path]]:
        """Further calls with Python's functions told apart by `stubs`, and its lines traced for so
        many `events`, or with one of the two. What the worker then says, and the stubs' dumps.
        """
        child, loop = self._child, _TRACED if wanted["events"] else _STMT
        child.order(_BEGIN, 0)
        child.tell("", **wanted)
        self._end(_ZERO)
        if loop == _STMT and wanted["rehearsed"]:
            self._discard(_BOTH, 1)
        dumps = []
        for _ in range(calls if singly else 1):
            self._discard(_BEFORE_EACH, 1)
            if wanted["stubs"]:
                dumps.append(self._dump(loop, 1 if singly else calls))
            else:
                self._discard(loop, 1 if singly else calls)
        child.order(_END, 0)
        said = child.answer()
        self._end(_ZERO)
        return said, dumps

    def _meter(self, loop: int, calls: int) -> int:
        """Run a window for its raw count alone."""
        self._window(loop, calls, _LOG_STATUS)
        try:
            with self._log.open("rb") as file:
                file.seek(self._logged)
                log, self._logged = file.read().decode(errors="replace"), file.tell()
        except OSError:
            log = ""
        counts = _THREAD_COUNT.findall(log.rpartition("instrumentation: on")[2])
        if not counts:
            raise self._no_profile("Callgrind logged no count")
        before, self._metered = self._metered, sum(map(int, counts))
        return (self._metered - before) % _COUNTER_RANGE

    def _discard(self, loop: int, calls: int) -> None:
        self._window(loop, calls, _ZERO)
        self._metered = 0

    def _dump(self, loop: int, calls: int) -> Path:
        trail = Trail(self._log).skip()
        self._window(loop, calls, _DUMP)
        dump = self._scratch / f"{self._child.pid}.{len(self.trails) + 1}"
        if not dump.exists():
            raise self._no_profile("Callgrind wrote no profile")
        self.trails[dump] = trail.follow()
        stated_total(dump)  # raises if it is cut off
        self._metered = 0
        return dump

    def _window(self, loop: int, calls: int, ending: int) -> None:
        self.calls += calls * (loop in (_STMT, _BOTH))
        self._child.order(loop, calls)
        self._end(ending)

    def _end(self, ending: int) -> None:
        child = self._child
        child.answer()
        if procfs.is_threaded(child.pid):
            self.threaded = True
            self.busy = self.busy or not procfs.wait_until_quiet(child.pid, _QUIET_SECONDS)
        child.order(ending, 0)
        child.answer()

    def _no_profile(self, symptom: str) -> WorkerFailed:
        """Raises where no later case could fare better."""
        check_scratch(self._scratch)
        return WorkerFailed(
            f"{symptom}. A script that stands in for Valgrind must pass its options on unchanged, "
            "and a case must neither replace its process nor clear the temporary folder"
        )


def check_scratch(scratch: Path) -> None:
    """Valgrind does not say when it cannot write."""
    if not scratch.is_dir():
        raise MeasurementError(
            f"Callgrind's folder {scratch} has been removed: set TMPDIR to one that nothing clears"
        )
    if shutil.disk_usage(scratch).free < _LEAST_FREE_BYTES:
        raise MeasurementError(
            f"the disk of {scratch.parent} is full, so Callgrind cannot write its profiles: "
            "free some space, or set TMPDIR to another disk"
        )


def agree(one: int, other: int) -> bool:
    return abs(one - other) <= _AGREEMENT * one + _HARNESS_SLACK


def _length(instructions: int) -> int:
    return next((calls for most, calls in _LENGTHS if instructions <= most), 1)
