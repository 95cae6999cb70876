"""Starts git: questions about a repository, and temporary worktrees with what runs in them."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from icount.errors import MeasurementError

Folder = str | os.PathLike[str]
Guard = Callable[..., contextlib.AbstractContextManager[None]]
"""Clears up should icount be killed inside its block: `measure.processes.cleanup.if_killed`."""

_GIT = (
    "git",
    "--no-optional-locks",
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "core.fsmonitor=false"),
)
# Set when icount runs from a hook or an alias. They would aim git at the user's own index and HEAD.
_AIMED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# Holds a command back until it can be ended: should icount be killed first, the input just ends.
_GATE = ("/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "icount")
_ASKING_SECONDS = 60
_GRACE_SECONDS = 2
_TAIL_BYTES = 3000


def ask_git(folder: Folder | None, *arguments: str) -> str:
    """An answer that icount can do without: empty where git is missing or refuses."""
    try:
        done = _run(folder, arguments, os.environ, _ASKING_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


def run_git(folder: Folder, *arguments: str) -> subprocess.CompletedProcess[str]:
    """An answer about the repository that holds `folder`. File names keep their bytes."""
    try:
        done = _run(folder, arguments, environment(), None)
    except FileNotFoundError:
        raise MeasurementError("measuring commits needs git, and there is none on PATH") from None
    out, err = os.fsdecode(done.stdout), done.stderr.decode(errors="replace")
    return subprocess.CompletedProcess(done.args, done.returncode, out, err)


def _run(
    folder: Folder | None,
    arguments: Sequence[str],
    environ: Mapping[str, str],
    seconds: float | None,
) -> subprocess.CompletedProcess[bytes]:
    """In bytes, since text mode would take a carriage return in a subject for a new line."""
    return subprocess.run(
        [*_GIT, *arguments],
        cwd=folder,
        env=environ,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=seconds,
    )


def top_of(folder: Path) -> Path | None:
    """The top of the repository that holds a folder. It needs no git."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def environment() -> dict[str, str]:
    """Ours, without the variables that would aim git at another checkout than a command's own."""
    return {name: value for name, value in os.environ.items() if name not in _AIMED}


@contextlib.contextmanager
def worktree(parts: Sequence[tuple[Path, str, Path]], if_killed: Guard) -> Iterator[Path]:
    """A temporary folder, with a commit of each repository checked out at its place in it.

    All of these folders have names of one length, so that the path itself moves no count.
    """
    scratch = tempfile.TemporaryDirectory(prefix="icount-git-", ignore_cleanup_errors=True)
    folder = Path(scratch.name).resolve()
    added: list[tuple[Path, Path]] = []
    try:
        with contextlib.ExitStack() as insured:
            insured.enter_context(if_killed(folder=str(folder)))
            for root, commit, place in parts:
                added.append((root, folder / place))
                removal = _removal(folder / place)
                insured.enter_context(if_killed(command=removal, cwd=str(root), env=environment()))
                _check_out(root, commit, folder / place, if_killed)
            yield folder
    finally:
        with _uninterrupted():
            # Git goes second: it refuses a worktree that a build has damaged, but not an empty one.
            scratch.cleanup()
            for root, place in added:
                with contextlib.suppress(OSError):
                    place.parent.mkdir(parents=True, exist_ok=True)  # git resolves the path
                failure_of(_removal(place), root, environment(), if_killed)
            scratch.cleanup()


def _check_out(root: Path, commit: str, place: Path, if_killed: Guard) -> None:
    whole = "-c", "core.sparseCheckout=false"
    add = [*_GIT, *whole, "worktree", "add", "--detach", str(place), commit]
    if failure := failure_of(add, root, environment(), if_killed):
        raise MeasurementError(f"git cannot check out {commit} of {root}:\n{failure}")


def _removal(place: Path) -> list[str]:
    """Not `prune`, which would also drop the user's worktrees on an unmounted disk."""
    return [*_GIT, "worktree", "remove", "--force", "--force", str(place)]


def failure_of(
    command: Sequence[str], folder: Path, environ: Mapping[str, str], if_killed: Guard
) -> str | None:
    """Run a command that writes to a worktree, so that none of its processes outlives icount.

    If it fails, returns the end of its output and its exit code.
    """
    with tempfile.TemporaryFile() as log:
        with contextlib.ExitStack() as running:
            with _uninterrupted():  # or the process could start with nobody to end it
                process = subprocess.Popen(
                    [*_GATE, *command],
                    cwd=folder,
                    env=environ,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
                running.enter_context(if_killed(session=process.pid))
                running.callback(_end_group, process)
            process.communicate(b"\n")
            code = process.returncode
        log.seek(max(0, os.fstat(log.fileno()).st_size - _TAIL_BYTES))
        said = log.read().decode(errors="replace").strip()
    return f"{said}\n(exit {code})".strip() if code else None


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, on which git takes back what it had begun."""
    with _uninterrupted():
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(_GRACE_SECONDS)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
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
