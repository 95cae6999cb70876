"""Which stretches of a case are counted. Each window ends in one Callgrind dump."""

import contextlib
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from icount.errors import InputError
from icount.measure import procfs
from icount.measure.process import Worker, WorkerFailed
from icount.profile.callgrind import stated_total

# The loops that worker/counting.py offers.
_STMT, _BEFORE_EACH, _BOTH = range(3)

# (instructions a call, calls a window). Eight calls let CPython specialise the bytecode.
_LENGTHS = ((100_000, 32), (10_000_000, 8))
_AGREEMENT = 0.01
_MOST_WINDOWS = 5
_REPLICATES = 3
_QUIET_SECONDS = 10.0


@dataclass(frozen=True)
class Counted:
    dumps: list[Path]
    """One where the count is exact; else several, for their median and spread."""
    calls: int
    steady: bool = True


class Windows:
    def __init__(self, child: Worker, scratch: Path) -> None:
        self._child = child
        self._scratch = scratch
        self._dumps: list[Path] = []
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
            raise WorkerFailed(f"Callgrind left no usable profile: {error}") from None
        finally:
            for dump in windows._dumps:
                dump.unlink(missing_ok=True)

    def cold(self) -> Counted:
        self._window(_BEFORE_EACH, 1)
        return Counted([self._window(_STMT, 1)], 1)

    def one_at_a_time(self, calls: int | None = None) -> Counted:
        """For a statement whose `before_each` must stay out of the count."""
        self._window(_BOTH, 1)
        self._window(_BOTH, calls or _length(stated_total(self._window(_BOTH, 1))))
        dumps = []
        for _ in range(_REPLICATES):
            self._window(_BEFORE_EACH, 1)
            dumps.append(self._window(_STMT, 1))
        return Counted(dumps, 1)

    def repeated(self, calls: int | None = None) -> Counted:
        """Leave out the first call, and go on until two windows agree."""
        self._window(_STMT, 1)
        pilot = self._window(_STMT, 1)
        calls = calls or _length(stated_total(pilot))
        dumps = [pilot if calls == 1 else self._window(_STMT, calls)]
        for _ in range(_MOST_WINDOWS - 1):
            dumps.append(self._window(_STMT, calls))
            pair = [stated_total(dump) for dump in dumps[-2:]]
            if max(pair) - min(pair) <= _AGREEMENT * statistics.mean(pair):
                more = _REPLICATES - 1 if self.threaded else 0
                return Counted([dumps[-1], *(self._window(_STMT, calls) for _ in range(more))], calls)
        return Counted(dumps[-_REPLICATES:], calls, steady=False)

    def _window(self, loop: int, calls: int) -> Path:
        child = self._child
        child.order(loop, calls)
        child.answer()
        if len(procfs.threads(child.pid)) > 1:
            self.threaded = True
            self.busy = self.busy or not procfs.wait_until_quiet(child.pid, _QUIET_SECONDS)
        child.order(0, 0)
        child.answer()
        dump = self._scratch / f"{child.pid}.{len(self._dumps) + 1}"
        if not dump.exists():
            raise WorkerFailed(f"Callgrind wrote no profile: is {self._scratch.parent} full?")
        self._dumps.append(dump)
        return dump


def _length(instructions: int) -> int:
    return next((calls for most, calls in _LENGTHS if instructions <= most), 1)
