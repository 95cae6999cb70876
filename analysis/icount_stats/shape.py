"""Flags for what a typical value hides: outlying processes, and two modes.

They inform and never gate. The cut-offs come from simulation, and `analysis/calibrate.py`
measures how often they flag.
"""

import math
from itertools import accumulate
from statistics import median

from icount_stats.inputs import Samples, logs

# Fewer samples say nothing about their own spread.
_MIN_SAMPLES = 5

# Healthy processes differ by up to 2.5%, so nothing smaller than this deserves a footnote.
_SMALLEST_FLAGGED = math.log(1.03)

# A mode holds at least this share of the samples, three times the usual share of strays.
_MODE_SHARE = 0.15


def outliers(samples: Samples) -> tuple[int, ...]:
    """The indices of samples far from the rest; with two modes, far from both."""
    values: list[float] = logs("samples", samples).tolist()
    if _featureless(values):
        return ()
    modes = _modes(sorted(values))
    if modes is None:
        centre = median(values)
        distances = [abs(value - centre) for value in values]
    else:
        distances = [min(abs(value - modes[0]), abs(value - modes[1])) for value in values]
    limit = max(_outlier_cutoff(len(values)) * median(distances), _SMALLEST_FLAGGED)
    return tuple(index for index, distance in enumerate(distances) if distance > limit)


def two_modes(samples: Samples) -> tuple[float, float] | None:
    """The centres of the low and the high group, if the samples fall into two distinct ones."""
    values: list[float] = logs("samples", samples).tolist()
    modes = None if _featureless(values) else _modes(sorted(values))
    return None if modes is None else (math.exp(modes[0]), math.exp(modes[1]))


def _outlier_cutoff(count: int) -> float:
    """In median absolute deviations: 7 SD, and more where few samples pin the spread poorly."""
    return 10.4 + 18 / (count - 3)


def _mode_cutoff(count: int) -> float:
    """In mean absolute deviations. Halves of one normal lie 3 apart, or more by luck when few."""
    return 4.5 + 33 / (count - 3)


def _featureless(values: list[float]) -> bool:
    return len(values) < _MIN_SAMPLES or max(values) - min(values) <= _SMALLEST_FLAGGED


def _modes(ordered: list[float]) -> tuple[float, float] | None:
    count = len(ordered)
    totals = [0.0, *accumulate(ordered)]

    def scatter(start: int, stop: int) -> float:
        """The summed distance of a slice from its median: its upper half less its lower half."""
        half = (stop - start) // 2
        return (totals[stop] - totals[stop - half]) - (totals[start + half] - totals[start])

    # Two strays side by side are common in ten samples; three are not.
    smallest = max(2 if count < 10 else 3, math.ceil(_MODE_SHARE * count))
    within, split = min(
        (scatter(0, split) + scatter(split, count), split)
        for split in range(smallest, count - smallest + 1)
    )
    low, high = median(ordered[:split]), median(ordered[split:])
    if high - low <= max(_mode_cutoff(count) * within / count, _SMALLEST_FLAGGED):
        return None
    return low, high
