"""Counts a loop of a known length, through every kind of machine code that counting relies on."""

import ctypes
import platform

from ..channel import Channel, Message
from . import op_stubs, python_stubs, valgrind

# A function of n, which takes 2n + 1 instructions.
_LOOP = {
    "x86_64": "48ffcf 75fb c3",  # dec rdi; jnz back; ret
    "aarch64": "000400f1 e1ffff54 c0035fd6",  # subs x0,x0,#1; b.ne back; ret
}


def count(request: Message, channel: Channel) -> Message:
    """Dump one call, by way of a function's stub and an operator's. The addresses on the way."""
    loop = valgrind.executable(bytes.fromhex(_LOOP[platform.machine()]))
    operator = valgrind.executable(op_stubs.stub_for(loop))
    entry = valgrind.executable(op_stubs.stub_for(operator))  # Callgrind sees no call by ctypes
    native = ctypes.PYFUNCTYPE(None, ctypes.c_size_t)(entry)
    function = eval("lambda: native(rounds)", {"native": native, "rounds": request["rounds"]})
    stubs = python_stubs.Stubs()
    valgrind.start_instrumentation()
    function()
    valgrind.zero()
    function()
    valgrind.dump()
    valgrind.stop_instrumentation()
    named = [address for address, code in stubs.remove()["stubs"] if code]
    return {"loop": loop, "operator": operator, "functions": named}
