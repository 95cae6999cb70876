"""Whether the default gate gives each kind of change the verdict that it deserves.

    python benchmarks/verdicts.py [FOLDER] [--expect FILE=VERDICT,...]

A case may get the verdicts that --expect gives for its file's stem, or else those among its tags,
or else those that the start of its file's name stands for. Other cases are left out. The sides
differ in the variable SIDE, and in PYTHONPATH if the folder has the subfolders `old` and `new`.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

from saved_runs import count_sides, describe, folder_for, parser_for

import icount

VERDICTS = {"regressed", "improved", "unchanged", "inconclusive", "failed"}
BY_FILE_NAME = {
    "slower": {"regressed"},
    "same": {"unchanged", "inconclusive"},
    "misleading": VERDICTS - {"unchanged", "improved"},
}


def allowed(case: icount.Case, given: Mapping[str, str]) -> set[str]:
    stem = case.file.stem
    if stem in given:
        return set(given[stem].split(","))
    by_name = (verdicts for start, verdicts in BY_FILE_NAME.items() if stem.startswith(start))
    return VERDICTS.intersection(case.tags) or next(by_name, set())


def environment(suite: Path, side: str) -> dict[str, str]:
    folder = suite.resolve() / side
    return {"SIDE": side} | ({"PYTHONPATH": str(folder)} if folder.is_dir() else {})


def main() -> int:
    parser = parser_for("verdicts", __doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).with_suffix(""))
    parser.add_argument("--expect", action="append", default=[], metavar="FILE=VERDICT,...")
    parser.add_argument("-v", action="store_true", help="show the right verdicts too")
    args = parser.parse_args()
    files = sorted(args.folder.glob("*.yaml"))
    given = dict(text.partition("=")[::2] for text in args.expect)
    for stem, verdicts in given.items():
        if stem not in {file.stem for file in files} or set(verdicts.split(",")) - VERDICTS:
            parser.error(f"--expect {stem}={verdicts} names no file of the folder, or no verdicts")
    loaded = icount.load_cases(*files, patterns=args.k) if files else []
    cases = [case for case in loaded if allowed(case, given)]
    if not cases:
        parser.error(f"no case in {args.folder} has a verdict to expect")
    for name in sorted({case.file.name for case in loaded if not allowed(case, given)}):
        print(f"Left out, for want of a verdict to expect: cases of {name}")

    envs = [environment(args.folder, side) for side in ("old", "new")]
    comparison = count_sides(cases, envs, folder_for(cases, args.o), args.j)
    misses = 0
    for case in cases:
        wanted = allowed(case, given)
        skipped = comparison.skipped.get(case.id)
        said = f"skipped; {skipped}" if skipped else describe(comparison[case.id])
        if skipped or comparison[case.id].verdict not in wanted:
            misses += 1
            print(f"MISS {case.id} should be {' or '.join(sorted(wanted))}: {said}")
        elif args.v:
            print(f"ok   {case.id}: {said}")
    print(f"{len(cases) - misses} of {len(cases)} verdicts are right (target: all)")
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
