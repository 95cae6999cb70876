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
from icount.measure.session import Session, record_timings
from icount.measure.side import CaseState, Side
from icount.measure.state import RunState
from icount.measure.timing.stopping import StoppingRule
from icount.results.run import Result, Run, last_line
from icount.suite.case import Case

_WATCH_SECONDS = 1.0

Results = Sequence[Sequence[Result]]
"""For each side, what is known of each case, in the order of the cases."""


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


class _OpenJob:
    """The builds of a job on this worker, and their warm processes."""

    def __init__(self, job: Job) -> None:
        self.ended = threading.Event()
        self.builds = {
            name: locate(python, env, name and f"side {name}")
            for name, (python, env) in job.builds.items()
        }
        self.session = Session(job.options, self.go_on)

    def go_on(self, step: Step) -> None:
        if self.ended.is_set():
            raise MeasurementError("the run has ended")

    def state(self, cases: Sequence[Case], known: Results = ()) -> RunState:
        # A built-in suite lies elsewhere on each host, and the working folder moves no count.
        cases = [
            c if c.file.parent.is_dir() else replace(c, file=Path("/", c.file.name)) for c in cases
        ]
        state = RunState([Side.of(build, cases, name) for name, build in self.builds.items()])
        for side, results in zip(state.sides, known, strict=False):
            state.put(side.with_states(map(CaseState.of, cases, results)))
        return state


_jobs: dict[str, _OpenJob] = {}
_lock = threading.Lock()
_one_at_a_time = threading.Lock()  # so that two runs never time side by side on one worker


def survey(
    job: Job, probes: Sequence[Case], counting: bool, places: Sequence[Iterable[str]]
) -> Survey:
    """Start the builds and say which they are. `places` are digested too, where they exist."""
    opened = _opened(job)
    state = opened.state(probes)
    with _one_at_a_time:
        opened.session.rehearse(state, counting=counting)
    for side, wanted in zip(state.sides, places, strict=False):
        present = (place for place in wanted if Path(place).exists())
        state.put(side.with_facts(code.digests(side.build, present, side.facts.code)))
    boot = Path("/proc/sys/kernel/random/boot_id")
    machine = boot.read_text() if boot.exists() else socket.gethostname()
    lacks = {
        f"{side.name} {id}": last_line(probe.reason)
        for side in state.sides
        for id, probe in side.states.items()
        if not probe.ok
    }
    return Survey(machine, state.runs(complete=True), lacks)


def count(job: Job, cases: Sequence[Case], known: Results) -> list[Run]:
    opened = _opened(job)
    state = opened.state(cases, known)
    with _one_at_a_time:
        opened.session.count(state)
    return state.runs(complete=True)


def time(
    job: Job, cases: Sequence[Case], known: Results, enough: StoppingRule, budget: float
) -> list[Run]:
    opened = _opened(job)
    state = opened.state(cases, known)
    options = replace(job.options, measure="time", simulate=False)
    with _one_at_a_time:
        opened.session.close()  # the counting is over
        with Session(options, opened.go_on) as opened.session:
            opened.session.rehearse(state)
        record_timings(state, state.sides, enough, budget, options, opened.go_on)
    return state.runs(complete=True)


def leave(token: str) -> None:
    with _lock:
        opened = _jobs.pop(token, None)
    if opened:
        opened.ended.set()
        opened.session.close()


def _opened(job: Job) -> _OpenJob:
    from distributed import get_worker

    worker = get_worker()

    def watch(opened: _OpenJob) -> None:
        """The scheduler drops the tasks of a client that is gone, even one that was killed.

        One that is at work stays, as `cancelled`.
        """
        while not opened.ended.wait(_WATCH_SECONDS):
            tasks = list(worker.state.tasks.values())
            if not any(job.token in str(task.key) and task.state != "cancelled" for task in tasks):
                leave(job.token)

    with _lock:
        if job.token not in _jobs:
            _jobs[job.token] = opened = _OpenJob(job)
            threading.Thread(target=watch, args=[opened], daemon=True).start()
        return _jobs[job.token]
