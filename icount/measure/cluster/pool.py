"""Hands batches of cases to Dask workers, one at a time, and again if a worker is lost.

Each task is tied to its worker: Dask's own recovery could move it to a host that does not match.
"""

import asyncio
import contextlib
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from icount.errors import IcountError, InputError, MeasurementError
from icount.measure import code
from icount.measure.cluster import agent
from icount.measure.cluster.agent import Job, Survey
from icount.measure.resuming import refusal
from icount.measure.source import uses_torch
from icount.results import fingerprint
from icount.results.environment import Environment
from icount.results.fingerprint import Difference
from icount.results.run import Run, last_line
from icount.suite.case import Case, Snippet

Batch = tuple[str, ...]
"""The families that one task measures."""
Call = tuple[Any, ...]
"""A function of `agent`, and its arguments after the job."""

_CONNECT_SECONDS = 15
_POLL_SECONDS = 0.1
_FETCH_SECONDS = 30
_NO_WORKER_SECONDS = 60  # time for a nanny to restart a worker, or a cluster to start its first
_STRAGGLER_SECONDS = 60
_MOST_LOSSES = 3
_TIMEOUTS = (TimeoutError, asyncio.TimeoutError)  # one class only from Python 3.11 on


def probes(cases: Sequence[Case]) -> list[Case]:
    """An empty case for each set of things that a host must have."""
    needs = {(case.path, case.imports, case.requires, uses_torch(case)): case for case in cases}
    return [
        Case(
            *(case.id, case.file, Snippet("pass", 1), ""),
            imports=imports,
            path=path,
            requires=wants,
            library="torch" if torch else None,
        )
        for (path, imports, wants, torch), case in needs.items()
    ]


class Reference:
    """What every result is held to. It grows as cases load more code."""

    def __init__(self, environments: Sequence[Environment], survey: Survey | None = None) -> None:
        self.environments = list(environments)
        self._survey = survey

    @classmethod
    def best_of(cls, surveys: Mapping[str, Survey]) -> "Reference":
        """Of the workers that can run the most, the largest group; else the one most like us."""

        def merit(survey: Survey) -> tuple[int, int, int]:
            reference = of(survey)
            return (
                -len(survey.lacks),
                sum(not reference.objections(other) for other in surveys.values()),
                -sum(len(code.changed(e.loaded.code)) for e in reference.environments if e.loaded),
            )

        def of(survey: Survey) -> Reference:
            return cls([run.environment for run in survey.runs], survey)

        return of(max((surveys[address] for address in sorted(surveys)), key=merit))

    def objections(self, survey: Survey) -> list[Difference]:
        found = self.differences(survey.runs)
        if self._survey:
            ours, theirs = self._survey.lacks, survey.lacks
            found += [Difference(f"only there, {theirs[k]}", True) for k in theirs.keys() - ours]
            found += [Difference(f"elsewhere, {ours[k]}", True) for k in ours.keys() - theirs]
        return found

    def differences(self, runs: Sequence[Run]) -> list[Difference]:
        pairs = zip(self.environments, runs, strict=True)
        found = (d for ours, run in pairs for d in fingerprint.differences(ours, run.environment))
        return list(dict.fromkeys(found))

    def take_in(self, runs: Sequence[Run]) -> None:
        pairs = zip(self.environments, runs, strict=True)
        self.environments = [fingerprint.joined(ours, run.environment) for ours, run in pairs]


@dataclass
class _DaskWorker:
    survey: Any
    """Its future, which is held to the end: the worker keeps its warm parents that long."""
    machine: str | None = None
    """Known once it is admitted."""
    excluded: bool = False
    batch: Batch = ()
    task: Any = None


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install icount with its `dask` extra") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"--scheduler '{address}' is not an address: {error}") from None
    except OSError as error:
        raise MeasurementError(f"no Dask scheduler answers at {address}: {error}") from None
    try:
        yield client
    finally:
        with contextlib.suppress(OSError, *_TIMEOUTS):
            client.close(timeout=_CONNECT_SECONDS)


