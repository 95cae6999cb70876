"""Ends a process as Python would, but only for what that process itself has set up.

What it inherited is its parent's to end. Nothing here looks at all of torch's heap.
"""

import atexit
import contextlib
import ctypes
import gc
import itertools
import os
import signal
import sys
import types
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NoReturn

from . import clocks
from .channel import Channel, HungUp, Message

_LINGER_SECONDS = 5
_SLOW_SECONDS = 0.5
_MOST_OBJECTS, _LONGEST = 5000, 1000
_SHARED = (types.ModuleType, type, types.FunctionType, types.FrameType)
_CONTAINERS = (list, tuple, dict, set, frozenset)
_finalize: Any = weakref.finalize

steps: list[Callable[[], object]] = []
"""Run last to first. An error in one fails the case."""
namespaces: list[dict[str, Any]] = []
"""The globals of the user's code that this process has run."""

_channel: Channel | None = None
_marks: dict[int, int] = {}
"""For each parent, the index of the first `weakref.finalize` that is not its own."""
_parents_namespaces: dict[int, list[dict[str, Any]]] = {}


def bequeath() -> None:
    """Before a process begins to fork: what is registered so far is not its children's."""
    pid = os.getpid()
    _marks[pid] = next(_finalize._index_iter)
    _parents_namespaces[pid] = namespaces[:]
    namespaces.clear()
    steps.clear()
    # Handlers run last to first, so a child that stops at this one has run just its own.
    atexit.register(_stop_unless, pid)


def end(channel: Channel, describe: Callable[[BaseException], str]) -> NoReturn:
    global _channel
    _channel = channel
    stop_counting_soon()
    errors = []
    if witness := sys.modules.get(f"{__package__}.probe.witness"):
        witness.wind_up()
    while steps:
        try:
            steps.pop()()
        except BaseException as error:
            errors.append(describe(error))
    _send({"torn_down": errors[0] if errors else None, "report": witness and witness.report()})
    registry, _finalize._registry = _finalize._registry, {}
    _finalize._registry.update(_own(registry))
    atexit._run_exitfuncs()
    _stop()


def warm_up(channel: Channel) -> None:
    """Take the paths of `end` to no effect, so that no child waits for Valgrind to translate them.

    `channel` has been hung up.
    """
    with contextlib.suppress(HungUp):
        channel.receive()
    signal.signal(signal.SIGPROF, _stop_counting_after(0))
    _own(_finalize._registry.copy())
    _leading_to_finalisers(map({"a": [partial(int), (channel,)]}.get, reversed({"a": 0})))
    channel.send({"torn_down": None, "has_children": _has_children()})


def stop_counting() -> None:
    """Switching Callgrind off costs a second, and leaving it on makes Python 300 times slower."""
    if valgrind := sys.modules.get(f"{__package__}.callgrind.valgrind"):
        valgrind.stop_instrumentation()


def stop_counting_soon() -> None:
    """Unless the process is over by then."""
    with contextlib.suppress(ValueError):  # only the main thread may set a handler
        _stop_counting_after(_SLOW_SECONDS)


def _stop_counting_after(seconds: float) -> Any:
    former = signal.signal(signal.SIGPROF, lambda *_: stop_counting())
    signal.setitimer(signal.ITIMER_PROF, seconds)
    return former


def _own(finalizers: dict[object, Any]) -> dict[object, Any]:
    first = max((mark for pid, mark in _marks.items() if pid != os.getpid()), default=0)
    newest = reversed(finalizers.items())
    return dict(itertools.takewhile(lambda each: each[1].index >= first, newest))


def _stop_unless(pid: int) -> None:
    if _channel and pid != os.getpid():
        _stop()


def _stop() -> NoReturn:
    # These two libraries registered their one exit handler in a parent.
    last = [_finalize._exitfunc]
    if multiprocessing := sys.modules.get("multiprocessing.util"):
        last.append(multiprocessing._run_finalizers)
    for step in (*last, partial(_release, namespaces + _parents_namespaces.get(os.getpid(), []))):
        with contextlib.suppress(BaseException):
            step()
    _send({"has_children": _has_children()})
    # Until it is killed, it holds on to the orphans that must be killed first.
    clocks.sleep(_LINGER_SECONDS)
    os._exit(0)


def _send(message: Message) -> None:
    assert _channel
    with contextlib.suppress(OSError):
        _channel.send(message)


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _release(scopes: list[dict[str, Any]]) -> None:
    """Delete the names that lead to a `__del__`, newest first. It may need the others."""
    gc.freeze()
    for scope in reversed(scopes):
        names = [name for name in reversed(scope) if name[:2] != "__"]
        if _leading_to_finalisers(map(scope.get, names)):
            for name in names:
                if _thaw(_leading_to_finalisers([scope.get(name)])):
                    del scope[name]
                    gc.collect()


def _leading_to_finalisers(roots: Iterable[object]) -> list[object]:
    """The objects near `roots`, if one of them has a `__del__`."""
    found: dict[int, object] = {}
    while roots and len(found) < _MOST_OBJECTS:
        level = {
            id(each): each
            for each in filter(gc.is_tracked, roots)
            if id(each) not in found and not issubclass(type(each), _SHARED)
        }
        found |= level
        roots = gc.get_referents(*filter(_is_small, level.values()))
    kinds = set(map(type, found.values()))
    return list(found.values()) if any(hasattr(kind, "__del__") for kind in kinds) else []


def _is_small(value: Any) -> bool:
    return type(value) not in _CONTAINERS or len(value) <= _LONGEST


def _thaw(objects: list[object]) -> bool:
    """`gc.unfreeze` for these alone, so that their cycles can be collected."""
    for each in objects:
        if gc.is_tracked(each):
            ctypes.pythonapi.PyObject_GC_UnTrack(ctypes.py_object(each))
            ctypes.pythonapi.PyObject_GC_Track(ctypes.py_object(each))
    return bool(objects)
