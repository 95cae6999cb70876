"""What is known so far of one build and its cases, as values that never change."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from icount.measure.build import Build
from icount.measure.probing import Behaviour
from icount.measure.processes.worker import Message, WorkerFailed
from icount.measure.reuse.evidence import Trail
from icount.measure.source import in_users_terms
from icount.measure.usage import Usage
from icount.results import fingerprint
from icount.results.environment import Environment
from icount.results.notes import fitted
from icount.results.run import (
    Count,
    Member,
    Note,
    Process,
    Result,
    Run,
    Schedule,
    Statement,
    Timing,
    now,
)
from icount.suite.case import Case
from icount.suite.discovery import as_named
from icount_stats import median_interval

_UNREACHED = "the run was interrupted first"
_LONGEST_STATEMENT = 1000


@dataclass(frozen=True)
class Rehearsal:
    """What one run without Valgrind showed of a case: all that counting and timing go by."""

    case: Case
    """With what it turned out to need: a lazy module in `imports`, `compiles` and `awaited`."""
    program: str
    """The case as this side's interpreter compiled it."""
    empty_program: str = ""
    """For a C++ case or one that awaits, the program whose count is that of the loop alone."""
    setup_seconds: float = 0.0
    call_seconds: float = 0.0
    """Processor time of the first call."""
    later_seconds: float = 0.0
    recompiles: bool = False
    """Each call compiles afresh."""
    keeps_result: bool = False
    """Its C++ has a result that the compiler would be free to drop, and was made to keep."""
    on_a_device: bool = False
    """Its time must wait for a GPU."""
    ops: tuple[str, ...] = ()
    """What it calls through `torch.ops`."""
    notes: tuple[Note, ...] = ()
    behaviour: Behaviour = field(default_factory=Behaviour)
    traces: Mapping[str, Message] = field(default_factory=dict)
    """Of its Python, line by line: see icount.measure.python."""
    places: Sequence[str] = ()
    """The code that it loaded, and the data that its Python read."""
    reports: Sequence[bytes] = ()
    """Of the witnesses in its processes, packed."""
    followed: bool = False
    """They hold the functions that it runs."""
    alone: bool = False
    """Beside another case, it could disturb that one or be disturbed."""

    def noted(self, *codes: str) -> bool:
        return any(note.code in codes for note in self.notes)

    def used(self, beside: Mapping[str, float]) -> Usage:
        """What the probe measured and that much more, with the spread that the notes call for."""
        used = self.behaviour.used.plus(beside)
        if self.noted("clock"):
            return used.paced_by_the_clock()
        return used.paced_by_others() if self.noted("child_process") else used


@dataclass(frozen=True)
class Counted:
    """What an engine measured of a case."""

    counts: Mapping[str, Count]
    """By the name of the metric."""
    notes: tuple[Note, ...] = ()
    trails: Sequence[Trail] = ()
    """Of its root, its parent and its own process. Empty where they are not all known."""
    calls: int = 0
    """How many it took."""
    threaded: bool = False
    functions: Sequence[tuple[str, int]] = ()
    """The file and first line of those that it called, which may not be those of a native run."""
    transfers: Mapping[str, float] = field(default_factory=dict)
    """What a call adds to the probe's figures of I/O."""


class Skipped(Exception):
    """The case cannot be measured here, which is no fault of its own. The text says why."""


