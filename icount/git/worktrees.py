"""A commit in a temporary worktree, which is gone afterwards whatever happens."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from icount.errors import MeasurementError
from icount.git.commands import environment, failure_of, uninterrupted
from icount.git.repository import GIT, Commit, Repository


@contextlib.contextmanager
def worktree(repository: Repository, commit: Commit) -> Iterator[Path]:
    """All of these paths have one length, so that the path itself moves no count."""
    scratch = tempfile.TemporaryDirectory(prefix="icount-git-", ignore_cleanup_errors=True)
    folder = Path(scratch.name).resolve()
    added: list[tuple[Repository, Path]] = []
    try:
        _add(repository, commit.id, folder, added)
        yield folder
    finally:
        with uninterrupted():
            # Git goes second: it refuses a worktree that a build has damaged, but not an empty one.
            scratch.cleanup()
            for owner, place in added:
                with contextlib.suppress(OSError):
                    place.parent.mkdir(parents=True, exist_ok=True)  # git resolves the path
                # Not `prune`, which would also drop the user's worktrees on an unmounted disk.
                remove = [*GIT, "worktree", "remove", "--force", "--force", str(place)]
                failure_of(remove, owner.root, environment())
            scratch.cleanup()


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
