"""How much sooner a timed A/B of 20 small cases ends than at an earlier commit.

    python benchmarks/timed_ab.py [COMMIT] [--sides libraries] [--sides builds] [--repeat 1]

The sides are two versions of a small library, in which two cases became slower and two faster.
As `libraries` they have one torch, like two commits of a project. As `builds`, B also loads torch
from another path, so that the sides can share no import. Run nothing else meanwhile.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from counting_cost import unpack
from saved_runs import ROOT

TARGET = 2
CALLS = (
    *("x + y", "x * 2", "x - y", "x / y", "x.sum()", "x.mean(0)", "x @ y", "x[0]", "x[:, 1:]"),
    *("x.clone()", "x.view(-1)", "x.t()", "x.relu()", "x.exp()", "x.softmax(0)", "x.double()"),
    *("torch.cat([x, y])", "torch.zeros(4)", "x.max()", "x > y"),
)
DONE_TWICE = {"a": (4, 12), "b": (0, 9)}
SIDES = ("libraries", "builds")


class Outcome(NamedTuple):
    seconds: float
    verdicts: dict[str, str]
    rounds: int


def write_suite(folder: Path) -> None:
    benchmarks = {f"case{n}": {"stmt": f"small.case{n}(x, y)"} for n in range(len(CALLS))}
    setup = "x = torch.ones(4, 4); y = torch.ones(4, 4)"
    suite = {"imports": ["small"], "setup": setup, "benchmarks": benchmarks}
    (folder / "suite.yaml").write_text(json.dumps(suite))
    for side, twice in DONE_TWICE.items():
        functions = [
            f"def case{n}(x, y): {f'{call}; ' * (n in twice)}return {call}"
            for n, call in enumerate(CALLS)
        ]
        (folder / side).mkdir()
        (folder / side / "small.py").write_text("\n".join(["import torch", *functions, ""]))
    (folder / "packages").symlink_to(sysconfig.get_path("purelib"))


def judge(tree: Path, folder: Path, sides: str, *options: str) -> Outcome:
    """The budget is one that neither tree reaches, so that each stops by its own rule."""
    new = [folder / "b", *([folder / "packages"] if sides == "builds" else [])]
    command = [sys.executable, "-m", "icount", "ab", str(folder / "suite.yaml"), *options]
    command += ["--a-env", f"PYTHONPATH={folder / 'a'}"]
    command += ["--b-env", f"PYTHONPATH={os.pathsep.join(map(str, new))}"]
    command += ["--measure", "time", "--budget", "20m", "--format", "json"]
    environ = {**os.environ, "PYTHONPATH": f"{tree}{os.pathsep}{tree / 'analysis'}"}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=tree, env=environ, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if not done.stdout:
        sys.exit(f"icount failed in {tree}:\n{done.stderr}")
    cases = json.loads(done.stdout)["cases"]
    if failed := [case for case in cases if not case.get("time")]:
        sys.exit(f"{failed[0]['id']} was not timed in {tree}: {failed[0]['reason']}")
    verdicts = {case["id"]: case["verdict"] for case in cases}
    return Outcome(seconds, verdicts, max(case["time"]["pairs"] for case in cases))


def report(sides: str, outcomes: dict[str, list[Outcome]]) -> bool:
    """Whether the target is met. The earlier commit comes first."""
    print(f"Two {sides}:")
    for name, runs in outcomes.items():
        for run in runs:
            tally = ", ".join(f"{n} {v}" for v, n in sorted(Counter(run.verdicts.values()).items()))
            print(f"  {name:10}{run.seconds:6.1f} s, {run.rounds} rounds: {tally}")
    every = [run.verdicts for runs in outcomes.values() for run in runs]
    differing = [case for case in every[0] if len({each[case] for each in every}) > 1]
    for case in differing:
        print(f"  the verdicts on {case} differ: {', '.join(each[case] for each in every)}")
    old, new = (sum(run.seconds for run in runs) for runs in outcomes.values())
    agreement = "other" if differing else "the same"
    print(f"  {old / new:.2f} times as fast, with {agreement} verdicts (target: {TARGET})")
    return old / new >= TARGET and not differing


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("commit", nargs="?", default="5c44dcf")
    parser.add_argument("--sides", action="append", choices=SIDES, help="default: both")
    parser.add_argument("--repeat", type=int, default=1, help="as the rounds needed vary by chance")
    args = parser.parse_args()
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    met = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_suite(folder)
        trees = {args.commit: unpack(args.commit, folder / "earlier"), "this tree": ROOT}
        for tree in trees.values():  # compiles the bytecode
            judge(tree, folder, "libraries", "-k", "case0", "--max-pairs", "1")
        for sides in args.sides or SIDES:
            outcomes: dict[str, list[Outcome]] = {label: [] for label in trees}
            for _ in range(args.repeat):
                for label, tree in trees.items():
                    outcomes[label].append(judge(tree, folder, sides))
            met &= report(sides, outcomes)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
