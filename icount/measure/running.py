"""`run` and `run_ab`: cases in, runs out. Each hands the timing loop its stopping rule."""

import contextlib
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence

from icount.compare.policy import Gate, Policy
from icount.errors import InputError, Interrupted, MeasurementError
from icount.measure import shards
from icount.measure.build import Build, elsewhere, locate
from icount.measure.cluster.measuring import measure_on_cluster
from icount.measure.options import Options, Progress
from icount.measure.resuming import resumed
from icount.measure.session import measure
from icount.measure.side import Side
from icount.measure.state import RunState
from icount.measure.timing import stopping
from icount.measure.timing.rounds import default_budget
from icount.results.run import Pairing, Run
from icount.suite.case import Case

File = str | os.PathLike[str]
Python = File | None


def run(
    cases: Sequence[Case],
    *,
    python: Python = None,
    env: Mapping[str, str] | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
    journal: File | None = None,
    resume: Run | None = None,
) -> Run:
    """Measure the cases on one build: `python` is its interpreter, or a command that starts it.

    A case that fails is a result with that status. Only a build or a Valgrind that cannot start
    raises. Each finished case is added to the file `journal`, which `load_run` opens. What the
    run `resume` has finished is not measured again.
    """
    options = options or Options()
    checked(cases)
    side = Side.of(_build(python, env, "", options), cases)
    enough = stopping.until_precise(side, options)
    journals, earlier = [journal] if journal else [], [resume] if resume else []
    return _measure([side], None, enough, options, progress, journals, earlier)[0]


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
    journals: Sequence[File] = (),
    resume: Sequence[Run] = (),
) -> tuple[Run, Run]:
    """Measure two builds with their timings interleaved. A is the old side.

    A case is timed until it is settled under `threshold`. The runs remember that and `gate`, so
    `compare_runs(*run_ab(...))` needs no more. `journals` and `resume` hold one for each side.
    """
    policy, options = Policy.parse(threshold, gate), options or Options()
    sides = [
        Side.of(_build(a, a_env, "side A", options), checked(cases), "A"),
        Side.of(_build(b, b_env, "side B", options), cases, "B"),
    ]
    return interleave(sides, policy, options, progress, journals, resume)


def interleave(
    sides: Sequence[Side],
    policy: Policy,
    options: Options,
    progress: Progress | None,
    journals: Sequence[File] = (),
    resume: Sequence[Run] = (),
) -> tuple[Run, Run]:
    """Measure two sides whose cases have the same ids."""
    if len(journals) not in (0, 2):
        raise InputError("an A/B needs a journal for each of its two sides")
    # Kept on resuming, so that journals of which only one was replaced still belong together.
    earlier = resume[0].pairing if resume else None
    pairing = Pairing(
        id=earlier.id if earlier and not resume[0].complete else uuid.uuid4().hex,
        side="a",
        cases=len(sides[0].states),  # of all shards, which share the false-alarm rate
        max_pairs=options.max_pairs,
        threshold=str(policy.thresholds) or None,
        gate=policy.gate,
    )
    enough = stopping.until_settled(policy, pairing)
    first, second = _measure(sides, pairing, enough, options, progress, journals, resume)
    return first, second


def checked(cases: Sequence[Case]) -> Sequence[Case]:
    if isinstance(cases, str) or not all(isinstance(case, Case) for case in cases):
        raise TypeError("expected the cases that icount.load_cases returns")
    if not cases or len({case.id for case in cases}) < len(cases):
        raise InputError("a run needs at least one case, and no two with one id")
    return cases


def _build(python: Python, env: Mapping[str, str] | None, side: str, options: Options) -> Build:
    return (elsewhere if options.scheduler else locate)(python, env, side)


def _measure(
    sides: Sequence[Side],
    pairing: Pairing | None,
    enough: stopping.StoppingRule,
    options: Options,
    progress: Progress | None,
    journals: Sequence[File],
    resume: Sequence[Run],
) -> list[Run]:
    if options.scheduler and any(case.variables for case in sides[0].cases):
        raise InputError("a case that holds your variables is measured here: leave out scheduler")
    cases, shard, warnings = shards.take(sides[0].cases, options.shard, options.costs)
    sides = [side.only(case.id for case in cases) for side in sides]
    sides, earlier = resumed([*sides[:-1], sides[-1].with_warnings(warnings)], resume, options)
    state = RunState(sides, pairing, shard, earlier.environments, journals)
    budget = options.budget or default_budget(cases, len(sides))

    def finish(complete: bool) -> list[Run]:
        if not pairing:
            state.put(stopping.with_unsettled_noted(state.sides[0], options))
        return state.runs(complete=complete)

    try:
        with contextlib.closing(state):
            how = measure_on_cluster if options.scheduler else measure
            how(state, earlier, options, enough, budget, progress or (lambda _: None))
    except KeyboardInterrupt:
        raise Interrupted(finish(False)) from None
    except MeasurementError as error:
        if any(case.measured for side in state.sides for case in side.working()):
            error.runs = tuple(finish(False))
        raise
    return finish(True)
