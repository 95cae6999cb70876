"""What a process was seen to depend on: its Python natively, its system calls under Valgrind."""

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from icount.measure.processes.worker import Message

_MOST_LOG_BYTES = 64 << 20  # half a million calls
_CALL = re.compile(r"\d+,(\d+)\]\( *\d+\) (?:(?:sys_)?(\w+)[^(]*\((.*)\)|\.\.\.)", re.DOTALL)
_OUTCOME = re.compile(r"--> (?:\[pre-\w+\] )?(Success|Failure)\(0x(\w+)")
_PATH = re.compile(
    r"(?:(-?\d+), )?0x\w+\((.*?)\)(?=(?:, (?:-?\d+|0x\w+))* $|, (?:-?\d+, )?0x\w+\()", re.DOTALL
)
_BYTECODE = re.compile(r"/__pycache__/([^./]+)\.[^/]+\.pyc$")
_WORKING_FOLDER = ("", "-100", str(2**32 - 100))
_THREAD, _DUPLICATES, _WALL_CLOCKS = 0x10000, ("0", "1030"), ("0", "5")
_ABSENT = (2, 20)  # ENOENT and ENOTDIR
_CREATES = os.O_CREAT | os.O_EXCL
_OPENS = ("open", "openat", "openat2", "creat")
_MAKES = ("mkdir", "mkdirat", "symlink", "symlinkat", "link", "linkat", "mknod", "mknodat")
_MOVES = ("rename", "renameat", "renameat2")
_TRANSFERS = ("sendto", "sendmsg", "recvfrom", "recvmsg", "getrandom")
_OUTSIDE = ("execve", "execveat", "listen", "shmat", "msgrcv", "mq_open")


def normal(path: str) -> str:
    """`..` after a link is not what it seems."""
    if ".." in path.split("/"):
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return "/" + os.path.normpath(path).lstrip("/")


@dataclass(eq=False)
class Testimony:
    """What worker/probe/witness.py saw, in one process or in several of one case."""

    since: float = float("inf")
    ran: dict[str, set[int]] = field(default_factory=dict)
    """The first line of each function by its file, and 0 for a module's own code."""
    opened: set[str] = field(default_factory=set)
    listed: set[str] = field(default_factory=set)
    sought: dict[str, set[str]] = field(default_factory=dict)
    """By folder, the modules that were looked for there, or `-info` for distributions."""
    calls: float = 0
    """How many calls of the statement `ran` stands for."""
    queries: int = 0
    """The child processes that only asked about the machine, as `ctypes.util` does."""
    hidden: bool = False
    """Functions may have run unseen."""
    untracked: bool = False

    @classmethod
    def of(cls, reports: Iterable[Message]) -> "Testimony":
        found = cls()
        for report in reports:
            found.since = min(found.since, report["since"])
            for file, lines in report["ran"].items():
                found.ran.setdefault(normal(file), set()).update(lines)
                found.hidden |= not file.startswith("/") and 0 in lines
            for folder, names in report["sought"].items():
                found.sought.setdefault(normal(folder), set()).update(names)
            found.opened.update(map(normal, report["opened"]))
            found.listed.update(map(normal, report["listed"]))
            calls = float("inf") if report["calls"] is None else report["calls"]
            found.calls = max(found.calls, calls)
            found.queries = max(found.queries, report["queries"])
            found.hidden |= report["hidden"]
            found.untracked |= report["untracked"]
        return found


def packed(report: Message) -> bytes:
    """A suite's reports wait in memory until their cases are counted."""
    return zlib.compress(json.dumps(report).encode(), 1)


def unpacked(reports: Iterable[bytes]) -> Testimony:
    return Testimony.of(json.loads(zlib.decompress(report)) for report in reports)


class _Call(NamedTuple):
    name: str
    arguments: str
    worked: bool
    value: int
    """What it returned, or the number of its error."""


