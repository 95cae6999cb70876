"""The options of the benchmarks that count for minutes, and the folder that keeps their runs
and the packages that they measure."""

import argparse
import hashlib
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import icount

ROOT = Path(__file__).resolve().parents[1]

os.environ["ICOUNT_FRESH"] = "1"  # these are about what a measurement finds and takes


def parser_for(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-k", action="append", default=[], help="only the cases that match")
    parser.add_argument("-j", type=int, default=2, help="how much is measured at once")
    parser.add_argument(
        "-o",
        type=Path,
        default=ROOT / "build" / name,
        help="keeps the runs, which are not measured again: delete it to start afresh",
    )
    return parser


def folder_for(cases: Sequence[icount.Case], output: Path) -> Path:
    """Each selection has a folder of its own, so that `-k` replaces no run of all the cases."""
    selection = repr([(case.id, case.definition_hash) for case in cases])
    folder = output.resolve() / hashlib.sha256(selection.encode()).hexdigest()[:8]
    folder.mkdir(parents=True, exist_ok=True)
    print(f"The runs of these {len(cases)} cases are in {folder}", flush=True)
    return folder


def install(target: Path, requirements: Sequence[str]) -> None:
    if not target.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--upgrade", "--target"]
        unfinished = target.with_suffix(".partial")
        subprocess.run([*pip, str(unfinished), *requirements], check=True)
        unfinished.rename(target)


def install_releases(
    folder: Path, releases: Mapping[str, tuple[str, str]], dependencies: Sequence[str]
) -> None:
    """Each package's first version goes into `old` in the folder, and its second into `new`."""
    for index, side in enumerate(("old", "new")):
        wanted = [f"{name}=={versions[index]}" for name, versions in releases.items()]
        install(folder / side, [*wanted, *dependencies])


def is_finished(path: Path) -> bool:
    return path.exists() and icount.load_run(path).complete


def count_sides(
    cases: Sequence[icount.Case], envs: Sequence[Mapping[str, str]], folder: Path, jobs: int
) -> icount.Comparison:
    """The default gate's verdicts on the counts of two sides."""
    paths = folder / "a.json", folder / "b.json"
    if not all(map(is_finished, paths)):
        options = icount.Options(measure="counts", jobs=jobs)
        icount.ab(cases, a_env=envs[0], b_env=envs[1], options=options, output=folder, resume=True)
    return icount.compare_runs(*paths)


def describe(case: icount.CaseComparison) -> str:
    moves = [
        f"{metric} {change.old:,.1f} to {change.new:,.1f} ({change.verdict})"
        for metric, change in case.changes.items()
        if change.verdict != "unchanged" or metric == "instructions"
    ]
    return "; ".join(filter(None, [case.verdict, case.reason, *moves]))
