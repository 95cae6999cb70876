"""`find_trends`: what a history says about each of its cases."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from icount.compare.policy import Policy
from icount.compare.weighing import MOVED
from icount.errors import InputError, several
from icount.git import Folder
from icount.metrics import METRICS
from icount.results.database import no_runs
from icount.results.environment import Environment
from icount.results.history import Commit, Figures, StoredRun, opened
from icount.results.opening import Runs
from icount.results.run import Run
from icount.suite.faults import first_few
from icount.suite.selection import check_patterns, matches
from icount.workflows.history.commits import ancestry, check_repository, in_order, short
from icount.workflows.history.levels import trend_of
from icount.workflows.history.model import CaseTrends, Trends, weigh_trends
from icount.workflows.history.recording import with_sources
from icount.workflows.history.tracks import BASELINE, MetricReader, Track, follow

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
        stored = store.stored_runs()
        if not stored:
            raise no_runs(os.fspath(history))
        every = _commits(stored)
        # What landed after the new runs branched off is not their doing.
        end = max((i + 1 for i, c in enumerate(every) if c.name in ancestors), default=len(every))
        commits = every[max(0, end - last) if last else 0 : end]
        places = {commit.name: place for place, commit in enumerate(commits)}
        known: dict[str, Environment] = {}
        runs = [
            (places[each.commit.name], _shared(each.environment, known), store.figures(each))
            for each in stored
            if each.commit.name in places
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
    readers = [MetricReader(metric, bases) for metric in METRICS.values()]
    cases = [_case(track, readers, policy, names, len(tracks)) for track in tracks]
    mixed = {why: place for reader in reversed(readers) for why, place in reader.mixed.items()}
    warnings += [
        f"some runs of {'the baseline' if place == BASELINE else short(names[place])} are left "
        f"out, since {reason}: keep a history for each kind of machine"
        for reason, place in mixed.items()
    ]
    return Trends(tuple(commits), tuple(sorted(cases, key=_sort_key)), tuple(warnings))


def _ancestors(runs: Sequence[Run], repo: Folder | None) -> set[str]:
    git = runs[-1].environment.git if runs else None
    return ancestry(git.commit, repo) if git else set()


def _shared(environment: Environment, known: dict[str, Environment]) -> Environment:
    """One object for all that differ only in the code under test, so that few are compared."""
    facts = environment.model_dump_json(exclude={"git", "imports", "loaded", "torch"})
    return known.setdefault(facts, environment)


def _commits(stored: Sequence[StoredRun]) -> list[Commit]:
    """A commit without a date of its own takes that of its first run."""
    dated: dict[str, Commit] = {}
    for each in stored:
        commit = each.commit
        dated.setdefault(commit.name, replace(commit, date=commit.date or each.created))
    return in_order(list(dated.values()))


def _selected(tracks: list[Track], patterns: Sequence[str]) -> list[Track]:
    ids = [id for track in tracks for id in track.ids]
    check_patterns(patterns, ids, "without -k, --all lists the ids")
    chosen = [t for t in tracks if any(matches(id, p) for id in t.ids for p in patterns)]
    return chosen if patterns else tracks


def _case(
    track: Track,
    readers: Sequence[MetricReader],
    policy: Policy,
    commits: Sequence[str],
    cases: int,
) -> CaseTrends:
    given = policy.given(track.threshold)
    trends = {
        reader.metric.name: trend
        for reader in readers
        if (trend := trend_of(track, reader, given.of(reader.metric), commits, cases))
    }
    # A retry that worked outranks the failure before it.
    statuses = {
        place: min((case.status for case, _ in results), key=("ok", "failed", "skipped").index)
        if results[1:]
        else results[0][0].status
        for place, results in track.results.items()
    }
    failed = [name for place, name in enumerate(commits) if statuses.get(place) == "failed"]
    status = statuses.get(len(commits) - 1, "absent")
    return CaseTrends(
        track.id, status, tuple(track.former_ids), tuple(failed), trends, *weigh_trends(trends)
    )


def _sort_key(case: CaseTrends) -> tuple[bool, bool, bool, bool, bool, bool, float, str]:
    trends = case.shown.values()
    totals = (trend.total or 0.0 for name, trend in case.shown.items() if METRICS[name].exact)
    return (
        case.status == "absent",
        not any(trend.verdict in MOVED for trend in trends),
        case.status != "failed",
        not any("drift" in trend.flags for trend in trends),
        not any(trend.change_points for trend in trends),
        not any(trend.flags for trend in trends),
        -abs(next(totals, 0.0)),
        case.id,
    )
