"""What runs on a Dask worker. It keeps its warm parents from one task to the next."""

import socket
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from icount.errors import MeasurementError
from icount.measure import code
from icount.measure.build import locate
from icount.measure.options import Options, Step
from icount.measure.session import Session
from icount.measure.side import Side
from icount.measure.timing.rounds import StoppingRule, time_cases
from icount.results.run import Result, Run, last_line
from icount.suite.case import Case

_WATCH_SECONDS = 1.0

Results = Sequence[Sequence[Result]]
"""For each side, what is known of each case."""


@dataclass(frozen=True)
class Job:
    token: str
    """Part of the key of each of its tasks."""
    builds: Mapping[str, tuple[str | None, Mapping[str, str]]]
    """The `python` and the variables of each side, by its name."""
    options: Options


class Survey(NamedTuple):
    machine: str
    """Equal for workers that share cores, even from different containers."""
    runs: list[Run]
    lacks: dict[str, str]
    """Why a probe could not run, by its side and id."""


class _Station:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.ended = threading.Event()
        self.builds = {
            name: locate(python, env, name and f"side {name}")
            for name, (python, env) in job.builds.items()
        }
        self.session = Session(job.options, self.go_on)

    def go_on(self, step: Step) -> None:
        if self.ended.is_set():
            raise MeasurementError("the run has ended")

    def sides(self, cases: Sequence[Case], known: Results = ()) -> list[Side]:
        # A built-in suite lies elsewhere on each host, and the working folder moves no count.
        cases = [
            c if c.file.parent.is_dir() else replace(c, file=Path("/", c.file.name)) for c in cases
        ]
        sides = [Side(build, cases, name) for name, build in self.builds.items()]
        for side, results in zip(sides, known, strict=False):
            for result in results:
                side.entries[result.id].restore(result)
        return sides


_stations: dict[str, _Station] = {}
_lock = threading.Lock()
_one_at_a_time = threading.Lock()  # so that two runs never time side by side on one worker


def survey(
    job: Job, probes: Sequence[Case], counting: bool, places: Sequence[Iterable[str]]
) -> Survey:
    """Start the builds and say which they are. `places` are digested too, where they exist."""
    station = _station(job)
    sides = station.sides(probes)
    with _one_at_a_time:
        station.session.rehearse(sides, counting=counting)
    for side, wanted in zip(sides, places, strict=False):
        code.of(side).update({p: code.digest(p) for p in wanted if Path(p).exists()})
    boot = Path("/proc/sys/kernel/random/boot_id")
    machine = boot.read_text() if boot.exists() else socket.gethostname()
    lacks = {
        f"{side.name} {id}": last_line(entry.reason)
        for side in sides
        for id, entry in side.entries.items()
        if entry.status != "ok"
    }
    return Survey(machine, [side.run(True) for side in sides], lacks)


def count(job: Job, cases: Sequence[Case], known: Results) -> list[Run]:
    station = _station(job)
    sides = station.sides(cases, known)
    with _one_at_a_time:
        station.session.count(sides)
    return [side.run(True) for side in sides]


def time(
    job: Job, cases: Sequence[Case], known: Results, enough: StoppingRule, budget: float
) -> list[Run]:
    station = _station(job)
    sides = station.sides(cases, known)
    options = replace(job.options, measure="time", simulate=False)
    with _one_at_a_time:
        station.session.close()  # the counting is over
        with Session(options, station.go_on) as station.session:
            station.session.rehearse(sides)
        time_cases(sides, enough, budget, options, station.go_on)
    return [side.run(True) for side in sides]


def leave(token: str) -> None:
    with _lock:
        station = _stations.pop(token, None)
    if station:
        station.ended.set()
        station.session.close()


def _station(job: Job) -> _Station:
    from distributed import get_worker

    worker = get_worker()

    def watch(station: _Station) -> None:
        """The scheduler drops the tasks of a client that is gone, even one that was killed.

        One that is at work stays, as `cancelled`.
        """
        while not station.ended.wait(_WATCH_SECONDS):
            tasks = list(worker.state.tasks.values())
            if not any(job.token in str(task.key) and task.state != "cancelled" for task in tasks):
                leave(job.token)

    with _lock:
        if job.token not in _stations:
            _stations[job.token] = station = _Station(job)
            threading.Thread(target=watch, args=[station], daemon=True).start()
        return _stations[job.token]
