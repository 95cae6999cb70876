"""One figure for each commit, and the stretches within which those figures are comparable."""

import statistics
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from icount.results.comparability import why_counts_differ, why_not_comparable
from icount.results.environment import Environment
from icount.results.history import Figures
from icount.results.run import Count, Result, Run
from icount.trends.tracks import Track


class Point(NamedTuple):
    place: int
    value: float
    """The median over the commit's runs."""
    spread: float
    """How far apart those runs, or the windows of one count, lay."""
    figures: Figures
    environment: Environment

    def as_count(self) -> Count:
        raw, calls = self.figures.raw, self.figures.calls
        return Count(per_call=self.value, spread=self.spread, raw_per_call=raw, calls=calls)


def values_of(points: Sequence[Point]) -> list[float]:
    return [point.value for point in points]


class Reader:
    """Reads one metric off tracks, and asks about each two environments only once."""

    def __init__(self, metric: str, baselines: Sequence[Run]) -> None:
        self.metric = metric
        figures = (case.figure(metric) for run in baselines for case in run.cases)
        self.has_baseline = any(figure is not None for figure in figures)
        self.mixed: dict[str, int] = {}
        """Each reason for which runs of one commit were not comparable, with such a commit."""
        self._asked: dict[tuple[int, int], str | None] = {}

    def points(self, track: Track) -> list[Point]:
        """A commit at which the case has no figure has no point."""
        found: list[Point] = []
        timed = self.metric == "time"
        for place in sorted(track.results):
            first = len(found)
            for case, where in track.results[place]:
                value = case.time_ns if timed else case.instructions
                if value is not None:
                    spread = 0.0 if timed else case.spread or 0.0
                    found.append(Point(place, value, spread, case, where))
            if len(found) > first + 1:
                found[first:] = [self._merged(found[first:])]
        return found

    def stretches(self, points: Sequence[Point]) -> list[tuple[str | None, list[Point]]]:
        """Each stretch, after the reason why it does not continue the one before."""
        found: list[tuple[str | None, list[Point]]] = []
        witnesses: dict[tuple[bool, ...], Point] = {}
        for _, alike in groupby(points, lambda p: (p.figures.definition, id(p.environment))):
            point, *rest = alike
            reason = next(
                filter(None, (self.why_apart(w, point) for w in witnesses.values())), None
            )
            if reason or not found:
                found.append((reason, []))
                witnesses = {}
            found[-1][1].extend((point, *rest))
            # Imported results say little and so agree with anything: they must not hide a break.
            where = point.environment
            witnesses[not point.figures.definition, not where.counting, not where.arch] = point
        return found

    def why_apart(self, old: Point, new: Point) -> str | None:
        if old.figures.definition != new.figures.definition:
            sides = (
                Result(id=p.figures.id, status="skipped", definition=p.figures.definition)
                for p in (old, new)
            )
            if reason := why_not_comparable(*sides):
                return reason
        if self.metric == "time":
            return None
        key = id(old.environment), id(new.environment)
        if key not in self._asked:
            self._asked[key] = why_counts_differ(old.environment, new.environment)
        return self._asked[key]

    def _merged(self, runs: Sequence[Point]) -> Point:
        reasons = [self.why_apart(run, runs[-1]) for run in runs]
        self.mixed.update((reason, runs[-1].place) for reason in reasons if reason)
        runs = [run for run, reason in zip(runs, reasons, strict=True) if not reason]
        values = [run.value for run in runs]
        spread = max(max(values) - min(values), *(run.spread for run in runs))
        return runs[-1]._replace(value=statistics.median(values), spread=spread)
