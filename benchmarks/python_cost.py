"""What Python's functions and lines add to a run, and what a further pytest or asv case costs.

    python benchmarks/python_cost.py

Run nothing else meanwhile.
"""

import math
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import icount

ATTRIBUTION, FURTHER_CASE, START = 0.3, 0.3, 5.0
FEW, MANY = 1, 41
SUITES = {
    "pytest": "import pytest\n@pytest.mark.parametrize('n', range({}))\n"
    "def test_sum(benchmark, n):\n    benchmark(sum, range(n))\n",
    "asv": "def time_sum(n):\n    sum(range(n))\ntime_sum.params = list(range({}))\n",
}


def seconds(definitions: Path | Sequence[icount.Case]) -> float:
    start = time.perf_counter()
    cases = icount.load_cases(definitions) if isinstance(definitions, Path) else definitions
    run = icount.run(cases, options=icount.Options(measure="counts", fresh=True))
    assert all(case.status == "ok" for case in run.cases)
    return time.perf_counter() - start


def further_cases() -> bool:
    met = True
    for tool, source in SUITES.items():
        taken = []
        for cases in (FEW, MANY):
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder, "bench_sum.py")).write_text(source.format(cases))
                taken.append(seconds(file))
        each = (taken[1] - taken[0]) / (MANY - FEW)
        print(f"{tool}: one case takes {taken[0]:.1f} s (target {START:.0f})")
        print(f"{tool}: each further case takes {each:.2f} s (target {FURTHER_CASE})")
        met &= each <= FURTHER_CASE and taken[0] <= START
    return met


def attribution() -> bool:
    """On cases of `core` that call Python functions, by the quicker of two runs in turn."""
    core = icount.load_cases("core")
    cases = [c for c in core if c.mode == "eager" and c.file.stem in ("nn", "optim")][::3]
    whole = bare = math.inf
    for _ in range(2):
        whole = min(whole, seconds(cases))
        with mock.patch("icount.measure.rehearsal.is_traced_natively", return_value=False):
            bare = min(bare, seconds(cases))
    print(f"{len(cases)} cases take {whole:.0f} s, and {bare:.0f} s without functions and lines")
    print(f"attribution adds {whole / bare - 1:.0%} (target {ATTRIBUTION:.0%})")
    return whole / bare - 1 <= ATTRIBUTION


if __name__ == "__main__":
    sys.exit(0 if further_cases() & attribution() else 1)
