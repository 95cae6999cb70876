"""`ab --git` after a commit to one function, with the base seen before, beside `--fresh`.

    python benchmarks/one_commit.py REPOSITORY DEFS FILE FUNCTION [OPTIONS OF AB]

DEFS and FILE are relative to the repository, which is cloned and left as it is. For a checkout of
pypa/packaging: `benchmarks src/packaging/utils.py canonicalize_name`. Run nothing else meanwhile.
"""

import ast
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import icount

TARGET = 5


def slow_down(file: Path, name: str) -> None:
    lines = file.read_text().splitlines(keepends=True)
    nodes = ast.walk(ast.parse("".join(lines)))
    last = next(n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == name).body[-1]
    lines.insert(last.lineno - 1, f"{' ' * last.col_offset}sum(range(100))\n")
    file.write_text("".join(lines))


def main() -> int:
    repository, definitions, file, function, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        clone, results = Path(folder, "clone"), Path(folder, "results")
        environ = {**os.environ, "ICOUNT_CACHE": f"{folder}/cache", "ICOUNT_FRESH": ""}

        def ab(base: str, *more: str) -> tuple[float, icount.Comparison]:
            command = [sys.executable, "-m", "icount", "ab", definitions, "--git", base, "HEAD"]
            command += ["--measure", "counts", "-o", str(results), *options, *more]
            start = time.perf_counter()
            subprocess.run(command, cwd=clone, env=environ, check=False)
            taken = time.perf_counter() - start
            return taken, icount.compare_runs(results / "a.json", results / "b.json")

        subprocess.run(["git", "clone", "-q", repository, clone], check=True)
        ab("HEAD")
        slow_down(clone / file, function)
        author = ["-c", "user.name=icount", "-c", "user.email=icount"]
        subprocess.run(["git", *author, "commit", "-qam", "Slow down"], cwd=clone, check=True)
        (quick, reusing), (slow, fresh) = ab("HEAD~"), ab("HEAD~", "--fresh")
    agree = [case.verdict for case in reusing.cases] == [case.verdict for case in fresh.cases]
    again = sum(bool(case.new and not case.new.reused) for case in reusing.cases)
    print(f"{again} of {len(reusing.cases)} cases were measured again")
    print(f"the verdicts {'agree' if agree else 'DIFFER'}")
    print(f"{quick:.0f} s against {slow:.0f} s: {slow / quick:.1f} times as fast (target {TARGET})")
    return int(slow < TARGET * quick or not agree)


if __name__ == "__main__":
    sys.exit(main())
