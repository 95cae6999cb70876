"""How steady a series of measurements is, apart from its changes of level."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from icount_stats.changes import Step
from icount_stats.inputs import Samples, check_non_negative, logs
from icount_stats.shape import two_modes

# A change, its revert and one stray value switch four times. A fifth is a habit.
_FEWEST_SWITCHES = 5
# Independent noise turns at two values in three, and real changes at a few in a hundred.
_TURNING_SHARE = 0.1
# With fewer, one step could be the median.
_FEWEST_GAPS = 4
# The median of |a - b| for two standard normal values.
_MEDIAN_GAP = 0.9539


def wavers(steps: Sequence[Step], count: int) -> bool:
    """Whether the exact steps among `count` values turn back too often to be real changes."""
    turns = sum((a.new > a.old) != (b.new > b.old) for a, b in pairwise(steps))
    return turns >= max(_FEWEST_SWITCHES - 1, _TURNING_SHARE * count)


def scatter(values: Samples) -> float | None:
    """The SD of the noise, as a fraction. It comes from neighbours, so steps do not add to it."""
    gaps = np.abs(np.diff(logs("values", values)))
    return float(np.median(gaps)) / _MEDIAN_GAP if len(gaps) >= _FEWEST_GAPS else None


def two_states(values: Samples, smallest: float = 0.0) -> tuple[float, float] | None:
    """The two levels, more than the fraction `smallest` apart, that a series keeps leaving."""
    check_non_negative("smallest", smallest)
    series = logs("values", values)
    if not len(series) or not (span := float(np.ptp(series))):
        return None
    # Stretched to a fixed span, since two_modes ignores the small gaps that matter in counts.
    modes = two_modes(np.exp((series - series.min()) / span))
    if modes is None:
        return None
    low, high = (float(series.min()) + span * math.log(mode) for mode in modes)
    switches = np.count_nonzero(np.diff(series > (low + high) / 2))
    if switches < _FEWEST_SWITCHES or high - low <= math.log1p(smallest):
        return None
    return math.exp(low), math.exp(high)
