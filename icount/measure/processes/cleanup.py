"""Sees to it that no process or scratch folder outlives a run, even one ended by SIGKILL."""

import atexit
import contextlib
import functools
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from icount.errors import MeasurementError
from icount.measure.processes import sweeper

PREFIX = "icount-scratch-"
_UNLOCKED_SECONDS = 60  # far longer than lies between making a folder and locking it


class _Sweeper:
    """The process that waits for our death. It lives only while there is something to clear."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._keys = itertools.count()
        self._open: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None

    def add(self, chore: dict[str, object]) -> int:
        with self._lock:
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-I", "-S", sweeper.__file__],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,  # out of reach of a signal to our whole group
            )
            self._open.add(key := next(self._keys))
            self._send(key, chore)
            return key

    def withdraw(self, key: int) -> None:
        with self._lock:
            self._open.discard(key)
            self._send(key, {})
            if self._process and not self._open:
                process, self._process = self._process, None
                with process:
                    process.kill()

    def _send(self, key: int, chore: dict[str, object]) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.write(json.dumps([key, chore]).encode() + b"\n")


_sweeper = _Sweeper()


@contextlib.contextmanager
def if_killed(**chore: object) -> Iterator[None]:
    """Should this process die inside the block, end a `session`, remove a `folder`, or run a
    `command` with its `cwd` and `env`.
    """
    key = _sweeper.add(chore)
    try:
        yield
    finally:
        _sweeper.withdraw(key)


@contextlib.contextmanager
def scratch(parent: str | None = None) -> Iterator[Path]:
    """A temporary folder. All of them have names of one length, so that they move no count."""
    try:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).resolve()
    except OSError as error:
        raise MeasurementError(
            f"cannot make a scratch folder in {parent or 'the temporary folder'}: "
            f"{error.strerror}. Free some space there{'' if parent else ', or set TMPDIR'}"
        ) from None
    with if_killed(folder=str(folder)), _locked(folder):
        try:
            _remove_abandoned(folder.parent)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@functools.cache
def lasting_scratch() -> Path:
    """One that stays until this process ends."""
    stack = contextlib.ExitStack()
    folder = stack.enter_context(scratch())
    atexit.register(stack.close)
    return folder


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    import fcntl  # not on Windows, where stored results are still read

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


def _remove_abandoned(parent: Path) -> None:
    """Those of a run that was killed together with its sweeper, as by a power cut."""
    for folder in parent.glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):
            state = folder.lstat()
            if state.st_uid == os.getuid() and state.st_mtime < time.time() - _UNLOCKED_SECONDS:
                with _locked(folder) as free:
                    if free:
                        shutil.rmtree(folder, ignore_errors=True)
