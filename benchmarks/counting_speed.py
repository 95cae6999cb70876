"""`icount run --measure counts` beside `Timer.collect_callgrind`, and how it grows to 1,000 cases.

    python benchmarks/counting_speed.py [--scale]

Each figure is a whole process from cold, on the Valgrind on PATH. Run nothing else meanwhile.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SETUP = "x = torch.ones({n}, 4); y = torch.ones({n}, 4)"
STATEMENTS = (
    *("x + y", "x * 2", "x.sum()", "x @ y.T", "x[0]"),
    *("x.clone()", "x.view(-1)", "x.relu()", "torch.cat([x, y])", "x.double()"),
)
REFERENCE = f"""
from torch.utils.benchmark import Timer
Timer({STATEMENTS[0]!r}, {SETUP.format(n=1)!r}).collect_callgrind()
"""
# The workers are left out: this is the peak of the supervising process alone.
WITH_PEAK = """
import atexit, resource, icount.cli
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
icount.cli.main()
"""


def timed(*arguments: str | Path) -> tuple[float, str]:
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    start = time.perf_counter()
    out = subprocess.check_output([sys.executable, *arguments], env={**os.environ, "PATH": path})
    return time.perf_counter() - start, out.decode()


def count(cases: int, jobs: int = 1) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    grid = ((n, stmt) for n in itertools.count(1) for stmt in STATEMENTS)
    lines = [
        f"  case{index}: {{setup: {SETUP.format(n=n)!r}, stmt: {stmt!r}}}"
        for index, (n, stmt) in enumerate(itertools.islice(grid, cases))
    ]
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        suite.write_text("\n".join(["benchmarks:", *lines]))
        options = ["--measure", "counts", "--fresh", "-j", str(jobs), "-o", f"{folder}/run.json"]
        seconds, out = timed("-c", WITH_PEAK, "run", suite, *options)
    return seconds, int(out.split()[-1]) / 1024


def scale() -> None:
    seconds = {}
    for cases in (1, 100, 1000):
        seconds[cases], peak = count(cases, jobs=2)
        print(f"{cases:5,} cases {seconds[cases]:4.0f} s, at most {peak:.0f} MB (target 300)")
    print(f"Ten times the cases take {seconds[1000] / seconds[100]:.1f} times as long (target 10)")


def main() -> None:
    timed("-c", "import torch")  # so that nothing pays for a cold disk
    if "--scale" in sys.argv:
        scale()
        return
    reference, _ = timed("-c", REFERENCE)
    (one, _), (hundred, _), (shared, _) = count(1), count(100), count(100, jobs=2)
    print(f"collect_callgrind     {reference:7.2f} s a case")
    for name, seconds, target in [
        ("one case", one, 3),
        ("100 cases", hundred / 100, 100),
        ("each further case", (hundred - one) / 99, 250),
        ("100 cases, -j 2", shared / 100, 100),
    ]:
        print(f"{name:21} {seconds:7.2f} s a case {reference / seconds:6.1f}x (target {target}x)")


if __name__ == "__main__":
    main()
