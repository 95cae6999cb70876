"""A run: the measurements of one build, with the raw samples that every verdict derives from."""

import os
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from icount.errors import InputError
from icount.files import write_atomically
from icount.metrics import METRICS, Thresholds, metrics_named
from icount.results.environment import Environment, Record
from icount.worker.channel import capped
from icount_stats import MOST_PAIRS

FORMAT = 1

# Wide enough for a loop that the compiler removed, and for all that Callgrind can count.
SMALLEST, LARGEST = 1e-12, 1e21
MOST_CALLS = 2**63 - 1  # what a history can store

Positive = Annotated[float, Field(gt=0, strict=True)]
NonNegative = Annotated[float, Field(ge=0, strict=True)]
Adjustment = Literal[
    "period", "uneven", "garbage", "await", "clock", "spinning", "process", "kept_result"
]


def _optional() -> Any:
    """A key that is written only where it has a value, so a file without it saves unchanged."""
    return Field(default=None, exclude_if=lambda value: value is None)


def _checked_by(parse: Callable[[str], object]) -> AfterValidator:
    """For a key that is written as an option is."""

    def checked(text: str) -> str:
        try:
            parse(text)
        except InputError as error:
            raise ValueError(str(error)) from None
        return text

    return AfterValidator(checked)


_ThresholdText = Annotated[str, _checked_by(Thresholds.parse)]
_GateText = Annotated[str, _checked_by(metrics_named)]


def now() -> str:
    return _spelt(datetime.now(timezone.utc))


def in_utc(text: str | None, assumed: timezone | None = timezone.utc) -> str | None:
    """None where the moment is unknown, as it is for a time with no zone, given or `assumed`."""
    try:
        moment = datetime.fromisoformat((text or "").strip().replace("Z", "+00:00"))
        zone = moment.tzinfo or assumed
        return _spelt(moment.replace(tzinfo=zone)) if zone else None
    except (ValueError, OverflowError):
        return None


def _spelt(moment: datetime) -> str:
    return moment.astimezone(timezone.utc).isoformat(timespec="seconds")


def last_line(reason: str | None) -> str:
    """Of a traceback, the exception."""
    return capped((reason or "no reason given").strip().rpartition("\n")[2])


class Note(Record):
    """A caveat on a measurement. `code` is for programs; `text` says what to do about it."""

    code: str
    text: str


class Count(Record):
    """A measurement of an exact metric, in its unit."""

    per_call: NonNegative
    """The priced count, which is the one that gates."""
    raw_per_call: NonNegative | None = None
    calls: int | None = Field(default=None, ge=1)
    """How many calls were counted."""
    spread: NonNegative = 0.0
    """How far repeated windows lay apart, where threads make the count inexact."""
    simulated: dict[str, float] | None = None
    """Cache and branch events a call, under Callgrind's names. For `explain`."""
    profile: str | None = Field(default=None, repr=False)
    """What `explain` reads: see icount.profile.codec."""
    blocked: NonNegative | None = _optional()
    """For waits: the time that a call is blocked, over that of its instructions at four a ns."""
    adjusted: list[Adjustment] | None = Field(default=None, exclude_if=lambda words: not words)
    """How counting it departed from a plain window of steady calls."""

    @property
    def figure(self) -> float:
        return self.per_call


class Process(Record):
    """The blocks that one fresh process timed."""

    calls: int = Field(default=1, ge=1)
    """Calls in each block."""
    samples_ns: list[Positive] = Field(min_length=1)
    """Each block's time a call. In an A/B, the two sides' blocks at one index were adjacent."""
    turn: str | None = _optional()
    """A random mark, shared only by processes of one run whose blocks were interleaved."""

    @property
    def median_ns(self) -> float:
        return statistics.median(self.samples_ns)


class Schedule(Record):
    """What the ratios within a family were tested under, while it was timed."""

    cases: int = Field(ge=1)
    """How many ratios share the false-alarm rate."""
    max_pairs: int = Field(ge=1, le=MOST_PAIRS)


class Timing(Record):
    """A measurement of a sampled metric."""

    median_ns: Positive
    """The median over processes of each one's median."""
    low_ns: Positive | None = None
    high_ns: Positive | None = None
    settled: bool | None = None
    schedule: Schedule | None = _optional()
    processes: list[Process] = Field(default_factory=list, repr=False)

    @property
    def figure(self) -> float:
        return self.median_ns


@cache
def _reader(exact: bool) -> TypeAdapter[Any]:
    """Of measurements by name, so that a fault's place includes the metric."""
    return TypeAdapter(dict[str, Count] if exact else dict[str, Timing])


class Member(Record):
    """A case's place among those that differ only in their variant and mode."""

    family: str
    """The id of the first of them."""
    variant: str | None = None
    mode: str = "eager"


class Statement(Record):
    """What a case runs, for a reader who lacks its definition."""

    text: str
    definitions: str
    """The file or built-in suite that holds it, as a command would name it. Empty if none does."""


