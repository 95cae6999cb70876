"""One figure for a suite, and one for a set of replicates."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from icount_stats.inputs import Array, Samples, finite


class Estimate(NamedTuple):
    """A change (new/old - 1), with its interval where there is one."""

    change: float
    low: float | None
    high: float | None


def geometric_mean(
    changes: Samples,
    weights: Samples | None = None,
    intervals: Sequence[tuple[float | None, float | None] | None] | None = None,
) -> Estimate:
    """The weighted geometric mean of changes; it has an interval if every weighted case has one.

    One pair of processes serves all the cases, so their errors may all point the same way. The
    bounds are therefore the means of the cases' bounds, which is right for perfectly correlated
    cases and on the wide side otherwise.
    """
    values = finite("changes", changes)
    if not len(values):
        raise ValueError("a geometric mean needs at least one change")
    shares = np.ones(len(values)) if weights is None else finite("weights", weights)
    if len(shares) != len(values):
        raise ValueError(f"got {len(shares)} weights for {len(values)} changes")
    if shares.min() < 0 or shares.max() == 0:
        raise ValueError("weights must not be negative, and at least one must be positive")
    if intervals is not None and len(intervals) != len(values):
        raise ValueError(f"got {len(intervals)} intervals for {len(values)} changes")

    counted = np.flatnonzero(shares)
    shares = shares[counted] / shares.max()
    change = _mean_change("changes", values[counted], shares)
    if intervals is None:
        return Estimate(change, None, None)
    lows, highs = [], []
    for index in counted.tolist():
        low, high = intervals[index] or (None, None)
        if low is None or high is None:
            return Estimate(change, None, None)
        if low > high:
            raise ValueError(f"interval {index} runs backwards, from {low} to {high}")
        lows.append(low)
        highs.append(high)
    return Estimate(
        change,
        _mean_change("intervals", finite("intervals", lows), shares),
        _mean_change("intervals", finite("intervals", highs), shares),
    )


def median_interval(
    samples: Samples, confidence: float = 0.95
) -> tuple[float, float | None, float | None]:
    """The median and its distribution-free interval, whose bounds are two of the samples.

    Too few samples give no interval: 95% takes six.
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, got {confidence}")
    ordered = np.sort(finite("samples", samples))
    count = len(ordered)
    if not count:
        raise ValueError("a median needs at least one sample")
    median = float(ordered[(count - 1) // 2]) / 2 + float(ordered[count // 2]) / 2
    depth = _sign_depth(count, (1 - confidence) / 2)
    if not depth:
        return median, None, None
    return median, float(ordered[depth - 1]), float(ordered[-depth])


def _mean_change(name: str, changes: Array, shares: Array) -> float:
    lowest = changes.min()
    if lowest < -1:
        raise ValueError(f"{name} cannot be below -1, which is a fall to zero; got {lowest}")
    if lowest == -1:
        return -1.0
    return float(np.expm1((np.log1p(changes) * shares).sum() / shares.sum()))


@lru_cache(maxsize=1024)
def _sign_depth(count: int, alpha: float) -> int:
    """The largest k such that fewer than k heads in `count` tosses has a chance within alpha."""
    from scipy.special import bdtr

    return int(np.searchsorted(bdtr(np.arange(count // 2), count, 0.5), alpha, side="right"))