@dataclass(frozen=True)
class CaseState:
    case: Case
    status: Literal["ok", "failed", "skipped"] = "ok"
    reason: str | None = None
    notes: tuple[Note, ...] = ()
    rehearsal: Rehearsal | None = None
    counts: Mapping[str, Count] = field(default_factory=dict)
    """Every exact metric, by name. They arrive together, so a case with one needs no counting."""
    reused: bool = False
    processes: tuple[Process, ...] = ()
    floors_ns: tuple[float, ...] = ()
    """What the clock and the empty loop took in each process."""
    settled: bool = False
    schedule: Schedule | None = None
    seconds: float = 0.0
    """The wall time spent on it so far."""

    @classmethod
    def of(cls, case: Case, result: Result) -> "CaseState":
        """The inverse of `result`. A case that an interrupted run never reached is open again."""
        unreached = (result.status, result.reason) == ("skipped", _UNREACHED)
        return cls(
            case,
            status="ok" if unreached else result.status,
            reason=None if unreached else result.reason,
            notes=tuple(result.notes),
            counts=result.counts,
            reused=result.reused,
            processes=tuple(result.time.processes) if result.time else (),
            settled=bool(result.time and result.time.settled),
            schedule=result.time.schedule if result.time else None,
            seconds=result.seconds or 0.0,
        )

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def countable(self) -> bool:
        return all(note.code != "device" for note in self.notes)

    @property
    def measured(self) -> bool:
        return bool(self.counts or self.processes)

    def failed(self, reason: str) -> "CaseState":
        return replace(self, status="failed", reason=in_users_terms(reason, self.case))

    def skipped(self, reason: str) -> "CaseState":
        return replace(self, status="skipped", reason=reason)

    def with_notes(self, *notes: Note) -> "CaseState":
        """Each replaces an earlier one with its code."""
        given = (*self.notes, *self.worded(notes))
        return replace(self, notes=tuple({note.code: note for note in given}.values()))

    def worded(self, notes: Iterable[Note]) -> list[Note]:
        tried, host = self.rehearsal.case if self.rehearsal else self.case, self.case.host
        tool = host.tool if host else None
        return [fitted(n, has_before_each=bool(tried.before_each), tool=tool) for n in notes]

    def without_notes(self, *codes: str) -> "CaseState":
        return replace(self, notes=tuple(note for note in self.notes if note.code not in codes))

    def charged(self, seconds: float) -> "CaseState":
        return replace(self, seconds=self.seconds + seconds)

    def after(self, step: Callable[["CaseState"], "CaseState"]) -> "CaseState":
        """What the step makes of it. Whatever goes wrong in a worker costs only this case."""
        started = time.monotonic()
        try:
            state = step(self)
        except WorkerFailed as failure:
            state = self.failed(str(failure))
        except Skipped as reason:
            state = self.skipped(str(reason))
        return state.charged(time.monotonic() - started)

    def result(self) -> Result:
        case = self.case
        state = self.skipped(_UNREACHED) if self.ok and not self.measured else self
        return Result(
            id=case.id,
            status=state.status,
            reason=state.reason,
            time=self._timing(),
            notes=list(self.notes),
            # A script's case is the code under test, so an edit of it leaves it comparable.
            definition=None if case.variables else case.definition_hash,
            threads=case.threads,
            tags=list(case.tags),
            weight=case.weight,
            aliases=list(case.aliases),
            threshold=str(case.thresholds) or None,
            seconds=round(self.seconds, 3),
            reused=self.reused and self.ok,
            member=Member(family=case.family, variant=case.variant, mode=case.mode)
            if case.leader or case.variant
            else None,
            statement=Statement(
                text=case.stmt.source.strip()[:_LONGEST_STATEMENT],
                definitions="" if case.variables else as_named(case.file),
            ),
            **self.counts,
        )

    def _timing(self) -> Timing | None:
        if not self.processes:
            return None
        median, low, high = median_interval([process.median_ns for process in self.processes])
        return Timing(
            median_ns=median,
            low_ns=low,
            high_ns=high,
            settled=self.settled,
            schedule=self.schedule,
            processes=list(self.processes),
        )


@dataclass(frozen=True)
class BuildFacts:
    """What one stage, or all so far, found out about a build."""

    environment: Environment = field(default_factory=Environment)
    warnings: tuple[str, ...] = ()

    @property
    def code(self) -> Mapping[str, str]:
        """The digest of each place that the build is known to load."""
        return self.environment.loaded.code if self.environment.loaded else {}

    def joined(self, other: "BuildFacts") -> "BuildFacts":
        """Where the two disagree, these stand."""
        return BuildFacts(
            fingerprint.joined(self.environment, other.environment),
            tuple(dict.fromkeys([*self.warnings, *other.warnings])),
        )


@dataclass(frozen=True)
class Side:
    build: Build
    name: str
    """Empty where there is no other side."""
    states: Mapping[str, CaseState]
    """By case id."""
    folders: tuple[str, ...]
    """Every `path` of the cases that it began with, so those of other shards too."""
    facts: BuildFacts = BuildFacts()

    @staticmethod
    def of(build: Build, cases: Sequence[Case], name: str = "") -> "Side":
        folders = sorted({str(folder) for case in cases for folder in case.path})
        return Side(build, name, {case.id: CaseState(case) for case in cases}, tuple(folders))

    @property
    def cases(self) -> list[Case]:
        return [state.case for state in self.states.values()]

    def working(self) -> list[CaseState]:
        return [state for state in self.states.values() if state.ok]

    def uncounted(self) -> list[CaseState]:
        return [state for state in self.working() if state.countable and not state.counts]

    def families(self) -> dict[str, list[CaseState]]:
        found: dict[str, list[CaseState]] = {}
        for state in self.states.values():
            found.setdefault(state.case.family, []).append(state)
        return found

    def with_states(self, states: Iterable[CaseState]) -> "Side":
        return replace(self, states={**self.states, **{s.case.id: s for s in states}})

    def with_facts(self, facts: BuildFacts) -> "Side":
        """What it knows already stands."""
        return replace(self, facts=self.facts.joined(facts))

    def with_warnings(self, warnings: Iterable[str]) -> "Side":
        return self.with_facts(BuildFacts(warnings=tuple(warnings)))

    def only(self, ids: Iterable[str]) -> "Side":
        return replace(self, states={id: self.states[id] for id in ids})

    def only_families(self, families: Collection[str]) -> "Side":
        return self.only(case.id for case in self.cases if case.family in families)

    def stage(self, activity: str) -> str:
        return f"{activity} on {self.name}" if self.name else activity

    def environment(self) -> Environment:
        known = self.facts.environment
        loaded = known.loaded and known.loaded.model_copy(update={"folders": list(self.folders)})
        return known.model_copy(update={"loaded": loaded})

    def run(self, complete: bool) -> Run:
        return Run(
            created=now(),
            complete=complete,
            environment=self.environment(),
            warnings=list(self.facts.warnings),
            cases=[state.result() for state in self.states.values()],
        )
