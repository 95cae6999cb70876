"""The code that a build has loaded, as digests: a version does not change with a rebuild.

A *place* is a package's folder, a lone module, a shared library, a header, the interpreter, or a
file of data that a case has read.
"""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from icount.measure import host
from icount.measure.build import Build
from icount.measure.processes import cleanup
from icount.measure.processes.worker import Worker
from icount.measure.side import BuildFacts
from icount.results.environment import Environment, Loaded

Stamp = tuple[tuple[str, int, int, int], ...]

WORKTREE_NAME = re.compile(r"icount-git-\w{8}")
_BINARY = re.compile(r"\.so(\.\d+)*$")
_CODE = re.compile(rf"\.py$|{_BINARY.pattern}")
_REMEMBERED_BYTES = 1 << 20  # reading torch takes seconds, so its digest is kept by its stamp
_READ_BYTES = 4 << 30  # a larger file is known by its stamp alone
_RESTED_NS = 10**9  # a file that is edited twice in one tick keeps its stamp
# A digest in a run would let a short secret be guessed.
_NOT_DATA = re.compile(
    r"/(dev|etc|proc|sys|usr/(share|lib\w*))/|.*(/lib/python3[^/]*/|-packages/|/__pycache__/)"
    rf"|.*/(\.[^/]*$|{cleanup.PREFIX})|{re.escape(os.path.expanduser('~'))}/\."
)


@dataclass(frozen=True)
class LoadedCode:
    """What one process has loaded."""

    modules: Mapping[str, Path]
    libraries: frozenset[Path] = frozenset()
    prefixes: tuple[Path, ...] = ()
    """Where the interpreter and its packages are installed."""
    scripts: tuple[Path, ...] = ()
    """The Python files that its case has run, also without importing them."""


def places(child: Worker, since: float) -> list[str]:
    """Of its code, but for the standard library and what was generated: written after `since`."""
    return list(child.ask("describe.places", since=since)["places"])


def loaded(child: Worker) -> LoadedCode:
    answer = child.ask("describe.code")
    return LoadedCode(
        {name: Path(file) for name, file in answer["modules"].items()},
        frozenset(map(Path, answer["libraries"])),
        tuple(map(Path, answer["prefixes"])),
        tuple(map(Path, answer["scripts"])),
    )


def data_among(files: Iterable[str], since: float) -> list[str]:
    """Those that are neither code, nor the system's, nor written after `since`."""
    found = []
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            ours = not (_NOT_DATA.match(file) or _CODE.search(file))
            if ours and os.path.isfile(file) and os.stat(file).st_ctime < since:
                found.append(file)
    return found


def digests(build: Build, places: Iterable[str], known: Container[str] = ()) -> BuildFacts:
    """Of the places that are neither `known` nor in icount's cache."""
    new = dict.fromkeys(place for place in places if place not in known)
    found = {p: digest(p) for p in new if not Path(p).is_relative_to(host.cache_root())}
    return BuildFacts(Environment(loaded=Loaded(code=found, search=build.search())))


def changed(known: Mapping[str, str]) -> list[str]:
    return [place for place, then in known.items() if digest(place) != then]


def stamp(place: str) -> Stamp:
    """Cheap to take, and changes whenever the code does."""
    return _stamp(_files(place))


def _stamp(files: Iterable[str]) -> Stamp:
    found = []
    for path in files:
        with contextlib.suppress(OSError):
            state = os.stat(path)
            found.append((path, state.st_size, state.st_mtime_ns, state.st_ctime_ns))
    return tuple(found)


def digest(place: str) -> str:
    """Equal for equal code, wherever and whenever it was installed."""
    files = stamp(place)

    def read() -> str:
        parts = (f"{path.removeprefix(place)} {file_digest(path)}" for path, *_ in files)
        return short(os.fsencode("\n".join(parts)))

    return _remembered(f"{place}/", files, read)


def file_digest(path: str) -> str:
    """As `short` of its content."""
    files = _stamp([path])

    def read() -> str:
        if any(size > _READ_BYTES for _, size, _, _ in files):
            return short(os.fsencode(repr(files)))
        found = hashlib.sha256()
        try:
            with open(path, "rb") as file:
                while block := file.read(1 << 20):
                    found.update(block)
        except OSError:
            return ""
        return found.hexdigest()[:16]

    return _remembered(path, files, read)


def _remembered(name: str, files: Stamp, read: Callable[[], str]) -> str:
    small = sum(size for _, size, _, _ in files) < _REMEMBERED_BYTES
    if small or max(changed for *_, changed in files) > time.time_ns() - _RESTED_NS:
        return read()
    note = Path(host.cache_root(), "digests", short(os.fsencode(name)))
    key = short(repr(files).encode(errors="replace"))
    with contextlib.suppress(OSError, ValueError):
        then, found = note.read_text().split()
        if then == key and len(found) == len(key):
            return found
    found = read()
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


def under(path: str | Path, *folders: str | Path) -> bool:
    """As `is_relative_to`, which is too slow for the thousands of modules of every case."""
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
