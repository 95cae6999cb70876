"""From one case's results to the trend of one metric."""

from collections.abc import Iterator, Sequence

from icount.results.comparability import cautions
from icount.thresholds import Threshold
from icount.trends.commits import short
from icount.trends.drift import MOVED, split
from icount.trends.levels import Levels, find_levels, judge_figures, steadiness
from icount.trends.model import Break, ChangePoint, Flag, Trend, relative
from icount.trends.points import Reader
from icount.trends.tracks import BASELINE, Track


def trend_of(
    track: Track,
    reader: Reader,
    threshold: Threshold,
    commits: Sequence[str],
    cases: int,
) -> Trend | None:
    points = reader.points(track)
    baseline = points.pop(0) if points and points[0].place == BASELINE else None
    if not points:
        return None
    stretches = reader.stretches(points)
    levels = [find_levels(stretch, reader.metric, threshold) for _, stretch in stretches]
    breaks = [Break(commits[stretch[0].place], why) for why, stretch in stretches if why]
    current, newest, notes = levels[-1], len(commits) - 1, []
    if baseline and (reason := reader.why_apart(baseline, points[-1])):
        notes.append(f"not comparable with the baseline: {reason}")
        baseline = None
    elif reader.has_baseline and not baseline:
        notes.append("the baseline has no such figure")
    parts = split(current, baseline, newest, threshold, cases)
    if reader.has_baseline and not baseline:
        parts = parts._replace(baseline=None, drifted=False)
    if breaks and not baseline:
        notes.append(f"it starts anew at {short(breaks[-1].commit)}: {breaks[-1].reason}")
    if parts.verdict and (before := current.points[-2].place) < newest - 1:
        notes.append(f"this change covers every commit since {short(commits[before])}")
    flags: dict[Flag, str] = {}
    if parts.drifted:
        flags["drift"] = f"it has crept by more than {threshold}, not counting any step that large"
    flags |= steadiness(current, reader.metric, threshold)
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
            found
            for stretch in levels
            for found in _change_points(stretch, reader.metric, threshold, commits)
        ),
        breaks=tuple(breaks),
        values=tuple(values),
    )


def _change_points(
    levels: Levels, metric: str, threshold: Threshold, commits: Sequence[str]
) -> Iterator[ChangePoint]:
    for step in levels.steps:
        verdict = judge_figures(step.old, step.new, threshold)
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
            () if old is new else tuple(cautions(old, new, timed=metric == "time")),
        )
