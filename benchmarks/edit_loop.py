"""How long `icount run --watch` takes to answer an edit, beside its own cold start.

    python benchmarks/edit_loop.py

Run nothing else meanwhile.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SUITE = """
setup: x = torch.ones(4, 4); y = torch.ones(4, 4)
benchmarks:
  other: {{stmt: x - y}}
  edited: {{stmt: "{}"}}
"""
EDITS = ("x + y", "x * 2", "x.sum()", "x @ y", "x.relu()", "torch.cat([x, y])", "x.softmax(0)")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        suite.write_text(SUITE.format("x.clone()"))
        command = [sys.executable, "-m", "icount", "run", str(suite), "--watch"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as watch:

            def answered() -> float:
                assert watch.stderr
                start = time.perf_counter()
                next(line for line in watch.stderr if line.startswith(b"Watching"))
                return time.perf_counter() - start

            cold, edits = answered(), []
            for stmt in EDITS:
                suite.write_text(SUITE.format(stmt))
                edits.append(answered())
            watch.terminate()
    typical = statistics.median(edits)
    print(f"cold start {cold:5.1f} s")
    print(
        f"an edit    {typical:5.2f} s, {cold / typical:.0f}x; at most {max(edits):.2f} s (target 2)"
    )


if __name__ == "__main__":
    main()
