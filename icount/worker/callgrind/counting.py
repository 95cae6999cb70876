"""Runs a case under Callgrind, one window at a time, as the supervisor orders."""

import array
import contextlib
import ctypes
import gc
import json
import os
import socket
import sys
from collections.abc import Callable
from functools import partial

from .. import clocks, ending, tracing
from ..channel import Channel, Message
from ..compiling import compiled
from ..program import Loop, Program, collecting
from ..tracing import Tracer
from . import op_stubs, python_stubs, valgrind

# Run once in the parent, so that no child waits for Valgrind to translate the common paths.
_WARM_UP_SETUP = """\
x = torch.randn(4, 4); y = torch.ones(4, 4); i = torch.arange(4); torch.zeros(4); torch.rand(4)
"""
_WARM_UP_STMT = """\
(x + y) * 2; x.sum(0); x @ y; x[0]; x[:, 1:]; x[i]; x.view(-1); x.clone(); x.to(torch.float64)
"""
_ONE_OUTPUT = "((x + y) * 2 @ y).relu()[0].sum() + torch.zeros(4)\n"
_PLAIN_CASE = {"heavy_setup": 0, "first_calls": 1, "ops": [], "collects": 0, "still_clock": 0}
_WARM_UP_CALLS = 10  # past the point where CPython specialises bytecode
_SETTLING_WINDOWS = 300
_TYPE_CACHE_SLOTS = 4096
_METH_O = 8
_NAME_LENGTHS = (*range(2, 101, 4),) * 2  # eight for each size of block that the type cache takes

_Action = Callable[[], object]
_ballast: list[str] = []


def warm_up(request: Message, channel: Channel) -> None:
    """The parent's last step. The parent of `cold` cases runs no operator."""
    idle = request["cold"] or "torch" not in sys.modules
    lines = ["pass\n", "pass\n"] if idle else [_WARM_UP_SETUP, _WARM_UP_STMT]
    if request["scripted"] or request["backward"]:
        lines = [f"{_WARM_UP_SETUP[:-1]}; y.requires_grad_({request['backward']})\n", _ONE_OUTPUT]
    case = {"lines": lines, "setup": [[0, 1]], "stmt": [1, 2], "threads": 1, "params": {}}
    case |= {"before_each": None, "context": None, "imports": [], "cold": False}
    case |= {"backward": request["backward"], "compiler": request["scripted"]}
    code = compiled(case | {"mode": "script" if request["scripted"] else "eager"})
    _settle_harness()
    valgrind.start_instrumentation()
    if len(os.listdir("/proc/self/task")) == 1:  # else this would forget the other threads
        ctypes.pythonapi.PyOS_BeforeFork()
        ctypes.pythonapi.PyOS_AfterFork_Child()
    with contextlib.suppress(OSError):  # then only the causes are lost
        python_stubs.Stubs().remove()
    json.dumps(tracing.warm_up())
    # A whole conversation with itself, which takes every path that a child will.
    ours, theirs = socket.socketpair()
    body = json.dumps({"program": code, **_PLAIN_CASE}).encode()
    orders = array.array("i", [2, _WARM_UP_CALLS, 2, 0])
    with ours, (rehearsal := Channel(theirs.detach())).socket:
        ours.sendall(len(body).to_bytes(4, "little") + body + bytes(orders))
        ours.shutdown(socket.SHUT_WR)
        count(rehearsal.receive(), rehearsal)
        ending.warm_up(rehearsal)


def miss_type_cache(request: Message, channel: Channel) -> None:
    """Dump a profile in which `_PyType_Lookup` misses its cache, and evicts names from it.

    A pybind11 class calls it by name, and without torch a function that is made for that.
    An instance takes the path where it is most often inlined.
    """
    instance = type("Plain", (), {"__slots__": (), "nodes": None})()
    # The cache knows a name by its address. Aligned addresses reach only half of its slots, so
    # half of these evict another, wherever they lie. Names made one by one could share one address.
    names = ["NODES".lower() for _ in range(2 * _TYPE_CACHE_SLOTS)]
    torch = sys.modules.get("torch")
    by_name = partial(getattr, torch._C.Graph) if torch else _type_lookup(type(instance))
    valgrind.start_instrumentation()
    for look_up in (by_name, partial(getattr, instance)):
        for _ in range(_TYPE_CACHE_SLOTS):
            look_up(names.pop())
    valgrind.dump()


def find_counters(request: Message, channel: Channel) -> Message:
    return {"pointer": valgrind.find_counters()}


