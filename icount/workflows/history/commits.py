"""What git knows of a commit, and the order of the commits in a history."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from icount.errors import InputError
from icount.git import Folder, ask_git
from icount.results.history import Commit
from icount.results.run import in_utc


def describe(revision: str, repo: Folder | None) -> Commit:
    """A name that git does not know is a label, such as that of a nightly build."""
    if not revision.strip() or not revision.isprintable():
        raise InputError(f"the commit {revision!r} is no name: give a hash, a tag or a label")
    name = ask_git(
        repo, "rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}"
    )
    if not name:
        if re.match(r"(HEAD|@)($|[~^])", revision):
            raise InputError(f"git finds no {revision} in {repo or 'this folder'}: give --repo")
        return Commit(revision)
    facts = ask_git(repo, "show", "-s", "--no-show-signature", "--format=%cI %s", name, "--")
    date, _, subject = facts.partition(" ")
    # A shallow clone, as CI makes, hides the parents from all but the raw object.
    header = ask_git(repo, "cat-file", "commit", name).partition("\n\n")[0]
    parents = " ".join(re.findall(r"^parent (\w+)$", header, re.MULTILINE))
    whole = ask_git(repo, "rev-parse", "--is-shallow-repository") == "false"
    depth = ask_git(repo, "rev-list", "--count", name, "--") if whole else ""
    return Commit(name, in_utc(date), subject, parents, int(depth) if depth else None)


def check_repository(repo: Folder | None) -> None:
    if repo is not None and not ask_git(repo, "rev-parse", "--git-dir"):
        raise InputError(f"--repo {repo} is not a repository that git can read")


def ancestry(revision: str, repo: Folder | None) -> set[str]:
    """The commit and those that it is known to descend from."""
    commit = describe(revision, repo)
    if commit.parents is None:
        return {commit.name}
    return {*commit.parents.split(), *ask_git(repo, "rev-list", commit.name, "--").split()}


def in_order(commits: Sequence[Commit]) -> list[Commit]:
    """Ancestors first. Where git did not say, by date, and then as given.

    Dates alone would not do: a rebase gives many commits the same one, and clocks can be wrong.
    """
    by_date = sorted(commits, key=lambda commit: commit.date or "")
    place = {commit.name: index for index, commit in enumerate(by_date)}
    deep = sorted((c.depth, index) for index, c in enumerate(by_date) if c.depth is not None)
    links = [(a, b) for (_, a), (_, b) in pairwise(deep)]
    for index, commit in enumerate(by_date):
        links += [(place[name], index) for name in (commit.parents or "").split() if name in place]
    followers = defaultdict(list)
    for earlier, later in links:
        followers[earlier].append(later)
    waiting = Counter(later for _, later in links)
    ready = [index for index in range(len(by_date)) if not waiting[index]]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for later in followers[order[-1]]:
            waiting[later] -= 1
            if not waiting[later]:
                heapq.heappush(ready, later)
    order += sorted(+waiting)  # grafts can make depths and parents disagree
    return [by_date[index] for index in order]


def short(name: str) -> str:
    return name[:9] if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name) else name
