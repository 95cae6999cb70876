"""The Python that a statement runs: its functions, their source, and what each line costs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

STATEMENT = "(statement)"

Origin = Literal["repository", "own", "installed", "standard"]
"""The user's code is `own` where it lies in no git repository."""

MixedStack = tuple[int | str, ...]
"""Outermost first: Python functions by their index, and operators and layers by their name."""


class Figures(NamedTuple):
    calls: float = 0.0
    own: float = 0.0
    inclusive: float = 0.0

    def plus(self, more: "Figures", weight: float = 1.0) -> "Figures":
        return Figures(*(a + weight * b for a, b in zip(self, more, strict=True)))


@dataclass(frozen=True)
class Function:
    name: str
    """Qualified, as in `Graph.add_edge`. A comprehension is part of the function that runs it."""
    module: str
    """Its file below the import root, which is the same for two copies of a package."""
    file: str | None
    """Below the repository, if the origin is that. None where there is no source."""
    line: int
    """Its first, which may be a decorator's."""
    origin: Origin
    source: tuple[str, ...] = ()
    """From `line` on."""

    @property
    def label(self) -> str:
        """Without a line, so that it holds when code shifts."""
        return self.name if self.name == STATEMENT else f"{self.name} ({self.module.strip('()')})"

    @property
    def is_users(self) -> bool:
        return self.origin in ("repository", "own")

    def text(self, line: int) -> str:
        index = line - self.line
        return self.source[index] if 0 <= index < len(self.source) else ""


class Line(NamedTuple):
    hits: float
    own: float
    """With the operators and native code that it calls, and without the Python functions."""


@dataclass(frozen=True)
class Frame:
    """A function under one chain of calling lines, in which no function comes twice."""

    function: int
    caller: int | None
    """An earlier frame of the tree. None for the statement, and for a thread's first function."""
    site: int
    """The caller's line."""
    calls: float
    """Resuming a generator is no call."""
    recursions: float = 0.0
    """Calls from below itself, whose cost is also in `lines`."""
    lines: dict[int, Line] = field(default_factory=dict)


Tree = Sequence[Frame]


@dataclass(frozen=True)
class PythonProfile:
    """All figures are for one call of the statement."""

    functions: tuple[Function, ...]
    trees: dict[str, Tree]
    """By metric. The own costs of one add up to at most that metric's figure."""
    stacks: dict[MixedStack, tuple[float, float]]
    """Calls and own instructions, which add up to the count. The empty stack holds any rest."""
    exact: bool = True
    """False where the instructions of functions had to be estimated."""


def inclusive_costs(tree: Tree) -> list[float]:
    """Of each frame, with all that it calls."""
    costs = [sum(line.own for line in frame.lines.values()) for frame in tree]
    for index in reversed(range(len(tree))):
        if (caller := tree[index].caller) is not None:
            costs[caller] += costs[index]
    return costs


def by_function(tree: Tree) -> dict[int, Figures]:
    rows: dict[int, Figures] = defaultdict(Figures)
    for frame, inclusive in zip(tree, inclusive_costs(tree), strict=True):
        calls, own, below = rows[frame.function]
        own += sum(line.own for line in frame.lines.values())
        rows[frame.function] = Figures(
            calls + frame.calls + frame.recursions, own, below + inclusive
        )
    return dict(rows)


def by_line(tree: Tree) -> dict[tuple[int, int], Figures]:
    """By function and line. A line's `calls` are the times that it ran."""
    rows: dict[tuple[int, int], list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
    for frame, inclusive in zip(tree, inclusive_costs(tree), strict=True):
        for number, (hits, own) in frame.lines.items():
            row = rows[frame.function, number]
            row[:] = row[0] + hits, row[1] + own, row[2] + own
        if frame.caller is not None:
            rows[tree[frame.caller].function, frame.site][2] += inclusive
    return {place: Figures(*row) for place, row in rows.items()}
