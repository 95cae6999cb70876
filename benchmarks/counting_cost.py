"""How long `run core --measure counts` takes beside an earlier commit, and which counts moved.

    python benchmarks/counting_cost.py [COMMIT]

Each side runs with its own default of -j. Run nothing else meanwhile.
"""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from saved_runs import ROOT, folder_for, parser_for

import icount

TARGET = 1.0


def unpack(commit: str, tree: Path) -> Path:
    tree.mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
    subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
    return tree


def count(tree: Path, patterns: Sequence[str], output: Path) -> float:
    """Seconds. `-m` finds the package in the working directory before any that is installed."""
    command = [sys.executable, "-m", "icount", "run", "core", "--measure", "counts"]
    command += ["-o", str(output), *(f"-k{pattern}" for pattern in patterns)]
    start = time.perf_counter()
    subprocess.run(command, cwd=tree, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def report_counts(old: icount.Run, new: icount.Run) -> None:
    before = {case.id: case.instructions.per_call for case in old.cases if case.instructions}
    plain = []
    for case in new.cases:
        if case.instructions and case.threads == 1 and before.get(case.id):
            change = case.instructions.per_call / before[case.id] - 1
            if case.instructions.adjusted:
                print(f"  {change:+9.3%} {case.id}: {', '.join(case.instructions.adjusted)}")
            else:
                plain.append((change, case.id))
    print(f"Of the {len(plain)} single-threaded counts that were not adjusted, these moved most:")
    for change, case_id in sorted(plain, key=lambda move: -abs(move[0]))[:5]:
        print(f"  {change:+9.3%} {case_id}")


def main() -> int:
    parser = parser_for("counting_cost", __doc__)
    parser.add_argument("commit", nargs="?", default="5c44dcf")
    args = parser.parse_args()
    cases = icount.load_cases("core", patterns=args.k)
    folder = folder_for(cases, args.o)
    # One case compiles the bytecode and the harness. The C++ cases are built and cached together.
    warm_up = [cases[0].id, *(case.id for case in cases if case.mode == "cpp")]
    seconds, runs = [], []
    for commit in (args.commit, None):
        name = f"{(commit or 'this-tree').replace('/', '-')}"
        output, clock = folder / f"{name}.json", folder / f"{name}.seconds"
        if not (output.exists() and clock.exists()):
            tree = unpack(commit, folder / name) if commit else ROOT
            count(tree, warm_up, folder / "warm-up.json")
            clock.write_text(str(count(tree, args.k, output)))
        seconds.append(float(clock.read_text()))
        runs.append(icount.load_run(output))
    print("Adjusted counts:")
    report_counts(*runs)
    ratio = seconds[1] / seconds[0]
    print(f"{args.commit} takes {seconds[0]:.0f} s and this tree {seconds[1]:.0f} s")
    print(f"{ratio:.2f} times as long (target: at most {TARGET})")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
