"""`list_cases`, `run`, `ab` and `watch`: each measuring command as one call."""

import contextlib
import logging
import os
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from icount.compare.model import Comparison
from icount.compare.policy import Gate, Policy, gated_metrics
from icount.compare.runs import compare_runs, excuse_idle_shard
from icount.compare.weighing import MOVED
from icount.errors import IcountError, InputError, Texts, several
from icount.files import check_writable
from icount.measure import running, shards
from icount.measure.options import Options, Progress
from icount.measure.watching import Watch
from icount.metrics import METRICS
from icount.results.run import Result, Run
from icount.suite.caller import Code, case_of, names_definitions
from icount.suite.case import Case
from icount.workflows.commits.ab import run_ab_git
from icount.workflows.definitions import load_cases
from icount.workflows.locking import named_journals
from icount.workflows.saving import FilePath, check_output, measure_and_save, reserved

_log = logging.getLogger(__name__)

_ALONE = "(statement)"  # an alias, by which any two runs of one statement each are compared


def list_cases(
    cases: Sequence[Case], *, shard: str | None = None, costs: FilePath | None = None
) -> list[Case]:
    """Those of the cases that a run with these options would measure."""
    chosen, _, warnings = shards.take(cases, shard, costs)
    for warning in warnings:
        _log.warning(warning)
    return list(chosen)


def run(
    cases: Sequence[Case] | Case | Code,
    *,
    python: FilePath | None = None,
    env: Mapping[str, str] | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
    output: FilePath | None = None,
    journal: FilePath | None = None,
    resume: Run | bool | None = None,
) -> Run:
    """Measure the cases on one build: `python` is its interpreter, or a command that starts it.

    In place of the cases it takes a statement or a callable, as `make_case` does.

    A case that fails is a result with that status. Only a build or a Valgrind that cannot start
    raises. The run is saved to `output`, with a journal beside it until then, and `resume=True`
    measures only what the last run to that file left undone. To manage the files yourself, name
    the `journal`, which `load_run` opens, and give the earlier run as `resume`.
    """
    if output and journal:
        raise InputError("output has a journal of its own beside it: leave out journal")
    listed = _as_cases(cases, sys._getframe(1))

    def measure(journals: Sequence[Path], earlier: Sequence[Run]) -> list[Run]:
        measured = running.run(
            listed,
            python=python,
            env=env,
            options=options,
            progress=progress,
            journal=next(iter(journals), journal),
            resume=resume if isinstance(resume, Run) else next(iter(earlier), None),
        )
        return [measured]

    def only(measured: Run) -> Run:
        return measured

    paths = [check_output(output, "run")] if output else []
    with named_journals([journal] if journal else []):
        return measure_and_save(measure, only, paths, resume is True)


def _as_cases(given: Sequence[Case] | Case | Code, caller: FrameType) -> Sequence[Case]:
    if isinstance(given, str) and names_definitions(given, caller):
        raise TypeError(f"expected the cases that icount.load_cases({given!r}) returns")
    if isinstance(given, str) or callable(given):
        given = case_of(caller, given)
    if not isinstance(given, Case):
        return given
    return [replace(given, aliases=(_ALONE,)) if given.variables else given]


