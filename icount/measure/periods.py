"""Finds the period of work that only some calls do, from a figure for each call."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LONGEST = 1000
WARM_UP = 16
"""Early calls fill caches and touch pages, and say nothing of the later ones."""

# An interrupt never strikes at one phase three times over, but a slow spell of the machine can
# raise a few repeats by half. So a small difference takes more repeats to believe than a spike.
_FEWEST_REPEATS, _SPIKE = 3, 3.0
_MANY_REPEATS, _DIFFERENCE = 8, 1.3
_LEAST_SHARE = 0.02
_AS_GOOD = 0.8  # a multiple of the period explains as much, and by chance a little more


def of_lines(lines: Sequence[int]) -> int | None:
    """For exact figures: 1 where they are steady, and None where they never repeat."""
    series = _warm(lines)
    for tail in (series, series[-LONGEST:]):  # what never recurs belongs to the start
        if (tail == tail[0]).all():
            return 1
    periods = range(2, min(LONGEST, len(series) // 2) + 1)
    return next((p for p in periods if np.array_equal(series[p:], series[:-p])), None)


def of_times(times: Sequence[int]) -> int:
    """For noisy figures, which also show native work: 1 where no period stands out."""
    series = _warm(times)
    if _uneven_share(series, len(series), _DIFFERENCE) < _LEAST_SHARE:
        return 1
    periods = range(2, min(LONGEST, len(series) // _FEWEST_REPEATS) + 1)
    shares = {
        p: _uneven_share(series, p, _DIFFERENCE if len(series) >= _MANY_REPEATS * p else _SPIKE)
        for p in periods
    }
    best = max(shares.values(), default=0)
    return 1 if best < _LEAST_SHARE else next(p for p in shares if shares[p] >= _AS_GOOD * best)


def spike_share(times: Sequence[int]) -> float:
    """How much of the total lies in calls that take several times as long as the typical one."""
    series = _warm(times)
    typical = np.median(series)
    return float((series[series > _SPIKE * typical] - typical).sum() / max(1, series.sum()))


def spikes(times: Sequence[int]) -> list[int]:
    """For each call, 0 if it is typical, and else the order of magnitude by which it is not."""
    ratios = np.asarray(times) / np.median(times)
    return [int(ratio > _SPIKE and np.log10(ratio) + 1) for ratio in ratios]


def rarest(kinds: Sequence[int], times: Sequence[int]) -> int:
    """How many calls it takes to meet the rarest kind of call that has a share in the cost."""
    kind, series = _warm(kinds), _warm(times)
    typical, usual = np.median(series), np.median(kind)
    found = 1
    for each, number in zip(*np.unique(kind, return_counts=True), strict=True):
        extra = number * (series[kind == each].min() - typical)
        believed = number > 1 or each > 2 * usual  # one slow call may have been interrupted
        if believed and extra > _LEAST_SHARE * series.sum():
            found = max(found, len(series) // int(number))
    return found


def _uneven_share(series: NDArray[np.int64], period: int, factor: float) -> float:
    repeats = len(series) // period
    phases = series[-repeats * period :].reshape(repeats, period).min(axis=0)
    typical = np.partition(phases, (period - 1) // 2)[(period - 1) // 2]
    unusual = phases[(phases > factor * typical) | (phases * factor < typical)]
    return float(np.abs(unusual - typical).sum() / max(1, phases.sum()))


def warm_calls(calls: int) -> int:
    """How many of so many calls say something of the later ones."""
    return calls - min(WARM_UP, calls // 4)


def _warm(figures: Sequence[int]) -> NDArray[np.int64]:
    return np.asarray(figures[len(figures) - warm_calls(len(figures)) :], dtype=np.int64)
