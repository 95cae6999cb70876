"""How long `icount compare` takes as the suite grows: a whole process, as a user starts it.

Exits 1 where 10,000 cases take 5 s or more, or ten times as many take over 13 times as long.
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from icount import export_run
from icount.results.reading import collector_paused
from icount.results.run import Count, Process, Result, Run, Timing

SIZES = (10_000, 100_000)
MOST_SECONDS = 5.0
MOST_GROWTH = 13.0  # ten, with room for caches that a larger suite outgrows


class Cost(NamedTuple):
    wall: float
    cpu: float


def synthetic_run(cases: int, seed: int) -> Run:
    """Counts and the times of three processes. One case in a hundred differs between seeds."""
    noise = random.Random(seed)
    results = []
    for index in range(cases):
        count = (10_000 + index) * (1 + 0.05 * seed * (index % 100 == 0))
        samples = [[count * noise.uniform(0.3, 0.31) for _ in range(5)] for _ in range(3)]
        processes = [Process(calls=100, samples_ns=blocks) for blocks in samples]
        results.append(
            Result(
                id=f"op{index // 10}[n={index % 10}]",
                instructions=Count(per_call=count, raw_per_call=count * 1.2, calls=100),
                time=Timing(median_ns=processes[0].median_ns, processes=processes),
            )
        )
    return Run(cases=results)


@collector_paused()
def write_sides(folder: Path, cases: int) -> None:
    for seed, side in enumerate(("old", "new")):
        run = synthetic_run(cases, seed)
        run.save(folder / f"{side}-{cases}.json")
        (folder / f"{side}-{cases}.csv").write_text(export_run(run, "opbench-csv"))


def cost_of_compare(old: Path, new: Path, format: str) -> Cost:
    command = [sys.executable, "-m", "icount", "compare", str(old), str(new)]
    before, started = _children_seconds(), time.perf_counter()
    done = subprocess.run([*command, "--threshold", "3%", "--format", format], capture_output=True)
    cost = Cost(time.perf_counter() - started, _children_seconds() - before)
    if done.returncode != 1:
        sys.exit(f"compare missed the planted regressions: {done.stderr.decode()}")
    return cost


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    missed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for cases in SIZES:
            write_sides(folder, cases)
        for suffix, format in (("json", "table"), ("json", "json"), ("csv", "table")):
            costs: dict[int, list[Cost]] = {cases: [] for cases in SIZES}
            for cases in (*SIZES, SIZES[0]):  # the short one twice, since noise weighs more there
                old, new = (folder / f"{side}-{cases}.{suffix}" for side in ("old", "new"))
                costs[cases].append(cost_of_compare(old, new, format))
            small, large = (min(costs[cases]) for cases in SIZES)
            growth = large.cpu / small.cpu  # other work on the machine moves this less
            missed |= small.wall >= MOST_SECONDS or growth > MOST_GROWTH
            print(
                f"{suffix} files, --format {format}: {SIZES[0]:,} cases {small.wall:.1f} s "
                f"(CPU {small.cpu:.1f} s), {SIZES[1]:,} cases {large.wall:.1f} s "
                f"(CPU {large.cpu:.1f} s), {growth:.1f} times the CPU",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
