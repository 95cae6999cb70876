"""How long `icount run --watch` takes to answer an edit, beside its own cold start.

    python benchmarks/edit_loop.py

Run nothing else meanwhile.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SUITE = """
path: [.]
imports: [lib]
setup: x = torch.ones(4, 4); y = torch.ones(4, 4)
benchmarks:
  other: {{stmt: x - y}}
  edited: {{stmt: "{}"}}
  calls: {{stmt: lib.edited(x)}}
  calls_another: {{stmt: lib.another(x)}}
"""
LIBRARY = "import torch\ndef another(x): return -x\ndef edited(x): y = x; return {}\n"
SUITE_SECONDS, LIBRARY_SHARE = 2, 0.1
EDITS = ("x + y", "x * 2", "x.sum()", "x @ y", "x.relu()", "torch.cat([x, y])", "x.softmax(0)")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        suite.write_text(SUITE.format("x.clone()"))
        (library := Path(folder, "lib.py")).write_text(LIBRARY.format("x.clone()"))
        os.environ.update(ICOUNT_CACHE=f"{folder}/cache", ICOUNT_FRESH="")
        command = [sys.executable, "-m", "icount", "run", str(suite), "--watch"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as watch:

            def answered() -> float:
                assert watch.stderr
                start = time.perf_counter()
                next(line for line in watch.stderr if line.startswith(b"Watching"))
                return time.perf_counter() - start

            def edits(file: Path, text: str) -> Iterator[float]:
                for stmt in EDITS:
                    file.write_text(text.format(stmt))
                    yield answered()

            cold = answered()
            of_suite, of_library = list(edits(suite, SUITE)), list(edits(library, LIBRARY))
            watch.terminate()
    typical = statistics.median(of_library)
    print(f"cold start {cold:.1f} s")
    print(f"an edit of the suite: at most {max(of_suite):.2f} s (target {SUITE_SECONDS})")
    print(f"of the library: {typical:.2f} s, {typical / cold:.2f} of cold (target {LIBRARY_SHARE})")


if __name__ == "__main__":
    main()
