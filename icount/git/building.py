"""Runs the user's build command in a copy, and turns search paths away from the checkout."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from icount.errors import InputError, MeasurementError
from icount.git import commands
from icount.git.copies import Copy, in_checkout
from icount.git.repository import Commit
from icount.measure.build import Build

_MODULES, _LIBRARIES = "PYTHONPATH", "LD_LIBRARY_PATH"


def run_command(command: str, build: Build, commit: Commit, copy: Copy) -> None:
    environ = commands.environment() | dict(build.given)
    # `python` in the command should be the interpreter that is measured.
    programs = Path(build.command[0]).parent
    environ["PATH"] = f"{programs}{os.pathsep}{environ.get('PATH', os.defpath)}"
    if entries := _entries(build, _MODULES):
        environ[_MODULES] = _joined([copy.counterpart(entry) for entry in entries])
    failure = commands.failure_of(["/bin/sh", "-c", command], copy.folder, environ)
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
    entries = _entries(build, _MODULES)
    inside = [entry for entry in entries if in_checkout(entry.resolve(), root)]
    others = [entry for entry in entries if entry not in inside]
    return _with(build, _MODULES, others), [entry.resolve().relative_to(root) for entry in inside]


def moves_libraries(build: Build, copy: Copy) -> bool:
    return _libraries(build, copy) != _entries(build, _LIBRARIES)


def for_copy(build: Build, copy: Copy, roots: Sequence[Path]) -> Build:
    """A build that finds the copy from the moment it starts."""
    modules = [*roots, *map(copy.counterpart, _entries(build, _MODULES))]
    return _with(_with(build, _MODULES, modules), _LIBRARIES, _libraries(build, copy))


def _libraries(build: Build, copy: Copy) -> list[Path]:
    pairs = ((entry, copy.counterpart(entry)) for entry in _entries(build, _LIBRARIES))
    return [moved if moved.exists() else entry for entry, moved in pairs]


def _entries(build: Build, name: str) -> list[Path]:
    return [Path(entry) for entry in build.environment().get(name, "").split(os.pathsep) if entry]


def _joined(entries: Sequence[Path]) -> str:
    return os.pathsep.join(dict.fromkeys(map(str, entries)))


def _with(build: Build, name: str, entries: Sequence[Path]) -> Build:
    if list(entries) == _entries(build, name):
        return build
    value = {name: _joined(entries)}
    given = {**build.given, **value} if name in build.given else build.given
    return replace(build, environ={**build.environ, **value}, given=given)
