"""Clears up after a supervisor that was killed. Launched by path: the standard library only.

Each line of input adds or withdraws one chore. When the input ends, those that are left are done.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable

_PATIENCE_SECONDS = 5.0
_THREADS = 13  # among the fields of /proc/PID/stat that follow the session


def end_session(leader: int) -> None:
    """Kill `leader` with its session and its descendants, and wait until they have ended."""
    end_descendants(leader)
    _kill(lambda: [pid for pid, (_, session) in _living().items() if session == leader])


def end_descendants(ancestor: int) -> None:
    """A worker adopts orphans, so it must be killed only after them. It is left stopped."""

    def descendants() -> list[int]:
        children: dict[int, list[int]] = {}
        for pid, (parent, _) in _living().items():
            children.setdefault(parent, []).append(pid)
        found = [ancestor]
        for pid in found:
            found += children.pop(pid, [])
        return found[1:]

    with contextlib.suppress(OSError):
        os.kill(ancestor, signal.SIGSTOP)
    _kill(descendants)


def _kill(find: Callable[[], list[int]]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (members := find()) and time.monotonic() < deadline:
        for pid in members:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)


def _living() -> dict[int, tuple[int, int]]:
    """The parent and the session of each process."""
    found = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as stat:
            state, parent, _, session, *rest = stat.read().rpartition(b")")[2].split()
            # Its first thread may have ended before the others, which still hold its children.
            if state not in b"ZX" or int(rest[_THREADS]) > 1:
                found[pid] = int(parent), int(session)
    return found


def _main() -> None:
    chores: dict[int, dict[str, object]] = {}
    for line in sys.stdin.buffer:
        with contextlib.suppress(ValueError):  # the supervisor died in the middle of a line
            key, chore = json.loads(line)
            chores[key] = chore
            if not chore:
                del chores[key]
    for chore in reversed(chores.values()):  # processes first: they would fill a folder again
        match chore:
            case {"session": int(leader)}:
                end_session(leader)
    for chore in chores.values():
        match chore:
            case {"folder": str(folder)}:
                shutil.rmtree(folder, ignore_errors=True)
            case {"command": list(command), "cwd": str(cwd), "env": dict(env)}:
                with contextlib.suppress(OSError):
                    subprocess.run(command, cwd=cwd, env=env)


if __name__ == "__main__":
    _main()
