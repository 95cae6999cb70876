"""One worker process, seen from the supervisor: requests, deadlines, and how it died."""

import array
import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from icount.measure.processes import cleanup, memory, procfs
from icount.measure.processes.sweeper import end_descendants, end_session

Message = dict[str, Any]

_POLL_SECONDS = memory.LOOK_SECONDS
_FORK_SECONDS = 120
_TAIL = 4000
GRACE_SECONDS = 3.0


class WorkerFailed(Exception):
    """The worker raised, died or ran out of time. The text is for the user."""


class Lost(WorkerFailed):
    """The warm parent has died, which is no fault of the case."""


class TimedOut(WorkerFailed):
    """It had not answered by its deadline."""


class Worker:
    """A process in a group of its own, which ends when this is closed."""

    def __init__(self, channel: socket.socket, log: IO[bytes], pid: int) -> None:
        self.pid = pid
        self.killed = False
        """Its last request failed because somebody ended it, as the kernel does for memory."""
        self.grace = GRACE_SECONDS
        """How long its finalisers and exit handlers may take."""
        self.tears_down = False
        """Its case has code to run at the end, which gets as long as any other request."""
        self.report: Message = {}
        """What its witness said at its end: see worker/probe/witness.py."""
        self._channel = channel
        self._log = log
        self._received = b""
        self._deadline = self._limit = float("inf")
        self._closed = threading.Lock()
        self._handoff: socket.socket | None = None
        self._children: set[Worker] = set()
        self._forking = threading.RLock()
        self._parent: Worker | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = contextlib.ExitStack()
        self._cap: memory.Cap | None = None
        self._listening = threading.Lock()
        self._busy = self._failed = False
        self._guests: list[Worker] = []
        self._kept = False

    @classmethod
    def launch(cls, command: Sequence[str], environ: Mapping[str, str]) -> "Worker":
        ours, theirs = socket.socketpair()
        log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=log,
                env=environ,
                cwd="/",
                start_new_session=True,
            )
        worker = cls(ours, log, process.pid)
        worker._process = process
        worker._cleanup.enter_context(cleanup.if_killed(session=process.pid))
        return worker

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._kept:
            self.signal(signal.SIGSTOP)
        elif error:
            self.close()
        else:
            self.finish()

    def keep(self, guest: "Worker") -> None:
        """Put off the end of another process of its case, whose teardown may take what it needs."""
        guest._kept = True
        self._guests.append(guest)

    def allow(self, seconds: float) -> "Worker":
        """Give everything from now on this long in all."""
        self._limit, self._deadline = seconds, time.monotonic() + seconds
        return self

    def cap(self, size: int) -> "Worker":
        """Stop it once it holds this many bytes more than now. 0 is no limit."""
        self._cap = memory.Cap(self.pid, size) if size else None
        return self

    @property
    def alive(self) -> bool:
        """Whether it and its forebears run. A child outlasts its parent by only a moment."""
        ended = self._closed.locked() or procfs.has_ended(self.pid)
        return not ended and (self._parent is None or self._parent.alive)

    def ask(self, do: str, **fields: Any) -> Message:
        self.tell(do, **fields)
        return self.answer()

    def tell(self, do: str, descriptors: Sequence[int] = (), **fields: Any) -> None:
        body = json.dumps({"do": do, **fields}).encode()
        self._busy = True
        with contextlib.suppress(OSError):  # a dead worker is found out by `answer`
            socket.send_fds(self._channel, [len(body).to_bytes(4, "little")], descriptors)
            self._channel.sendall(body)

    def order(self, *numbers: int) -> None:
        """Send raw integers, which a worker can read without allocating."""
        with contextlib.suppress(OSError):
            self._channel.sendall(array.array("i", numbers))

    def answer(self) -> Message:
        with self._listening:
            self._busy = True
            message = self._next_message()
            self._busy = False
        if "error" in message:
            self._failed = True
            raise WorkerFailed(message["error"])
        return message

    def _next_message(self) -> Message:
        while b"\n" not in self._received:
            self._receive()
        line, _, self._received = self._received.partition(b"\n")
        try:
            return dict(json.loads(line))
        except (ValueError, TypeError):
            raise WorkerFailed("wrote to icount's own channel") from None

    def become_parent(self, files: Collection[int] = ()) -> None:
        """From now on the process only forks. Each child opens the descriptors `files` anew."""
        self._handoff, theirs = socket.socketpair()
        with theirs:
            self.tell("serve", [theirs.fileno()], files=sorted(files))
        self.answer()
        # The first fork settles the allocator; those after it all see the same memory.
        self.fork(Path("/")).close()

    def fork(self, folder: Path) -> "Worker":
        """A copy of this parent, working in `folder`."""
        assert self._handoff is not None
        ours, theirs = socket.socketpair()
        child = Worker(ours, tempfile.TemporaryFile(), self.pid)  # noqa: SIM115
        with self._forking, theirs:
            try:
                where = os.open(folder, os.O_RDONLY)
                try:
                    descriptors = [theirs.fileno(), child._log.fileno(), where]
                    socket.send_fds(self._handoff, [b"."], descriptors)
                finally:
                    os.close(where)
                self.order(0)
                child.allow(_FORK_SECONDS)
                while len(child._received) < 4:
                    child._receive()
            except (OSError, WorkerFailed) as error:
                child._release()
                procfs.exit_status(self.pid)  # waits a moment, in case it is dying
                kind = WorkerFailed if self.alive else Lost
                raise kind(f"the warm parent could not fork: {error}") from None
            (child.pid,), child._received = array.array("i", child._received), b""
            child._parent, child.grace = self, self.grace
            self._children.add(child)
        return child

    def signal(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def finish(self) -> None:
        """`close`, and raise if its teardown is the first thing in it to fail."""
        if (fault := self._end()) and not self._failed:
            raise WorkerFailed(fault)

    def close(self) -> None:
        """End the process and all that it started. Safe from any thread, and more than once."""
        self._end()

    def _end(self) -> str | None:
        if not self._closed.acquire(blocking=False):
            return None
        fault, has_children = None, True
        try:
            for child in list(self._children):
                child.close()
            if self._listening.acquire(blocking=False):
                try:
                    if not self._busy:
                        fault, has_children = self._hang_up()
                finally:
                    self._listening.release()
        finally:
            self._kill(has_children)
        for guest in self._guests:
            guest.close()
        return fault

    def _hang_up(self) -> tuple[str | None, bool]:
        """Let it end by itself. Any fault of its teardown, and whether it may have children."""

        def awaited(key: str, seconds: float) -> Any:
            self.allow(seconds)
            while key not in (message := self._next_message()):
                pass
            self.report = message.get("report") or self.report
            return message[key]

        self.signal(signal.SIGCONT)
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)
        try:
            fault = awaited("torn_down", self._limit if self.tears_down else self.grace)
        except WorkerFailed as failure:
            blamed = self.tears_down and not isinstance(failure, Lost)
            return f"{failure} (in its teardown)" if blamed else None, True
        try:
            return fault, awaited("has_children", self.grace)
        except WorkerFailed:
            return fault, True

    def _kill(self, has_children: bool) -> None:
        if has_children:
            end_descendants(self.pid)
        self.signal(signal.SIGKILL)
        if self._parent:
            self._parent._children.discard(self)
            self._parent.order(self.pid)
        if self._process:
            end_session(self.pid)
            self._process.wait()
        self._cleanup.close()
        self._release()

    def _release(self) -> None:
        for resource in (self._channel, self._handoff, self._log):
            if resource:
                resource.close()

    def _receive(self) -> None:
        poll = select.poll()
        try:
            poll.register(self._channel, select.POLLIN)
            # A process that the case started may hold the channel open, so look as well.
            while not poll.poll(_POLL_SECONDS * 1000):
                if procfs.has_ended(self.pid):
                    raise EOFError
                if time.monotonic() > self._deadline:
                    raise TimedOut(self._timeout_message())
                self._watch_memory()
            data = self._channel.recv(1 << 16)
            if not data:
                raise EOFError
        except (EOFError, OSError, ValueError):
            message = self._crash_message()
            if self._parent and not self._parent.alive:
                raise Lost("its warm parent died") from None
            raise WorkerFailed(message) from None
        self._received += data
        self._watch_memory()

    def _watch_memory(self) -> None:
        if self._cap and self._cap.exceeded():
            self.signal(signal.SIGKILL)
            raise WorkerFailed(self._cap.message)

    def _timeout_message(self) -> str:
        self.signal(signal.SIGABRT)  # a rehearsal's fault handler then says where it stood
        procfs.exit_status(self.pid)
        where = _log_tail(self._log).partition("Fatal Python error: Aborted")[2].strip()
        cause = f"timed out after {self._limit:.3g} s; raise `timeout` if it needs more"
        return f"{where}\n{cause}".strip()

    def _crash_message(self) -> str:
        status = procfs.exit_status(self.pid)
        self.killed = _was_killed(status)
        return f"{_log_tail(self._log)}\n{_cause_of_death(status)}".strip()


def _log_tail(log: IO[bytes]) -> str:
    try:
        size = os.fstat(log.fileno()).st_size
        text = os.pread(log.fileno(), 4 * _TAIL, max(0, size - 4 * _TAIL))
    except (OSError, ValueError):
        return ""
    lines = text.decode(errors="replace").partition("\nExtension modules:")[0].splitlines()
    theirs = [line for line in lines if "/icount/worker/" not in line]
    return "\n".join(theirs).strip()[-_TAIL:]


def _cause_of_death(status: int | None) -> str:
    """`status` is a wait status, or None for a process that has not ended."""
    if status is None:
        return "the process stopped answering"
    if not os.WIFSIGNALED(status):
        return f"the process exited with code {os.WEXITSTATUS(status)} before it had finished"
    number = os.WTERMSIG(status)
    name = next((s.name for s in signal.Signals if s == number), f"signal {number}")
    return f"killed by {name} ({signal.strsignal(number)})"


def _was_killed(status: int | None) -> bool:
    """Somebody ended it, as the kernel does for memory. A crash is the process's own doing."""
    ended = status is not None and os.WIFSIGNALED(status) and os.WTERMSIG(status)
    return ended in (signal.SIGKILL, signal.SIGTERM)
