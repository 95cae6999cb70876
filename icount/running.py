"""`run` and `run_ab`: cases in, runs out. Each hands the timing loop its stopping rule."""

import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence

from icount import stopping
from icount.compare.policy import Gate, Policy
from icount.errors import InputError, MeasurementError
from icount.measure.build import locate
from icount.measure.options import Options, Progress
from icount.measure.session import measure
from icount.measure.side import Side
from icount.measure.source import compiler
from icount.measure.timing import StoppingRule
from icount.results.run import Pairing, Run
from icount.suite import Case

Python = str | os.PathLike[str] | None

# The default budgets, as (seconds, seconds a case). They let small cases reach a verdict.
_RUN_BUDGET = (30, 1)
_AB_BUDGET = (90, 5)
_COMPILING_BUDGET = 40  # more for each side of a case that compiles, as it does in every process


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a measurement. `runs` holds what was finished, one run for each side."""

    def __init__(self, runs: Sequence[Run]) -> None:
        super().__init__()
        self.runs = tuple(runs)


def run(
    cases: Sequence[Case],
    *,
    python: Python = None,
    env: Mapping[str, str] | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
) -> Run:
    """Measure the cases on one build: `python` is its interpreter, or a command that starts it.

    A case that fails is a result with that status. Only a build or a Valgrind that cannot start
    raises.
    """
    options = options or Options()
    side = Side(locate(python, env), checked(cases))

    def finish(complete: bool) -> list[Run]:
        stopping.note_unsettled(side, options)
        return [side.run(complete)]

    enough = stopping.until_precise(side, options)
    return _measure([side], options, enough, _RUN_BUDGET, progress, finish)[0]


def run_ab(
    cases: Sequence[Case],
    a: Python = None,
    b: Python = None,
    *,
    a_env: Mapping[str, str] | None = None,
    b_env: Mapping[str, str] | None = None,
    threshold: str | Iterable[str] = (),
    gate: Gate | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
) -> tuple[Run, Run]:
    """Measure two builds with their timings interleaved. A is the old side.

    A case is timed until it is settled under `threshold`. The runs remember that and `gate`, so
    `compare_runs(*run_ab(...))` needs no more.
    """
    policy = Policy.parse(threshold, gate)
    sides = [
        Side(locate(a, a_env, "side A"), checked(cases), "A"),
        Side(locate(b, b_env, "side B"), cases, "B"),
    ]
    return interleave(sides, policy, options or Options(), progress)


def interleave(
    sides: Sequence[Side], policy: Policy, options: Options, progress: Progress | None
) -> tuple[Run, Run]:
    """Measure two sides whose cases have the same ids."""
    pairing = Pairing(
        id=uuid.uuid4().hex,
        side="a",
        cases=len(sides[0].entries),
        max_pairs=options.max_pairs,
        threshold=str(policy.thresholds) or None,
        gate=policy.gate,
    )

    def finish(complete: bool) -> list[Run]:
        marks = (pairing, pairing.model_copy(update={"side": "b"}))
        return [side.run(complete, mark) for side, mark in zip(sides, marks, strict=True)]

    enough = stopping.until_settled(policy, pairing)
    first, second = _measure(sides, options, enough, _AB_BUDGET, progress, finish)
    return first, second


def checked(cases: Sequence[Case]) -> Sequence[Case]:
    if isinstance(cases, str) or not all(isinstance(case, Case) for case in cases):
        raise TypeError("expected the cases that icount.load_cases returns")
    if not cases or len({case.id for case in cases}) < len(cases):
        raise InputError("a run needs at least one case, and no two with one id")
    return cases


def _measure(
    sides: Sequence[Side],
    options: Options,
    enough: StoppingRule,
    default_budget: tuple[float, float],
    progress: Progress | None,
    finish: Callable[[bool], list[Run]],
) -> list[Run]:
    cases = [entry.case for entry in sides[0].entries.values()]
    compiling = len(sides) * sum(compiler(case) == "inductor" for case in cases)
    budget = options.budget or (
        default_budget[0] + default_budget[1] * len(cases) + _COMPILING_BUDGET * compiling
    )
    try:
        measure(sides, options, enough, budget, progress or (lambda step: None))
    except KeyboardInterrupt:
        raise Interrupted(finish(False)) from None
    except MeasurementError as error:
        if any(entry.count or entry.processes for side in sides for entry in side.working()):
            error.runs = tuple(finish(False))
        raise
    return finish(True)
