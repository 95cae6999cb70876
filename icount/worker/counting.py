"""Runs a case under Callgrind, one counted window at a time, as the supervisor orders."""

import array
import ctypes
import os

import torch

from . import valgrind
from .channel import Channel, Message
from .program import Program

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
    """Serve orders of two integers, a loop and its length, until the process is ended.

    Every window runs the same harness code, so that of an empty loop can be subtracted. Before its
    dump a window waits for the supervisor, which lets the other threads finish first.
    """
    # Either way the same objects are made, so the choice moves no count.
    (valgrind.start_instrumentation, valgrind.stop_instrumentation)[request["heavy_setup"]]()
    program = Program(request["case"])
    valgrind.start_instrumentation()
    bodies = [program.stmt, [], program.before_each, program.before_each + program.stmt]
    loops = [program.loop(body) for body in bodies]
    descriptor = channel.socket.fileno()
    read = open(descriptor, "rb", buffering=0, closefd=False).readinto  # noqa: SIM115
    write, dump = os.write, valgrind.dump
    order = array.array("i", [0, 0])
    while write(descriptor, b"{}\n") and read(order):
        loops[order[0]](order[1])
        write(descriptor, b"{}\n")
        read(order)
        dump()
