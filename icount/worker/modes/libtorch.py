"""Runs a C++ case from the library that `toolchain` built."""

import ctypes
from collections.abc import Callable
from typing import Any

from ..channel import Channel, Message

_BEFORE_EACH, _STMT, _AS_WRITTEN, _NOTHING = range(4)
_FEW_STEPS = 64
# Inlining, registers and vectors save less than this factor. The rest is an unoptimised loop's own.
_BEST_SAVING, _SLACK = 50, 100


class Loaded:
    """The case after its set-up. Its methods are the loops that `Program` offers."""

    def __init__(self, case: dict[str, Any]) -> None:
        library = ctypes.CDLL(case["library"])  # releases the GIL, as the autograd engine demands
        self._run = library.icount_run
        self._run.argtypes = [ctypes.c_int, ctypes.c_int64]
        self._run.restype = library.icount_set_up.restype = ctypes.c_char_p
        _check(library.icount_set_up(library[case["symbol"]]))

    def stmt(self, calls: int) -> None:
        _check(self._run(_STMT, calls))

    def before_each(self, calls: int) -> None:
        _check(self._run(_BEFORE_EACH, calls))

    def both(self, calls: int) -> None:
        for _ in range(calls):
            self.before_each(1)
            self.stmt(1)

    def clocked(self, clock: Callable[[], float], calls: int) -> float:
        total = 0.0
        for _ in range(calls):
            self.before_each(1)
            start = clock()
            self.stmt(1)
            total += clock() - start
        return total


def inspect(request: Message, channel: Channel) -> Message:
    """Of the case that this process has set up: whether the optimiser `deleted` its work, and
    whether it `keeps` a result that the optimiser would have been free to drop.
    """
    library = ctypes.CDLL(request["library"])
    steps = library.icount_steps
    steps.argtypes = [ctypes.c_int, ctypes.c_int64]
    keeps = ctypes.c_bool.in_dll(library, f"{request['symbol']}_keeps").value
    return {"deleted": _is_deleted(steps), "keeps": keeps}


def _is_deleted(steps: Callable[[int, int], int]) -> bool:
    nothing = steps(_NOTHING, _FEW_STEPS)
    taken = steps(_STMT, nothing + _FEW_STEPS) if nothing > 1 else 0
    if not 0 < taken < nothing + _FEW_STEPS:
        return False
    most = nothing + _SLACK + _BEST_SAVING * (taken - nothing)
    return taken <= nothing or steps(_AS_WRITTEN, most) >= most


def _check(failure: bytes | None) -> None:
    if failure:
        raise RuntimeError(failure.decode(errors="replace"))
