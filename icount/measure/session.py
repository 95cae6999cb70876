"""The order of a measurement: rehearse, count, time. Timing never overlaps with anything."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from icount.measure import rehearsal
from icount.measure.fork_engine import ForkEngine
from icount.measure.options import Options, Progress, Step
from icount.measure.server import Server
from icount.measure.side import Side
from icount.measure.timing import StoppingRule, time_cases
from icount.measure.torch_engine import TorchEngine
from icount.measure.valgrind import find_valgrind

Engine = ForkEngine | TorchEngine


class Session:
    """Warm copies of torch. Sides that hold one and the same `Build` object share theirs."""

    def __init__(self, options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self._valgrind = find_valgrind(options.valgrind) if options.counts else None
        self._processes = contextlib.ExitStack()
        self._first: dict[int, Side] = {}
        self._servers: dict[Side, Server] = {}
        self._engines: dict[Side, Engine] = {}

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self._processes.close()

    def count(self, sides: Sequence[Side]) -> None:
        """Rehearse the sides, and count them if the options ask for counts."""
        options = self._options
        for side in sides:
            self._launch(side)
        for side in sides:
            rehearsal.describe(side, self._servers[self._host(side)], options)
        for side in sides:
            rehearsal.rehearse(side, self._servers[self._host(side)], options, self._progress)
        if self._valgrind:
            for side in sides:
                side.facts["valgrind"] = self._valgrind.version
                if side.countable():
                    self._await_engine(side)
            self._count(sides)

    def _host(self, side: Side) -> Side:
        """The side for which its build's processes were started."""
        return self._first.setdefault(id(side.build), side)

    def _launch(self, side: Side) -> None:
        if self._host(side) in self._servers:
            return
        self._progress(Step("loading torch"))
        server = rehearsal.native_server(side.build, self._options.counts)
        self._servers[side] = self._processes.enter_context(server)
        if self._valgrind:  # its slow import goes on behind the rehearsal
            kind = ForkEngine if self._options.engine == "fork" else TorchEngine
            self._engines[side] = kind(side, self._valgrind, self._options)
            self._processes.callback(self._engines[side].close)

    def _await_engine(self, side: Side) -> None:
        host = self._host(side)
        if "counting" not in host.facts:
            self._progress(Step("loading torch under Valgrind"))
            host.facts["counting"] = self._engines[host].start()
        side.facts["counting"] = host.facts["counting"]

    def _count(self, sides: Sequence[Side]) -> None:
        work = [(self._engines[self._host(s)], entry) for s in sides for entry in s.countable()]
        pool = ThreadPoolExecutor(self._options.jobs)
        try:
            futures = {pool.submit(engine.count, entry): entry for engine, entry in work}
            for done, future in enumerate(as_completed(futures), 1):
                entry = futures[future]
                # Only here, so that a case which an interrupt kills is not taken for a failure.
                with entry.guard():
                    entry.count = future.result()
                self._progress(Step("counting", done, len(work), entry.case.id))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def measure(
    sides: Sequence[Side], options: Options, enough: StoppingRule, budget: float, progress: Progress
) -> None:
    """Fill in the sides. Whatever interrupts this, they keep what was finished."""
    with Session(options, progress) as session:
        session.count(sides)
    if options.times:
        time_cases(sides, enough, budget, options, progress)
