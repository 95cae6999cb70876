"""Runs a C++ case from the library that `toolchain` built."""

import ctypes
from collections.abc import Callable
from typing import Any

import torch

_BEFORE_EACH, _STMT = range(2)


class Loaded:
    """The case after its set-up. Its methods are the loops that `Program` offers."""

    def __init__(self, case: dict[str, Any]) -> None:
        if case["cuda"]:
            torch.cuda.init()  # so that the clock waits for the device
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


def _check(failure: bytes | None) -> None:
    if failure:
        raise RuntimeError(failure.decode(errors="replace"))