class Trail:
    """The system calls of one process, from its log. What it made itself is no input."""

    def __init__(self, log: Path, folder: str = "/") -> None:
        self._log, self._folder, self._offset = log, folder, 0
        self._descriptors: dict[int, str | None] = {}
        self._waiting: dict[str, tuple[str, str]] = {}
        self._own: set[str] = set()
        self._last_opened = ""
        self.found: dict[str, bool] = {}
        """Whether each path that it named was there."""
        self.read: set[str] = set()
        self.links: set[str] = set()
        self.listed: set[str] = set()
        self.children = 0
        self.untracked = False
        self._reads_clock = self._draws_entropy = False
        """In the stretch that was followed last."""
        self.readings = 0
        """Of any clock."""
        self.transfers: list[int] = []
        """The bytes of each call that is as a read or a write, and not in /proc's count of them."""

    def skip(self) -> "Trail":
        self._offset = self._log.stat().st_size if self._log.exists() else 0
        return self

    def follow_set_up(self, *, hosted: bool) -> None:
        """pytest and many imports note the time. There the witness tells whether the case did."""
        self.follow()
        imports = any(path.endswith((".py", ".so")) for path in self.found)
        self.untracked |= self._reads_clock and not (hosted or imports)

    def follow_calls(self) -> "Trail":
        self.follow()
        self.untracked |= self._reads_clock or self._draws_entropy
        return self

    def follow(self) -> "Trail":
        """Take in what was logged since the last time."""
        self._reads_clock = self._draws_entropy = False
        try:
            with self._log.open("rb") as log:
                log.seek(self._offset)
                text = log.read(_MOST_LOG_BYTES)
        except OSError:
            text = b""
        # Any request takes some calls, so a Valgrind that has logged none does not log them.
        self.untracked |= len(text) == _MOST_LOG_BYTES or b"SYSCALL[" not in text
        text = text[: text.rfind(b"\n") + 1]  # a thread may be amid a call
        self._offset += len(text)
        for call in self._calls(os.fsdecode(text)):
            self._take(call)
        return self

    def is_own(self, path: str) -> bool:
        while self._own and path:
            if path in self._own:
                return True
            path = path.rpartition("/")[0]
        return False

    def _calls(self, text: str) -> Iterator[_Call]:
        """A call that may block has two records, between which other threads go on."""
        for record in text.split("SYSCALL[")[1:]:
            outcome = _OUTCOME.search(record)
            head = record[: outcome.start()] if outcome else record.partition(" --> [async]")[0]
            if call := _CALL.match(head):
                thread, name, arguments = call.groups()
                if name:
                    self._waiting[thread] = name, arguments
                    forks = name == "clone" and not int(arguments.partition(",")[0], 16) & _THREAD
                    self.children += forks or name in ("fork", "vfork")
                    self.untracked |= name in _OUTSIDE
                if outcome and (begun := self._waiting.pop(thread, None)):
                    yield _Call(*begun, outcome[1] == "Success", int(outcome[2], 16))

    def _take(self, call: _Call) -> None:
        name, arguments, worked, value = call
        if "(" in arguments:
            named = [self._resolved(*each) for each in _PATH.findall(arguments) if each[1]]
            if named:
                self._take_paths(call, named)
            return
        first, second, *_ = [*arguments.replace(",", " ").split(), "", ""]
        self.readings += name == "clock_gettime"
        self.transfers += [value] * (worked and name in _TRANSFERS)
        if name in ("time", "gettimeofday") or (name == "clock_gettime" and first in _WALL_CLOCKS):
            self._reads_clock = True
        elif name == "getrandom":
            self._draws_entropy = True
        elif name == "connect":  # glibc asks a daemon that is rarely there for any user's name
            self.untracked |= worked or value not in _ABSENT
        elif name in ("getdents", "getdents64"):
            if not self.is_own(folder := self._resolved(first, ".")):
                self.listed.add(folder)
        elif name == "fchdir" and worked:
            self._folder = self._resolved(first, ".")
        elif worked and (name.startswith("dup") or (name == "fcntl" and second in _DUPLICATES)):
            self._descriptors[value] = self._descriptors.get(int(first))

    def _resolved(self, descriptor: str, path: str) -> str:
        if not path.startswith("/"):
            here = descriptor in _WORKING_FOLDER
            folder = self._folder if here else self._descriptors.get(int(descriptor))
            self.untracked |= folder is None
            path = f"{folder or ''}/{path}"
        return normal(path)

    def _take_paths(self, call: _Call, paths: list[str]) -> None:
        name, arguments, worked, value = call
        path, flags, compiled = paths[-1], None, False
        if name in _OPENS:
            words = arguments.rpartition(")")[2].replace(",", " ").split()
            flags = int(words[0]) if name in _OPENS[:2] else os.O_TRUNC * (name == "creat")
            # Python reads a module's source just after its bytecode, if that is of no use.
            compiled = _BYTECODE.sub(r"/\1.py", self._last_opened) == path != self._last_opened
            self._last_opened = path
            self._draws_entropy |= path in ("/dev/random", "/dev/urandom")
            if worked:
                self._descriptors[value] = path
        if name == "chdir" and worked:
            self._folder = path
        if name in _MOVES or name.startswith("link"):
            self._note(paths[0], found=worked, read=worked)
        if name.startswith("symlink"):
            self.untracked |= not self.is_own(paths[0])
        emptied = flags and (flags & os.O_TRUNC or flags & _CREATES == _CREATES)
        if worked and (emptied or name in (*_MAKES, *_MOVES)):
            self._own.add(path)
        elif flags is None or flags & os.O_ACCMODE != os.O_WRONLY:
            there = worked or value not in _ABSENT
            self._note(path, found=there, read=worked and flags is not None and not compiled)
            if name.startswith("readlink") and not self.is_own(path):
                self.links.add(path)

    def _note(self, path: str, *, found: bool, read: bool) -> None:
        if not self.is_own(path):
            self.found.setdefault(path, found)
            self.read.update([path] * read)


class Stage(NamedTuple):
    """The start of a root, the loading of a parent, or the life of a case."""

    trail: Trail
    testimony: Testimony
