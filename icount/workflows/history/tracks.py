"""One case's figures over the commits of a history, through renames, in comparable stretches."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from icount.compare.matching import match_cases
from icount.metrics import INSTRUCTIONS, Metric
from icount.results.comparability import (
    OUTDATED,
    is_outdated,
    own_threshold,
    side_of_first_pricing,
    why_environments_differ,
    why_not_comparable,
)
from icount.results.environment import Environment
from icount.results.history import Figures
from icount.results.notes import why_measured_otherwise, why_not_judged
from icount.results.run import Count, Result, Run

BASELINE = -1
"""The baseline's place among the commits, so that renames carry it along as well."""

Measured = tuple[Figures, Environment]


@dataclass
class Track:
    id: str
    results: dict[int, list[Measured]]
    """By the place of their commit; the last measured comes last."""
    former_ids: list[str] = field(default_factory=list)
    aliases: set[str] = field(default_factory=set)

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.former_ids

    @property
    def threshold(self) -> str | None:
        """The case's own at its newest commit, or else in the baseline, as in a comparison."""
        newest = self.results[max(self.results)]
        return own_threshold(self.results.get(BASELINE, newest)[-1][0], newest[-1][0])


def follow(runs: Iterable[tuple[int, Environment, Sequence[Figures]]]) -> list[Track]:
    """The cases of runs that are each given with the place of their commit."""
    results: dict[str, dict[int, list[Measured]]] = defaultdict(dict)
    aliases: dict[str, set[str]] = defaultdict(set)
    for place, environment, cases in runs:
        for case in cases:
            results[case.id].setdefault(place, []).append((case, environment))
            aliases[case.id].update(case.aliases)
    by_end = defaultdict(list)
    for id, found in results.items():
        by_end[max(found)].append(Track(id, found, aliases=aliases[id]))
    # From the newest back, so that a chain of renames ends up under today's id.
    tracks: dict[str, Track] = {}
    for end in sorted(by_end, reverse=True):
        ended = {track.id: track for track in by_end[end]}
        for match in match_cases([_names(ended)], [_names(tracks)]) if tracks else ():
            if match.old and match.new:
                old, heir = ended[match.old[0].id], tracks[match.new[0].id]
                if old.results.keys().isdisjoint(heir.results):  # else they are two cases
                    heir.results |= old.results
                    heir.aliases |= {old.id, *old.aliases}
                    heir.former_ids.append(ended.pop(old.id).id)
        tracks |= ended
    return list(tracks.values())


def _names(tracks: dict[str, Track]) -> Run:
    cases = [Result(id=t.id, status="skipped", aliases=sorted(t.aliases)) for t in tracks.values()]
    return Run(cases=cases)


class Point(NamedTuple):
    place: int
    value: float
    """The median over the commit's runs."""
    spread: float
    """How far apart those runs, or the windows of one count, lay."""
    metric: str
    figures: Figures
    environment: Environment

    @property
    def instructions(self) -> float | None:
        return self.figures.values.get(INSTRUCTIONS.name, (None,))[0]

    def as_count(self) -> Count:
        count = self.figures.count_of(self.metric)
        return count.model_copy(update={"per_call": self.value, "spread": self.spread})


def values_of(points: Sequence[Point]) -> list[float]:
    return [point.value for point in points]


class MetricReader:
    """Reads one metric off tracks, and asks about each two environments only once."""

    def __init__(self, metric: Metric, baselines: Sequence[Run]) -> None:
        self.metric = metric
        figures = (case.figure(metric.name) for run in baselines for case in run.cases)
        self.has_baseline = any(figure is not None for figure in figures)
        self.mixed: dict[str, int] = {}
        """Each reason for which runs of one commit were not comparable, with such a commit."""
        self._asked: dict[tuple[int, int], str | None] = {}

    def points(self, track: Track) -> list[Point]:
        """A commit at which the case has no figure has no point.

        Nor has one whose figure a note doubts, unless it shows a rise that stands despite the note.
        """
        found: list[Point] = []
        doubted: set[int] = set()
        name = self.metric.name
        for place in sorted(track.results):
            first = len(found)
            for case, where in track.results[place]:
                if name in case.values:
                    found.append(Point(place, *case.values[name], name, case, where))
            if len(found) > first + 1:
                found[first:] = [self._merged(found[first:])]
            elif len(found) == first and name in case.doubted:
                found.append(Point(place, *case.doubted[name], name, case, where))
                doubted.add(place)
        for old, new in pairwise(found if doubted else ()):
            rose = new.value > old.value + self.metric.floor
            if rose and not why_not_judged(name, old.figures.notes, new.figures.notes, rose=True):
                doubted -= {old.place, new.place}
        return [point for point in found if point.place not in doubted]

    def stretches(self, points: Sequence[Point]) -> list[tuple[str | None, list[Point]]]:
        """Each stretch, after the reason why it does not continue the one before."""
        found: list[tuple[str | None, list[Point]]] = []
        witnesses: dict[tuple[bool, ...], Point] = {}
        for _, alike in groupby(
            points, lambda p: (p.figures.definition, id(p.environment), p.figures.notes)
        ):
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
            results = (
                Result(id=p.figures.id, status="skipped", definition=p.figures.definition)
                for p in (old, new)
            )
            if reason := why_not_comparable(*results):
                return reason
        if reason := why_measured_otherwise(self.metric.name, old.figures.notes, new.figures.notes):
            return reason
        key = id(old.environment), id(new.environment)
        if key not in self._asked:
            self._asked[key] = why_environments_differ(
                old.environment, new.environment, self.metric.name
            )
        if self.metric is INSTRUCTIONS and not self._asked[key]:
            first = side_of_first_pricing(old.environment, new.environment)
            sides = (old, new) if first == "old" else (new, old)
            if first and is_outdated(*(point.figures.counts for point in sides)):
                return OUTDATED
        return self._asked[key]

    def _merged(self, runs: Sequence[Point]) -> Point:
        reasons = [self.why_apart(run, runs[-1]) for run in runs]
        self.mixed.update((reason, runs[-1].place) for reason in reasons if reason)
        runs = [run for run, reason in zip(runs, reasons, strict=True) if not reason]
        values = [run.value for run in runs]
        spread = max(max(values) - min(values), *(run.spread for run in runs))
        return runs[-1]._replace(value=statistics.median(values), spread=spread)
