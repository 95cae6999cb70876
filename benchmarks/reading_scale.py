"""How the time to read a file grows with its size, for ordinary files and for awkward ones.

    python benchmarks/reading_scale.py [WORD]

Each shape is read at two sizes, in processor time. WORD chooses shapes by name. Exits 1 where eight
times the size takes over 16 times as long: a quadratic step would take 64 times.
"""

import contextlib
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import icount
from icount.metrics import Thresholds

FACTOR = 8
MOST_GROWTH = 16.0
SHORTEST_SECONDS = 0.02  # quicker readings are repeated, to stand clear of the clock's noise


class Shape(NamedTuple):
    read: Callable[[Path], object]
    size: int
    text: Callable[[int], str]
    refused: bool = False


def each(form: str, n: int, between: str = "") -> str:
    return between.join(form.replace("@", str(index)) for index in range(n))


def run_text(n: int) -> str:
    case = '{"id": "a@", "instructions": {"per_call": 9.5}, "time": {"median_ns": 2.5}}'
    return f'{{"format": 1, "environment": {{}}, "cases": [{each(case, n, ",")}]}}'


def pyperf_text(n: int) -> str:
    metadata = {"name": "a", **{f"key{index}": 1 for index in range(n)}}
    runs = [{"values": [1e-6]}] * n
    return json.dumps({"version": "1.0", "metadata": metadata, "benchmarks": [{"runs": runs}]})


def history_of(path: Path) -> object:
    with tempfile.TemporaryDirectory() as folder:
        for commit in ("v1", "v2"):
            icount.add_to_history(Path(folder, "db"), path, commit=commit)
        return icount.find_trends(Path(folder, "db"))


def threshold_in(path: Path) -> object:
    return Thresholds.parse(path.read_text())


CASES, RESULTS, PROFILE = icount.load_cases, icount.load_run, icount.explain
BASELINE, TABLE = "icount baseline 1\n", "Case Name,Execution Time\n"
CALL = "cnt: 1, ((T([@, 8], f32),), {})\n"
CALLER = "fn=f@\n1 5\ncfn=g@\ncalls=1 1\n1 2\nfn=g@\n1 2\n"

SHAPES = {
    "definitions: benchmarks": Shape(
        CASES, 250, lambda n: "benchmarks:\n" + each("  b@: {stmt: x + @}\n", n)
    ),
    "definitions: a grid": Shape(
        CASES, 1000, lambda n: f"benchmarks: {{b: {{stmt: x, params: {{n: {[*range(n)]}}}}}}}"
    ),
    "definitions: YAML aliases": Shape(
        CASES, 250, lambda n: "benchmarks:\n  a: &a {stmt: x}\n" + each("  b@: {<<: *a}\n", n)
    ),
    "definitions: faults": Shape(CASES, 250, lambda n: each("key@: 1\n", n), True),
    "run: cases": Shape(RESULTS, 2000, run_text),
    "history: cases": Shape(history_of, 200, run_text),
    "baseline: cases": Shape(
        RESULTS, 1000, lambda n: BASELINE + each("case a@\n  instructions 5\n", n) + "end"
    ),
    "baseline: carriage returns": Shape(RESULTS, 10_000, lambda n: BASELINE + "\r" * n + "end"),
    "table: rows": Shape(RESULTS, 1000, lambda n: TABLE + each("a@,2.5\n", n)),
    "table: a row of spaces": Shape(RESULTS, 10_000, lambda n: f"{TABLE}|{' ' * n}a,1\n"),
    "table: a wide title": Shape(RESULTS, 5000, lambda n: f"{'(,' * n}\n{TABLE}a,1\n"),
    "pyperf: runs and metadata": Shape(RESULTS, 1000, pyperf_text),
    "threshold: digits": Shape(threshold_in, 10_000, lambda n: "1" * n, True),
    "operator log: calls": Shape(
        icount.import_workload, 250, lambda n: "Operator: aten.relu.default\n" + each(CALL, n)
    ),
    "operator log: a long list": Shape(
        icount.import_workload,
        250,
        lambda n: f"Operator: aten.cat.default\ncnt: 1, (([{each('T([@], f32)', n, ',')}],), {{}})",
    ),
    "Callgrind: functions": Shape(PROFILE, 500, lambda n: "events: Ir\n" + each(CALLER, n)),
    "Callgrind: a long library name": Shape(
        PROFILE, 5000, lambda n: f"events: Ir\nob=(1) {'x' * 20 * n}\nfn=f\n" + "ob=(1)\n1 1\n" * n
    ),
}


def seconds(shape: Shape, size: int, path: Path) -> float:
    """The best of three."""
    path.write_bytes(shape.text(size).encode())
    times = []
    for _ in range(3):
        start, readings = time.process_time(), 0
        while (taken := time.process_time() - start) < SHORTEST_SECONDS:
            with contextlib.suppress(*[icount.InputError] * shape.refused):
                shape.read(path)
            readings += 1
        times.append(taken / readings)
    return min(times)


def main(word: str = "") -> int:
    worst = 0.0
    print(f"{'shape':32}{'size':>8}{'ms':>9}{'growth':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in (item for item in SHAPES.items() if word in item[0]):
            sizes = shape.size, FACTOR * shape.size
            small, large = (seconds(shape, size, Path(folder, "input")) for size in sizes)
            worst = max(worst, large / small)
            print(f"{name:32}{sizes[1]:8,}{large * 1000:9.1f}{large / small:8.1f}", flush=True)
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
