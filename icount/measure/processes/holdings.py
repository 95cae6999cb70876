"""What a process holds that a fork would lose, or would share with every other fork.

It is seen from outside, so that looking leaves no trace in a parent's memory.
"""

import contextlib
import os
import re
import stat
from dataclasses import dataclass, fields
from pathlib import Path

import psutil

_SHARED_MEMORY = re.compile(r"^(\S+) rw.s \S+ \S+ \S+ +(?:/dev/(?:zero|shm/)|/memfd:|/SYSV)", re.M)


@dataclass(frozen=True)
class Holdings:
    threads: frozenset[str]
    children: frozenset[int]
    links: frozenset[object]
    """Pipes, sockets, shared memory and the like, whose state no fork can have to itself."""
    files: frozenset[int]
    """Descriptors with an offset, which a fork can open again."""

    @classmethod
    def of(cls, pid: int) -> "Holdings":
        """Empty for a process that has died, which its next request will show."""
        threads, children, links, files = [], [], list[object](), []
        with contextlib.suppress(OSError, psutil.Error):
            folder = Path(f"/proc/{pid}")
            threads = os.listdir(folder / "task")
            children = [child.pid for child in psutil.Process(pid).children()]
            links += _SHARED_MEMORY.findall((folder / "maps").read_text(errors="replace"))
            for descriptor in (folder / "fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    state = descriptor.stat()
                    if descriptor.readlink().is_absolute() and not stat.S_ISFIFO(state.st_mode):
                        if not stat.S_ISCHR(state.st_mode):
                            files.append(int(descriptor.name))
                    else:
                        links.append((descriptor.name, state.st_ino))
        return cls(frozenset(threads), frozenset(children), frozenset(links), frozenset(files))

    def since(self, earlier: "Holdings") -> "Holdings":
        return Holdings(*(getattr(self, f.name) - getattr(earlier, f.name) for f in fields(self)))
