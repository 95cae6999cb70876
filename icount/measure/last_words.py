"""What to tell the user of a worker that died: the end of its error log, and the cause."""

import os
import signal
from typing import IO

_TAIL = 4000


def log_tail(log: IO[bytes]) -> str:
    try:
        size = os.fstat(log.fileno()).st_size
        text = os.pread(log.fileno(), 4 * _TAIL, max(0, size - 4 * _TAIL))
    except (OSError, ValueError):
        return ""
    lines = text.decode(errors="replace").partition("\nExtension modules:")[0].splitlines()
    theirs = [line for line in lines if "/icount/worker/" not in line]
    return "\n".join(theirs).strip()[-_TAIL:]


def cause(status: int | None) -> str:
    """`status` is a wait status, or None for a process that has not ended."""
    if status is None:
        return "the process stopped answering"
    if not os.WIFSIGNALED(status):
        return f"the process exited with code {os.WEXITSTATUS(status)} before it had finished"
    number = os.WTERMSIG(status)
    name = next((s.name for s in signal.Signals if s == number), f"signal {number}")
    return f"killed by {name} ({signal.strsignal(number)})"


def was_killed(status: int | None) -> bool:
    """Somebody ended it, as the kernel does for memory. A crash is the process's own doing."""
    ended = status is not None and os.WIFSIGNALED(status) and os.WTERMSIG(status)
    return ended in (signal.SIGKILL, signal.SIGTERM)
