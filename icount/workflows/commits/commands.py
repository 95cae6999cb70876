"""Runs git and build commands so that none of their processes outlives an interrupt."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from icount.measure.processes import cleanup

# Set when icount runs from a hook or an alias. They would aim git at the user's own index and HEAD.
_AIMED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# Holds a command back until it can be ended: should icount be killed first, the input just ends.
_GATE = ("/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "icount")
_GRACE_SECONDS = 2
_TAIL_BYTES = 3000


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _AIMED}


def failure_of(command: Sequence[str], folder: Path, environ: Mapping[str, str]) -> str | None:
    """Run the command. If it fails, the end of its output and its exit code."""
    with tempfile.TemporaryFile() as log:
        with contextlib.ExitStack() as running:
            with uninterrupted():  # or the process could start with nobody to end it
                process = subprocess.Popen(
                    [*_GATE, *command],
                    cwd=folder,
                    env=environ,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
                running.enter_context(cleanup.if_killed(session=process.pid))
                running.callback(_end_group, process)
            process.communicate(b"\n")
            code = process.returncode
        log.seek(max(0, os.fstat(log.fileno()).st_size - _TAIL_BYTES))
        said = log.read().decode(errors="replace").strip()
    return f"{said}\n(exit {code})".strip() if code else None


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, on which git takes back what it had begun."""
    with uninterrupted():
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(_GRACE_SECONDS)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and SIGTERM until the block is done."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    previous = {
        number: signal.signal(number, lambda received, _: held.append(received))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if held:
        signal.raise_signal(held[0])
