"""`find_trends`: what a history says about each of its cases."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from icount.compare.policy import DEFAULT_INSTRUCTIONS, DEFAULT_TIME, Policy
from icount.errors import InputError, several
from icount.git import Folder
from icount.metrics import Threshold
from icount.results.comparability import cautions
from icount.results.database import no_runs
from icount.results.environment import Environment
from icount.results.history import Commit, Entry, Figures, opened
from icount.results.opening import Runs
from icount.results.run import Run
from icount.suite.faults import first_few
from icount.suite.selection import check_patterns, matches
from icount.workflows.history.commits import ancestry, check_repository, in_order, short
from icount.workflows.history.levels import (
    MOVED,
    Levels,
    find_levels,
    judge_figures,
    split,
    steadiness,
)
from icount.workflows.history.model import (
    Break,
    CaseTrends,
    ChangePoint,
    Flag,
    Trend,
    Trends,
    relative,
)
from icount.workflows.history.recording import with_sources
from icount.workflows.history.tracks import BASELINE, Reader, Track, follow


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


UNSTORED = "(new)"
"""What stands for the commit of runs that are not in the history."""


def find_trends(
    history: str | os.PathLike[str],
    new: Runs = (),
    *,
    baseline: Runs = (),
    patterns: str | Iterable[str] = (),
    threshold: str | Iterable[str] = (),
    last: int | None = None,
    repo: Folder | None = None,
) -> Trends:
    """`new` is shown as the newest commit without being stored: a pull request, say.

    The other arguments are written as the options of `icount history show` are.
    """
    policy = Policy.parse(threshold)
    if last is not None and last < 1:
        raise InputError(f"--last must be above zero, not {last}")
    check_repository(repo)
    news = [run for _, run in with_sources(new)]
    bases = [run for _, run in with_sources(baseline, old=True)]
    ancestors = _ancestors(news, repo)
    with opened(history) as store:
        entries = store.entries()
        if not entries:
            raise no_runs(os.fspath(history))
        every = _commits(entries)
        # What landed after the new runs branched off is not their doing.
        end = max((i + 1 for i, c in enumerate(every) if c.name in ancestors), default=len(every))
        commits = every[max(0, end - last) if last else 0 : end]
        places = {commit.name: place for place, commit in enumerate(commits)}
        known: dict[str, Environment] = {}
        runs = [
            (places[entry.commit.name], _shared(entry.environment, known), store.figures(entry))
            for entry in entries
            if entry.commit.name in places
        ]
    for place, given in ((BASELINE, bases), (len(commits), news)):
        runs += [(place, run.environment, list(map(Figures.of, run.cases))) for run in given]
    warnings = [warning for run in (*bases, *news) for warning in run.warnings]
    if end < len(every):
        fork = short(every[end - 1].name)
        warnings.append(f"the new results branch off at {fork}, so later commits are left out")
    if news:
        commits.append(Commit(UNSTORED))
    names = [commit.name for commit in commits]
    tracks = follow(runs)
    if lost := sorted(track.id for track in tracks if max(track.results) == BASELINE):
        listed = first_few(lost)
        warnings.append(f"the history lacks {len(lost):,} of the baseline's cases: {listed}")
    tracks = _selected([t for t in tracks if max(t.results) > BASELINE], several(patterns))
    readers = Reader("instructions", bases), Reader("time", bases)
    cases = [_case(track, readers, policy, names, len(tracks)) for track in tracks]
    warnings += [
        f"some runs of {'the baseline' if place == BASELINE else short(names[place])} are left "
        f"out, since {reason}: keep a history for each kind of machine"
        for reason, place in (readers[1].mixed | readers[0].mixed).items()
    ]
    return Trends(tuple(commits), tuple(sorted(cases, key=_interest)), tuple(warnings))


def _ancestors(runs: Sequence[Run], repo: Folder | None) -> set[str]:
    git = runs[-1].environment.git if runs else None
    return ancestry(git.commit, repo) if git else set()


def _shared(environment: Environment, known: dict[str, Environment]) -> Environment:
    """One object for all that differ only in the code under test, so that few are compared."""
    facts = environment.model_dump_json(exclude={"git", "imports", "loaded", "torch"})
    return known.setdefault(facts, environment)


def _commits(entries: Sequence[Entry]) -> list[Commit]:
    """A commit without a date of its own takes that of its first run."""
    dated: dict[str, Commit] = {}
    for entry in entries:
        commit = entry.commit
        dated.setdefault(commit.name, replace(commit, date=commit.date or entry.created))
    return in_order(list(dated.values()))


def _selected(tracks: list[Track], patterns: Sequence[str]) -> list[Track]:
    ids = [id for track in tracks for id in track.ids]
    check_patterns(patterns, ids, "without -k, --all lists the ids")
    chosen = [t for t in tracks if any(matches(id, p) for id in t.ids for p in patterns)]
    return chosen if patterns else tracks


def _case(
    track: Track, readers: Sequence[Reader], policy: Policy, commits: Sequence[str], cases: int
) -> CaseTrends:
    given = policy.given(track.threshold)
    thresholds = (
        given.get("instructions") or DEFAULT_INSTRUCTIONS,
        given.get("time") or DEFAULT_TIME,
    )
    instructions, time = (
        trend_of(track, reader, threshold, commits, cases)
        for reader, threshold in zip(readers, thresholds, strict=True)
    )
    # A retry that worked outranks the failure before it.
    statuses = {
        place: min((case.status for case, _ in results), key=("ok", "failed", "skipped").index)
        if results[1:]
        else results[0][0].status
        for place, results in track.results.items()
    }
    failed = [name for place, name in enumerate(commits) if statuses.get(place) == "failed"]
    status = statuses.get(len(commits) - 1, "absent")
    return CaseTrends(track.id, status, tuple(track.former_ids), tuple(failed), instructions, time)


def _interest(case: CaseTrends) -> tuple[bool, bool, bool, bool, bool, bool, float, str]:
    trends = case.metrics.values()
    return (
        case.status == "absent",
        not any(trend.verdict in MOVED for trend in trends),
        case.status != "failed",
        not any("drift" in trend.flags for trend in trends),
        not any(trend.change_points for trend in trends),
        not any(trend.flags for trend in trends),
        -abs(case.instructions.total or 0) if case.instructions else 0.0,
        case.id,
    )
