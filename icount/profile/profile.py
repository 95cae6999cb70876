"""A profile: what is kept of a call graph, once it is priced and attributed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from icount.profile.frames import PYTHON, Stack

Key = TypeVar("Key")


@dataclass(frozen=True)
class Profile:
    """Each table maps to a list of figures. The own costs of either table add up to `total`."""

    functions: dict[str, list[int]]
    """symbol -> [calls, own, inclusive]"""
    libraries: dict[str, str]
    """symbol -> the file that holds it"""
    edges: dict[tuple[str, str], list[int]]
    """(caller, callee) -> [calls, inclusive]"""
    stacks: dict[Stack, list[int]]
    """operators and layers, outermost first -> [calls, own]"""
    repeats: int = 1
    """The figures are for this many calls of the statement."""
    unit: str = "instructions"
    root: str = PYTHON
    """What the empty stack is called."""
    exact: bool = True
    """False where the costs of stacks had to be estimated."""
    inclusive: dict[str, int] = field(default_factory=dict)
    """Each operator's inclusive cost, where the stacks are estimates and so do not nest."""
    events: dict[str, float] = field(default_factory=dict)
    """Totals of the other events, such as cache misses."""

    @cached_property
    def total(self) -> int:
        return sum(own for _, own in self.stacks.values())

    def without(self, harness: "Profile") -> "Profile":
        """Take away the cost of an empty loop. No figure falls below zero."""
        total = max(0, self.total - harness.total)
        functions = _subtract(self.functions, harness.functions)
        stacks = _subtract(self.stacks, harness.stacks)
        settle(functions, total)
        settle(stacks, total)
        for figures in functions.values():
            figures[2] = min(max(figures[1:]), total)
        edges = _subtract(self.edges, harness.edges)
        edges = {pair: edge for pair, edge in edges.items() if all(f in functions for f in pair)}
        return replace(self, functions=functions, stacks=stacks, edges=edges)


def settle(table: Mapping[Key, list[int]], total: int) -> None:
    """Make the own costs add up to `total`. The largest rows absorb what rounding left over."""
    missing = total - sum(figures[1] for figures in table.values())
    for figures in sorted(table.values(), key=lambda row: -row[1]) if missing else ():
        change = max(missing, -figures[1])
        figures[1] += change
        missing -= change


def _subtract(
    table: Mapping[Key, list[int]], other: Mapping[Key, list[int]]
) -> dict[Key, list[int]]:
    left = {}
    for key, figures in table.items():
        if key in other:
            figures = [max(0, a - b) for a, b in zip(figures, other[key], strict=True)]
        if any(figures):
            left[key] = list(figures)
    return left
