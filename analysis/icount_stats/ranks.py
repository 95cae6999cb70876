"""Hodges-Lehmann estimates with exact rank intervals, for one sample and for two.

Each interval runs from the k-th smallest to the k-th largest of some pairwise figures, where k
comes from the null distribution of the matching rank test. With its end points included it keeps
its coverage under ties, so ties and zeros need no special treatment.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from icount_stats.inputs import Array
from icount_stats.verdict import Shift

# The exact rank-sum table takes about this many steps for 100 against 100. Beyond that the
# normal approximation is close, and errs on the wide side in the far tails.
_MOST_TABLE_STEPS = 1_000_000

# 8 MB of pairwise differences; more are searched without being listed.
_MOST_LISTED = 1_000_000

# Narrows any range of logarithms of floats to below their rounding error.
_BISECTIONS = 64


def signed_rank_shift(values: Array, case_alpha: float, suite_alpha: float) -> Shift:
    """The centre of one or more values; each alpha is the error rate of one side."""
    count = len(values)
    first, second = _index_pairs(count)
    sums = values[first] + values[second]
    sums.sort()
    return _shift(
        lambda index: float(sums[index]) / 2,
        len(sums),
        signed_rank_depth(count, case_alpha),
        signed_rank_depth(count, suite_alpha),
    )


def rank_sum_shift(old: Array, new: Array, case_alpha: float, suite_alpha: float) -> Shift:
    """The shift from `old` to `new`, neither empty; each alpha is the error rate of one side."""
    size = len(old) * len(new)
    ordered: Callable[[int], float]
    if size <= _MOST_LISTED:
        ordered = np.sort(np.subtract.outer(new, old), axis=None).item
    else:
        ordered = partial(_ordered_difference, np.sort(old), np.sort(new))
    return _shift(
        ordered,
        size,
        rank_sum_depth(len(old), len(new), case_alpha),
        rank_sum_depth(len(old), len(new), suite_alpha),
    )


@lru_cache(maxsize=4096)
def signed_rank_depth(count: int, alpha: float) -> int:
    """The largest k with P(W < k) <= alpha, for Wilcoxon's W on `count` values."""
    chances = np.zeros(count * (count + 1) // 4 + 1)
    chances[0] = 1.0
    for rank in range(1, count + 1):
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return int(np.searchsorted(chances.cumsum(), alpha, side="right"))


@lru_cache(maxsize=4096)
def rank_sum_depth(first: int, second: int, alpha: float) -> int:
    """The largest k with P(U < k) <= alpha, for Mann and Whitney's U on samples of these sizes."""
    small, large = sorted((first, second))
    size = small * large
    if small * size > _MOST_TABLE_STEPS:
        deviation = math.sqrt(size * (small + large + 1) / 12)
        return max(0, math.floor(size / 2 + 0.5 + NormalDist().inv_cdf(alpha) * deviation))

    # The coefficients of the Gaussian binomial, in integers: floats cancel badly here.
    ways = [1] + [0] * (size // 2)
    for step in range(1, small + 1):
        for u in range(len(ways) - 1, large + step - 1, -1):
            ways[u] -= ways[u - large - step]
        for u in range(step, len(ways)):
            ways[u] += ways[u - step]
    orderings = math.comb(small + large, small)
    below = 0
    for depth, count in enumerate(ways):
        below += count
        if below / orderings > alpha:
            return depth
    return len(ways)


def _shift(ordered: Callable[[int], float], size: int, case_depth: int, suite_depth: int) -> Shift:
    def interval(depth: int) -> tuple[float, float]:
        return (ordered(depth - 1), ordered(size - depth)) if depth else (-math.inf, math.inf)

    median = (ordered((size - 1) // 2) + ordered(size // 2)) / 2
    return Shift(median, interval(case_depth), interval(suite_depth))


@lru_cache(maxsize=64)
def _index_pairs(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    first, second = np.triu_indices(count)
    return first, second


def _ordered_difference(old: Array, new: Array, index: int) -> float:
    """The difference at `index` among all new - old in order; both sides are sorted."""
    low, high = float(new[0] - old[-1]), float(new[-1] - old[0])
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if np.searchsorted(new, old + middle, side="right").sum() > index:
            high = middle
        else:
            low = middle
    return high
