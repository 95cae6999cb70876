"""One fresh process for each case of a group. They take turns, a block each, on the same cores."""

import contextlib
import math
import os
import random
import secrets
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from icount.measure.options import Options
from icount.measure.processes import procfs
from icount.measure.processes.server import Server, again
from icount.measure.processes.worker import Lost, WorkerFailed
from icount.measure.side import Rehearsal
from icount.results.run import Process

# Beyond this many blocks, what is left is the bias of the process, which only a new one removes.
_BLOCKS = 60
_FEWEST_BLOCKS = 3
# A pair is looked at after so many blocks. Each comes with the rank, from either end, of the
# ratios that bound their median with 80 to 90% confidence.
_LOOKS = {16: 5, 24: 9, 32: 12, 44: 18}
_PROCESS_SECONDS = 0.3
_SIMILAR_SPEED = 3
_SHORTEST_NS = 1e-3  # a coarse clock can read zero


@dataclass(frozen=True)
class Timed:
    outcome: Process | WorkerFailed
    floor_ns: float = 0.0
    """What the clock and the empty loop took."""
    seconds: float = 0.0
    """The wall time spent on it."""


def take_turns(
    members: Sequence[tuple[Server, Rehearsal]],
    cases: int,
    cores: list[int],
    tolerance: float,
    options: Options,
) -> list[Timed]:
    """One for each member. `cases` is how many the group has: the sides of an A/B share one.

    A pair ends early once its ratio is known to within `tolerance`.
    Where a parent dies, all start again: a process without its partners is of no use.
    """
    try:
        return again(lambda: _take_turns(members, cases, cores, tolerance, options))
    except WorkerFailed as failure:
        return [Timed(failure)] * len(members)


def ratio_is_known(first: Sequence[float], second: Sequence[float], tolerance: float) -> bool:
    """Of adjacent blocks. Only their scatter counts, so that stopping favours no ratio."""
    if len(first) != len(second) or not (rank := _LOOKS.get(len(first))):
        return False
    ratios = sorted(math.log(b / a) for a, b in zip(first, second, strict=True))
    return (ratios[-rank] - ratios[rank - 1]) / 2 < tolerance


def _take_turns(
    members: Sequence[tuple[Server, Rehearsal]],
    cases: int,
    cores: list[int],
    tolerance: float,
    options: Options,
) -> list[Timed]:
    runners = [_Runner(server, rehearsal, options) for server, rehearsal in members]
    cold = any(rehearsal.case.cold for _, rehearsal in members)

    def working() -> list[_Runner]:
        return [each for each in random.sample(runners, len(runners)) if not each.failure]

    with contextlib.ExitStack() as stack:
        # A fork of torch takes about as long as a pair's blocks. The user's code runs in turn.
        ahead = [runner for runner in working() if runner.forks_without_imports]
        with ThreadPoolExecutor(len({server for server, _ in members}) or 1) as pool:
            list(pool.map(lambda runner: runner.fork(stack), ahead))
        for runner in working():
            if runner not in ahead:
                runner.fork(stack)
            if not runner.failure:
                runner.start(cores)
        # Each block has a small cost of its own, which cancels between blocks of one size.
        fewest = min((runner.calls for runner in working()), default=1)
        for runner in working():
            if runner.calls <= _SIMILAR_SPEED * fewest:
                runner.calls = math.ceil(fewest / runner.period) * runner.period
        started = time.monotonic()
        for block in range(1 if cold else _BLOCKS):
            if block >= _FEWEST_BLOCKS and time.monotonic() - started > cases * _PROCESS_SECONDS:
                break
            for runner in working():
                runner.block()
            if ratio_is_known(runners[0].samples, runners[-1].samples, tolerance):
                break
        for runner in working():
            runner.unpin(cores)
        # Only the first can be blamed: its teardown may remove a file that they all made.
        for runner in working()[:1]:
            runner.finish()
    turn = secrets.token_hex(8) if cases > 1 else None
    return [runner.timed(turn) for runner in runners]


class _Runner:
    """One side's process for one case. It is stopped while it waits, in case its threads spin."""

    def __init__(self, server: Server, rehearsal: Rehearsal, options: Options) -> None:
        self._server, self._rehearsal = server, rehearsal
        self._limit = rehearsal.case.timeout or options.timeout
        self.samples: list[float] = []
        self._floor_ns = self._seconds = 0.0
        self.calls, self.period = 1, rehearsal.behaviour.whole
        self.failure: WorkerFailed | None = None

    @property
    def forks_without_imports(self) -> bool:
        return not self._server.imports_in_child(self._rehearsal.case)

    def fork(self, stack: contextlib.ExitStack) -> None:
        with self._at_work():
            self._child = self._server.child(self._rehearsal.case)
            stack.callback(self._child.close)

    def start(self, cores: list[int]) -> None:
        case = self._rehearsal.case
        with self._at_work():
            ready = self._child.allow(self._limit).ask(
                "timing.measure",
                program=self._rehearsal.program,
                threads=case.threads,
                cores=self._server.usable(cores),
                has_processes=self._rehearsal.noted("child_process"),
                cold=case.cold,
                on_a_device=self._rehearsal.on_a_device,
                in_cpp=case.mode == "cpp",
                period=self.period,
                collects=self._rehearsal.behaviour.collects,
                collects_all=self._rehearsal.behaviour.collects_all,
            )
            self.calls, self._floor_ns = ready["calls"], ready["floor"] * 1e9
            self._threaded = procfs.is_threaded(self._child.pid)
            self._signal(signal.SIGSTOP)

    def block(self) -> None:
        with self._at_work():
            self._signal(signal.SIGCONT)
            seconds = self._child.allow(self._limit).ask("block", calls=self.calls)["seconds"]
            self._signal(signal.SIGSTOP)
            self.samples.append(max(float(f"{seconds * 1e9:.6g}"), _SHORTEST_NS))

    def unpin(self, cores: list[int]) -> None:
        """So that the kernel can clear the processes away side by side."""
        with contextlib.suppress(OSError):
            os.sched_setaffinity(self._child.pid, self._server.usable(cores))

    def finish(self) -> None:
        with self._at_work():
            self._child.finish()

    def timed(self, turn: str | None) -> Timed:
        outcome = self.failure or Process(calls=self.calls, samples_ns=self.samples, turn=turn)
        return Timed(outcome, self._floor_ns, self._seconds)

    @contextlib.contextmanager
    def _at_work(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except Lost:
            raise
        except WorkerFailed as failure:
            self.failure = failure
        self._seconds += time.monotonic() - started

    def _signal(self, number: signal.Signals) -> None:
        if self._threaded:
            self._child.signal(number)
