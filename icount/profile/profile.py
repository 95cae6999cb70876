"""A profile: what is kept of a call graph, once it is priced and attributed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from icount.profile.frames import PYTHON, Stack
from icount.profile.outline import Outline
from icount.profile.python import PythonProfile

_MOST_STEPS = 300
_CONVERGED = 1e-6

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
    python: PythonProfile | None = None
    outline: Outline = ()
    """What a baseline keeps in place of `python`."""

    @cached_property
    def total(self) -> int:
        return sum(own for _, own in self.stacks.values())

    def without(self, harness: "Profile", times: int = 1) -> "Profile":
        """Take away the cost of an empty loop. No figure falls below zero."""
        total = max(0, self.total - times * harness.total)
        functions = _subtract(self.functions, harness.functions, times)
        stacks = _subtract(self.stacks, harness.stacks, times)
        settle(functions, total)
        settle(stacks, total)
        for figures in functions.values():
            figures[2] = min(max(figures[1:]), total)
        edges = _subtract(self.edges, harness.edges, times)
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
    table: Mapping[Key, list[int]], other: Mapping[Key, list[int]], times: int
) -> dict[Key, list[int]]:
    left = {}
    for key, figures in table.items():
        if key in other:
            figures = [max(0, a - times * b) for a, b in zip(figures, other[key], strict=True)]
        if any(figures):
            left[key] = list(figures)
    return left


class CostFlow:
    """Splits a shared function's cost among its callers, in proportion to what each call cost.

    That is exact for a function that calls nothing, and an estimate for what lies below it.
    """

    def __init__(self, profile: Profile) -> None:
        from scipy.sparse import csr_array  # slow to import, and `compare` never needs it

        self._profile = profile
        self._index = {symbol: number for number, symbol in enumerate(profile.functions)}
        edges = [
            (self._index[callee], self._index[caller], cost)
            for (caller, callee), (_, cost) in profile.edges.items()
            if cost and caller != callee
        ]
        callees, callers, costs = np.array(edges, dtype=float).reshape(-1, 3).T
        places, size = (callees.astype(int), callers.astype(int)), len(self._index)
        incoming = np.bincount(places[0], costs, size)
        self._to_callers = csr_array(
            (costs / incoming[places[0]], places[::-1]), shape=(size, size)
        )

    def by_nearest(self, labels: Mapping[str, str], rest: str) -> dict[str, int]:
        """Own costs by label. A function without one takes its nearest labelled callers'."""
        own = np.array([figures[1] for figures in self._profile.functions.values()], dtype=float)
        labelled = np.array([self._index[symbol] for symbol in labels], dtype=int)
        arrived = np.zeros(len(labelled))
        for _ in range(_MOST_STEPS):
            arrived += own[labelled]
            own[labelled] = 0
            if own.sum() < _CONVERGED:
                break
            own = self._to_callers @ own
        costs: dict[str, float] = {}
        for label, cost in zip(labels.values(), arrived.tolist(), strict=True):
            costs[label] = costs.get(label, 0.0) + cost
        rounded = {label: int(cost + _CONVERGED) for label, cost in costs.items()}
        return {**rounded, rest: rounded.get(rest, 0) + self._profile.total - sum(rounded.values())}

    def inclusive(self, group: Sequence[str]) -> float:
        """The cost of these functions together, counting once what they call of each other."""
        members = np.array([self._index[symbol] for symbol in group])
        costs = np.array([self._profile.functions[symbol][2] for symbol in group], dtype=float)
        rising: NDArray[np.float64] = np.zeros(len(self._index))
        rising[members] = costs
        nested = 0.0
        for _ in range(_MOST_STEPS):
            rising = self._to_callers @ rising
            nested += float(rising[members].sum())
            rising[members] = 0
            if rising.sum() < 0.5:
                break
        return float(min(max(costs.max(), costs.sum() - nested), self._profile.total))
