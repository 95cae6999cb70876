"""100 small cases from cold beside pytest-codspeed under Valgrind, and the same command again.

    python benchmarks/first_answer.py

Both run on the Valgrind on PATH. Run nothing else meanwhile.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from counting_speed import SETUP, STATEMENTS
from saved_runs import ROOT, install

import icount

COLD, AGAIN = 3, 8
CASES = list(itertools.product(range(1, 11), STATEMENTS))
# As CodSpeed's runner starts it.
CALLGRIND = (
    *("valgrind", "-q", "--tool=callgrind", "--trace-children=yes", "--instr-atstart=no"),
    *("--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"),
    *("--collect-systime=nsec", "--read-inline-info=yes", "--compress-strings=no"),
    *("--combine-dumps=yes", "--dump-line=no"),
)
RUNNER = {"CODSPEED_ENV": "runner", "PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}


def seconds(command: Sequence[str], folder: Path, environ: Mapping[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env={**os.environ, **environ}, check=True)
    return time.perf_counter() - start


def codspeed(folder: Path) -> float:
    install(plugin := ROOT / "build" / "codspeed", ["pytest-codspeed==5.1.0"])
    tests = (
        f"def test_{index}(benchmark):\n    {SETUP.format(n=n)}\n    benchmark(lambda: {stmt})\n"
        for index, (n, stmt) in enumerate(CASES)
    )
    (folder / "test_small.py").write_text("".join(["import torch\n", *tests]))
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "pytest_codspeed.plugin", "--codspeed"]
    alone = {"PYTHONPATH": str(plugin), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return seconds([*CALLGRIND, *pytest], folder, RUNNER | alone)


def ours(folder: Path) -> float:
    lines = (
        f"  case{index}: {{setup: {SETUP.format(n=n)!r}, stmt: {stmt!r}}}"
        for index, (n, stmt) in enumerate(CASES)
    )
    (folder / "suite.yaml").write_text("\n".join(["benchmarks:", *lines]))
    command = [sys.executable, "-m", "icount", "run", "suite.yaml", "--measure", "counts"]
    cache = {"ICOUNT_CACHE": str(folder / "cache"), "ICOUNT_FRESH": ""}
    return seconds([*command, "-o", "run.json"], folder, cache)


def main() -> int:
    subprocess.run([sys.executable, "-c", "import torch"], check=True)  # so that no disk is cold
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        theirs, cold, again = codspeed(folder), ours(folder), ours(folder)
        reused = sum(case.reused for case in icount.load_run(folder / "run.json").cases)
    print(f"pytest-codspeed {theirs:5.1f} s")
    print(f"icount, cold    {cold:5.1f} s, {theirs / cold:.1f} times as fast (target {COLD})")
    print(f"icount, again   {again:5.1f} s, {cold / again:.1f} times as fast (target {AGAIN})")
    print(f"{reused} of {len(CASES)} cases were reused")
    return int(theirs < COLD * cold or cold < AGAIN * again or reused < len(CASES))


if __name__ == "__main__":
    sys.exit(main())
