"""Puts runs into a history under the right commit, and takes them out again."""

import os
from collections.abc import Sequence
from dataclasses import replace

from icount.errors import InputError
from icount.git import Folder
from icount.results.history import StoredRun, opened
from icount.results.opening import Runs, load_runs
from icount.results.run import Run, in_utc
from icount.workflows.history.commits import check_repository, describe, short

_SHORTEST_HASH = 4


def with_sources(runs: Runs, *, old: bool = False) -> list[tuple[str, Run]]:
    """Each run, with the name to call it by in a message."""
    found = [(named.name, named.run) for named in load_runs(runs, old=old)]
    for source, run in found:
        if not run.cases:
            raise InputError(f"{source} has no cases")
    return found


def add_to_history(
    history: str | os.PathLike[str],
    runs: Runs,
    *,
    commit: str | None = None,
    date: str | None = None,
    repo: Folder | None = None,
) -> int:
    """Store all of `runs` or none, and return how many were new to the history.

    The other arguments are written as the options of `icount history add` are.
    """
    when = None if date is None else in_utc(date)
    if date is not None and when is None:
        raise InputError(f"--date '{date}' is no date: write 2026-01-31 or 2026-01-31T12:00:00Z")
    check_repository(repo)
    found = with_sources(runs)
    names = [_own_commit(source, run) if commit is None else commit for source, run in found]
    commits = {name: describe(name, repo) for name in set(names)}
    if when:
        commits = {name: replace(known, date=when) for name, known in commits.items()}
    if commit is None:
        _refuse_two_sides(found, names)
    added = 0
    with opened(history, write=True) as store:
        for (source, run), name in zip(found, names, strict=True):
            if commit is None:
                _refuse_another_torch(source, run, store.stored_runs(commits[name].name))
            added += store.add(commits[name], run)
    return added


def runs_in_history(history: str | os.PathLike[str], commit: str) -> list[Run]:
    """The runs of a commit, as they were added. The start of a hash is enough."""
    with opened(history) as store:
        stored = store.stored_runs()
        names = {each.commit.name for each in stored}
        chosen = {commit} & names or {describe(commit, None).name} & names
        if not chosen and len(commit) >= _SHORTEST_HASH:
            chosen = {name for name in names if name.startswith(commit)}
        if len(chosen) != 1:
            cause = "several commits that start with" if chosen else "no commit"
            raise InputError(
                f"{history} has {cause} '{commit}': `icount history show --format json` lists them"
            )
        return [store.run(each) for each in stored if each.commit.name in chosen]


def _own_commit(source: str, run: Run) -> str:
    git = run.environment.git
    if git is None:
        raise InputError(f"{source} does not say which commit it measured: give --commit")
    if git.dirty:
        raise InputError(
            f"{source} measured uncommitted changes on top of {short(git.commit)}. If they do "
            f"not matter, give --commit {short(git.commit)}"
        )
    return git.commit


def _refuse_two_sides(found: Sequence[tuple[str, Run]], names: Sequence[str]) -> None:
    sides: dict[tuple[str, str], str] = {}
    for (source, run), name in zip(found, names, strict=True):
        if (pair := run.pairing) and sides.setdefault((name, pair.id), pair.side) != pair.side:
            raise InputError(
                f"{source} and the other side of its A/B both name the commit {short(name)}: "
                "add each with its own --commit"
            )


def _refuse_another_torch(source: str, run: Run, stored: Sequence[StoredRun]) -> None:
    """A run names the commit of its definitions, which stays put while PyTorch's moves."""
    new = run.environment.torch
    for each in stored:
        old = each.environment.torch
        if old and new and (old.version, old.commit) != (new.version, new.commit):
            raise InputError(
                f"{source} names the commit {short(each.commit.name)}, which has a run of "
                f"another build of torch ({old.version}): say what it measured with --commit"
            )
