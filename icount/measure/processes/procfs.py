"""What /proc says about workers, which are not all the supervisor's own children."""

import contextlib
import os
import time
from pathlib import Path

# Fields of /proc/PID/stat, counted from the one after the command's name: see proc(5).
_STATE, _PROCESSOR, _EXIT_CODE = 0, 36, 49
_EXIT_SECONDS = 3.0
_QUIET_POLLS = 3
_QUIET_POLL_SECONDS = 0.004


def _stat(path: str) -> list[str] | None:
    try:
        return (
            Path(f"/proc/{path}/stat").read_text(errors="replace").rpartition(")")[2].split()
            or None
        )
    except OSError:
        return None


def has_ended(pid: int) -> bool:
    fields = _stat(str(pid))
    return fields is None or fields[_STATE] in "ZX"


def exit_status(pid: int) -> int | None:
    """The wait status of a process that is ending and not yet reaped."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while not has_ended(pid) and time.monotonic() < deadline:
        time.sleep(0.01)
    fields = _stat(str(pid))
    return int(fields[_EXIT_CODE]) if fields and fields[_STATE] == "Z" else None


def threads(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def is_threaded(pid: int) -> bool:
    return len(threads(pid)) > 1


def group(leader: int) -> list[int]:
    members = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == leader:
                members.append(pid)
    return members


def wait_until_quiet(pid: int, seconds: float) -> bool:
    """Wait until every thread of the process sleeps. False if one is still at work in the end."""
    deadline, quiet = time.monotonic() + seconds, 0
    while quiet < _QUIET_POLLS:
        if time.monotonic() > deadline:
            return False
        states = [_stat(f"{pid}/task/{thread}") for thread in threads(pid)]
        quiet = 0 if any(fields and fields[_STATE] in "RD" for fields in states) else quiet + 1
        time.sleep(_QUIET_POLL_SECONDS)
    return True


def cores_by_preference() -> list[int]:
    """The usable cores, starting from the one that the scheduler has just found free for us."""
    cores = sorted(os.sched_getaffinity(0))
    fields = _stat("thread-self")
    current = int(fields[_PROCESSOR]) if fields else cores[0]
    first = cores.index(current) if current in cores else 0
    return cores[first:] + cores[:first]
