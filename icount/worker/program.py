"""Runs a compiled case's set-up, and offers its statement as loops."""

import builtins
import gc
import importlib
import inspect
import itertools
import linecache
import marshal
import random
import sys
import types
from collections.abc import Callable
from functools import partial
from typing import Any

from . import blas, compiling, devices, ending
from .compiling import FILENAME
from .needs import torch_by_name

MODULE = "__icount_case__"
_FIRST_CALLS = 4  # TorchScript profiles a graph, optimises it, and then does so for its backward

Loop = Callable[[int], Any]

given: dict[str, Any] = {}
"""Variables from the benchmark that this process is inside of, which has been its set-up."""


class Program:
    """A case after its set-up, inside its context. Both are undone when the process ends."""

    def __init__(self, compiled: str) -> None:
        case = marshal.loads(bytes.fromhex(compiled))
        self.has_before_each = case["before_each"] is not None or case["backward"] is True
        self.loops_natively = case["mode"] == "cpp"
        self.compiles = case["compiler"] == "inductor"
        self.names: set[str] = set()
        """Those that the statement uses."""
        self.awaits = False
        self._case = case
        self._library: object = None
        # TorchScript and tracebacks read a function's source from here.
        linecache.cache[FILENAME] = (len(case["lines"]), None, case["lines"], FILENAME)
        module = sys.modules[MODULE] = types.ModuleType(MODULE)
        self.namespace = vars(module)
        self.namespace["__builtins__"] = vars(builtins)
        self.namespace["torch"] = torch_by_name()
        for name in case["imports"]:
            top = name.partition(".")[0]
            self.namespace[top] = sys.modules[top]
        self.namespace.update({key: case[key] for key in ("mode", "backward", "threads")})
        self.namespace.update(case["params"])
        self.namespace.update(given)
        if not given:
            prepare(case["threads"])
        if self.loops_natively:
            from .modes import libtorch

            self._library = libtorch.Loaded(case)
            return
        self._loops = case["loops"]
        self.names = {*self._loops["stmt"].co_names, *given}
        self.awaits = _awaits(self._loops["stmt"])
        if any(map(_awaits, (*case["setup"], *case["teardown"], self._loops["both"]))):
            asyncio = importlib.import_module("asyncio")
            asyncio.set_event_loop(
                events := given.get("_icount_events") or asyncio.new_event_loop()
            )
            self._complete: Callable[[Any], Any] = events.run_until_complete
        ending.namespaces.append(self.namespace)
        if case["teardown"]:
            ending.steps += [partial(self.evaluate, code) for code in case["teardown"]]
            ending.steps.append(ending.stop_counting)
        if "variables" in case:
            from .suites import variables

            self.namespace.update(sent := variables.load(case["variables"]))
            self.names.update(sent)
        for code in case["setup"]:
            self.evaluate(code)
        if case["context"]:
            self._enter(eval(case["context"], self.namespace))
        if case["mode"] != "eager" or case["backward"]:
            self._rewrite(case)
        if case["compiler"] and not case["cold"]:
            self.loop("both")(_FIRST_CALLS)

    def threads(self) -> int:
        """The case's, unless its code has told torch otherwise."""
        torch = sys.modules.get("torch")
        return int(torch.get_num_threads() if torch else self._case["threads"])

    def evaluate(self, code: types.CodeType) -> Any:
        """In the case's namespace, and on its event loop if the code awaits."""
        value = eval(code, self.namespace)
        return self._complete(value) if _awaits(code) else value

    def loop(self, name: str, *extras: object) -> Loop:
        """A function of n that runs `stmt`, `before_each` or `both` n times.

        `clocked` takes a clock as its extra, runs both, and returns the time of `stmt` alone.
        """
        if self._library:
            return partial(getattr(self._library, name), *extras)
        return self._function(self._loops[name], *extras)

    def result(self) -> object:
        """Run `both` once. What the statement gave, where it runs as it was written."""
        case = self._case
        if case["mode"] != "eager" or case["backward"] or case.get("awaited"):
            self.loop("both")(1)
            return None
        self._function(compiling.showing_result(case))(1)
        return self.namespace.pop("_icount_result", None)

    def _function(self, code: types.CodeType, *extras: object) -> Loop:
        function = types.FunctionType(code, self.namespace, argdefs=(itertools.repeat, *extras))
        return (lambda calls: self._complete(function(calls))) if _awaits(code) else function

    def _rewrite(self, case: dict[str, Any]) -> None:
        from .modes import statement

        if case["mode"] != "eager":
            self.loop("before_each")(1)  # it may define what the statement takes
        before, stmt = (compiling.parse(case, case[key]) for key in ("before_each", "stmt"))
        self._loops = compiling.loops(*statement.rewritten(before, stmt, case, self.namespace))

    def _enter(self, value: Any) -> None:
        for manager in value if isinstance(value, tuple) else (value,):
            if isinstance(manager, type) or not hasattr(manager, "__enter__"):
                raise TypeError(
                    f"`context` must give a context manager, such as torch.no_grad(), not {manager}"
                )
            manager.__enter__()
            ending.steps.append(partial(manager.__exit__, None, None, None))


def collecting(loop: Loop) -> Loop:
    """The loop with collection on, ending in that of all the garbage that it has left.

    Call `gc.freeze` first, so that the set-up's objects cost nothing.
    """

    def run(calls: int) -> Any:
        gc.enable()
        found = loop(calls)
        gc.collect()
        gc.disable()
        return found

    return run


def _awaits(code: types.CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_COROUTINE)


def prepare(threads: int) -> None:
    """What comes before any set-up."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
    if threads > 1:
        blas.use_threads(threads)
    devices.release()
    seed()


def seed() -> None:
    """Give every case the same random numbers, since data decides what some kernels do."""
    random.seed(0)
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(0)
        devices.seed()
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(0)
