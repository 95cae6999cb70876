"""The options that several commands take."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer

import icount
from icount.cli import console
from icount.compare.policy import Gate, Policy
from icount.errors import InputError
from icount.metrics import Threshold
from icount.report.rendering import Format
from icount.results.opening import Runs

_DEFAULTS = icount.Options()

Python = Annotated[
    str | None,
    typer.Option(
        metavar="PY",
        help="The build to measure: an interpreter, or a command that starts one. "
        "Default: the one that runs icount.",
    ),
]
Variables = Annotated[
    list[str] | None,
    typer.Option(metavar="K=V", help="A variable for the workers. A bare name passes yours on."),
]
Valgrind = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="Default: $ICOUNT_VALGRIND, else the one on PATH."),
]
Patterns = Annotated[
    list[str] | None,
    typer.Option("-k", metavar="PATTERN", help="Only this id, name, or pattern with * and ?."),
]
Thresholds = Annotated[
    list[str] | None,
    typer.Option(
        metavar="X",
        help="The largest change that does not matter: 1%, 1.3x, 20instr or time=5%. "
        "Default: 1% for instructions, 2% for time.",
    ),
]
Jobs = Annotated[int, typer.Option("-j", "--jobs", metavar="N", help="Cases to count at once.")]
Timeout = Annotated[
    str, typer.Option(metavar="TIME", help="For a case that sets no `timeout`, as in 90s or 5m.")
]
MaxMemory = Annotated[
    str | None,
    typer.Option(
        metavar="SIZE",
        help="Stop a case that takes more, as in 4G. Default: 3/4 of the memory, over -j.",
    ),
]
Shard = Annotated[
    str | None, typer.Option(metavar="I/N", help="Only part I of the N into which the cases split.")
]
Costs = Annotated[
    str | None,
    typer.Option(metavar="RUN.json", help="Balance the shards by this earlier run, if it exists."),
]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="RUN.json", help="Keep the run here.")
]
Resume = Annotated[
    bool, typer.Option("--resume", help="Measure only what the last run to this -o left undone.")
]
TableOrJson = Annotated[Literal["table", "json"], typer.Option(help="What to print.")]
Full = Annotated[bool, typer.Option("--all", help="Show every row of a long table.")]


@dataclass(frozen=True)
class Selection:
    definitions: Annotated[
        list[str],
        typer.Argument(metavar="DEFS", help="YAML files, folders or built-in suites."),
    ]
    patterns: Patterns = None
    tag: Annotated[
        list[str] | None, typer.Option(metavar="T", help="Only the cases with this tag.")
    ] = None

    def cases(self) -> list[icount.Case]:
        return icount.load_cases(
            *self.definitions, patterns=self.patterns or (), tags=self.tag or ()
        )


@dataclass(frozen=True)
class Measuring:
    measure: Annotated[
        Literal["counts", "time", "both"], typer.Option(help="The metrics to measure.")
    ] = _DEFAULTS.measure
    jobs: Jobs = _DEFAULTS.jobs
    engine: Annotated[
        Literal["fork", "torch"],
        typer.Option(help="torch counts through Timer.collect_callgrind, as a slow reference."),
    ] = _DEFAULTS.engine
    valgrind: Valgrind = None
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Also simulate caches and branches, for `explain`.")
    ] = False
    timeout: Timeout = f"{_DEFAULTS.timeout:g}s"
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="For all the timing, as in 90, 90s or 5m. Default: by the suite."
        ),
    ] = None
    precision: Annotated[
        str,
        typer.Option(metavar="X", help="Outside an A/B, time a case until it is known this well."),
    ] = f"{_DEFAULTS.precision:.0%}"
    max_pairs: Annotated[
        int, typer.Option(metavar="N", help="The most processes that time a case on one side.")
    ] = _DEFAULTS.max_pairs
    max_memory: MaxMemory = None
    shard: Shard = None
    costs: Costs = None
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Measure on the workers of this Dask scheduler."),
    ] = None

    def options(self) -> icount.Options:
        given = dict(vars(self))
        given["timeout"] = seconds("--timeout", self.timeout)
        given["budget"] = None if self.budget is None else seconds("--budget", self.budget)
        given.update(precision=_fraction(self.precision), max_memory=_size(self.max_memory))
        return icount.Options(**given)


@dataclass(frozen=True)
class MeasuringWhatIsNeeded(Measuring):
    """For a command whose default metrics depend on its other arguments."""

    measure: Annotated[
        Literal["counts", "time", "both"] | None,
        typer.Option(help="The metrics to measure. See above for the default."),
    ] = None  # type: ignore[assignment]


@dataclass(frozen=True)
class Judging:
    threshold: Thresholds = None
    gate: Annotated[
        Gate | None,
        typer.Option(
            help="The metrics that decide. Default: counts, and time where it was interleaved "
            "or is the only one."
        ),
    ] = None
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="VERDICT", help="Also fail on this verdict, such as inconclusive."),
    ] = None
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Show these cases, but let them pass."),
    ] = None
    group_by: Annotated[
        Literal["op"] | None,
        typer.Option(help="Rank operators by weight times difference, with the model's total."),
    ] = None
    format: Annotated[Format, typer.Option(help="What to print.")] = "table"
    full: Full = False

    def __post_init__(self) -> None:
        """Refuse a mistake now, not after minutes of measuring."""
        Policy.parse(self.threshold or (), self.gate, self.fail_on or ())
        if self.group_by and self.format == "junit":
            raise InputError("JUnit has a test for each case: leave out --group-by")

    def check_gate(self, options: icount.Options) -> None:
        if self.gate and options.measure not in ("both", self.gate):
            raise InputError(f"--gate {self.gate} needs more than --measure {options.measure}")

    def compare(self, old: Runs, new: Runs) -> icount.Comparison:
        return icount.compare_runs(
            old,
            new,
            threshold=self.threshold or (),
            gate=self.gate,
            fail_on=self.fail_on or (),
            accept=self.accept or (),
        )

    def show(self, comparison: icount.Comparison) -> None:
        subject = icount.rank_operators(comparison) if self.group_by else comparison
        console.show(subject, self.format, self.full)


def variables(*groups: list[str] | None) -> dict[str, str]:
    """Later groups outrank earlier ones."""
    found = {}
    for text in (text for group in groups for text in group or ()):
        name, equals, value = text.partition("=")
        if not name or not (equals or name in os.environ):
            raise InputError(f"'{text}' is neither NAME=VALUE nor a variable that is set")
        found[name] = value if equals else os.environ[name]
    return found


def seconds(flag: str, text: str) -> float:
    unit = {"s": 1, "m": 60, "h": 3600}.get(text[-1:])
    try:
        return float(text[:-1]) * unit if unit else float(text)
    except ValueError:
        raise InputError(f"{flag} '{text}' is not a time: write it like 90s or 5m") from None


def _size(text: str | None) -> int | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([KMGT])(?:i?B)?", text.strip(), re.IGNORECASE)
    if not found:
        raise InputError(f"--max-memory '{text}' is not a size: write it like 500M or 4G")
    return int(float(found[1]) * 1024 ** (1 + "KMGT".index(found[2].upper())))


def _fraction(text: str) -> float:
    if not text.rstrip().endswith("%"):
        raise InputError(f"--precision '{text}' is not a percentage: write it like 2%")
    return Threshold.parse(text).fraction
