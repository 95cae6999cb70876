"""Gives the operators called through `torch.ops` a name in the profile.

Such a call, which is how every custom operator is reached, passes through no function that bears
the operator's name. So each gets a few instructions of its own on the way in, and Callgrind
reports their address among the callers.
"""

import contextlib
import ctypes
import functools
import platform
import sys
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType
from typing import Any

# Call the eight-byte address that goes between the two parts, with the arguments untouched.
_STUB = {
    # push rax; movabs rax,ADDRESS; call rax; pop rcx; ret
    "x86_64": ("50 48b8", "ffd0 59 c3"),
    # stp x29,x30,[sp,#-16]!; ldr x16,ADDRESS; blr x16; ldp x29,x30,[sp],#16; ret; nop
    "aarch64": ("fd7bbfa9 b0000058 00023fd6 fd7bc1a8 c0035fd6 1f2003d5", ""),
}
_POINTER = ctypes.sizeof(ctypes.c_void_p)


def called_by(run: Callable[[], object]) -> list[str]:
    """Run something, and list the `torch.ops` entries that it calls, as in `aten.add.Tensor`."""
    seen: dict[int, object] = {}
    previous = sys.getprofile()
    sys.setprofile(
        lambda _, event, target: event == "c_call" and seen.setdefault(id(target), target)
    )
    try:
        run()
    finally:
        sys.setprofile(previous)
    return sorted(path for path, entry in _entries() if id(vars(entry).get("_op")) in seen)


def install(paths: list[str], executable: Callable[[bytes], int]) -> list[tuple[int, str]]:
    """Each stub's address, with the name of its operator."""
    stubs = []
    for path in paths:
        with contextlib.suppress(AttributeError):  # the statement itself may define the operator
            function = functools.reduce(getattr, path.split("."), sys.modules["torch"].ops)._op
            if isinstance(function, BuiltinFunctionType):
                # PyCFunctionObject.m_ml, then PyMethodDef.ml_meth
                definition = ctypes.c_size_t.from_address(id(function) + object.__basicsize__)
                method = ctypes.c_size_t.from_address(definition.value + _POINTER)
                method.value = executable(stub_for(method.value))
                stubs.append((method.value, "::".join(path.split(".")[:2])))
    return stubs


def stub_for(address: int) -> bytes:
    before, after = map(bytes.fromhex, _STUB[platform.machine()])
    return before + address.to_bytes(_POINTER, "little") + after


def _entries() -> Iterator[tuple[str, Any]]:
    """The operators that Python has looked up so far."""
    if not (torch := sys.modules.get("torch")):
        return
    for space, namespace in _members(torch.ops, torch._ops._OpNamespace):
        for name, packet in _members(namespace, torch._ops.OpOverloadPacket):
            yield f"{space}.{name}", packet
            for overload, entry in _members(packet, torch._ops.OpOverload):
                yield f"{space}.{name}.{overload}", entry


def _members(owner: object, kind: type) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in vars(owner).items() if isinstance(value, kind)]
