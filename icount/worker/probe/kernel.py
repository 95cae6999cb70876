"""What the kernel has done for the calling thread, and which of its waits it chose itself."""

import os
import resource
import threading
from types import FrameType
from typing import NamedTuple

from ..clocks import elapsed, sleep, thread_time_ns

_IO = "/proc/thread-self/io"
_IO_CALLS, _IO_BYTES = (b"syscr:", b"syscw:"), (b"rchar:", b"wchar:")
_OF_LOCKS = {("_thread", "acquire"), ("_queue", "get")}

COUNTS_IO = os.access(_IO, os.R_OK)


class Usage(NamedTuple):
    waits: float
    faults: float
    blocked: float
    """Seconds, without those spent waiting for a processor."""
    io_calls: float
    io_bytes: float


_own_calls = _own_bytes = 0


def usage() -> Usage:
    """So far, less its own reads."""
    calls, size = -_own_calls, -_own_bytes
    words = _words(_IO)
    for key, value in zip(words[::2], words[1::2], strict=True):
        calls += int(value) * (key in _IO_CALLS)
        size += int(value) * (key in _IO_BYTES)
    schedule = _words("/proc/thread-self/schedstat")
    queued = int(schedule[1]) / 1e9 if schedule else 0.0
    busy = thread_time_ns() / 1e9
    waits = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    return Usage(waits, faults, elapsed() - busy - queued, calls, size)


def _words(path: str) -> list[bytes]:
    global _own_calls, _own_bytes
    try:
        with open(path, "rb", buffering=0) as file:
            text = file.read(400)
    except OSError:
        return []
    _own_calls, _own_bytes = _own_calls + 1, _own_bytes + len(text)
    return text.split()


class Sleeps:
    """A profile function that adds up the waits which a timer of Python's ended.

    Their length is the code's choice. That of any other wait is a disk's, a thread's or a server's.
    """

    def __init__(self) -> None:
        self.number, self.seconds = 0, 0.0
        self._in_python: Usage | None = None
        self._in_c: Usage | None = None

    def __call__(self, frame: FrameType, event: str, value: object) -> None:
        if event in ("call", "return") and _tells_of_a_timeout(frame):
            if event == "return" and not value:
                self._add(self._in_python)
            self._in_python = usage() if event == "call" else None
        elif event.startswith("c_") and not self._in_python:
            self._add(self._in_c)
            timed = event == "c_call" and (value is sleep.func or _is_a_timeout(value))
            self._in_c = usage() if timed else None

    def _add(self, start: Usage | None) -> None:
        if start and (now := usage()).waits > start.waits:
            self.number += 1
            self.seconds += max(0.0, now.blocked - start.blocked)


def _is_a_timeout(function: object) -> bool:
    """With no other thread to release it, any wait for a lock is one."""
    owner = type(getattr(function, "__self__", None))
    of_a_lock = (owner.__module__, getattr(function, "__name__", "")) in _OF_LOCKS
    return of_a_lock and len(os.listdir("/proc/self/task")) == 1


def _tells_of_a_timeout(frame: FrameType) -> bool:
    """By a false result. Events, queues and futures wait in the first, and asyncio in the other."""
    code = frame.f_code
    return code is threading.Condition.wait.__code__ or (
        code.co_name == "select" and frame.f_globals.get("__name__") == "selectors"
    )
