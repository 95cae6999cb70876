"""What git knows about the user's repository, and its commits in temporary worktrees."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from icount.errors import InputError, MeasurementError
from icount.measure.processes import cleanup
from icount.workflows.commits.commands import environment, failure_of, uninterrupted

GIT = (
    "git",
    "--no-optional-locks",
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.sparseCheckout=false"),
)
_SHORT = 10
_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Commit:
    id: str
    subject: str
    parents: tuple[str, ...]

    @property
    def short(self) -> str:
        return self.id[:_SHORT]

    def __str__(self) -> str:
        return f"{self.short} ({self.subject})"


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def holding(cls, folders: Sequence[Path]) -> "Repository":
        """That of the first folder which is in one."""
        said = "there is no such folder"
        for folder in filter(Path.is_dir, folders):
            done = _git(folder, "rev-parse", "--show-toplevel")
            if not done.returncode:
                return cls(Path(done.stdout.removesuffix("\n")).resolve())
            said = done.stderr.strip()
        raise InputError(
            f"{folders[0]} is in no git checkout: run icount inside that of your package ({said})"
        )

    def commit(self, revision: str) -> Commit:
        found = self._find(revision)
        if found is None:
            raise InputError(f"'{revision}' is no commit of {self.root}{self._shallow_hint()}")
        return self._log("-1", found)[0]

    def has(self, revision: str) -> bool:
        return self._find(revision) is not None

    def line(self, old: Commit, new: Commit) -> list[Commit]:
        """From `old` to `new`, each commit a parent of the next: the first one, where it can be."""
        between = {c.id: c for c in self._log("--ancestry-path", f"{old.id}..{new.id}")}
        if new.id not in between:
            raise InputError(self._why_no_line(old, new))
        between[old.id] = old
        line = [new]
        while line[-1].id != old.id:
            line.append(next(between[id] for id in line[-1].parents if id in between))
        return line[::-1]

    def merge_base(self, first: str, second: str) -> Commit | None:
        done = _git(self.root, "merge-base", first, second)
        return None if done.returncode else self.commit(done.stdout.strip())

    def files(self, commit: Commit | None = None) -> set[str]:
        """Those of a commit, or else the ones that are tracked now."""
        asked = ["ls-tree", "-r", "--name-only", "-z", commit.id] if commit else ["ls-files", "-z"]
        return set(self._read(*asked).split("\0")[:-1])

    def submodules(self, revision: str) -> dict[str, str]:
        """The commit that each one's folder should hold."""
        rows = (row.split("\t", 1) for row in self._read("ls-tree", "-rz", revision).split("\0"))
        return {row[1]: row[0].split()[2] for row in rows if row[0].startswith(_SUBMODULE_MODE)}

    def changed(self) -> list[Path]:
        """The tracked files that differ from HEAD. `git diff` would refresh the index."""
        rows = self._read("status", "--porcelain", "-z", "-uno", "--no-renames").split("\0")
        return [self.root / row[3:] for row in rows if row]

    def differing(self, old: Commit, new: Commit) -> list[Path]:
        names = self._read("diff-tree", "-r", "-z", "--name-only", old.id, new.id).split("\0")
        return [self.root / name for name in names if name]

    def _find(self, revision: str) -> str | None:
        if revision.startswith("-"):
            return None
        done = _git(self.root, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        return None if done.returncode or done.stdout.startswith("^") else done.stdout.strip()

    def _log(self, *arguments: str) -> list[Commit]:
        text = self._read("rev-list", "--format=%P %x00%s", *arguments, "--")
        lines = text.split("\n")[:-1]
        commits = []
        for head, body in zip(lines[::2], lines[1::2], strict=True):
            parents, _, subject = body.partition("\0")
            readable = os.fsencode(subject).decode(errors="replace")
            commits.append(Commit(head.split()[1], readable, tuple(parents.split())))
        return commits

    def _why_no_line(self, old: Commit, new: Commit) -> str:
        if old.id == new.id:
            return f"--good and --bad are the same commit, {old}"
        base = self.merge_base(old.id, new.id)
        if base is None:
            return f"{old} and {new} have no history in common{self._shallow_hint()}"
        if base.id == new.id:
            return (
                f"{old} is newer than {new}: give the older commit as --good, "
                "whichever way the count moved"
            )
        return f"{old} is no ancestor of {new}: start where they part, with --good {base.short}"

    def _shallow_hint(self) -> str:
        if self._read("rev-parse", "--is-shallow-repository").strip() != "true":
            return ""
        return ". The clone is shallow: run `git fetch --unshallow`"

    def _read(self, *arguments: str) -> str:
        done = _git(self.root, *arguments)
        if done.returncode:
            raise MeasurementError(f"git {arguments[0]} failed in {self.root}: {done.stderr}")
        return done.stdout


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            [*GIT, *arguments],
            cwd=folder,
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError:
        raise MeasurementError("measuring commits needs git, and there is none on PATH") from None
    # Decoded here, since text mode would take a carriage return in a subject for a new line.
    out, err = os.fsdecode(done.stdout), done.stderr.decode(errors="replace")
    return subprocess.CompletedProcess(done.args, done.returncode, out, err)


@contextlib.contextmanager
def worktree(repository: Repository, commit: Commit) -> Iterator[Path]:
    """All of these paths have one length, so that the path itself moves no count."""
    scratch = tempfile.TemporaryDirectory(prefix="icount-git-", ignore_cleanup_errors=True)
    folder = Path(scratch.name).resolve()
    added: list[tuple[Repository, Path]] = []
    try:
        with contextlib.ExitStack() as insured:
            insured.enter_context(cleanup.if_killed(folder=str(folder)))
            _add(repository, commit.id, folder, added)
            for owner, place in added:
                chore = {"command": _removal(place), "cwd": str(owner.root), "env": environment()}
                insured.enter_context(cleanup.if_killed(**chore))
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
