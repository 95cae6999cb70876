"""The trend of one metric of one case: its levels, change points, drift and steadiness."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import NamedTuple

import icount_stats as stats
from icount.compare.counts import judge_counts, work_of
from icount.compare.model import Change, Verdict
from icount.compare.weighing import MOVED, qualified
from icount.metrics import Metric, Threshold
from icount.results.comparability import cautions
from icount.results.run import Count
from icount.workflows.history.commits import short
from icount.workflows.history.model import Break, ChangePoint, Flag, Trend, relative
from icount.workflows.history.tracks import BASELINE, MetricReader, Point, Track, values_of

# Another heap layout moves a priced count by up to 0.13%. Smaller steps still add to the drift.
_COUNT_RESOLUTION = 0.0015
# Twice what healthy processes differ by.
_UNSTABLE_SCATTER = 0.05
# The gap between two values has 1.4 times their SD, so this is 3.5 SD of it.
_NOISE_SDS = 5
# A flag is about the case as it is now, so it ends some time after the case was mended.
_RECENT = 50
_ANY_CHANGE = Threshold(0, "%")


@dataclass(frozen=True)
class Levels:
    """One comparable stretch, cut where it steps."""

    metric: Metric
    threshold: Threshold
    points: Sequence[Point]
    steps: Sequence[stats.Step]
    exact: bool
    """False for a sampled metric, and for counts that jitter too much to be read one by one."""

    @property
    def parts(self) -> list[Sequence[Point]]:
        cuts = [0, *(step.index for step in self.steps), len(self.points)]
        return [self.points[start:stop] for start, stop in pairwise(cuts)]

    def around(self, index: int) -> Sequence[Point]:
        """The points that tell the level at `index`. A noisy one takes its neighbours."""
        if self.exact or len(self.points) < stats.MIN_SERIES:
            return self.points[index : index + 1]
        return self.parts[sum(step.index <= index for step in self.steps)]

    def judge(self, old: Sequence[Point], new: Sequence[Point]) -> Verdict:
        """On two levels, each the median of its points.

        The search for levels has dealt with noise, so what that leaves open the figures decide.
        """
        before, after = (
            side[-1]._replace(value=statistics.median(values_of(side))) for side in (old, new)
        )
        if not self.metric.exact:
            limit = _as_fraction(self.threshold, before.value)
            verdict: Verdict = stats.judge_exact(before.value, after.value, limit).verdict.value
            return self.doubting(verdict, before, after)
        verdict = self.compare(before, after).verdict
        if verdict != "inconclusive" or not self.metric.headline:
            return verdict
        first, second = (Count(per_call=point.value) for point in (before, after))
        return self.doubting(judge_counts([first], [second], self.threshold).verdict, before, after)

    def doubting(self, verdict: Verdict, old: Point, new: Point) -> Verdict:
        """What the notes of two points leave of it."""
        return self._qualified(Change(old.value, new.value, verdict, "exact"), old, new).verdict

    def judge_step(self, step: stats.Step) -> Verdict:
        old, new = self.points[step.index - 1 : step.index + 1]
        return self.judge([old._replace(value=step.old)], [new._replace(value=step.new)])

    def compare(self, old: Point, new: Point) -> Change:
        work = work_of(old.instructions, new.instructions)
        change = judge_counts([old.as_count()], [new.as_count()], self.threshold, self.metric, work)
        return self._qualified(change, old, new)

    def _qualified(self, change: Change, old: Point, new: Point) -> Change:
        return qualified(self.metric.name, change, old.figures.notes, new.figures.notes)


class _Split(NamedTuple):
    baseline: float | None
    previous: float | None
    latest: float | None
    verdict: Verdict | None
    drifted: bool
    step: Change | None = None


def trend_of(
    track: Track,
    reader: MetricReader,
    threshold: Threshold,
    commits: Sequence[str],
    cases: int,
) -> Trend | None:
    points = reader.points(track)
    baseline = points.pop(0) if points and points[0].place == BASELINE else None
    if not points:
        return None
    stretches = reader.stretches(points)
    levels = [_find_levels(stretch, reader.metric, threshold) for _, stretch in stretches]
    breaks = [Break(commits[stretch[0].place], why) for why, stretch in stretches if why]
    current, newest, notes = levels[-1], len(commits) - 1, []
    if baseline and (reason := reader.why_apart(baseline, points[-1])):
        notes.append(f"not comparable with the baseline: {reason}")
        baseline = None
    elif reader.has_baseline and not baseline:
        notes.append("the baseline has no such figure")
    parts = _split(current, baseline, newest, cases)
    if reader.has_baseline and not baseline:
        parts = parts._replace(baseline=None, drifted=False)
    if breaks and not baseline:
        notes.append(f"it starts anew at {short(breaks[-1].commit)}: {breaks[-1].reason}")
    if parts.verdict and (before := current.points[-2].place) < newest - 1:
        notes.append(f"this change covers every commit since {short(commits[before])}")
    flags: dict[Flag, str] = {}
    if parts.drifted:
        flags["drift"] = f"it has crept by more than {threshold}, not counting any step that large"
    flags |= _steadiness(current)
    values: list[float | None] = [None] * len(commits)
    for point in points:
        values[point.place] = point.value
    return Trend(
        method="exact" if current.exact else "ranks",
        threshold=str(threshold),
        baseline=parts.baseline,
        previous=parts.previous,
        latest=parts.latest,
        change=relative(parts.previous, parts.latest),
        drift=relative(parts.baseline, parts.previous),
        total=relative(parts.baseline, parts.latest),
        verdict=parts.verdict,
        flags=tuple(flags),
        notes=(*flags.values(), *notes),
        change_points=tuple(
            found for stretch in levels for found in _change_points(stretch, commits)
        ),
        breaks=tuple(breaks),
        values=tuple(values),
        step=parts.step,
    )


def _change_points(levels: Levels, commits: Sequence[str]) -> Iterator[ChangePoint]:
    for step in levels.steps:
        verdict = levels.judge_step(step)
        if not levels.exact and verdict not in MOVED:
            continue  # a machine wanders by this much; it still counts towards the drift
        first, before, last = (
            levels.points[index] for index in (step.index, step.earliest - 1, step.latest)
        )
        old, new = before.environment, last.environment
        yield ChangePoint(
            commits[first.place],
            commits[before.place],
            commits[last.place],
            step.old,
            step.new,
            relative(step.old, step.new),
            verdict,
            () if old is new else tuple(cautions(old, new, timed=not levels.metric.exact)),
        )


def _find_levels(points: Sequence[Point], metric: Metric, threshold: Threshold) -> Levels:
    if metric.exact and not metric.headline:
        whole = Levels(metric, threshold, points, (), exact=True)
        return replace(whole, steps=list(_steps_that_matter(whole)))
    values = values_of(points)
    resolution = _resolution(values, threshold) if metric.exact else None
    if resolution is None:
        return Levels(metric, threshold, points, stats.rank_steps(values), exact=False)
    steps = stats.exact_steps(values, resolution, [point.spread for point in points])
    real = [step for step in steps if _is_real(step, points)]
    return Levels(metric, threshold, points, real, exact=True)


def _steps_that_matter(levels: Levels) -> Iterator[stats.Step]:
    """Of a further metric, whose small steps are noise more often than not."""
    for index, (old, new) in enumerate(pairwise(levels.points), 1):
        moved = abs(new.value - old.value) > levels.metric.floor
        if moved and levels.compare(old, new).verdict in MOVED:
            yield stats.Step(
                index=index, earliest=index, latest=index, old=old.value, new=new.value
            )


def _as_fraction(threshold: Threshold, value: float) -> float:
    return threshold.amount / max(value, 1) if threshold.absolute else threshold.fraction


def _noise_band(values: Sequence[float]) -> float:
    """The fraction by which two neighbours hardly ever differ by chance."""
    return _NOISE_SDS * (stats.scatter(values) or 0.0)


def _steadiness(levels: Levels) -> dict[Flag, str]:
    """The flag that the recent points deserve, if any, with its evidence."""
    recent = levels.points[-_RECENT:]
    values = values_of(recent)
    if not all(values) or (levels.metric.exact and not levels.metric.headline):
        return {}
    counted = levels.metric.exact
    smallest = _COUNT_RESOLUTION if counted else _as_fraction(levels.threshold, values[-1])
    states = stats.two_states(values, smallest)
    if not states and not levels.exact:
        states = stats.two_states(_flattened(levels)[-_RECENT:], smallest)
    if states:
        gap = states[1] / states[0] - 1
        return {"two-state": f"it keeps switching between two levels {gap:.1%} apart"}
    if counted and (spread := max(p.spread / p.value for p in recent)) > smallest:
        return {"unstable": f"counts of one commit lie up to {spread:.1%} apart"}
    if counted and _wavers(values, smallest):
        return {"unstable": "its count keeps moving back and forth"}
    if not counted and (scatter := stats.scatter(values) or 0.0) > max(smallest, _UNSTABLE_SCATTER):
        return {"unstable": f"it scatters by {scatter:.1%} from commit to commit"}
    return {}


def _resolution(counts: Sequence[float], threshold: Threshold) -> float | None:
    """The smallest step that can be taken at its word. None where the counts are too noisy."""
    limit = _as_fraction(threshold, counts[-1])
    if not (all(counts) and _wavers(counts, _COUNT_RESOLUTION)):
        return min(_COUNT_RESOLUTION, limit)
    coarse = max(limit, _noise_band(counts))
    ranks_see_more = coarse > limit and len(counts) >= stats.MIN_SERIES
    return None if ranks_see_more or _wavers(counts, coarse) else coarse


def _wavers(counts: Sequence[float], smallest: float) -> bool:
    return stats.wavers(stats.exact_steps(counts, smallest), len(counts))


def _is_real(step: stats.Step, points: Sequence[Point]) -> bool:
    """Counting another number of calls moves a count a little."""
    old, new = (point.as_count() for point in points[step.index - 1 : step.index + 1])
    if old.calls == new.calls:
        return True
    found = judge_counts([old], [new], _ANY_CHANGE)
    return found.low is None or found.high is None or not found.low <= 0 <= found.high


def _flattened(levels: Levels) -> list[float]:
    """Each value as a multiple of its level."""
    flat = []
    for level in levels.parts:
        values = values_of(level)
        centre = statistics.median(values)
        flat += [value / centre for value in values]
    return flat


def _split(levels: Levels, baseline: Point | None, newest: int, cases: int) -> _Split:
    """`newest` is a commit's place. Without a baseline, the first level stands in for it."""
    points, threshold = levels.points, levels.threshold
    latest = points[-1] if points[-1].place == newest else None
    last = len(points) - (2 if latest else 1)
    if last < 0:
        return _Split(baseline.value if baseline else None, None, points[-1].value, None, False)
    before = [point for point in levels.around(last) if point is not latest]
    origin = [baseline] if baseline else [p for p in levels.around(0) if p is not latest]
    verdict: Verdict | None = None
    step = levels.compare(before[0], latest) if latest and levels.exact else None
    if step:
        verdict = step.verdict
    elif latest:
        before = _since_last_jump(before, latest, threshold)
        verdict = _judge_noisy(values_of(levels.parts[-1][:-1]), [latest.value], threshold, cases)
        # Standing out from the level is not this commit's doing if the one before it did so too.
        if verdict in MOVED and levels.judge(before, [latest]) != verdict:
            verdict = "inconclusive"
        verdict = levels.doubting(verdict, before[-1], latest)
    return _Split(
        statistics.median(values_of(origin)),
        statistics.median(values_of(before)),
        latest.value if latest else None,
        verdict,
        _drifted(levels, origin, cases),
        step,
    )


