"""Splits a shared function's cost among its callers, in proportion to what each call cost.

That is exact for a function that calls nothing, and an estimate for what lies below it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from icount.profile.profile import Profile

_MOST_STEPS = 300
_CONVERGED = 1e-6


class Flow:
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
