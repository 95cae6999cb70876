"""What git knows about the user's repository, and its commits in temporary worktrees."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from icount import git
from icount.errors import InputError, MeasurementError
from icount.measure.processes import cleanup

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
            done = git.run_git(folder, "rev-parse", "--show-toplevel")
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

    def order(self, old: Commit, new: Commit) -> dict[str, int]:
        """The place of `old` and of each commit that `new` adds to it, parents first."""
        ids = self._read("rev-list", "--topo-order", "--reverse", f"{old.id}..{new.id}", "--")
        return {id: place for place, id in enumerate([old.id, *ids.split()])}

    def merge_base(self, first: str, second: str) -> Commit | None:
        done = git.run_git(self.root, "merge-base", first, second)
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
        done = git.run_git(self.root, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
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
        done = git.run_git(self.root, *arguments)
        if done.returncode:
            raise MeasurementError(f"git {arguments[0]} failed in {self.root}: {done.stderr}")
        return done.stdout


def worktree(repository: Repository, commit: Commit) -> AbstractContextManager[Path]:
    """The commit's files in a temporary folder."""
    return git.worktree(list(_parts(repository, commit.id, Path())), cleanup.if_killed)


def _parts(repository: Repository, commit: str, place: Path) -> Iterator[tuple[Path, str, Path]]:
    """Submodules come from the user's own copies, so nothing is cloned."""
    yield repository.root, commit, place
    for path, pinned in repository.submodules(commit).items():
        submodule = Repository(repository.root / path)
        if (submodule.root / ".git").exists() and submodule.has(pinned):
            yield from _parts(submodule, pinned, place / path)
