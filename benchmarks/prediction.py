"""How well the default gate, on counts alone, predicts real time.

    python benchmarks/prediction.py [--seconds 240]

The changes are planted, or lie between public releases. The truth is a plain loop in one process a
side, in alternating blocks, over several fresh processes. Run nothing else while it is timed.
"""

import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from saved_runs import count_sides, describe, folder_for, install_releases, parser_for

import icount

HERE = Path(__file__).resolve().parent
RELEASES = {
    "attrs": ("21.4.0", "22.1.0"),
    "cachetools": ("4.2.4", "5.3.3"),
    "idna": ("3.3", "3.7"),
    "jsonschema": ("3.2.0", "4.0.1"),
    "networkx": ("2.8", "2.8.1"),
    "packaging": ("21.3", "22.0"),
    "tabulate": ("0.8.10", "0.9.0"),
    "tomli": ("1.2.3", "2.0.1"),
}
DEPENDENCIES = ("pyparsing==3.0.9", "pyrsistent==0.20.0", "six==1.16.0")
PROCESSES = 5
BLOCK_SECONDS = 0.02
BANDS: dict[str, Callable[[float], bool]] = {
    "Over 10% slower": lambda ratio: ratio > 1.1,
    "3% to 10% slower": lambda ratio: 1.03 < ratio <= 1.1,
    "Within 3%": lambda ratio: 0.97 <= ratio <= 1.03,
    "Faster": lambda ratio: ratio < 0.97,
}


@contextlib.contextmanager
def plain_loop(env: Mapping[str, str]) -> Iterator[Connection]:
    ours, theirs = Pipe()
    command = [sys.executable, str(HERE / "plain_loop.py"), str(theirs.fileno())]
    env = {**os.environ, **env, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()]), ours:
        theirs.close()
        yield ours
        ours.send(None)


def call_seconds(loop: Connection, calls: int) -> float:
    loop.send(calls)
    return float(loop.recv()) / calls


def block_calls(loop: Connection) -> int:
    """Enough calls to fill a block. Finding that warms the case up."""
    call_seconds(loop, 1)
    calls = 1
    while call_seconds(loop, calls) * calls < BLOCK_SECONDS / 4:
        calls *= 4
    return math.ceil(1.2 * BLOCK_SECONDS / min(call_seconds(loop, calls) for _ in range(2)))


def time_ratio(case: icount.Case, loops: Sequence[Connection], seconds: float) -> float:
    """The median over rounds of old, new, new, old: that order cancels a drift, and the median
    drops a disturbed round. Within a round it is a mean, which keeps the rare dear calls."""
    setup = "\n".join(snippet.source for snippet in case.setup)
    calls = []
    for loop in loops:
        loop.send(([*map(str, case.path)], case.imports, setup, case.stmt.source))
        calls.append(block_calls(loop))
    ratios: list[float] = []
    deadline = time.monotonic() + seconds
    while len(ratios) < 3 or time.monotonic() < deadline:
        a, b, c, d = (call_seconds(loops[side], calls[side]) for side in (0, 1, 1, 0))
        ratios.append((b + c) / (a + d))
    for loop in loops:
        loop.send(0)
    return statistics.median(ratios)


def truth(
    cases: Sequence[icount.Case], envs: Sequence[Mapping[str, str]], folder: Path, seconds: float
) -> dict[str, list[float]]:
    """New time over old, for each case and each pair of processes."""
    paths = [folder / f"truth{index}.json" for index in range(PROCESSES)]
    share = seconds / PROCESSES / len(cases)
    for path in paths:
        if not path.exists():
            with plain_loop(envs[0]) as old, plain_loop(envs[1]) as new:
                ratios = {case.id: time_ratio(case, (old, new), share) for case in cases}
            path.write_text(json.dumps(ratios))
    saved = [json.loads(path.read_text()) for path in paths]
    return {case.id: [each[case.id] for each in saved] for case in cases}


def fault(case: icount.CaseComparison, ratio: float) -> str | None:
    if not case.instructions:
        return "NOT COUNTED"
    if ratio > 1.1 and case.verdict != "regressed":
        return "MISS"
    if ratio > 1.1 and case.instructions.verdict != "regressed":
        return "missed by instructions alone"
    if ratio <= 1.03 and case.verdict == "regressed":
        return "not slower"
    return None


def report(comparison: icount.Comparison, ratios: Mapping[str, list[float]], every: bool) -> bool:
    """Whether the targets are met."""
    real = {name: statistics.median(each) for name, each in ratios.items()}
    met = True
    for title, holds in BANDS.items():
        cases = [
            comparison[name] for name in sorted(real, key=real.__getitem__) if holds(real[name])
        ]
        gate = Counter(case.verdict for case in cases)
        alone = Counter(c.instructions.verdict if c.instructions else c.verdict for c in cases)
        print(f"\n{title}: {len(cases)} changes")
        for judge, tally in (("the gate", gate), ("instructions alone", alone)):
            shares = (f"{n} {verdict} ({n / len(cases):.0%})" for verdict, n in tally.most_common())
            print(f"  {judge:20}{', '.join(shares)}")
        if holds(math.inf):
            print(f"  {'target':20}at least 95% regressed, none improved")
            met = gate["regressed"] >= 0.95 * len(cases) and not gate["improved"]
        for case in cases:
            if (mark := fault(case, real[case.id])) or every:
                low, high = min(ratios[case.id]), max(ratios[case.id])
                timed = f"{real[case.id]:.2f}x ({low:.2f} to {high:.2f})"
                print(f"    {mark or 'ok'}: {case.id} {timed}: {describe(case)}")
    return met and not comparison.tally["failed"]


def main() -> int:
    parser = parser_for("prediction", __doc__)
    parser.add_argument("--seconds", type=float, default=240, help="for the timed blocks in all")
    parser.add_argument("--only", choices=["truth", "counts"], help="measure that, and stop")
    parser.add_argument("-v", action="store_true", help="show every change")
    args = parser.parse_args()
    cases = icount.load_cases(HERE / "prediction", patterns=args.k)
    folder = folder_for(cases, args.o)
    envs = [{"SIDE": side, "PYTHONPATH": str(folder.parent / side)} for side in ("old", "new")]
    if any(case.file.stem == "releases" for case in cases):
        install_releases(folder.parent, RELEASES, DEPENDENCIES)
    ratios = {} if args.only == "counts" else truth(cases, envs, folder, args.seconds)
    if args.only == "truth":
        return 0
    comparison = count_sides(cases, envs, folder, args.j)
    return 0 if args.only or report(comparison, ratios, args.v) else 1


if __name__ == "__main__":
    sys.exit(main())
