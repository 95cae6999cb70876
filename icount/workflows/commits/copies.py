"""One commit's copy of the code: how it is built, and which of the loaded files belong to it."""

import hashlib
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from icount import git
from icount.errors import InputError, MeasurementError
from icount.measure.build import WORKER, Build
from icount.measure.code import LoadedCode, under
from icount.measure.processes import cleanup
from icount.suite.case import Case
from icount.workflows.commits.repository import Commit, Repository

_INSTALLED = {"site-packages", "dist-packages"}
# Packages under these folders are stand-ins or other people's, whatever their names.
_NOT_OURS = {"third_party", "vendor", "external", "test", "tests", "examples", "docs", "stubs"}
_MODULE_FOLDERS = (PurePath(), PurePath("src"))
_MODULES, _LIBRARIES = "PYTHONPATH", "LD_LIBRARY_PATH"


@dataclass(frozen=True)
class Stray:
    """Code of the repository that was loaded from somewhere other than the commit's copy."""

    name: str
    file: Path
    root: Path | None
    """The folder of the copy from which its package can be imported instead."""


class Copy:
    def __init__(self, repository: Repository, commit: Commit, folder: Path) -> None:
        self.folder = folder
        self._checkout = repository.root
        self._files = repository.files(commit)
        self._roots = _import_roots(self._files)
        self._borrowed: list[Path] = []

    def counterpart(self, path: Path) -> Path:
        """The same place in this copy, if `path` is in the checkout."""
        real = path.resolve()
        return self.folder / real.relative_to(self._checkout) if self._in_checkout(real) else path

    def borrow(self, cases: Sequence[Case]) -> None:
        """A commit that lacks the definitions' folder gets their helpers from the working tree."""
        wanted = {
            entry
            for case in cases
            for entry in case.path
            if entry.is_relative_to(case.file.parent)
            and not self.counterpart(case.file.parent).exists()
        }
        for entry in sorted(wanted):
            target = self.counterpart(entry)
            if not target.exists():
                shutil.copytree(entry, target, True, shutil.ignore_patterns("__pycache__", ".*"))
                self._borrowed.append(target)

    def take_benchmarks(self, cases: Sequence[Case]) -> None:
        """Every commit runs the working tree's pytest and asv benchmarks, in place of its own."""
        wanted: set[Path] = set()
        for host in {case.host for case in cases if case.host}:
            wanted |= {host.own, *filter(None, [host.config])}
            wanted |= {folder / "conftest.py" for folder in host.file.parents}
        for source in sorted(wanted):
            if source.exists() and self._in_checkout(source.resolve()) and source != self._checkout:
                self._take(source)

    def _take(self, source: Path) -> None:
        target = self.counterpart(source)
        if not under(target.parent.resolve(), self.folder.resolve()):
            raise InputError(f"{source} lies behind a link at one of the commits: move it")
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        target.unlink(missing_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, True, shutil.ignore_patterns("__pycache__", ".*"))
        else:
            shutil.copy(source, target)
        self._borrowed.append(target)

    def root_of(self, package: str) -> Path | None:
        root = self._roots.get(package)
        return None if root is None else self.folder / root

    def lacks(self, file: Path, tracked: set[str]) -> bool:
        """Whether `file` is a source file of the checkout that this commit does not have."""
        if not file.is_relative_to(self._checkout):
            return False
        name = file.relative_to(self._checkout).as_posix()
        return name in tracked and name not in self._files

    def is_untracked(self, file: Path, tracked: set[str]) -> bool:
        return self._in_checkout(file) and str(file.relative_to(self._checkout)) not in tracked

    def own(self, loaded: LoadedCode) -> dict[str, Path]:
        return {name: file for name, file in _loaded_files(loaded) if self._owns(file)}

    def strays(self, loaded: LoadedCode) -> list[Stray]:
        prefixes = [p for p in loaded.prefixes if not self._checkout.is_relative_to(p)]
        found = []
        for name, file in _loaded_files(loaded):
            if under(file, self.folder, WORKER.resolve()):
                continue
            if self._in_checkout(file) and not under(file, *prefixes):
                if file.exists():  # torch.ops and its like only pretend to have a file
                    found.append(Stray(name, file, self._root_for(name, file)))
            elif self._is_installed_twin(name, loaded):
                found.append(Stray(name, file, self.root_of(name)))
        return found

    def other_script(self, loaded: LoadedCode) -> Path | None:
        """One that was run from the checkout, and reads otherwise at this commit."""
        for file in filter(self._in_checkout, map(_real_path, loaded.scripts)):
            ours = self.counterpart(file)
            if file.is_file() and ours.is_file() and ours.read_bytes() != file.read_bytes():
                return file
        return None

    def _owns(self, file: Path) -> bool:
        return under(file, self.folder) and not under(file, *self._borrowed) and file.is_file()

    def _in_checkout(self, path: Path) -> bool:
        return in_checkout(path, self._checkout) and not under(path, self.folder)

    def _root_for(self, name: str, file: Path) -> Path | None:
        """Where the checkout has it, unless the package lay elsewhere at this commit."""
        top = name.partition(".")[0]
        depth = name.count(".") + (file.stem == "__init__")
        if name == file.name or depth >= len(file.parents):  # a library, or an alias
            return None
        root = self.counterpart(file.parents[depth])
        spelt = file.relative_to(file.parents[depth]).parts[0]
        if spelt.partition(".")[0] == top and under(root, self.folder) and (root / spelt).exists():
            return root
        return self.root_of(top)

    def _is_installed_twin(self, name: str, loaded: LoadedCode) -> bool:
        """The same name is not enough: many a repository has a folder called `datasets`."""
        if name not in self._roots or name in sys.stdlib_module_names:
            return False
        file = loaded.modules[name]
        site = file.parents[file.stem == "__init__"]
        members = [
            (self._roots[name] / member.relative_to(site)).as_posix() in self._files
            for other, member in loaded.modules.items()
            if other.partition(".")[0] == name and member.suffix == ".py" and under(member, site)
        ]
        return 2 * sum(members) > len(members)


def in_checkout(path: Path, root: Path) -> bool:
    """A virtual environment inside the checkout is no part of it."""
    return under(path, root) and _INSTALLED.isdisjoint(path.relative_to(root).parts)


def digest(files: dict[str, Path]) -> str:
    found = hashlib.sha256()
    for name in sorted(files):
        found.update(name.encode() + files[name].read_bytes())
    return found.hexdigest()[:16]


def _loaded_files(loaded: LoadedCode) -> Iterator[tuple[str, Path]]:
    """Modules by name, then the other shared libraries by file name."""
    modules = {name: _real_path(file) for name, file in loaded.modules.items()}
    yield from modules.items()
    yield from ((file.name, file) for file in sorted(loaded.libraries - set(modules.values())))


def _real_path(file: Path) -> Path:
    return Path(os.path.realpath(file))


def _import_roots(files: Iterable[str]) -> dict[str, PurePath]:
    """For each top-level package or module of a commit, the shallowest folder that holds it."""
    sources = [PurePath(file) for file in files if file.endswith(".py")]
    packages = {file.parent for file in sources if file.name == "__init__.py"} - {PurePath()}
    found = defaultdict(list)
    for package in packages:
        if packages.isdisjoint(package.parents) and _NOT_OURS.isdisjoint(package.parent.parts):
            found[package.name].append(package.parent)
    for file in sources:
        if file.parent in _MODULE_FOLDERS:
            found[file.stem].append(file.parent)
    return {name: min(roots, key=lambda r: (len(r.parts), r)) for name, roots in found.items()}


def run_command(command: str, build: Build, commit: Commit, copy: Copy) -> None:
    environ = git.environment() | dict(build.given)
    # `python` in the command should be the interpreter that is measured.
    programs = Path(build.command[0]).parent
    environ["PATH"] = f"{programs}{os.pathsep}{environ.get('PATH', os.defpath)}"
    if entries := _search_path(build, _MODULES):
        environ[_MODULES] = _path_variable([copy.counterpart(entry) for entry in entries])
    failure = git.failure_of(["/bin/sh", "-c", command], copy.folder, environ, cleanup.if_killed)
    for record in programs.parent.glob("lib*/python*/site-packages/*.dist-info/direct_url.json"):
        if copy.folder.name in record.read_text(errors="replace"):
            raise InputError(
                f"--build installed {record.parent.stem} from a temporary worktree into "
                f"{programs.parent}, where each commit would replace the last. Install your "
                "package there again, and build in place or with `pip install --target`"
            )
    if failure:
        raise MeasurementError(f"--build failed at {commit}:\n{failure}")


def without_checkout(build: Build, root: Path) -> tuple[Build, list[Path]]:
    """The build with no folder of the checkout on PYTHONPATH, and those folders, relative."""
    entries = _search_path(build, _MODULES)
    inside = [entry for entry in entries if in_checkout(entry.resolve(), root)]
    others = [entry for entry in entries if entry not in inside]
    return _with_search_path(build, _MODULES, others), [
        entry.resolve().relative_to(root) for entry in inside
    ]


def moves_libraries(build: Build, copy: Copy) -> bool:
    return _libraries(build, copy) != _search_path(build, _LIBRARIES)


def for_copy(build: Build, copy: Copy, roots: Sequence[Path]) -> Build:
    """A build that finds the copy from the moment it starts."""
    modules = [*roots, *map(copy.counterpart, _search_path(build, _MODULES))]
    return _with_search_path(
        _with_search_path(build, _MODULES, modules), _LIBRARIES, _libraries(build, copy)
    )


def _libraries(build: Build, copy: Copy) -> list[Path]:
    pairs = ((entry, copy.counterpart(entry)) for entry in _search_path(build, _LIBRARIES))
    return [moved if moved.exists() else entry for entry, moved in pairs]


def _search_path(build: Build, name: str) -> list[Path]:
    return list(map(Path, build.searched(name)))


def _path_variable(entries: Sequence[Path]) -> str:
    return os.pathsep.join(dict.fromkeys(map(str, entries)))


def _with_search_path(build: Build, name: str, entries: Sequence[Path]) -> Build:
    if list(entries) == _search_path(build, name):
        return build
    value = {name: _path_variable(entries)}
    given = {**build.given, **value} if name in build.given else build.given
    return replace(build, environ={**build.environ, **value}, given=given)
