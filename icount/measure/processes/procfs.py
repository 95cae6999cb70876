"""The state of workers, which are not all the supervisor's own children.

/proc is read directly for what psutil does not offer: a single thread's state and processor, and
the exit status of another's child.
"""

import contextlib
import glob
import os
import time
from pathlib import Path

import psutil

# Fields of /proc/PID/stat, counted from the one after the command's name: see proc(5).
_STATE, _PROCESSOR, _EXIT_CODE = 0, 36, 49
_EXIT_SECONDS = 3.0
_QUIET_POLLS = 3
_QUIET_POLL_SECONDS = 0.004


def has_ended(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return True


def exit_status(pid: int) -> int | None:
    """The wait status of a process that is ending and not yet reaped."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while not has_ended(pid) and time.monotonic() < deadline:
        time.sleep(0.01)
    fields = _stat(Path(f"/proc/{pid}"))
    return int(fields[_EXIT_CODE]) if fields and fields[_STATE] == "Z" else None


def is_threaded(pid: int) -> bool:
    try:
        return psutil.Process(pid).num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def group(leader: int) -> list[int]:
    members = []
    for pid in psutil.pids():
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
        states = [_stat(Path(thread)) for thread in glob.glob(f"/proc/{pid}/task/*")]
        quiet = 0 if any(fields and fields[_STATE] in "RD" for fields in states) else quiet + 1
        time.sleep(_QUIET_POLL_SECONDS)
    return True


def cores_by_preference() -> list[int]:
    """The usable cores, starting from the one that the scheduler has just found free for us."""
    cores = sorted(os.sched_getaffinity(0))
    current = int(_stat(Path("/proc/thread-self"))[_PROCESSOR])
    first = cores.index(current) if current in cores else 0
    return cores[first:] + cores[:first]


def _stat(task: Path) -> list[str]:
    """Empty for one that is gone."""
    try:
        return (task / "stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []
