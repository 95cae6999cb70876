"""The options that several commands take, alone or in groups."""

import dataclasses
import functools
import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import icount
from icount.cli import console

_DEFAULTS = icount.Options()
_DEFAULT_THRESHOLDS = ", ".join(f"{m.threshold} for {m.name}" for m in icount.METRICS.values())
GATES = f"counts, both, or any of {', '.join(icount.METRICS)}"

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
        f"Default: {_DEFAULT_THRESHOLDS}.",
    ),
]
BuildCommand = Annotated[
    str | None,
    typer.Option(metavar="CMD", help="A shell command that builds a commit, in its worktree."),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "-j", "--jobs", metavar="N", help="Cases to count at once. Default: by cores and memory."
    ),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Measure every count, and reuse none.")]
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
AllMetrics = Annotated[bool, typer.Option("--all", help="Give every metric a column.")]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets commands share options: a parameter that is a dataclass stands for its fields."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flat += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def regrouped(**given: Any) -> None:
        built = {
            name: group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**built, **given)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    regrouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return regrouped


@dataclass(frozen=True)
class Selection:
    definitions: Annotated[
        list[str],
        typer.Argument(
            metavar="DEFS", help="YAML files, pytest or asv benchmarks, folders or built-in suites."
        ),
    ]
    patterns: Patterns = None
    tag: Annotated[
        list[str] | None, typer.Option(metavar="T", help="Only the cases with this tag.")
    ] = None
    pytest_arg: Annotated[
        list[str] | None,
        typer.Option(metavar="ARG", help="An argument for pytest, as in --runslow."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        chosen = {"patterns": self.patterns, "tags": self.tag, "pytest_args": self.pytest_arg}
        return {name: given or () for name, given in chosen.items()}

    def cases(self, python: str | None, env: dict[str, str], **more: Any) -> list[icount.Case]:
        return icount.load_cases(
            *self.definitions, python=python, env=env, **self.keywords(), **more
        )


@dataclass(frozen=True)
class Measuring:
    measure: Annotated[
        Literal["counts", "time", "both"], typer.Option(help="The metrics to measure.")
    ] = _DEFAULTS.measure
    jobs: Jobs = _DEFAULTS.jobs
    fresh: Fresh = False
    engine: Annotated[
        Literal["fork", "torch"],
        typer.Option(help="torch counts through Timer.collect_callgrind, as a slow reference."),
    ] = _DEFAULTS.engine
    valgrind: Valgrind = None
    simulate: Annotated[
        bool,
        typer.Option(
            "--simulate", help="Keep the simulated cache and branch events, for `explain`."
        ),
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
        given["fresh"] = self.fresh or icount.Options().fresh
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

    def options_or(self, measure: Literal["counts", "time", "both"]) -> icount.Options:
        return dataclasses.replace(self, measure=self.measure or measure).options()


@dataclass(frozen=True)
class Judging:
    threshold: Thresholds = None
    gate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC",
            help=f"The metrics that decide: {GATES}. Default: counts, and time where it was "
            "interleaved or is the only one.",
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
    format: Annotated[icount.Format, typer.Option(help="What to print.")] = "table"
    full: Full = False

    def __post_init__(self) -> None:
        if self.group_by and self.format == "junit":
            raise icount.InputError("JUnit has a test for each case: leave out --group-by")

    def keywords(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold or (),
            "gate": joined(self.gate),
            "fail_on": self.fail_on or (),
            "accept": self.accept or (),
        }

    def show(self, comparison: icount.Comparison) -> None:
        subject = icount.rank_operators(comparison) if self.group_by else comparison
        console.show(subject, self.format, self.full)


@dataclass(frozen=True)
class Across:
    """How `compare` and `report` look within one run."""

    across: Annotated[
        Literal["variant", "mode"] | None,
        typer.Option(help="Give the variants, or modes, of one run as ratios."),
    ] = None
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="What --across divides by. Default: the first variant, or eager."
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.reference is not None and not self.across:
            raise icount.InputError(
                "--reference names a variant or mode: add --across variant or mode"
            )

    def compare(self, run: str, judging: Judging) -> icount.Comparison:
        assert self.across
        keywords = judging.keywords()
        sampled = [None, *(name for name, metric in icount.METRICS.items() if not metric.exact)]
        if keywords.pop("gate") not in sampled:
            raise icount.InputError(
                "--across judges only time, as counts do not rank: leave out --gate"
            )
        return icount.compare_across(run, self.across, self.reference, **keywords)


@dataclass(frozen=True)
class CallSelection:
    """Which calls `import` and `capture` make cases of."""

    op: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Only these operators: addmm, aten.add.Tensor, conv*."
        ),
    ] = None
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Only the N cases with the most calls.")
    ] = None
    dtype: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Cast floating-point tensors, as to f32.")
    ] = None
    max_elements: Annotated[
        int | None, typer.Option(metavar="N", help="Shrink the calls that have a larger tensor.")
    ] = None
    imports: Annotated[
        list[str] | None,
        typer.Option("--import", metavar="MODULE", help="A module that defines operators."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {**vars(self), "op": self.op or (), "imports": self.imports or ()}


@dataclass(frozen=True)
class SuiteReport:
    """What `import` and `capture` say of the suite that they wrote."""

    format: Annotated[
        Literal["table", "json"],
        typer.Option(help="How to report altered and dropped calls. JSON goes to stdout."),
    ] = "table"
    full: Annotated[
        bool, typer.Option("--all", help="List every altered or dropped call, and every model.")
    ] = False

    def check_output(self, output: str) -> None:
        if output == "/dev/stdout" and self.format == "json":
            raise icount.InputError("-o /dev/stdout would mix the suite with the JSON: name a file")

    def show(self, saved: icount.SavedFile) -> None:
        if self.format == "json":
            console.show(saved.content, "json")
        else:
            console.aside(saved.content, self.full)
        console.say(saved.summary)


def joined(texts: list[str] | None) -> str | None:
    return ",".join(texts) if texts else None


def variables(texts: list[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not name or not (equals or name in os.environ):
            raise icount.InputError(f"'{text}' is neither NAME=VALUE nor a variable that is set")
        found[name] = value if equals else os.environ[name]
    return found


def seconds(flag: str, text: str) -> float:
    unit = {"s": 1, "m": 60, "h": 3600}.get(text[-1:])
    try:
        return float(text[:-1]) * unit if unit else float(text)
    except ValueError:
        raise icount.InputError(f"{flag} '{text}' is not a time: write it like 90s or 5m") from None


def _size(text: str | None) -> int | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([KMGT])(?:i?B)?", text.strip(), re.IGNORECASE)
    if not found:
        raise icount.InputError(f"--max-memory '{text}' is not a size: write it like 500M or 4G")
    return int(float(found[1]) * 1024 ** (1 + "KMGT".index(found[2].upper())))


def _fraction(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*%", text.strip())
    if not found:
        raise icount.InputError(f"--precision '{text}' is not a percentage: write it like 2%")
    return float(found[1]) / 100