def ab(
    cases: Sequence[Case],
    a: FilePath | None = None,
    b: FilePath | None = None,
    *,
    git: tuple[str, str] | None = None,
    build: str | None = None,
    python: FilePath | None = None,
    env: Mapping[str, str] | None = None,
    a_env: Mapping[str, str] | None = None,
    b_env: Mapping[str, str] | None = None,
    threshold: Texts = (),
    gate: Gate | None = None,
    fail_on: Texts = (),
    accept: Texts = (),
    options: Options | None = None,
    progress: Progress | None = None,
    output: FilePath | None = None,
    resume: bool = False,
) -> Comparison:
    """Measure two builds, or the commits `git=(base, head)`, and judge B against A.

    The runs are the comparison's `old` and `new`, and a.json and b.json in the folder `output`.
    """
    options, threshold, fail_on = options or Options(), several(threshold), several(fail_on)
    gate = Policy.parse(threshold, gate, fail_on).gate  # a mistake shows before the measuring
    check_gate(gate, options)
    paths = [Path(output, "a.json"), Path(output, "b.json")] if output else []
    for path in paths:
        check_writable(path)
    if git and (a or b or a_env or b_env):
        raise InputError("--git runs both commits on one build: give it with --python and --env")
    if git:
        sides = partial(run_ab_git, cases, *git, build=build, python=python, env=env)
    elif build:
        raise InputError("--build needs --git BASE HEAD")
    else:
        a_env, b_env = ({**(env or {}), **(own or {})} for own in (a_env, b_env))
        sides = partial(running.run_ab, cases, a or python, b or python, a_env=a_env, b_env=b_env)
    sides = partial(sides, threshold=threshold, gate=gate, options=options, progress=progress)

    def measure(journals: Sequence[Path], earlier: Sequence[Run]) -> Sequence[Run]:
        return sides(journals=journals, resume=earlier)

    def judge(old: Run, new: Run) -> Comparison:
        return excuse_idle_shard(
            compare_runs(old, new, threshold=threshold, gate=gate, fail_on=fail_on, accept=accept)
        )

    return measure_and_save(measure, judge, paths, resume)


def check_gate(gate: Gate | None, options: Options) -> None:
    if not set(gated_metrics(gate)) <= set(gated_metrics(options.measure)):
        raise InputError(f"--gate {gate} needs more than --measure {options.measure}")


class Move(NamedTuple):
    """An exact figure that an edit changed."""

    id: str
    metric: str
    old: float
    new: float


@dataclass(frozen=True)
class WatchPass:
    """What `watch` found at the start, or after an edit."""

    run: Run
    """Every case, as it now stands."""
    measured: Run
    """Only the cases that this pass measured."""
    moves: tuple[Move, ...]
    """Against each case's latest figure, which outlasts a failure."""


def watch(
    *definitions: FilePath,
    patterns: Texts = (),
    tags: Texts = (),
    python: FilePath | None = None,
    env: Mapping[str, str] | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
    output: FilePath | None = None,
    pytest_args: Sequence[str] = (),
) -> Generator[WatchPass | IcountError, None, None]:
    """Measure the cases, then stay warm and measure again whatever an edit changes.

    Yields each pass, after saving it to `output`, and each fault that a further edit may mend. It
    goes on until it is closed. Without `options` it only counts.
    """
    options = options or Options(measure="counts")
    if options.shard or options.scheduler:
        raise InputError("--watch measures here: leave out --shard and --scheduler")
    load = partial(load_cases, *definitions, patterns=several(patterns), tags=several(tags))
    load = partial(load, python=python, env=env, pytest_args=pytest_args)
    load()  # a mistake shows before torch is loaded
    if output:
        check_output(output, "run")
    files, build = [os.fspath(file) for file in definitions], python and os.fspath(python)
    loop = Watch(files, load, build or None, env or {}, options, progress or (lambda step: None))
    latest: dict[str, Result] = {}
    with contextlib.closing(loop), reserved([Path(output)] if output else []):
        for event in loop.passes():
            if isinstance(event, str):
                _log.info(event)
            elif isinstance(event, IcountError):
                yield event
            else:
                if output:
                    event.run.save(output)
                cases = [case for case in event.run.cases if case.id in event.measured]
                measured = event.run.model_copy(update={"cases": cases})
                working = [case for case in cases if case.status == "ok"]
                moves = [
                    m for new in working if new.id in latest for m in _moves(latest[new.id], new)
                ]
                latest |= {case.id: case for case in working}
                yield WatchPass(event.run, measured, tuple(moves))


def _moves(old: Result, new: Result) -> Iterator[Move]:
    """A headline count is exact. Any other also moves by a little without an edit."""
    sides = (Run(cases=[side.model_copy(update={"definition": None})]) for side in (old, new))
    for name, change in compare_runs(*sides)[new.id].changes.items():
        metric = METRICS[name]
        moved = change.old != change.new if metric.headline else change.verdict in MOVED
        if metric.exact and moved:
            yield Move(new.id, name, change.old, change.new)