def _type_lookup(owner: type) -> Callable[[str], object]:
    """`_PyType_Lookup` as a built-in method: Callgrind sees no call that goes through ctypes."""
    api = ctypes.pythonapi
    name = ctypes.create_string_buffer(b"lookup")
    address = ctypes.cast(api._PyType_Lookup, ctypes.c_void_p)
    definition = (ctypes.c_void_p * 4)(ctypes.addressof(name), address, _METH_O, None)
    # These must outlive it, and each call gives away a reference to the None that it finds.
    api.Py_IncRef(ctypes.py_object([name, definition, *[None] * _TYPE_CACHE_SLOTS]))
    api.PyCFunction_NewEx.restype = ctypes.py_object
    made: Callable[[str], object] = api.PyCFunction_NewEx(definition, ctypes.py_object(owner), None)
    return made


def count(request: Message, channel: Channel) -> None:
    """Set the case up, then serve orders of a loop and its length until the process is ended."""
    # Either way the same objects are made, so the choice moves no count.
    (valgrind.start_instrumentation, valgrind.stop_instrumentation)[request["heavy_setup"]]()
    program = Program(request["program"])
    stubs = op_stubs.install(request["ops"], valgrind.executable)
    stmt, before_each = program.loop("stmt"), program.loop("before_each")
    if request["still_clock"]:
        clocks.stand_still()
    if request["collects"]:
        gc.freeze()
        stmt, before_each = collecting(stmt), collecting(before_each)

    def both(calls: int) -> None:  # warms up the very bytecode that is then counted
        for _ in range(calls):
            before_each(1)
            stmt(1)

    both(request["first_calls"])
    valgrind.start_instrumentation()
    channel.send({"stubs": stubs})
    descriptor = channel.socket.fileno()
    endings: list[_Action] = [valgrind.log_status, valgrind.dump, valgrind.zero]
    python = _Attribution(stmt, both, channel)
    loops: list[Loop] = [stmt, before_each, both, _move_names, _freeze]
    _serve([*loops, python.begin, python.trace, python.end], endings, descriptor, descriptor)


class _Attribution:
    """The loops that come after the count, and tell which Python it belongs to."""

    def __init__(self, stmt: Loop, both: Loop, channel: Channel) -> None:
        self._stmt, self._both, self._channel = stmt, both, channel
        self._stubs: python_stubs.Stubs | None = None
        self._tracer: Tracer | None = None
        self._calls = 0

    def begin(self, _: int) -> None:
        wanted = self._channel.receive()
        if wanted["events"]:
            gauge = partial(valgrind.gauge, wanted["pointer"], wanted["misses"])
            self._tracer = Tracer(gauge if wanted["pointer"] else lambda: int, wanted["events"])
            self._tracer.warm_up(partial(self._both, wanted["rehearsed"]))
        if wanted["stubs"]:
            self._stubs = python_stubs.Stubs()

    def trace(self, calls: int) -> None:
        assert self._tracer
        self._calls += 0 if self._tracer.full else calls
        if self._tracer.full:
            self._stmt(calls)
        else:
            self._tracer.run(partial(self._stmt, calls))

    def end(self, _: int) -> None:
        stubs = self._stubs and self._stubs.remove()
        trace = self._tracer and self._tracer.result(self._calls)
        self._stubs = self._tracer = None
        self._channel.send({"stubs": stubs, "trace": trace})


def _freeze(calls: int) -> None:
    """What the first call built is no concern of later collections."""
    gc.freeze()


def _move_names(calls: int) -> None:
    """Take the addresses that the statement's temporary names would get next."""
    for length in _NAME_LENGTHS:
        _ballast.append("x" * length)


def _serve(loops: list[Loop], endings: list[_Action], orders: int, answers: int) -> None:
    """Every window runs the same code here, so that an empty loop's count can be subtracted.

    Before it ends a window waits for the supervisor, which lets the other threads finish first.
    """
    read = open(orders, "rb", buffering=0, closefd=False).readinto  # noqa: SIM115
    write = os.write
    order = array.array("i", [0, 0])
    while True:
        if not read(order):
            return
        loops[order[0]](order[1])
        write(answers, b"{}\n")
        read(order)
        endings[order[0]]()
        write(answers, b"{}\n")


def _settle_harness() -> None:
    """Let CPython finish specialising `_serve`, or early windows would cost more than late ones."""
    orders, feed = socket.socketpair()
    with orders, feed, open(os.devnull, "wb") as answers:
        feed.sendall(bytes(16 * _SETTLING_WINDOWS))
        feed.shutdown(socket.SHUT_WR)
        _serve([lambda calls: None], [partial(int)], orders.fileno(), answers.fileno())
