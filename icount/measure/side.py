"""All that is known so far about the cases on one build. It can become a run at any moment."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from icount.measure.build import Build
from icount.measure.processes.worker import Lost, WorkerFailed
from icount.measure.source import in_users_terms
from icount.results.environment import Environment
from icount.results.run import (
    Count,
    Member,
    Note,
    Pairing,
    Process,
    Result,
    Run,
    Schedule,
    Timing,
    now,
)
from icount.suite.case import Case
from icount_stats import median_interval

_UNREACHED = "the run was interrupted first"


@dataclass
class Entry:
    case: Case
    status: Literal["ok", "failed", "skipped"] = "ok"
    reason: str | None = None
    notes: dict[str, str] = field(default_factory=dict)
    program: str = ""
    """The case as this side's interpreter compiled it."""
    empty_program: str = ""
    """For a C++ case, the program whose count is that of the loop alone."""
    setup_seconds: float = 0.0
    call_seconds: float = 0.0
    """Processor time of the first call, without Valgrind."""
    ops: list[str] = field(default_factory=list)
    """What it calls through `torch.ops`."""
    count: Count | None = None
    processes: list[Process] = field(default_factory=list)
    floors_ns: list[float] = field(default_factory=list)
    """What the clock and the empty loop took in each process."""
    settled: bool = False
    schedule: Schedule | None = None
    seconds: float = 0.0
    """The wall time spent on it so far."""

    @property
    def countable(self) -> bool:
        return "device" not in self.notes

    @contextlib.contextmanager
    def guard(self, *, restartable: bool = False) -> Iterator[None]:
        """Whatever goes wrong in a worker costs only this case."""
        started = time.monotonic()
        try:
            yield
        except WorkerFailed as failure:
            if restartable and isinstance(failure, Lost):
                raise
            self.status, self.reason = "failed", in_users_terms(str(failure), self.case)
        finally:
            self.seconds += time.monotonic() - started

    def timing(self) -> Timing | None:
        if not self.processes:
            return None
        median, low, high = median_interval([process.median_ns for process in self.processes])
        return Timing(
            median_ns=median,
            low_ns=low,
            high_ns=high,
            settled=self.settled,
            schedule=self.schedule,
            processes=self.processes,
        )

    def result(self) -> Result:
        case, status, reason = self.case, self.status, self.reason
        if status == "ok" and self.count is None and not self.processes:
            status, reason = "skipped", _UNREACHED
        return Result(
            id=case.id,
            status=status,
            reason=reason,
            instructions=self.count,
            time=self.timing(),
            notes=[Note(code=code, text=text) for code, text in self.notes.items()],
            definition=case.definition_hash,
            threads=case.threads,
            tags=list(case.tags),
            weight=case.weight,
            aliases=list(case.aliases),
            threshold=str(case.thresholds) or None,
            seconds=round(self.seconds, 3),
            member=Member(family=case.family, variant=case.variant, mode=case.mode)
            if case.leader or case.variant
            else None,
        )

    def restore(self, result: Result) -> None:
        """The inverse of `result`. A case that an interrupted run never reached is open again."""
        unreached = (result.status, result.reason) == ("skipped", _UNREACHED)
        self.status, self.reason = ("ok", None) if unreached else (result.status, result.reason)
        self.notes = {note.code: note.text for note in result.notes}
        self.count = result.instructions
        self.processes = list(result.time.processes) if result.time else []
        self.settled = bool(result.time and result.time.settled)
        self.schedule = result.time.schedule if result.time else None
        self.seconds = result.seconds or 0.0


class Side:
    def __init__(self, build: Build, cases: Sequence[Case], name: str = "") -> None:
        self.build = build
        self.name = name
        self.entries = {case.id: Entry(case) for case in cases}
        self.folders = sorted({str(folder) for case in cases for folder in case.path})
        self.built: str | None = None
        self.facts: dict[str, Any] = {}
        """The fields of its `Environment`."""
        self.symbols: dict[str, str] = {}
        """The operator behind each C++ name."""
        self.warnings: list[str] = []

    def stage(self, activity: str) -> str:
        return f"{activity} on {self.name}" if self.name else activity

    def warn(self, warnings: Sequence[str]) -> None:
        """Add those that it does not have yet."""
        self.warnings += [text for text in warnings if text not in self.warnings]

    def working(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.status == "ok"]

    def families(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for entry in self.entries.values():
            found.setdefault(entry.case.family, []).append(entry)
        return found

    def countable(self) -> list[Entry]:
        return [entry for entry in self.working() if entry.countable]

    def environment(self) -> Environment:
        facts = dict(self.facts)
        if loaded := facts.get("loaded"):
            facts["loaded"] = dict(loaded) | {"folders": self.folders, "built": self.built}
        return Environment(**facts)

    def run(self, complete: bool, pairing: Pairing | None = None) -> Run:
        return Run(
            created=now(),
            complete=complete,
            environment=self.environment(),
            pairing=pairing,
            warnings=self.warnings,
            cases=[entry.result() for entry in self.entries.values()],
        )
