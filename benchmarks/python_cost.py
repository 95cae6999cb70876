"""What Python's functions and lines add to a run, and what a further pytest or asv case costs.

    python benchmarks/python_cost.py

Run nothing else meanwhile.
"""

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


def seconds(definitions: str | Path, patterns: Sequence[str] = ()) -> float:
    start = time.perf_counter()
    cases = icount.load_cases(definitions, patterns=patterns)
    run = icount.run(cases, options=icount.Options(measure="counts"))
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
    """On every eighth eager case of `core`."""
    ids = [case.id for case in icount.load_cases("core") if case.mode == "eager"][::8]
    seconds("core", ids[:1])  # so that neither side pays for a cold disk
    whole = seconds("core", ids)
    with mock.patch("icount.measure.rehearsal.is_traced_natively", return_value=False):
        bare = seconds("core", ids)
    print(f"{len(ids)} cases take {whole:.0f} s, and {bare:.0f} s without functions and lines")
    print(f"attribution adds {whole / bare - 1:.0%} (target {ATTRIBUTION:.0%})")
    return whole / bare - 1 <= ATTRIBUTION


if __name__ == "__main__":
    sys.exit(0 if further_cases() & attribution() else 1)
