"""`run` and `run_ab`: cases in, runs out. Each hands the timing loop its stopping rule."""

import contextlib
import copy
import os
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence

from icount.compare.policy import Gate, Policy
from icount.errors import InputError, Interrupted, MeasurementError
from icount.measure import shards
from icount.measure.build import Build, elsewhere, locate
from icount.measure.cluster.measuring import measure_on_cluster
from icount.measure.options import Options, Progress
from icount.measure.resuming import Resumption
from icount.measure.session import measure
from icount.measure.side import Side
from icount.measure.timing import stopping
from icount.measure.timing.rounds import StoppingRule, default_budget
from icount.results import fingerprint
from icount.results.environment import Environment
from icount.results.journal import Journal
from icount.results.run import Pairing, Run, Shard
from icount.suite.case import Case


class Keeper:
    def __init__(
        self,
        sides: Sequence[Side],
        pairing: Pairing | None,
        shard: Shard | None,
        earlier: Mapping[str, Environment],
        journals: Sequence[str | os.PathLike[str]],
    ) -> None:
        self._sides, self._pairing, self._shard, self._earlier = sides, pairing, shard, earlier
        self._paths = journals
        self._journals: list[Journal] = []

    def runs(self, complete: bool, ids: Collection[str] | None = None) -> list[Run]:
        found = []
        for letter, side in zip("ab", self._sides, strict=False):
            if ids is not None:
                side = copy.copy(side)
                side.entries = {id: side.entries[id] for id in sorted(ids)}
            mark = self._pairing and self._pairing.model_copy(update={"side": letter})
            run = side.run(complete, mark)
            earlier = self._earlier.get(side.name, run.environment)
            environment = fingerprint.joined(run.environment, earlier)
            warnings = list(dict.fromkeys(run.warnings))
            news = {"shard": self._shard, "environment": environment, "warnings": warnings}
            found.append(run.model_copy(update=news))
        return found

    def keep(self, ids: Collection[str]) -> None:
        """An older journal is replaced only now, when there is something to put in its place."""
        if self._journals:
            for journal, part in zip(self._journals, self.runs(False, ids), strict=True):
                journal.add(part)
        elif self._paths:
            for path, whole in zip(self._paths, self.runs(False), strict=True):
                self._journals.append(Journal(path, whole))

    def close(self) -> None:
        for journal in self._journals:
            journal.close()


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
    side = Side(_build(python, env, "", options), cases)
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
        Side(_build(a, a_env, "side A", options), checked(cases), "A"),
        Side(_build(b, b_env, "side B", options), cases, "B"),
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
        cases=len(sides[0].entries),  # of all shards, which share the false-alarm rate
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
    enough: StoppingRule,
    options: Options,
    progress: Progress | None,
    journals: Sequence[File],
    resume: Sequence[Run],
) -> list[Run]:
    whole = [entry.case for entry in sides[0].entries.values()]
    cases, shard, warnings = shards.take(whole, options.shard, options.costs)
    for side in sides:
        side.entries = {case.id: side.entries[case.id] for case in cases}
    sides[-1].warnings += warnings
    earlier = Resumption(sides, resume, options)
    keeper = Keeper(sides, pairing, shard, earlier.environments, journals)
    budget = options.budget or default_budget(cases, len(sides))

    def finish(complete: bool) -> list[Run]:
        if not pairing:
            stopping.note_unsettled(sides[0], options)
        return keeper.runs(complete)

    try:
        with contextlib.closing(keeper):
            how = measure_on_cluster if options.scheduler else measure
            how(sides, earlier, options, enough, budget, progress or (lambda _: None), keeper.keep)
    except KeyboardInterrupt:
        raise Interrupted(finish(False)) from None
    except MeasurementError as error:
        if any(entry.count or entry.processes for side in sides for entry in side.working()):
            error.runs = tuple(finish(False))
        raise
    return finish(True)
