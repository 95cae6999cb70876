"""Runs a case under Callgrind, one counted window at a time, as the supervisor orders."""

import array
import ctypes
import os
from collections.abc import Callable
from functools import partial

import torch

from . import op_stubs, valgrind
from .channel import Channel, Message
from .program import Loop, Program

# Run once in the parent, so that no child waits for Valgrind to translate the common paths.
_WARM_UP_SETUP = """\
torch.manual_seed(0)
x = torch.randn(4, 4); y = torch.ones(4, 4); i = torch.arange(4); torch.zeros(4); torch.rand(4)
torch.tensor([1.0, 2.0]); torch.empty(4)
model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU())
"""
_WARM_UP_STMT = """\
z = (x + y) * 2; x.sum(0); x @ y; x[0]; x[:, 1:]; x[i]; x.view(-1); x.clone(); x.to(torch.float64)
with torch.no_grad(): model(x)
model(x).mean().backward()
"""
_WARM_UP_CALLS = 10  # past the point where CPython specialises bytecode
_SETTLING_WINDOWS = 300


def warm_up(request: Message, channel: Channel) -> None:
    """The parent's last step. The parent of `cold` cases runs no operator."""
    valgrind.start_instrumentation()
    setup, stmt = ("pass\n", "pass\n") if request["cold"] else (_WARM_UP_SETUP, _WARM_UP_STMT)
    middle, end = setup.count("\n"), (setup + stmt).count("\n")
    program = Program(
        {
            "lines": (setup + stmt).splitlines(keepends=True),
            "setup": [[0, middle]],
            "stmt": [middle, end],
            "before_each": None,
            "context": None,
            "imports": [],
            "params": {},
            "threads": 1,
        }
    )
    with torch.enable_grad():  # one of `imports` may have switched it off
        program.loop(program.stmt)(_WARM_UP_CALLS)
    _settle_harness(program.loop([]))
    valgrind.zero()


def miss_type_cache(request: Message, channel: Channel) -> None:
    """Dump a profile in which `_PyType_Lookup` does little but miss its cache."""
    lookup = ctypes.pythonapi._PyType_Lookup
    kind, name = ctypes.py_object(torch.nn.Linear), ctypes.py_object("absent")
    valgrind.start_instrumentation()
    for _ in range(100):
        ctypes.pythonapi.PyType_ClearCache()
        lookup(kind, name)
    valgrind.dump()


def count(request: Message, channel: Channel) -> None:
    """Set the case up, then serve orders of a loop and its length until the process is ended."""
    # Either way the same objects are made, so the choice moves no count.
    (valgrind.start_instrumentation, valgrind.stop_instrumentation)[request["heavy_setup"]]()
    program = Program(request["case"])
    valgrind.start_instrumentation()
    stubs = op_stubs.install(request["ops"], valgrind.executable)
    stmt = program.loop(program.stmt)
    before_each = program.loop(program.before_each)

    def both(calls: int) -> None:
        for _ in range(calls):
            before_each(1)
            stmt(1)

    channel.send({"stubs": stubs})
    descriptor = channel.socket.fileno()
    _serve([stmt, before_each, both], descriptor, descriptor, valgrind.dump)


def _serve(loops: list[Loop], orders: int, answers: int, dump: Callable[[], None]) -> None:
    """Every window runs the same code here, so that an empty loop's count can be subtracted.

    Before its dump a window waits for the supervisor, which lets the other threads finish first.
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
        dump()
        write(answers, b"{}\n")


def _settle_harness(loop: Loop) -> None:
    """Let CPython finish specialising `_serve`, or early windows would cost more than late ones."""
    with open(os.memfd_create("orders"), "r+b", buffering=0) as orders, open(os.devnull, "wb") as out:
        orders.write(bytes(16 * _SETTLING_WINDOWS))
        orders.seek(0)
        _serve([loop], orders.fileno(), out.fileno(), partial(int))
