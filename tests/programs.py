"""Python profiles written by hand: each line of source ends in `@ HITS OWN`, and calls follow."""

import re
import textwrap
from collections import defaultdict

from icount.profile.profile import Profile
from icount.profile.python import STATEMENT, Frame, Function, Line, Origin, PythonProfile

_COST = re.compile(r"(.*?)(?: +@ (\S+) (\S+)((?: \w+)*))?")


def python_profile(
    files: dict[str, str], statement: str = "main() @ 1 100 main", metric: str = "instructions"
) -> PythonProfile:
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
    return PythonProfile(tuple(functions), {metric: tree}, dict(stacks))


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
