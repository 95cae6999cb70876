"""The inputs of a stage, each with its state."""

import contextlib
import mmap
import os
import re
import stat
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from icount.measure import code
from icount.measure.build import WORKER
from icount.measure.processes import cleanup
from icount.measure.reuse.evidence import Stage

Kind = Literal["source", "file", "look", "link", "listing", "lookup"]

_TICK = 0.02  # a file's times lag behind the clock
# The key of an entry covers icount, and the facts of the machine that never change.
_NO_INPUT = re.compile(
    rf"{re.escape(str(WORKER))}(/|$)|.*/(__pycache__(/|$)|{cleanup.PREFIX})"
    r"|/dev(/(null|zero|u?random|tty|std\w+|fd(/.*)?))?$"
    r"|/proc(/(self|thread-self|\d+|cpuinfo|filesystems|mounts|sys/(vm|fs|crypto))(/|$)|$)"
    r"|/sys(/(devices/system|fs/(cgroup|selinux)|kernel/mm)(/|$)|$)"
)
_VOLATILE = ("/proc/", "/sys/")
# A process has imported some before anything can watch it.
_ALWAYS_SOUGHT = {*sys.stdlib_module_names, "sitecustomize", "usercustomize"}
_MODULE = re.compile(r"([^.]*)(\.pyc?|(\.[\w-]+)?\.so)?")
_CPUID, _LEAF_WITHIN = re.compile(rb"\x0f\xa2"), 24
# Those two bytes also occur by chance, and then not just after eax is given a leaf's number.
_SETS_A_LEAF = re.compile(rb"\xb8[\0-\x24]\0\0[\0\x40\x80]|[\x31\x33]\xc0")
_CLIENT_REQUEST = b"\x48\xc1\xc7\x03\x48\xc1\xc7\x0d"
_OTHER_QUESTIONS = (b"getauxval\0", b"__x86_get_cpu_feature", b"LD_PRELOAD\0", _CLIENT_REQUEST)


class Input(NamedTuple):
    kind: Kind
    """A `source` was imported, and only the functions that ran matter. A `file` was read. Of a
    `look` only the size and mode matter, and of a `lookup` the entries that `names` could import.
    """
    path: str
    names: tuple[str, ...] = ()


class Untracked(Exception):
    """It depended on something whose state cannot be told, or that changed meanwhile."""


def state(of: Input) -> str:
    """Equal wherever the input would have the same effect."""
    try:
        if of.kind == "link":
            return os.readlink(of.path)
        if of.kind in ("listing", "lookup"):
            return code.short(os.fsencode("/".join(_entries(of))))
        found = os.stat(of.path)
        if not stat.S_ISREG(found.st_mode):
            return "folder" if stat.S_ISDIR(found.st_mode) else "special"
        if of.kind == "look":
            return f"{found.st_size} {found.st_mode:o}"
        return code.file_digest(of.path)
    except (OSError, ValueError):
        return ""


def _entries(of: Input) -> list[str]:
    entries = sorted(set(os.listdir(of.path)) - {"__pycache__"})
    if of.kind == "listing":
        return entries
    names, endings = set(of.names), (".pth", *{"-info"}.intersection(of.names))
    return [
        entry
        for entry in entries
        if entry.endswith(endings)
        or ((name := _MODULE.fullmatch(entry)) and (name[1] in names or name[1] in _ALWAYS_SOUGHT))
    ]


def can_tell_valgrind(file: str) -> bool:
    """Whether it is a library that asks about the processor, which Valgrind presents otherwise."""
    with (
        contextlib.suppress(OSError, ValueError),
        open(file, "rb") as opened,
        mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as data,
    ):
        if data[:4] == b"\x7fELF":
            places = [found.start() for found in _CPUID.finditer(data)]
            before = (data[max(0, place - _LEAF_WITHIN) : place] for place in places)
            others = (data.find(question) >= 0 for question in _OTHER_QUESTIONS)
            return any(map(_SETS_A_LEAF.search, before)) or any(others)
    return False


def observed(stage: Stage, *, root: bool) -> dict[Input, str]:
    """The states that the stage saw. What torch does while it loads is taken to be repeatable."""
    trail, testimony = stage
    if not root and (trail.untracked or testimony.untracked or trail.children > testimony.queries):
        raise Untracked
    since, states = testimony.since - _TICK, {}
    for each in _inputs(stage):
        if _NO_INPUT.match(each.path) or (root and each.path.startswith(_VOLATILE)):
            continue
        if each.path.startswith(_VOLATILE):
            raise Untracked
        states[each] = found = state(each)
        special = each.kind == "file" and found == "special"
        gone = each.kind != "link" and trail.found.get(each.path, bool(found)) != bool(found)
        if special or gone or _is_newer(each, since):
            raise Untracked
    return states


def _inputs(stage: Stage) -> Iterator[Input]:
    trail, testimony = stage
    # The probe makes more calls than Valgrind, and runs the teardown.
    natively = {*testimony.opened, *(file for file, lines in testimony.ran.items() if 0 in lines)}
    natively = {p for p in natively if not p.startswith(_VOLATILE) and not _is_made(p, stage)}
    for path in sorted({*trail.found, *natively}):
        if path in trail.read or (path in testimony.opened and path in natively):
            yield Input("file", path)
        else:
            yield Input("source" if path.endswith(".py") else "look", path)
    yield from (Input("link", path) for path in sorted(trail.links))
    listed = (folder for folder in testimony.listed if not _is_made(folder, stage))
    for folder in sorted({*trail.listed, *listed, *testimony.sought}):
        if folder in testimony.listed or folder not in testimony.sought:
            yield Input("listing", folder)
        else:
            yield Input("lookup", folder, tuple(sorted(testimony.sought[folder])))


def _is_made(path: str, stage: Stage) -> bool:
    """Whether a native process made it for itself, so that Valgrind's never met it."""
    try:
        return stage.trail.is_own(path) or os.stat(path).st_ctime >= stage.testimony.since
    except (OSError, ValueError):
        return True


def _is_newer(of: Input, since: float) -> bool:
    """A folder's own time also moves when Python compiles a module in it."""

    def changed(path: str, *, folders: bool = False) -> bool:
        with contextlib.suppress(OSError, ValueError):
            found = (os.lstat(path), os.stat(path))
            return any(
                s.st_ctime >= since and (folders or not stat.S_ISDIR(s.st_mode)) for s in found
            )
        return False

    if of.kind not in ("listing", "lookup"):
        return changed(of.path)
    if not changed(of.path, folders=True):
        return False
    if of.kind == "listing" and not changed(f"{of.path}/__pycache__", folders=True):
        return True
    try:
        return any(changed(f"{of.path}/{entry}") for entry in _entries(of))
    except OSError:
        return True
