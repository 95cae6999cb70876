"""icount's Callgrind parser beside callgrind_annotate, on a large profile.

    python benchmarks/parser_speed.py [PROFILE]

Without PROFILE it records Python importing NumPy, with every function split by its callers.
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from icount.profile.callgrind import read_callgrind


def record(path: Path) -> Path:
    options = ["--separate-callers=3", f"--callgrind-out-file={path}"]
    program = [sys.executable, "-c", "import numpy"]
    subprocess.run(["valgrind", "-q", "--tool=callgrind", *options, *program], check=True)
    return path


def measure(path: Path) -> None:
    start = time.perf_counter()
    subprocess.run(["callgrind_annotate", "--auto=no", path], check=True, capture_output=True)
    middle = time.perf_counter()
    graph = read_callgrind(path)
    theirs, ours = middle - start, time.perf_counter() - middle
    tracemalloc.start()
    read_callgrind(path)
    print(
        f"{path.stat().st_size / 1e6:.1f} MB, {len(graph.nodes):,} functions, "
        f"{len(graph.edges):,} edges, read in {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB\n"
        f"callgrind_annotate {theirs:.2f} s, icount {ours:.2f} s: {theirs / ours:.1f}x (target 3x)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(sys.argv[1]) if sys.argv[1:] else record(Path(folder, "callgrind.out")))
