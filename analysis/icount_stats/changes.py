"""Where a series of measurements, one for each commit, changed its level.

`analysis/calibrate_changes.py` measures the error rates.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from icount_stats.inputs import Array, Samples, check_non_negative, finite, logs

# The chances of finding a step, and a passing stretch, in a series that never changed.
_STEP_ALPHA = 0.01
_STRETCH_ALPHA = 0.005
# Enough to leave 20 shuffles beyond the rarer of those cut-offs.
_SHUFFLES = 4000
# So many shuffled values at a time stay in the processor's cache.
_BATCH_VALUES = 16_000
# Two strays side by side are common, so a level holds for three values.
_SHORTEST_LEVEL = 3
# Beyond this length, a series borrows the slightly stricter cut-offs of a rounder, longer one.
_EXACT_LENGTHS = 32
# A change's range holds every place that is at least 1/20 as likely as the best.
_RANGE_LOG_ODDS = math.log(20)

MIN_SERIES = 10
"""The fewest noisy values in which ranks can show a change."""


@dataclass(frozen=True)
class Step:
    """A change of level. Each index is that of a first value on the new level."""

    index: int
    earliest: int
    latest: int
    old: float
    new: float


def exact_steps(
    values: Samples, smallest: float = 0.0, noise: Samples | None = None
) -> tuple[Step, ...]:
    """Every move between neighbours by more than the fraction `smallest` and their `noise`."""
    check_non_negative("smallest", smallest)
    series = finite("values", values)
    slack = np.zeros(len(series)) if noise is None else finite("noise", noise)
    if len(slack) != len(series):
        raise ValueError(f"got {len(slack)} figures of noise for {len(series)} values")
    if (series < 0).any() or (slack < 0).any():
        raise ValueError("values and noise must not be negative")
    allowed = smallest * np.minimum(series[:-1], series[1:]) + slack[:-1] + slack[1:]
    moved = np.flatnonzero(np.abs(np.diff(series)) > allowed) + 1
    return tuple(Step(i, i, i, float(series[i - 1]), float(series[i])) for i in moved.tolist())


def rank_steps(values: Samples) -> tuple[Step, ...]:
    """The changes in a noisy series, by a rank CUSUM. `old` and `new` are medians.

    It assumes that the errors are independent: a machine that is slow for a week is a change too.
    """
    series = logs("values", values)
    cuts = _confirmed(series, [0, *_cuts(series), len(series)])
    ranges = []
    for at in range(1, len(cuts) - 1):
        start = cuts[at - 1]
        best, earliest, latest = _locate(series[start : cuts[at + 1]], cuts[at] - start)
        cuts[at] = start + best
        ranges.append((start + best, start + earliest, start + latest))
    raw = finite("values", values)
    levels = [float(np.median(raw[a:b])) for a, b in pairwise(cuts)] if ranges else []
    return tuple(Step(*place, *pair) for place, pair in zip(ranges, pairwise(levels), strict=True))


def _cuts(series: Array) -> list[int]:
    """Binary segmentation: cut at the clearest change, then search each part."""
    found: list[int] = []
    parts = [(0, len(series))]
    while parts:
        start, stop = parts.pop()
        if inner := [start + cut for cut in _clearest(series[start:stop])]:
            found += inner
            parts += pairwise([start, *inner, stop])
    return sorted(found)


def _clearest(series: Array) -> tuple[int, ...]:
    if len(series) < MIN_SERIES:
        return ()
    sums = _rank_sums(series)
    step_limit, stretch_limit = _limits(_rounded(len(series)))
    scores = _step_scores(sums)
    if scores.max() > step_limit:
        return (_locate(series, int(scores.argmax()) + _SHORTEST_LEVEL)[0],)
    # A regression that was reverted cancels out of a plain CUSUM.
    score, start, length = max(
        (float(within.max()) / deviation, int(within.argmax()) + _SHORTEST_LEVEL, length)
        for length, deviation, within in _stretch_sums(sums)
    )
    return (start, start + length) if score > stretch_limit else ()


def _confirmed(series: Array, cuts: list[int]) -> list[int]:
    """Without the cuts that missed a change by a little, and so part two equal levels."""

    @lru_cache(maxsize=len(series))
    def clarity(start: int, stop: int) -> float:
        limit = _limits(_rounded(stop - start))[0]
        return float(_step_scores(_rank_sums(series[start:stop])).max()) / limit

    while len(cuts) > 2:
        weakest, at = min((clarity(cuts[i - 1], cuts[i + 1]), i) for i in range(1, len(cuts) - 1))
        if weakest >= 1:
            break
        del cuts[at]
    return cuts


def _locate(series: Array, guess: int) -> tuple[int, int, int]:
    """The likeliest place of one change, and its range, under Laplace errors.

    Ranks forget how large a change is, so they place it worse than the values do.
    """
    off_old = np.abs(series - np.median(series[:guess]))
    off_new = np.abs(series - np.median(series[guess:]))
    places = np.arange(_SHORTEST_LEVEL, len(series) - _SHORTEST_LEVEL + 1)
    cost = np.cumsum(off_old - off_new)[places - 1]
    best = int(places[cost.argmin()])
    scale = np.median(np.concatenate([off_old[:best], off_new[best:]])) / math.log(2)
    likely = places[cost <= cost.min() + _RANGE_LOG_ODDS * scale]
    return best, int(likely[0]), int(likely[-1])


def _rank_sums(series: Array) -> Array:
    """Running sums of centred ranks. Ties share a rank, which errs towards finding nothing."""
    _, which, counts = np.unique(series, return_inverse=True, return_counts=True)
    return np.cumsum((np.cumsum(counts) - counts / 2)[which] - len(series) / 2)


def _step_scores(sums: Array) -> Array:
    """Mann-Whitney's |z| between the two sides of each cut."""
    count = sums.shape[-1]
    before = np.arange(_SHORTEST_LEVEL, count - _SHORTEST_LEVEL + 1)
    deviation: Array = np.sqrt(before * (count - before) * (count + 1) / 12)
    return np.abs(sums[..., _SHORTEST_LEVEL - 1 : count - _SHORTEST_LEVEL]) / deviation


