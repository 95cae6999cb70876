"""How often the default gate sees a change where there is none.

    python benchmarks/false_alarms.py [DEFS ...] [--layouts 10]

One build is counted under several layouts of its memory, from two paths in turn. -j runs go on at
once, which is the load. Every pair of runs is then compared.
"""

import itertools
import sys
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from saved_runs import folder_for, is_finished, parser_for

import icount

COPIES = ("a", "another copy, under a far longer path")
Move = tuple[str, icount.Change]


def count(definitions: list[str], patterns: list[str], folder: Path, layout: int) -> Path:
    path = folder / f"layout{layout}.json"
    if not is_finished(path):
        icount.run(
            icount.load_cases(*definitions, patterns=patterns),
            env={"ICOUNT_LAYOUT": str(layout), "PYTHONPATH": str(folder / COPIES[layout % 2])},
            options=icount.Options(measure="counts"),
            output=path,
            resume=True,
        )
    return path


def distance(move: Move) -> float:
    return abs(move[1].new - move[1].old)


def fraction(move: Move) -> float:
    """Of the smaller figure, since either run could be the old one. None from zero."""
    smaller = min(move[1].old, move[1].new)
    return distance(move) / smaller if smaller else 0.0


def report(runs: Sequence[icount.Run]) -> bool:
    """Whether the targets are met."""
    tally: Counter[str] = Counter()
    doubts: Counter[tuple[str, str, str]] = Counter()
    moves: dict[tuple[str, bool], list[Move]] = defaultdict(list)
    alarms = 0
    for old, new in itertools.combinations(runs, 2):
        for case in icount.compare_runs(old, new).cases:
            tally[case.verdict] += 1
            moved = {n: c.verdict for n, c in case.changes.items() if c.verdict != "unchanged"}
            alarms += bool({case.verdict, *moved.values()} & {"regressed", "improved"})
            if not moved and case.verdict != "unchanged":
                moved = {case.reason: case.verdict}
            doubts.update((case.id, name, verdict) for name, verdict in moved.items())
            for name, change in case.changes.items():
                moves[name, old[case.id].threads > 1].append((case.id, change))
    for (name, threaded), found in sorted(moves.items()):
        print(f"{name}{', with threads' * threaded}: the largest move")
        for size, form in ((distance, "14,.2f"), (fraction, "14.3%")):
            case_id, change = largest = max(found, key=size)
            print(f"  {size(largest):{form}}  {case_id}: {change.old:,.2f} to {change.new:,.2f}")
    for (case_id, name, verdict), pairs in doubts.most_common():
        print(f"{verdict} in {pairs} pairs: {case_id}, {name}")
    share = tally["unchanged"] / max(tally.total(), 1)
    print(f"{len(runs)} runs: {', '.join(f'{n:,} {verdict}' for verdict, n in tally.items())}")
    print(f"{alarms} regressed or improved on some metric (target: none)")
    print(f"{share:.2%} unchanged (target: at least 95%)")
    return not alarms and share >= 0.95


def main() -> int:
    parser = parser_for("false_alarms", __doc__)
    parser.add_argument("definitions", nargs="*", default=["core"])
    parser.add_argument("--layouts", type=int, default=10)
    args = parser.parse_args()
    if args.layouts < 2:
        parser.error("--layouts must be at least 2")
    folder = folder_for(icount.load_cases(*args.definitions, patterns=args.k), args.o)
    for name in COPIES:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(sysconfig.get_path("purelib"))
    with ProcessPoolExecutor(args.j) as pool:
        layouts = range(1, args.layouts + 1)
        paths = list(pool.map(partial(count, args.definitions, args.k, folder), layouts))
    return 0 if report([icount.load_run(path) for path in paths]) else 1


if __name__ == "__main__":
    sys.exit(main())
