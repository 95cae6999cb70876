"""Parts the way from the baseline to the newest commit into that commit's share and the rest."""

import statistics
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import icount_stats as stats
from icount.compare.counts import judge_counts
from icount.compare.model import Verdict
from icount.thresholds import Threshold
from icount.trends.levels import RECENT, Levels, as_fraction, judge_figures, noise_band
from icount.trends.points import Point, values_of

MOVED = ("regressed", "improved")


class Split(NamedTuple):
    baseline: float | None
    previous: float | None
    latest: float | None
    verdict: Verdict | None
    drifted: bool


def split(
    levels: Levels, baseline: Point | None, newest: int, threshold: Threshold, cases: int
) -> Split:
    """`newest` is a commit's place. Without a baseline, the first level stands in for it."""
    points = levels.points
    latest = points[-1] if points[-1].place == newest else None
    last = len(points) - (2 if latest else 1)
    if last < 0:
        return Split(baseline.value if baseline else None, None, points[-1].value, None, False)
    before = [point for point in levels.around(last) if point is not latest]
    origin = [baseline] if baseline else [p for p in levels.around(0) if p is not latest]
    verdict: Verdict | None = None
    if latest and levels.exact:
        verdict = judge_counts([before[0].as_count()], [latest.as_count()], threshold).verdict
    elif latest:
        before = _since_last_jump(before, latest, threshold)
        verdict = _judge_noisy(values_of(levels.parts[-1][:-1]), [latest.value], threshold, cases)
        # Standing out from the level is not this commit's doing if the one before it did so too.
        step = judge_figures(statistics.median(values_of(before)), latest.value, threshold)
        if verdict in MOVED and step != verdict:
            verdict = "inconclusive"
    return Split(
        statistics.median(values_of(origin)),
        statistics.median(values_of(before)),
        latest.value if latest else None,
        verdict,
        _drifted(levels, origin, threshold, cases),
    )


def _since_last_jump(level: list[Point], latest: Point, threshold: Threshold) -> list[Point]:
    """Ranks take several commits to confirm a change, and `latest` must not be blamed meanwhile."""
    values = values_of(level)
    centre = statistics.median(values)
    jump = latest.value - centre
    if abs(jump) <= centre * max(as_fraction(threshold, centre), noise_band(values) / 2):
        return level
    moved = takewhile(lambda point: (point.value - centre) / jump > 0.5, reversed(level))
    return list(moved) or level


def _drifted(levels: Levels, origin: Sequence[Point], threshold: Threshold, cases: int) -> bool:
    """Whether it is beyond the threshold even without the steps that a gate could have seen."""
    points, start = levels.points, values_of(origin)
    base = statistics.median(start)
    # A baseline's rows are refreshed one by one, so only its figure tells where a row was taken.
    starts = [0, *(step.index for step in levels.steps)]
    taken = 0
    if origin[0] is not points[0]:
        taken = min(reversed(starts), key=lambda index: _distance(levels, index, base))
    seen = [
        step
        for step in levels.steps
        if step.index > taken and judge_figures(step.old, step.new, threshold) in MOVED
    ]
    shifted = start
    for step in seen:
        shifted = [v * step.new / step.old if step.old else v + step.new for v in shifted]
    now = values_of(levels.around(len(points) - 1))
    if levels.exact:
        whole, rest = (judge_figures(old[0], now[0], threshold) for old in (start, shifted))
        noise = origin[0].spread + points[-1].spread
        return whole == rest and whole in MOVED and abs(now[0] - shifted[0]) > noise
    whole, rest = (_judge_noisy(old, now, threshold, cases) for old in (start, shifted))
    return whole == rest and whole in MOVED


def _distance(levels: Levels, index: int, value: float) -> float:
    return abs(statistics.median(values_of(levels.around(index))) - value)


def _judge_noisy(old: list[float], new: list[float], threshold: Threshold, cases: int) -> Verdict:
    if max(len(old), len(new)) < stats.MIN_RUNS or not all(old):
        return "inconclusive"
    limit = as_fraction(threshold, old[-1])
    verdict: Verdict = stats.judge_runs(old[-RECENT:], new[-RECENT:], limit, cases).verdict.value
    return verdict
