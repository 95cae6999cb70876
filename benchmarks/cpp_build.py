"""Building and timing 20 C++ cases from an empty cache, beside torch's C++ Timer on one.

    python benchmarks/cpp_build.py

torch's Timer needs ninja on PATH. Run nothing else meanwhile.
"""

import os
import subprocess
import sys
import tempfile
import time

import icount

REFERENCE = """
from torch.utils.benchmark import Timer
Timer("x + y;", "auto x = torch::ones({4}); auto y = x.clone();", language="c++").timeit(10)
"""


def main() -> None:
    native = [case for case in icount.load_cases("core") if case.mode == "cpp"]
    cases = native[:: len(native) // 20][:20]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ICOUNT_CACHE"] = os.environ["TORCH_EXTENSIONS_DIR"] = folder
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", REFERENCE], check=True)
        reference = time.perf_counter() - start
        print(f"torch's Timer, 1 case   {reference:5.1f} s")
        for name in ("empty cache", "again"):
            start = time.perf_counter()
            run = icount.run(cases, options=icount.Options(measure="time", max_pairs=1))
            seconds = time.perf_counter() - start
            timed = sum(case.time is not None for case in run.cases)
            print(f"{timed} cases, {name:13} {seconds:5.1f} s, {seconds / reference:.2f} of that")


if __name__ == "__main__":
    main()
