"""Counts routines of a known length, through every kind of machine code that counting relies on."""

import ctypes
import platform
from collections.abc import Callable

from ..channel import Channel, Message
from . import op_stubs, python_stubs, valgrind

# A function of n, which takes 2n + 1 instructions.
_LOOP = {
    "x86_64": "48ffcf 75fb c3",  # dec rdi; jnz back; ret
    "aarch64": "000400f1 e1ffff54 c0035fd6",  # subs x0,x0,#1; b.ne back; ret
}
# Four instructions, with a jump inside a stack frame.
_JUMP = {
    "x86_64": "50 eb00 58 c3",  # push rax; jmp next; pop rax; ret
    "aarch64": "ff4300d1 01000014 ff430091 c0035fd6",  # sub sp,sp,#16; b next; add sp,sp,#16; ret
}


def count(request: Message, channel: Channel) -> Message:
    """Dump one call of each, inside a Python function's stub, and say where everything lay."""
    loop, jump = (valgrind.executable(bytes.fromhex(c[platform.machine()])) for c in (_LOOP, _JUMP))
    operator = valgrind.executable(op_stubs.stub_for(loop))
    names = {"loop": _callable(operator), "jump": _callable(jump), "n": request["rounds"]}
    function = eval("lambda: (loop(n), jump(0))", names)  # not of this file, so it gets a name
    stubs = python_stubs.Stubs()
    valgrind.start_instrumentation()
    function()
    valgrind.zero()
    function()
    valgrind.dump()
    valgrind.stop_instrumentation()
    named = [address for address, code in stubs.remove()["stubs"] if code]
    return {"loop": loop, "jump": jump, "operator": operator, "functions": named}


def _callable(address: int) -> Callable[[int], None]:
    """By way of one more stub, since Callgrind sees no call that ctypes makes."""
    entry = valgrind.executable(op_stubs.stub_for(address))
    return ctypes.PYFUNCTYPE(None, ctypes.c_size_t)(entry)
