"""How often the first cause of a regression is the line to blame.

    python benchmarks/guilty_lines.py

One comparison holds 30 slowdowns that are planted in public libraries. Another holds four real
regressions between releases, whose function must be among the first three causes.
"""

import hashlib
import py_compile
import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml
from saved_runs import count_sides, describe, folder_for, install, install_releases, parser_for

import icount

DATA = Path(__file__).resolve().with_suffix("")
LIBRARIES = (
    "attrs==22.1.0",
    "cachetools==5.3.3",
    "idna==3.7",
    "jinja2==3.1.4",
    "jsonschema==4.0.1",
    "markdown-it-py==3.0.0",
    "markupsafe==2.1.5",
    "mdurl==0.1.2",
    "networkx==2.8.1",
    "packaging==24.1",
    "pyrsistent==0.20.0",
    "sqlparse==0.5.1",
    "tabulate==0.9.0",
    "tomli==2.0.1",
    "toolz==0.12.1",
)
RELEASES = {
    "attrs": ("21.4.0", "22.1.0"),
    "jsonschema": ("3.2.0", "4.0.1"),
    "networkx": ("2.8", "2.8.1"),
    "tensordict": ("0.12.4", "0.14.3"),
}
DEPENDENCIES = (
    "cloudpickle==3.1.3",
    "importlib_metadata==10.2.0",
    "orjson==3.13.0",
    "pyrsistent==0.20.0",
    "pyvers==0.2.3",
    "six==1.16.0",
    "zipp==4.1.2",
)
GUILTY_FUNCTIONS = {
    "references": "_finditem",
    "empty_graph": "DiGraph.__init__",
    "frozen_instance": "__init__",  # which attrs generates
    "lock": "_build_lock_schema",
}
TARGET = 27 / 30
MARK = "  # guilty"

Places = set[tuple[str, int]]


def substitute(lines: list[str], find: str, put: str, label: str) -> None:
    wanted = find.splitlines()
    starts = [
        start
        for start, line in enumerate(lines)
        if line.strip() == wanted[0]
        and textwrap.dedent("\n".join(lines[start : start + len(wanted)])).splitlines() == wanted
    ]
    if len(starts) != 1:
        sys.exit(f"edits.yaml: {label}: {wanted[0]!r} occurs {len(starts)} times, not once")
    [start] = starts
    indent = lines[start].removesuffix(wanted[0])
    lines[start : start + len(wanted)] = textwrap.indent(put, indent).splitlines()


def edited_sources(tree: Path) -> tuple[dict[str, str], dict[str, Places]]:
    """The new text of each edited file, and the guilty lines of each case."""
    files: dict[str, list[str]] = {}
    for name, slowdown in yaml.safe_load((DATA / "edits.yaml").read_bytes()).items():
        file = slowdown["file"]
        lines = files.setdefault(file, (tree / file).read_text("utf-8").split("\n"))
        for edit in slowdown["edits"]:
            substitute(lines, edit["find"], edit["put"].replace(MARK, MARK + name), name)
    # Lines are numbered last, since several cases may edit one file.
    guilty: dict[str, Places] = defaultdict(set)
    for file, lines in files.items():
        for index, line in enumerate(lines):
            lines[index], _, name = line.partition(MARK)
            if name:
                guilty[name].add((file, index + 1))
    return {file: "\n".join(lines) for file, lines in files.items()}, dict(guilty)


def plant(old: Path, new: Path) -> dict[str, Places]:
    sources, guilty = edited_sources(old)
    if not new.exists():
        unfinished = shutil.copytree(old, new.with_suffix(".partial"), dirs_exist_ok=True)
        for file, source in sources.items():
            (unfinished / file).write_text(source, "utf-8")
            py_compile.compile(str(unfinished / file), doraise=True)  # as pip did for the old side
        unfinished.rename(new)
    return guilty


def compare_trees(cases: Sequence[icount.Case], trees: Path, jobs: int) -> icount.Comparison:
    envs = [{"PYTHONPATH": str(trees / side)} for side in ("old", "new")]
    return count_sides(cases, envs, folder_for(cases, trees), jobs)


def show_causes(case: icount.CaseComparison, most: int) -> None:
    for cause in case.causes[:most]:
        place = f"{cause.file}:{cause.line} in {cause.function}" if cause.file else cause.name
        print(f"      {'found':9}{': '.join(filter(None, [place, cause.what, cause.source]))}")
    if case.verdict != "regressed" or not case.causes:
        print(f"      {'verdict':9}{describe(case)}")


def report_planted(comparison: icount.Comparison, guilty: Mapping[str, Places]) -> bool:
    hits = 0
    for case in comparison.cases:
        places = sorted(guilty[case.id])
        hit = any((cause.file, cause.line) in places for cause in case.causes[:1])
        hits += hit
        print(f"{'ok' if hit else 'MISS':6}{case.id}")
        print(f"      {'expected':9}{places[0][0]}:{' or '.join(str(n) for _, n in places)}")
        show_causes(case, 1 if hit else 3)
    total = len(comparison.cases)
    print(f"\nThe first cause is the line in {hits} of {total} (target: {TARGET * 30:.0f} of 30)\n")
    return hits / total >= TARGET


def report_releases(comparison: icount.Comparison) -> bool:
    hits = 0
    for case in comparison.cases:
        function = GUILTY_FUNCTIONS[case.id]
        hit = any(f".{cause.function}".endswith(f".{function}") for cause in case.causes[:3])
        hits += hit
        print(f"{'ok' if hit else 'MISS':6}{case.id}\n      {'expected':9}{function}")
        show_causes(case, 3)
    total = len(comparison.cases)
    print(f"\nThe function is among the first three causes in {hits} of {total} (target: all)")
    return hits == total


def main() -> int:
    parser = parser_for("guilty_lines", __doc__)
    parser.add_argument("--only", choices=["planted", "releases"], help="measure just that part")
    parser.add_argument("--install", action="store_true", help="make the trees, and stop")
    args = parser.parse_args()
    files = [DATA / f"{part}.yaml" for part in ("planted", "releases") if args.only in (None, part)]
    cases = icount.load_cases(*files, patterns=args.k)
    met = True
    if planted := [case for case in cases if case.file.stem == "planted"]:
        # Other edits need another tree, and other runs.
        recipe = (DATA / "edits.yaml").read_bytes() + repr(LIBRARIES).encode()
        trees = args.o.resolve() / f"planted-{hashlib.sha256(recipe).hexdigest()[:8]}"
        install(trees / "old", LIBRARIES)
        guilty = plant(trees / "old", trees / "new")
        if not args.install:
            met &= report_planted(compare_trees(planted, trees, args.j), guilty)
    if real := [case for case in cases if case.file.stem == "releases"]:
        trees = args.o.resolve() / "releases"
        install_releases(trees, RELEASES, DEPENDENCIES)
        if not args.install:
            met &= report_releases(compare_trees(real, trees, args.j))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
