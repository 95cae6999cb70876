"""The call graph as Callgrind wrote it, before any pricing."""

from dataclasses import dataclass
from typing import NamedTuple


class Node(NamedTuple):
    """A function in one context. Callgrind keeps contexts apart only where it is asked to."""

    name: str
    library: str
    recursive: bool
    """Already on the stack, so its inclusive cost is part of an outer call's."""
    callers: tuple[str, ...]
    """Innermost first; empty without --separate-callers."""


@dataclass(frozen=True)
class Graph:
    """Costs are of the first event, which for Callgrind is instructions."""

    totals: dict[str, int]
    """Every event's total, in the file's order."""
    nodes: list[Node]
    own: list[int]
    """Each node's self cost."""
    edges: dict[tuple[int, int], list[int]]
    """(caller, callee) -> [calls, inclusive cost]"""

    @property
    def event(self) -> str:
        return next(iter(self.totals))

    @property
    def total(self) -> int:
        return self.totals[self.event]
