"""Runs a compiled case's set-up, and offers its statement as loops."""

import builtins
import itertools
import linecache
import marshal
import random
import sys
import types
from collections.abc import Callable
from typing import Any

import torch

from . import devices
from .compiling import FILENAME

_MODULE = "__icount_case__"

Loop = Callable[[int], Any]


class Program:
    """A case after its set-up, inside its context. The context is never left: the process ends."""

    def __init__(self, compiled: str) -> None:
        case = marshal.loads(bytes.fromhex(compiled))
        self._loops = case["loops"]
        self.has_before_each = case["before_each"] is not None
        # TorchScript and tracebacks read a function's source from here.
        linecache.cache[FILENAME] = (len(case["lines"]), None, case["lines"], FILENAME)
        module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
        self.namespace = vars(module)
        self.namespace["__builtins__"] = vars(builtins)
        for name in ["torch", *case["imports"]]:
            top = name.partition(".")[0]
            self.namespace[top] = sys.modules[top]
        self.namespace.update(case["params"])
        torch.set_num_threads(case["threads"])
        devices.release()
        _seed()
        for code in case["setup"]:
            exec(code, self.namespace)
        if case["context"]:
            self._enter(eval(case["context"], self.namespace))

    def loop(self, name: str, *extras: object) -> Loop:
        """A function of n that runs `stmt`, `before_each` or `both` n times.

        `clocked` takes a clock as its extra, runs both, and returns the time of `stmt` alone.
        """
        defaults = (itertools.repeat, *extras)
        return types.FunctionType(self._loops[name], self.namespace, argdefs=defaults)

    def _enter(self, value: Any) -> None:
        self._managers = value if isinstance(value, tuple) else (value,)
        for manager in self._managers:
            if isinstance(manager, type) or not hasattr(manager, "__enter__"):
                raise TypeError(
                    f"`context` must give a context manager, such as torch.no_grad(), not {manager}"
                )
            manager.__enter__()


def _seed() -> None:
    """Give every case the same random numbers, since data decides what some kernels do."""
    random.seed(0)
    torch.default_generator.manual_seed(0)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(0)
