"""The code that a build has loaded, as digests: a version does not change with a rebuild.

A *place* is a package's folder, a lone module, a shared library, a header or the interpreter.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from icount.measure import host
from icount.measure.processes.worker import Worker
from icount.measure.side import Side

Stamp = tuple[tuple[str, int, int, int], ...]

WORKTREE_NAME = re.compile(r"icount-git-\w{8}")
_BINARY = re.compile(r"\.so(\.\d+)*$")
_CODE = re.compile(rf"\.py$|{_BINARY.pattern}")
_REMEMBERED_BYTES = 8 << 20  # reading torch takes seconds, so its digest is kept by its stamp


def of(side: Side) -> dict[str, str]:
    """The digest of each place that the side is known to load."""
    known: dict[str, str] = side.facts.get("loaded", {}).get("code", {})
    return known


def record(side: Side, child: Worker, since: float) -> None:
    """Add what the child has loaded, but for code generated after `since` or in icount's cache."""
    add_places(side, child.ask("describe.code", since=since)["places"])


def add_places(side: Side, places: Iterable[str]) -> None:
    known = side.facts.setdefault("loaded", {"code": {}, "search": side.build.search()})["code"]
    for place in places:
        if place not in known and not Path(place).is_relative_to(host.cache_root()):
            known[place] = digest(place)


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
