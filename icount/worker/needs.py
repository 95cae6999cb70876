"""Notices, however deep in the user's code, what its parent should have loaded."""

import importlib.util
import os
import sys
import threading
import types
from collections.abc import Sequence

from .channel import Message

# Found before any `path` applies, as the root would find it.
TORCH = importlib.util.find_spec("torch")


class _Unprepared(BaseException):
    """Ends a rehearsal that has to start again in another parent."""


class Needs:
    """A block that is cut short, with `found` filled in, where it needs another parent."""

    def __init__(self, lazy: Sequence[str] = (), has_compiler: bool = True) -> None:
        self.found: Message = {}
        self._home = (os.getpid(), threading.get_ident())
        self._torch = torch = sys.modules.get("torch")
        self._lazy = [name for name in lazy if torch or _is_a_library(name)]
        if TORCH and not torch:
            self._lazy.append("torch")
        self._compile = None if has_compiler else getattr(torch, "compile", None)

    def __enter__(self) -> "Needs":
        sys.meta_path.insert(0, self)
        if self._compile:
            vars(self._torch)["compile"] = lambda *_, **__: self._stop("compiler")
        return self

    def __exit__(self, *_: object) -> bool:
        """A teardown may load what it likes."""
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        if self._compile:
            vars(self._torch)["compile"] = self._compile
        if "torch" in self._lazy and "torch" in sys.modules:  # by way of another finder
            self.found["torch"] = True
        return bool(self.found)

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in self._lazy and not _only_looks():
            self._stop(name)

    def _stop(self, need: str) -> None:
        self.found[need] = True
        # In another thread or process, whatever waits for that would wait for ever.
        if need == "compiler" or self._home == (os.getpid(), threading.get_ident()):
            raise _Unprepared


def _is_a_library(name: str) -> bool:
    return "." not in name and name not in sys.modules and bool(importlib.util.find_spec(name))


def _only_looks() -> bool:
    """Many packages ask whether torch is installed, and leave it at that."""
    return sys._getframe(3).f_code.co_name == "find_spec"


def check_not_late(had_torch: bool) -> None:
    """The supervisor knows this error, and starts the case again in a parent with torch."""
    if TORCH and not had_torch and "torch" in sys.modules:
        raise ImportError("a later call needs libtorch")


def torch_by_name() -> types.ModuleType:
    """What every case knows as `torch`. Where that is not loaded, its first use imports it."""
    if "torch" in sys.modules:
        return sys.modules["torch"]
    stand_in = types.ModuleType("torch")
    vars(stand_in)["__getattr__"] = lambda name: getattr(__import__("torch"), name)
    return stand_in