def _since_last_jump(level: list[Point], latest: Point, threshold: Threshold) -> list[Point]:
    """Ranks take several commits to confirm a change, and `latest` must not be blamed meanwhile."""
    values = values_of(level)
    centre = statistics.median(values)
    jump = latest.value - centre
    if abs(jump) <= centre * max(_as_fraction(threshold, centre), _noise_band(values) / 2):
        return level
    moved = takewhile(lambda point: (point.value - centre) / jump > 0.5, reversed(level))
    return list(moved) or level


def _drifted(levels: Levels, origin: Sequence[Point], cases: int) -> bool:
    """Whether it is beyond the threshold even without the steps that a gate could have seen."""
    points, base = levels.points, statistics.median(values_of(origin))
    # A baseline's rows are refreshed one by one, so only its figure tells where a row was taken.
    starts = [0, *(step.index for step in levels.steps)]
    taken = 0
    if origin[0] is not points[0]:
        taken = min(reversed(starts), key=lambda index: _distance(levels, index, base))
    shifted = origin
    for step in levels.steps:
        if step.index > taken and levels.judge_step(step) in MOVED:
            shifted = [_after_step(point, step) for point in shifted]
    now = levels.around(len(points) - 1)
    if levels.exact:
        whole, rest = (levels.judge(old, now) for old in (origin, shifted))
        noise = origin[0].spread + points[-1].spread
        return whole == rest and whole in MOVED and abs(now[0].value - shifted[0].value) > noise
    whole, rest = (
        _judge_noisy(values_of(old), values_of(now), levels.threshold, cases)
        for old in (origin, shifted)
    )
    # Ranks weigh the jitter against the threshold. A comparison's other rules hold as well.
    if levels.metric.exact and replace(levels, threshold=_ANY_CHANGE).judge(shifted, now) != rest:
        return False
    return whole == rest and whole in MOVED


def _after_step(point: Point, step: stats.Step) -> Point:
    """Where the step alone would have taken it."""
    value = point.value * step.new / step.old if step.old else point.value + step.new
    return point._replace(value=value)


def _distance(levels: Levels, index: int, value: float) -> float:
    return abs(statistics.median(values_of(levels.around(index))) - value)


def _judge_noisy(old: list[float], new: list[float], threshold: Threshold, cases: int) -> Verdict:
    if max(len(old), len(new)) < stats.MIN_RUNS or not all(old):
        return "inconclusive"
    limit = _as_fraction(threshold, old[-1])
    verdict: Verdict = stats.judge_runs(old[-_RECENT:], new[-_RECENT:], limit, cases).verdict.value
    return verdict
