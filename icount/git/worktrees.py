"""A commit in a temporary worktree, which is gone afterwards whatever happens."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from icount.errors import MeasurementError
from icount.git.commands import environment, failure_of, uninterrupted
from icount.git.repository import GIT, Commit, Repository
from icount.measure import janitor


@contextlib.contextmanager
def worktree(repository: Repository, commit: Commit) -> Iterator[Path]:
    """All of these paths have one length, so that the path itself moves no count."""
    scratch = tempfile.TemporaryDirectory(prefix="icount-git-", ignore_cleanup_errors=True)
    folder = Path(scratch.name).resolve()
    added: list[tuple[Repository, Path]] = []
    try:
        with contextlib.ExitStack() as insured:
            insured.enter_context(janitor.if_killed(folder=str(folder)))
            _add(repository, commit.id, folder, added)
            for owner, place in added:
                chore = {"command": _removal(place), "cwd": str(owner.root), "env": environment()}
                insured.enter_context(janitor.if_killed(**chore))
            yield folder
    finally:
        with uninterrupted():
            # Git goes second: it refuses a worktree that a build has damaged, but not an empty one.
            scratch.cleanup()
            for owner, place in added:
                with contextlib.suppress(OSError):
                    place.parent.mkdir(parents=True, exist_ok=True)  # git resolves the path
                failure_of(_removal(place), owner.root, environment())
            scratch.cleanup()


def _removal(place: Path) -> list[str]:
    """Not `prune`, which would also drop the user's worktrees on an unmounted disk."""
    return [*GIT, "worktree", "remove", "--force", "--force", str(place)]


def _add(
    repository: Repository, commit: str, folder: Path, added: list[tuple[Repository, Path]]
) -> None:
    """Submodules come from the user's own copies, so nothing is cloned."""
    added.append((repository, folder))
    add = [*GIT, "worktree", "add", "--detach", str(folder), commit]
    if failure := failure_of(add, repository.root, environment()):
        raise MeasurementError(f"git cannot check out {commit} of {repository.root}:\n{failure}")
    for path, pinned in repository.submodules(commit).items():
        submodule = Repository(repository.root / path)
        if (submodule.root / ".git").exists() and submodule.has(pinned):
            _add(submodule, pinned, folder / path, added)
