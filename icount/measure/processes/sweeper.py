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

_PATIENCE_SECONDS = 5.0


def end_session(leader: int) -> None:
    """Kill every process of the session that `leader` started, and wait until they have ended."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (members := _living(leader)) and time.monotonic() < deadline:
        for pid in members:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)


def _living(session: int) -> list[int]:
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == session:
                with open(f"/proc/{pid}/stat", "rb") as stat:
                    if stat.read().rpartition(b")")[2].split()[:1] not in ([b"Z"], [b"X"], []):
                        found.append(pid)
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