def _stretch_sums(sums: Array) -> Iterator[tuple[int, float, Array]]:
    """For lengths each half as long again: the SD of a stretch's rank sum, and every |sum|."""
    count = sums.shape[-1]
    inner = sums[..., _SHORTEST_LEVEL - 1 : count - _SHORTEST_LEVEL]
    length = _SHORTEST_LEVEL
    while length < inner.shape[-1]:
        deviation = math.sqrt(length * (count - length) * (count + 1) / 12)
        within = inner[..., length:] - inner[..., :-length]
        yield length, deviation, np.abs(within, out=within)
        length = length * 3 // 2


def _rounded(count: int) -> int:
    return count if count <= _EXACT_LENGTHS else 1 << (count - 1).bit_length()


@lru_cache(maxsize=64)
def _limits(count: int) -> tuple[float, float]:
    """The scores that shuffled ranks rarely exceed. They depend on the length alone."""
    rng = np.random.default_rng(count)
    batch = min(_SHUFFLES, math.ceil(_BATCH_VALUES / count))
    ranks = np.tile(np.arange(count) - (count - 1) / 2, (batch, 1))
    steps, stretches = [], []
    for _ in range(math.ceil(_SHUFFLES / batch)):
        sums = np.cumsum(rng.permuted(ranks, axis=1), axis=1)
        steps.append(_step_scores(sums).max(axis=1))
        tops = [within.max(axis=1) / deviation for _, deviation, within in _stretch_sums(sums)]
        stretches.append(np.max([np.zeros(batch), *tops], axis=0))
    return (
        float(np.quantile(np.concatenate(steps), 1 - _STEP_ALPHA, method="higher")),
        float(np.quantile(np.concatenate(stretches), 1 - _STRETCH_ALPHA, method="higher")),
    )
