"""The code that a build has loaded, as digests: a version does not change with a rebuild.

A *place* is a package's folder, a lone module, a shared library, a header or the interpreter.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from icount.measure import host
from icount.measure.build import Build
from icount.measure.processes.worker import Worker
from icount.measure.side import BuildFacts
from icount.results.environment import Environment, Loaded

Stamp = tuple[tuple[str, int, int, int], ...]

WORKTREE_NAME = re.compile(r"icount-git-\w{8}")
_BINARY = re.compile(r"\.so(\.\d+)*$")
_CODE = re.compile(rf"\.py$|{_BINARY.pattern}")
_REMEMBERED_BYTES = 8 << 20  # reading torch takes seconds, so its digest is kept by its stamp


@dataclass(frozen=True)
class LoadedCode:
    """What one process has loaded."""

    modules: Mapping[str, Path]
    libraries: frozenset[Path] = frozenset()
    prefixes: tuple[Path, ...] = ()
    """Where the interpreter and its packages are installed."""
    places: tuple[str, ...] = ()
    """The same code as places, without the standard library and what the process generated."""


def loaded(child: Worker, since: float) -> LoadedCode:
    """A file that was written after `since` is taken to be generated."""
    answer = child.ask("describe.code", since=since)
    return LoadedCode(
        {name: Path(file) for name, file in answer["modules"].items()},
        frozenset(map(Path, answer["libraries"])),
        tuple(map(Path, answer["prefixes"])),
        tuple(answer["places"]),
    )


def digests(build: Build, places: Iterable[str], known: Container[str] = ()) -> BuildFacts:
    """Of the places that are neither `known` nor in icount's cache."""
    new = dict.fromkeys(place for place in places if place not in known)
    found = {p: digest(p) for p in new if not Path(p).is_relative_to(host.cache_root())}
    return BuildFacts(Environment(loaded=Loaded(code=found, search=build.search())))


def changed(known: Mapping[str, str]) -> list[str]:
    return [place for place, then in known.items() if digest(place) != then]


def stamp(place: str) -> Stamp:
    """Cheap to take, and changes whenever the code does."""
    found = []
    for path in _files(place):
        with contextlib.suppress(OSError):
            state = os.stat(path)
            found.append((path, state.st_size, state.st_mtime_ns, state.st_ctime_ns))
    return tuple(found)


def digest(place: str) -> str:
    """Equal for equal code, wherever and whenever it was installed."""
    files = stamp(place)
    if sum(size for _, size, _, _ in files) < _REMEMBERED_BYTES:
        return _read(place, files)
    note = Path(host.cache_root(), "digests", _short(os.fsencode(place)))
    key = _short(repr(files).encode(errors="replace"))
    with contextlib.suppress(OSError, ValueError):
        then, found = note.read_text().split()
        if then == key and len(found) == len(key):
            return found
    found = _read(place, files)
    with contextlib.suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{key} {found}")
    return found


def _files(place: str) -> list[str]:
    files = _walked(place) if os.path.isdir(place) else [place]
    # What is built in a worktree holds that folder's random name. `Loaded.built` stands for it.
    return [file for file in files if not (WORKTREE_NAME.search(place) and _BINARY.search(file))]


def _walked(place: str) -> list[str]:
    files, seen = [], set()
    for parent, folders, names in os.walk(place, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        # Nothing can be imported from the others, and torch's headers are many.
        folders[:] = sorted(n for n in folders if n.isidentifier() and n != "__pycache__")
        if parent == place and os.path.basename(place) == "torch" and "include" in folders:
            folders.remove("include")
        files += [f"{parent}/{name}" for name in names if _CODE.search(name)]
    return sorted(files)


def _read(place: str, files: Stamp) -> str:
    found = hashlib.sha256()
    for path, size, _, _ in files:
        found.update(os.fsencode(f"{path.removeprefix(place)} {size}\n"))
        with contextlib.suppress(OSError), open(path, "rb") as file:
            while block := file.read(1 << 20):
                found.update(block)
    return found.hexdigest()[:16]


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
