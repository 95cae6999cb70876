"""The levels of one comparable stretch, and how much of the way from the baseline is drift."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

import icount_stats as stats
from icount.compare.counts import judge_counts
from icount.compare.model import Verdict
from icount.metrics import Threshold
from icount.workflows.history.model import Flag
from icount.workflows.history.tracks import Point, values_of

# Another heap layout moves a priced count by up to 0.13%. Smaller steps still add to the drift.
_COUNT_RESOLUTION = 0.0015
# Twice what healthy processes differ by.
_UNSTABLE_TIME = 0.05
# The gap between two values has 1.4 times their SD, so this is 3.5 SD of it.
_NOISE_SDS = 5
# A flag is about the case as it is now, so it ends some time after the case was mended.
RECENT = 50


@dataclass(frozen=True)
class Levels:
    points: Sequence[Point]
    steps: Sequence[stats.Step]
    exact: bool

    @property
    def parts(self) -> list[Sequence[Point]]:
        cuts = [0, *(step.index for step in self.steps), len(self.points)]
        return [self.points[start:stop] for start, stop in pairwise(cuts)]

    def around(self, index: int) -> Sequence[Point]:
        """The points that tell the level at `index`. A noisy one takes its neighbours."""
        if self.exact or len(self.points) < stats.MIN_SERIES:
            return self.points[index : index + 1]
        return self.parts[sum(step.index <= index for step in self.steps)]


def find_levels(points: Sequence[Point], metric: str, threshold: Threshold) -> Levels:
    values = values_of(points)
    resolution = None if metric == "time" else _resolution(values, threshold)
    if resolution is None:
        return Levels(points, stats.rank_steps(values), exact=False)
    steps = stats.exact_steps(values, resolution, [point.spread for point in points])
    return Levels(points, [step for step in steps if _is_real(step, points)], exact=True)


def judge_figures(old: float, new: float, threshold: Threshold) -> Verdict:
    limit = threshold.amount if threshold.absolute else threshold.fraction
    verdict: Verdict = stats.judge_exact(old, new, limit, absolute=threshold.absolute).verdict.value
    return verdict


def as_fraction(threshold: Threshold, value: float) -> float:
    return threshold.amount / max(value, 1) if threshold.absolute else threshold.fraction


def noise_band(values: Sequence[float]) -> float:
    """The fraction by which two neighbours hardly ever differ by chance."""
    return _NOISE_SDS * (stats.scatter(values) or 0.0)


def steadiness(levels: Levels, metric: str, threshold: Threshold) -> dict[Flag, str]:
    """The flag that the recent points deserve, if any, with its evidence."""
    recent = levels.points[-RECENT:]
    values = values_of(recent)
    if not all(values):
        return {}
    counted = metric == "instructions"
    smallest = _COUNT_RESOLUTION if counted else threshold.fraction
    states = stats.two_states(values, smallest)
    if not states and not levels.exact:
        states = stats.two_states(_flattened(levels)[-RECENT:], smallest)
    if states:
        gap = states[1] / states[0] - 1
        return {"two-state": f"it keeps switching between two levels {gap:.1%} apart"}
    if counted and (spread := max(p.spread / p.value for p in recent)) > smallest:
        return {"unstable": f"counts of one commit lie up to {spread:.1%} apart"}
    if counted and _wavers(values, smallest):
        return {"unstable": "its count keeps moving back and forth"}
    if not counted and (scatter := stats.scatter(values) or 0.0) > max(smallest, _UNSTABLE_TIME):
        return {"unstable": f"it scatters by {scatter:.1%} from commit to commit"}
    return {}


def _resolution(counts: Sequence[float], threshold: Threshold) -> float | None:
    """The smallest step that can be taken at its word. None where the counts are too noisy."""
    limit = as_fraction(threshold, counts[-1])
    if not (all(counts) and _wavers(counts, _COUNT_RESOLUTION)):
        return min(_COUNT_RESOLUTION, limit)
    coarse = max(limit, noise_band(counts))
    ranks_see_more = coarse > limit and len(counts) >= stats.MIN_SERIES
    return None if ranks_see_more or _wavers(counts, coarse) else coarse


def _wavers(counts: Sequence[float], smallest: float) -> bool:
    return stats.wavers(stats.exact_steps(counts, smallest), len(counts))


def _is_real(step: stats.Step, points: Sequence[Point]) -> bool:
    """Counting another number of calls moves a count a little."""
    old, new = points[step.index - 1 : step.index + 1]
    if old.figures.calls == new.figures.calls:
        return True
    found = judge_counts([old.as_count()], [new.as_count()], Threshold(0, "%"))
    return found.low is None or found.high is None or not found.low <= 0 <= found.high


def _flattened(levels: Levels) -> list[float]:
    """Each value as a multiple of its level."""
    flat = []
    for level in levels.parts:
        values = values_of(level)
        centre = statistics.median(values)
        flat += [value / centre for value in values]
    return flat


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
