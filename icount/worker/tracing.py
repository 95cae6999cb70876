"""Follows Python line by line, and charges each line with what a gauge rose by while it ran.

icount.measure.python makes a profile of the result.
"""

import ctypes
import linecache
import os
import sys
import threading
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any

from .channel import Message

Gauge = Callable[[], int]

_HERE = os.path.dirname(__file__)
_RESUMABLE = 0x20 | 0x80 | 0x200  # generators, coroutines and asynchronous generators
_STATE_WORDS = 16
_EXERCISE = eval("lambda: [(lambda: 0)() for _ in range(12)]")  # not of this file, so it is traced
_OWN_FRAME = eval("lambda: sys._getframe()")


class _Node:
    """A function under one chain of calling lines. A recursive call goes back to its first."""

    __slots__ = ("callees", "calls", "code", "recursions", "rows")

    def __init__(self, code: CodeType | None) -> None:
        self.code = code
        self.calls = self.recursions = 0
        self.rows: dict[int, list[int]] = {}
        """line -> [hits, readings, rise]"""
        self.callees: dict[tuple[int, int], _Node] = {}


class Tracer:
    def __init__(self, gauge: Callable[[], Gauge], most_events: int) -> None:
        """`gauge` is called in each thread, for that thread's."""
        self._gauge, self._most = gauge, most_events
        self._root = _Node(None)
        self._counts: list[Callable[[], int]] = []
        self._stacks: dict[int, int] = {}
        """The depth of each distinct stack of functions, by its hash."""

    def run(self, call: Callable[[], object], *, threads: bool = False) -> None:
        """Trace one more call. With `threads`, what other threads do meanwhile too."""
        if threads:
            _trace_other_threads(self._adopt)
        sys.settrace(self._follow())
        try:
            call()
        finally:
            sys.settrace(None)
            if threads:
                _trace_other_threads(None)

    def warm_up(self, call: Callable[[], object]) -> None:
        """Let CPython specialise the tracer, and prepare the code of `call` for tracing.

        Otherwise some line would be charged with that.
        """
        _hide_from_dynamo(_ignore)
        sys.settrace(_ignore)
        try:
            call()
        finally:
            sys.settrace(None)
        Tracer(self._gauge, self._most).run(_EXERCISE)

    @property
    def events(self) -> int:
        return sum(count() for count in self._counts)

    @property
    def full(self) -> bool:
        return self.events >= self._most

    def forget(self) -> None:
        """Keep the nodes, so that tracing the same again allocates nothing."""
        self._counts.clear()
        for node, _, _ in self._nodes():
            node.calls = node.recursions = 0
            for row in node.rows.values():
                row[:] = 0, 0, 0

    def rows(self) -> Iterable[tuple[str, int, list[int]]]:
        """Each line's file, number and figures, once for each chain that leads to it."""
        for node, _, _ in self._nodes():
            assert node.code
            yield from ((node.code.co_filename, line, row) for line, row in node.rows.items())

    def result(self, calls: int) -> Message:
        nodes = self._nodes()
        codes = {id(node.code): node.code for node, _, _ in nodes if node.code}
        numbers = {key: number for number, key in enumerate(codes)}
        return {
            "codes": list(map(describe, codes.values())),
            "frames": [
                [numbers[id(n.code)], caller, site, n.calls, n.recursions, list(n.rows.items())]
                for n, caller, site in nodes
            ],
            "calls": calls,
            "events": self.events,
            "complete": not self.full,
            "depth": max(self._stacks.values(), default=0),
            "breadth": sum(self._stacks.values()),
            "path": [os.path.abspath(folder) for folder in sys.path if isinstance(folder, str)],
        }

    def _nodes(self) -> list[tuple[_Node, int | None, int]]:
        """Each with its caller's index, which is lower, and that one's line."""
        found: list[tuple[_Node, int | None, int]] = [
            (node, None, 0) for node in list(self._root.callees.values())
        ]
        for index, (node, _, _) in enumerate(found):
            found += [(callee, index, site) for (site, _), callee in list(node.callees.items())]
        return found

    def _adopt(self, frame: FrameType, event: str, argument: object) -> Any:
        trace = self._follow()
        sys.settrace(trace)
        return trace(frame, event, argument)

    def _follow(self) -> Callable[[FrameType, str, object], Any]:
        """One thread's trace function. It is flat, since under Valgrind every step of it tells."""
        read, stacks = self._gauge(), self._stacks
        node, row, line, chain = self._root, [0, 0, 0], 0, 0
        suspended: list[tuple[_Node, list[int], int, int, int]] = []
        running: dict[int, _Node] = {}
        events, most, last = 0, self._most - self.events, 0

        def trace(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal node, row, line, chain, events, last
            row[2] += read() - last
            row[1] += 1
            events += 1
            if event == "line":
                line = frame.f_lineno
                row = node.rows.get(line) or node.rows.setdefault(line, [0, 0, 0])
                row[0] += 1
                if events > most:
                    sys.settrace(None)
            elif event == "call":
                code = frame.f_code
                if code.co_filename.startswith(_HERE):
                    last = read()
                    return None
                key = id(code)
                starts = not (code.co_flags & _RESUMABLE and frame.f_trace)
                callee = running.get(key)
                suspended.append((node, row, line, chain, 0 if callee else key))
                if callee:
                    callee.recursions += starts
                else:
                    callees = node.callees
                    callee = callees.get((line, key)) or callees.setdefault(
                        (line, key), _Node(code)
                    )
                    callee.calls += starts
                    running[key] = callee
                node, line, chain = callee, frame.f_lineno, hash((chain, key))
                stacks[chain] = len(suspended)
                row = node.rows.get(line) or node.rows.setdefault(line, [0, 0, 0])
            elif event == "return" and suspended:
                node, row, line, chain, key = suspended.pop()
                running.pop(key, None)
            last = read()
            return trace

        _hide_from_dynamo(trace, read)
        self._counts.append(lambda: events)
        last = read()
        return trace


def warm_up() -> Message:
    """In a counting parent. It sets no trace function, which CPython would remember."""
    tracer, frame = Tracer(lambda: int, 10), _OWN_FRAME()
    trace = tracer._follow()
    for event in ("call", "line", "return"):
        trace(frame, event, None)
    return {**tracer.result(1), "function": describe(os.path.abspath.__code__)}


def _ignore(frame: FrameType, event: str, argument: object) -> None:
    pass


def describe(code: CodeType) -> list[object] | None:
    """Its file, name, first and last line, and its source if no file has it. None for our own."""
    file, first = code.co_filename, code.co_firstlineno
    if file.startswith(_HERE):
        return None
    last = max(line or first for _, _, line in (*code.co_lines(), (0, 0, first)))
    source = None
    if file.startswith("<frozen "):
        file = getattr(sys.modules.get(file[8:-1]), "__file__", None) or file
    elif not os.path.isfile(file):
        source = linecache.getlines(file)[first - 1 : last]
    name = getattr(code, "co_qualname", code.co_name)
    return [file if source is not None else os.path.abspath(file), name, first, last, source]


def _hide_from_dynamo(*functions: object) -> None:
    """Inside a compiled function it would compile the tracer too."""
    if dynamo := sys.modules.get("torch._dynamo.eval_frame"):
        for function in (*functions, _Node.__init__):
            if code := getattr(function, "__code__", None):
                dynamo.skip_code(code)


def _trace_other_threads(function: Callable[[FrameType, str, object], Any] | None) -> None:
    """Those that run already too. The caller then sets its own."""
    if sys.version_info >= (3, 12):
        threading.settrace_all_threads(function)
        return
    threading.settrace(function)
    api, address = ctypes.PyDLL(None), ctypes.c_void_p
    for name in ("PyThreadState_Get", "PyInterpreterState_Get", "PyInterpreterState_ThreadHead"):
        getattr(api, name).restype = address
    api.PyThreadState_Next.restype = address
    arguments: tuple[object, object] = None, None
    if function:
        # PyThreadState.c_tracefunc lies two words before c_traceobj.
        sys.settrace(function)
        words = (ctypes.c_size_t * _STATE_WORDS).from_address(api.PyThreadState_Get())[:]
        sys.settrace(None)
        arguments = address(words[words.index(id(function)) - 2]), ctypes.py_object(function)
    state = api.PyInterpreterState_ThreadHead(address(api.PyInterpreterState_Get()))
    while state:
        if state != api.PyThreadState_Get():
            api._PyEval_SetTrace(address(state), *arguments)
        state = api.PyThreadState_Next(address(state))
