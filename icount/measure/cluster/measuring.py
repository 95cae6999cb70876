"""The order of a measurement on a cluster: all counts, then the timing, a machine to a batch."""

import math
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from icount.measure import host
from icount.measure.cluster import agent
from icount.measure.cluster.pool import Batch, Call, Reference, WorkerPool, connected, probes
from icount.measure.options import Options, Progress, Step
from icount.measure.resuming import Resumption
from icount.measure.side import BuildFacts, CaseState, Side
from icount.measure.state import RunState
from icount.measure.timing.stopping import StoppingRule
from icount.results.run import Run

# Every round of timing imports torch again, which a batch shares; a lost worker's batch is redone.
_MOST_TIMED_TOGETHER = 25


def measure_on_cluster(
    state: RunState,
    earlier: Resumption,
    options: Options,
    enough: StoppingRule,
    budget: float,
    progress: Progress,
) -> None:
    """As `measure`. The sides' builds are those of `elsewhere`."""
    assert options.scheduler
    first = state.sides[0]
    builds = {s.name: (next(iter(s.build.command), None), s.build.given) for s in state.sides}
    job = agent.Job(uuid.uuid4().hex, builds, replace(options, shard=None, costs=None))
    cases, families = first.cases, first.families()
    known = list(earlier.environments.values())
    places = [list(each.loaded.code) for each in known if each.loaded]
    git = host.git_state(cases)

    def survey(counting: bool) -> Call:
        return (agent.survey, probes(cases), counting, places)

    def spread(stage: str, batches: list[Batch], call: Callable[..., Call]) -> None:
        def task(batch: Batch) -> Call:
            chosen = [each.case for family in batch for each in families[family]]
            return call(chosen, [[s.states[c.id].result() for c in chosen] for s in state.sides])

        done, total = 0, sum(len(families[family]) for batch in batches for family in batch)
        for batch, runs in pool.spread(batches, task, alone=stage == "timing"):
            ids = [each.case.id for family in batch for each in families[family]]
            learn()
            for side, run in zip(state.sides, runs or (), strict=False):
                state.put(side.with_warnings(run.warnings))
            state.record(_returned(state.sides, ids, runs))
            progress(Step(stage, done := done + len(ids), total, ids[-1]))

    def learn() -> None:
        for side, environment in zip(state.sides, pool.reference.environments, strict=True):
            facts = BuildFacts(environment.model_copy(update={"git": git}), side.facts.warnings)
            state.put(replace(side, facts=facts))
        state.put(state.sides[-1].with_warnings(pool.warnings))

    progress(Step("starting the builds on the cluster"))
    with connected(options.scheduler) as client:
        reference = Reference(known) if known else None
        pool = WorkerPool(client, job, survey(bool(earlier.uncounted)), reference)
        try:
            pool.await_worker()
            learn()
            # What is finished gets only its rehearsal, which shows the code that it loads now.
            wanted = families if known else earlier.uncounted
            batches = _to_count(families, wanted, options.jobs or 1)
            spread("counting", batches, lambda *known: (agent.count, *known))
            pool.survey = survey(False)
            pool.await_worker()
            untimed = [name for name in families if name in earlier.untimed]
            machines = pool.machines()
            number = max(machines, math.ceil(len(untimed) / _MOST_TIMED_TOGETHER))
            batches = [batch for i in range(number) if (batch := tuple(untimed[i::number]))]
            share = budget / math.ceil(number / machines)
            spread("timing", batches, lambda *known: (agent.time, *known, enough, share))
        finally:
            state.put(state.sides[-1].with_warnings(pool.warnings))
            pool.release()


def _to_count(
    families: dict[str, list[CaseState]], wanted: Collection[str], jobs: int
) -> list[Batch]:
    """C++ cases go together, as they share one build."""
    chosen = [name for name in families if name in wanted]
    native = [n for n in chosen if any(each.case.mode == "cpp" for each in families[n])]
    rest = sorted({*chosen} - {*native})
    batches = [native, *(rest[start : start + jobs] for start in range(0, len(rest), jobs))]
    return [tuple(batch) for batch in batches if batch]


def _returned(
    sides: Sequence[Side], ids: Sequence[str], runs: list[Run] | None
) -> Iterator[tuple[str, CaseState]]:
    for index, side in enumerate(sides):
        for state in side.only(ids).states.values():
            if runs:
                yield side.name, CaseState.of(state.case, runs[index][state.case.id])
            else:
                yield side.name, state.failed("every Dask worker that took it was lost")