class Result(Record):
    """One case of a run. Only a case whose status is `ok` has figures.

    Any further metric is a key like `instructions` or `time`, present only where it was measured.
    """

    id: str = Field(min_length=1)
    status: Literal["ok", "failed", "skipped"] = "ok"
    reason: Annotated[str, AfterValidator(capped)] | None = None
    instructions: Count | None = None
    time: Timing | None = None
    notes: list[Note] = Field(default_factory=list)
    definition: str | None = None
    """A hash of all in the definition that decides what is measured."""
    threads: int = Field(default=1, ge=1)
    tags: list[str] = Field(default_factory=list)
    weight: NonNegative = 1.0
    aliases: list[str] = Field(default_factory=list)
    threshold: _ThresholdText | None = None
    """The case's own, as on the command line: `instructions=0.5%,time=5%`."""
    seconds: NonNegative | None = _optional()
    """How long measuring it took, by which `--shard` balances a later run."""
    reused: bool = Field(default=False, exclude_if=lambda reused: not reused)
    """Its counts are those of an earlier measurement, whose inputs are unchanged."""
    member: Member | None = _optional()
    statement: Statement | None = _optional()

    @model_validator(mode="before")
    @classmethod
    def _read_metrics(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        fields = dict(fields)
        for name, metric in METRICS.items():
            found = fields.pop(name, None)
            if found is not None and fields.get("status", "ok") == "ok":
                fields |= _reader(metric.exact).validate_python({name: found})
        return fields

    @model_validator(mode="after")
    def _a_success_has_figures(self) -> "Result":
        if self.status == "ok" and not self.measurements:
            names = " nor ".join(f"`{name}`" for name in METRICS)
            raise ValueError(f"'{self.id}' is ok, yet has neither {names}")
        return self

    @property
    def measurements(self) -> dict[str, Count | Timing]:
        """Of the metrics that it has, in the order of METRICS."""
        return {name: found for name in METRICS if (found := getattr(self, name, None))}

    @property
    def counts(self) -> dict[str, Count]:
        """Of the exact metrics that it has."""
        return {name: m for name, m in self.measurements.items() if isinstance(m, Count)}

    @property
    def timings(self) -> dict[str, Timing]:
        """Of the sampled metrics that it has."""
        return {name: m for name, m in self.measurements.items() if isinstance(m, Timing)}

    def figure(self, metric: str) -> float | None:
        """The count or the median, for one call."""
        found: Count | Timing | None = getattr(self, metric, None)
        return found.figure if found else None

    @property
    def states_weight(self) -> bool:
        return "weight" in self.model_fields_set

    def noted(self, code: str) -> bool:
        return any(note.code == code for note in self.notes)


class Pairing(Record):
    """Marks the two runs of one A/B, whose processes at one index were interleaved."""

    id: str
    side: Literal["a", "b"]
    cases: int = Field(ge=1)
    """How many cases share the false-alarm rate."""
    max_pairs: int = Field(ge=1, le=MOST_PAIRS)
    threshold: _ThresholdText | None = None
    gate: _GateText | None = None
    """With `threshold`, what the A/B was given. `compare` falls back on them."""


class Shard(Record):
    """Marks a run as one part of a suite, for `merge`."""

    index: int = Field(ge=1)
    count: int = Field(ge=1)
    suite: list[str] = Field(repr=False)
    """The ids of all parts together, in order."""


class Run(Record):
    format: Literal[1] = 1
    created: str | None = None
    """In ISO 8601, UTC."""
    complete: bool = True
    """False where the run was interrupted."""
    environment: Environment = Environment()
    pairing: Pairing | None = None
    shard: Shard | None = _optional()
    warnings: list[str] = Field(default_factory=list)
    cases: list[Result]

    @model_validator(mode="after")
    def _ids_are_unique(self) -> "Run":
        for name, count in Counter(case.id for case in self.cases).most_common(1):
            if count > 1:
                raise ValueError(f"the id '{name}' appears {count} times")
        return self

    def __getitem__(self, id: str) -> Result:
        for case in self.cases:
            if case.id == id:
                return case
        raise KeyError(id)

    def to_json(self) -> str:
        """One line a case: readable, without a line for every sample."""
        head = self.model_dump_json(indent=2, exclude={"cases"}).removesuffix("\n}")
        cases = ",".join(f"\n    {case.model_dump_json()}" for case in self.cases)
        return f'{head},\n  "cases": [{cases}\n  ]\n}}\n'

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_json())


def is_measurable(figure: float) -> bool:
    return not figure or SMALLEST <= abs(figure) <= LARGEST


def unmeasurable(case: Result) -> str | None:
    """The words for a message, where the case has a figure that no measurement can be."""
    key = next(_faulty_keys(case), None)
    return key and f"{key} is outside the limits of {SMALLEST:g} to {LARGEST:g}: measure it again"


def _faulty_keys(case: Result) -> Iterator[str]:
    if case.weight > LARGEST:
        yield "weight"
    for name, found in case.measurements.items():
        keys = _faults_of_count(found) if isinstance(found, Count) else _faults_of_timing(found)
        yield from (f"{name}.{key}" for key in keys)


def _faults_of_count(count: Count) -> Iterator[str]:
    for key in ("per_call", "raw_per_call"):
        if not is_measurable(getattr(count, key) or 0):
            yield key
    for key in ("spread", "blocked"):
        if (getattr(count, key) or 0) > LARGEST:
            yield key
    if (count.calls or 1) > MOST_CALLS:
        yield "calls"
    if count.simulated and max(map(abs, count.simulated.values())) > LARGEST:
        yield "simulated"


def _faults_of_timing(timing: Timing) -> Iterator[str]:
    for key in ("median_ns", "low_ns", "high_ns"):
        if not is_measurable(getattr(timing, key) or 0):
            yield key
    for process in timing.processes:
        samples = process.samples_ns
        if min(samples) < SMALLEST or max(samples) > LARGEST or process.calls > MOST_CALLS:
            yield "processes"
