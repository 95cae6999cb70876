"""The order of a measurement on a cluster: all counts, then the timing, a machine to a batch."""

import math
import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from icount.measure import host
from icount.measure.cluster import agent
from icount.measure.cluster.fleet import Batch, Call, Fleet, Standard, connected, probes
from icount.measure.options import Options, Progress, Step
from icount.measure.resuming import Resumption
from icount.measure.session import Keep
from icount.measure.side import Entry, Side
from icount.measure.timing.rounds import StoppingRule
from icount.results.run import Run

# Every round of timing imports torch again, which a batch shares; a lost worker's batch is redone.
_MOST_TIMED_TOGETHER = 25


def measure_on_cluster(
    sides: Sequence[Side],
    earlier: Resumption,
    options: Options,
    enough: StoppingRule,
    budget: float,
    progress: Progress,
    keep: Keep,
) -> None:
    """As `measure`. The sides' builds are those of `elsewhere`."""
    assert options.scheduler
    builds = {s.name: (next(iter(s.build.command), None), s.build.given) for s in sides}
    job = agent.Job(uuid.uuid4().hex, builds, replace(options, shard=None, costs=None))
    cases = [entry.case for entry in sides[0].entries.values()]
    families = sides[0].families()
    known = list(earlier.environments.values())
    places = [list(each.loaded.code) for each in known if each.loaded]
    git = host.git_state(*[case.file.parent for case in cases[:1]], Path.cwd())

    def survey(counting: bool) -> Call:
        return (agent.survey, probes(cases), counting, places)

    def spread(stage: str, batches: list[Batch], call: Callable[..., Call]) -> None:
        def task(batch: Batch) -> Call:
            chosen = [entry.case for family in batch for entry in families[family]]
            return call(chosen, [[s.entries[c.id].result() for c in chosen] for s in sides])

        done, total = 0, sum(len(families[family]) for batch in batches for family in batch)
        for batch, runs in fleet.spread(batches, task, alone=stage == "timing"):
            ids = [entry.case.id for family in batch for entry in families[family]]
            _take(sides, ids, runs)
            learn()
            keep(ids)
            progress(Step(stage, done := done + len(ids), total, ids[-1]))

    def learn() -> None:
        for side, environment in zip(sides, fleet.standard.environments, strict=True):
            side.facts |= dict(environment) | {"git": git}

    progress(Step("loading torch on the cluster"))
    with connected(options.scheduler) as client:
        standard = Standard(known) if known else None
        fleet = Fleet(client, job, survey(bool(earlier.uncounted)), standard, sides[-1].warnings)
        try:
            fleet.muster()
            learn()
            # What is finished gets only its rehearsal, which shows the code that it loads now.
            wanted = families if known else earlier.uncounted
            batches = _to_count(families, wanted, options.jobs)
            spread("counting", batches, lambda *known: (agent.count, *known))
            fleet.survey = survey(False)
            fleet.muster()
            untimed = [name for name in families if name in earlier.untimed]
            machines = fleet.machines()
            number = max(machines, math.ceil(len(untimed) / _MOST_TIMED_TOGETHER))
            batches = [batch for i in range(number) if (batch := tuple(untimed[i::number]))]
            share = budget / math.ceil(number / machines)
            spread("timing", batches, lambda *known: (agent.time, *known, enough, share))
        finally:
            fleet.disband()


def _to_count(families: dict[str, list[Entry]], wanted: Collection[str], jobs: int) -> list[Batch]:
    """C++ cases go together, as they share one build."""
    chosen = [name for name in families if name in wanted]
    native = [n for n in chosen if any(entry.case.mode == "cpp" for entry in families[n])]
    rest = sorted({*chosen} - {*native})
    batches = [native, *(rest[start : start + jobs] for start in range(0, len(rest), jobs))]
    return [tuple(batch) for batch in batches if batch]


def _take(sides: Sequence[Side], ids: Sequence[str], runs: list[Run] | None) -> None:
    for index, side in enumerate(sides):
        if runs:
            side.warn(runs[index].warnings)
            for result in runs[index].cases:
                side.entries[result.id].restore(result)
            continue
        for entry in (side.entries[id] for id in ids):
            entry.status, entry.reason = "failed", "every Dask worker that took it was lost"