class WorkerPool:
    def __init__(self, client: Any, job: Job, survey: Call, reference: Reference | None) -> None:
        """`reference` is that of a run that is resumed. Else the workers settle one among them."""
        self._client, self._job = client, job
        self.warnings: list[str] = []
        self.survey = survey
        self._reference, self._resumed = reference, reference is not None
        self._workers: dict[str, _DaskWorker] = {}
        self._objections: list[IcountError] = []
        self._lost_any = False
        self._keys = itertools.count()
        self._started = self._last_fit = time.monotonic()

    @property
    def reference(self) -> Reference:
        assert self._reference is not None
        return self._reference

    def machines(self) -> int:
        return len({worker.machine for worker in self._admitted().values()})

    def await_worker(self) -> None:
        """Wait until some worker is admitted."""
        while not self._admitted():
            self._poll()

    def spread(
        self,
        batches: Sequence[Batch],
        call: Callable[[Batch], Call],
        *,
        alone: bool,
    ) -> Iterator[tuple[Batch, list[Run] | None]]:
        """Each batch with its runs, or with None if it outlived too many workers.

        With `alone`, no two tasks run on one machine at once.
        """
        waiting, losses = deque(batches), Counter[str]()
        while waiting or any(worker.batch for worker in self._workers.values()):
            for address, worker in self._admitted().items():
                taken = {other.machine for other in self._workers.values() if other.batch}
                if waiting and not worker.batch and not (alone and worker.machine in taken):
                    worker.batch = waiting.popleft()
                    worker.task = self._submit(address, call(worker.batch))
            for batch in self._poll():
                losses.update(batch)
                if losses[batch[0]] < _MOST_LOSSES - 1:
                    waiting.appendleft(batch)
                elif losses[batch[0]] < _MOST_LOSSES:  # find out which case it is
                    waiting.extendleft((family,) for family in batch)
                else:
                    yield batch, None
            for address, worker in self._admitted().items():
                if worker.batch and (answer := self._answer(address, worker.task)) is not None:
                    batch, worker.batch, worker.task = worker.batch, (), None
                    if self._accept(address, answer):
                        yield batch, answer
                    else:
                        waiting.appendleft(batch)

    def release(self) -> None:
        """Where this fails, each worker does the same when it misses the client."""
        with contextlib.suppress(Exception):
            self._client.run(
                agent.leave,
                self._job.token,
                workers=list(self._workers),
                on_error="ignore",
                callback_timeout=_CONNECT_SECONDS,
            )

    def _admitted(self) -> dict[str, _DaskWorker]:
        return {a: m for a, m in self._workers.items() if m.machine and not m.excluded}

    def _submit(self, address: str, call: Call) -> Any:
        key = f"icount-{call[0].__name__}-{self._job.token}-{next(self._keys)}"
        # Dask would look into arguments, and run a tuple that starts with a function as a task.
        task = partial(call[0], self._job, *call[1:])
        return self._client.submit(task, key=key, workers=[address])

    def _poll(self) -> list[Batch]:
        """Wait a moment, take in new workers, and return the batches of those that are gone."""
        time.sleep(_POLL_SECONDS)
        try:
            if self._client.status != "running":
                raise OSError("the connection is closed")
            present = self._client.nthreads().keys()
        except OSError as error:
            raise MeasurementError(f"the Dask scheduler is gone: {error}") from None
        lost = []
        for address in self._workers.keys() - present:
            worker, self._lost_any = self._workers.pop(address), True
            self._client.cancel([future for future in (worker.survey, worker.task) if future])
            if worker.batch:
                self.warnings.append(f"the worker {address} was lost, and its cases ran again")
                lost.append(worker.batch)
        for address in present - self._workers.keys():
            self._workers[address] = _DaskWorker(self._submit(address, self.survey))
        self._admit()
        self._check_any_worker_fits()
        return lost

    def _admit(self) -> None:
        new = {a: m for a, m in self._workers.items() if not m.machine and not m.excluded}
        waited = time.monotonic() - self._started > _STRAGGLER_SECONDS
        if not (self._reference or waited or all(m.survey.done() for m in new.values())):
            return
        surveys: dict[str, Survey] = {}
        for address, worker in new.items():
            answer = self._answer(address, worker.survey)
            if isinstance(answer, Survey):
                surveys[address] = answer
            elif answer is not None:
                self._accept(address, answer)
        if surveys and not self._reference:
            self._reference = Reference.best_of(surveys)
        for address, survey in surveys.items():
            if self._accept(address, survey):
                new[address].machine = survey.machine

    def _answer(self, address: str, future: Any) -> Any:
        """Its result or its exception. None while there is neither, as when its worker is gone."""
        try:
            return future.result(timeout=_FETCH_SECONDS) if future.done() else None
        except _TIMEOUTS:
            return None
        except Exception as error:
            return error

    def _accept(self, address: str, answer: Survey | list[Run] | Exception) -> bool:
        """Else the worker is excluded, and what it sent is not used."""
        if isinstance(answer, Exception):
            kind = InputError if isinstance(answer, InputError) else MeasurementError
            said = str(answer) if isinstance(answer, IcountError) else repr(answer)
            objection: IcountError = kind(f"on the worker {address}: {said}")
            cause = last_line(said)
        else:
            reference = self.reference
            if isinstance(answer, Survey):
                runs, found = answer.runs, reference.objections(answer)
            else:
                runs, found = answer, reference.differences(answer)
            if not found:
                reference.take_in(runs)
                return True
            cause = f"it differs from the others: {fingerprint.listed(found)}"
            objection = (
                refusal("", found) if self._resumed else MeasurementError(f"{address}: {cause}")
            )
        self._workers[address].excluded = True
        self._objections.append(objection)
        self.warnings.append(f"the worker {address} was left out: {cause}")
        return False

    def _check_any_worker_fits(self) -> None:
        if any(not worker.excluded for worker in self._workers.values()):
            self._last_fit = time.monotonic()
        elif self._workers and not self._lost_any:  # then no restarted worker is to be expected
            raise self._objections[0]
        elif time.monotonic() - self._last_fit > _NO_WORKER_SECONDS:
            raise MeasurementError(
                f"the cluster has had no fitting worker for {_NO_WORKER_SECONDS} s: start one with "
                f"`dask worker {self._job.options.scheduler}`"
            )
