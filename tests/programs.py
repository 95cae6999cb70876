"""Python profiles written by hand: each line of source ends in `@ HITS OWN`, and calls follow."""

import re
import textwrap
from collections import defaultdict
from dataclasses import replace

from icount.profile import codec
from icount.profile.profile import Profile
from icount.profile.python import STATEMENT, Frame, Function, Line, Origin, PythonProfile
from icount.results.run import Count, Result

_COST = re.compile(r"(.*?)(?: +@ (\S+) (\S+)((?: \w+)*))?")


def python_profile(files: dict[str, str], statement: str = "main() @ 1 100 main") -> PythonProfile:
    """A file under `site/` is an installed package's. A line calls each callee once a hit."""
    functions: list[Function] = []
    costs: list[dict[int, tuple[float, float, list[str]]]] = []
    for path, text in {STATEMENT: statement, **files}.items():
        origin: Origin = "installed" if path.startswith("site/") else "repository"
        module = path.removeprefix("site/")
        rows = [_COST.fullmatch(line) for line in textwrap.dedent(text).strip("\n").splitlines()]
        found = [row for row in rows if row]
        starts = [n for n, row in enumerate(found) if row[1].startswith("def ")] or [0]
        for start, end in zip(starts, [*starts[1:], len(found)], strict=True):
            body = found[start:end]
            source = tuple("\n".join(row[1] for row in body).rstrip().splitlines())
            name = STATEMENT if path == STATEMENT else source[0][4:].partition("(")[0]
            file = None if path == STATEMENT else module
            functions.append(Function(name, module, file, start + 1, origin, source))
            costs.append(
                {
                    number: (float(row[2]), float(row[3]), row[4].split())
                    for number, row in enumerate(body, start + 1)
                    if row[2]
                }
            )
    index = {function.name: number for number, function in enumerate(functions)}
    tree: list[Frame] = []
    stacks: dict[tuple[int | str, ...], tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))

    def enter(function: int, caller: int | None, site: int, calls: float, above: tuple) -> None:
        lines = {n: Line(hits, own) for n, (hits, own, _) in costs[function].items()}
        tree.append(Frame(function, caller, site, calls, 0, lines))
        here, stack = len(tree) - 1, (*above, function)
        so_far = stacks[stack]
        stacks[stack] = so_far[0] + calls, so_far[1] + sum(own for _, own in lines.values())
        for number, (hits, _, callees) in costs[function].items():
            for callee in callees:
                enter(index[callee], here, number, hits, stack)

    enter(0, None, 0, 1, ())
    return PythonProfile(tuple(functions), {"instructions": tree}, dict(stacks))


def whole_profile(python: PythonProfile, rest: int = 0) -> Profile:
    """`rest` instructions belong to no function."""
    total = round(sum(own for _, own in python.stacks.values())) + rest
    stacks = {**python.stacks, **({(): (0.0, float(rest))} if rest else {})}
    return Profile(
        {"eval": [1, total, total]},
        {"eval": "python"},
        {},
        {(): [0, total]},
        python=PythonProfile(python.functions, python.trees, stacks, python.exact),
    )


def python_result(id: str, python: PythonProfile, rest: int = 0, **fields) -> Result:
    """With a figure for each metric that has a tree."""
    profile = whole_profile(python, rest)
    counts = {
        name: Count(per_call=float(sum(n.own for frame in tree for n in frame.lines.values())))
        for name, tree in python.trees.items()
    }
    counts["instructions"] = Count(
        per_call=float(profile.total), calls=1, profile=codec.encode(profile)
    )
    return Result(id=id, **{**counts, **fields})


def with_tree(python: PythonProfile, metric: str, costs: dict[tuple[str, int], float]):
    """`costs` are by the function's name and the line."""
    tree = [
        replace(
            frame,
            lines={
                n: Line(hits, costs.get((python.functions[frame.function].name, n), 0))
                for n, (hits, _) in frame.lines.items()
            },
        )
        for frame in python.trees["instructions"]
    ]
    return replace(python, trees={**python.trees, metric: tree})
