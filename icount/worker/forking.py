"""Turns a warm process into a parent whose every child starts from the very same memory."""

import array
import contextlib
import ctypes
import fcntl
import os
import signal
import socket

from . import ending
from .channel import Channel, HungUp

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_libc = ctypes.PyDLL(None)
_libc.waitpid.restype = None


def adopt_orphans() -> None:
    """Whatever this process starts stays its descendant, even after a double fork."""
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)


def serve(channel: Channel, handoff_descriptor: int, files: list[int]) -> Channel:
    """Fork on order until the supervisor hangs up. Returns only in a child, with its channel.

    An order is one integer: 0 forks, and a process id reaps that child. Serving one must leave no
    trace, or a count would depend on the cases before it. `os.fork` runs Python hooks that shuffle
    the allocator's free lists, so the hooks run once and the loop holds one object at a time.
    Each child gets an offset of its own in `files`.
    """
    handoff = socket.socket(fileno=handoff_descriptor)
    orders = open(channel.socket.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115
    order = array.array("i", [0])
    fork, waitpid = _libc.fork, _libc.waitpid
    ending.bequeath()
    channel.send({})
    ctypes.pythonapi.PyOS_BeforeFork()
    while orders.readinto(order):
        if order[0]:
            waitpid(order[0], None, 0)
        elif not fork():
            for descriptor in files:
                _reopen(descriptor)
            ctypes.pythonapi.PyOS_AfterFork_Child()
            channel.socket.close()
            return _adopt(handoff)
    ctypes.pythonapi.PyOS_AfterFork_Parent()
    raise HungUp


def _reopen(descriptor: int) -> None:
    with contextlib.suppress(OSError):
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & ~(os.O_NOFOLLOW | os.O_TMPFILE)
        offset = os.lseek(descriptor, 0, os.SEEK_CUR)
        own = os.open(f"/proc/self/fd/{descriptor}", flags)
        os.lseek(own, offset, os.SEEK_SET)
        os.dup2(own, descriptor, os.get_inheritable(descriptor))
        os.close(own)


def _adopt(handoff: socket.socket) -> Channel:
    """Take the channel, error log and working folder that the supervisor has laid out."""
    os.setpgid(0, 0)  # so that whatever the case starts can be ended with it
    _libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    adopt_orphans()
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
        score.write(b"1000")  # if memory runs out, the case goes first
    _, (descriptor, log, folder), _, _ = socket.recv_fds(handoff, 1, 3)
    handoff.close()
    os.dup2(log, 2)
    os.fchdir(folder)
    os.close(log)
    os.close(folder)
    channel = Channel(descriptor)
    channel.socket.sendall(array.array("i", [os.getpid()]))
    return channel
