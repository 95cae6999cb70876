"""Gives each Python function a name in the profile, as op_stubs.py does for operators.

A frame evaluator (PEP 523) of a few instructions enters the interpreter through a stub of the code
object's own. It finds the stub in a hash table, to which it adds each code object that it meets.
"""

import array
import ctypes
import functools
import itertools
import mmap
import platform
import sys
from collections.abc import Iterator

from ..channel import Message
from ..tracing import describe

_PLACE = 0xC_0000_0000  # profile/frames.py has Callgrind keep the callers of this region apart
_SLOTS, _STUB_BYTES, _EVALUATOR_BYTES = 8192, 16, 256
_BLOCK = 128
_NONE_TAKEN = bytes(8 * _BLOCK)
# Of a frame's code object: PyFrameObject.f_code, and then the same in _PyInterpreterFrame.
_CODE_OFFSET = 32 if sys.version_info < (3, 12) else 0

# The evaluator is followed by six words: offset, table, mask, stubs, evaluate and hold.
#   code = *(frame + offset) & ~3; slot = code >> 4
#   64 times: slot &= mask
#             if table[slot] is empty: table[slot] = code; hold(code)
#             if table[slot] == code: return stubs[slot](state, frame, throw)
#             slot += 1
#   return evaluate(state, frame, throw)
# A stub calls `evaluate`, which it is given in rax or x16.
_MACHINE_CODE = {
    "x86_64": (
        "488b0571000000 488b0406 4883e0fc 4c8b056a000000 4889c1 48c1e904 41b940000000"
        " 48230d5e000000 4d8b14c8 4939c2 742d 4d85d2 7411 48ffc1 41ffc9 75e3"
        " 50 ff1551000000 59 c3"
        " 498904c8 5756525150 4889c7 ff1545000000 58595a5e5f"
        " 48c1e104 48030d25000000 488b0526000000 50 ffd1 59 c3 90",
        "50 ffd0 59 c3",
    ),
    "aarch64": (
        "fd7bbda9 e9030058 296869f8 29f57e92 ca030058 eb030058 2cfd44d3 0d088052"
        " 8c010b8a 4e796cf8 df0109eb e0010054 ce0000b4 8c050091 ad050071 21ffff54"
        " 11030058 0c000014"
        " 49792cf8 e00701a9 e23302a9 e00309aa 90020058 00023fd6 e00741a9 e23342a9"
        " 91010058 31120c8b 90010058 20023fd6 fd7bc3a8 c0035fd6",
        "fd7bbfa9 00023fd6 fd7bc1a8 c0035fd6",
    ),
}


@functools.cache
def _prepared() -> tuple[ctypes.PyDLL, "array.array[int]", int]:
    """Python's functions, the table, and the address of `evaluate`. A parent does this once."""
    api = ctypes.PyDLL(None)
    for name in ("PyInterpreterState_Get", "_PyInterpreterState_GetEvalFrameFunc", "mmap"):
        getattr(api, name).restype = ctypes.c_void_p
    table = array.array("Q", [0]) * _SLOTS
    evaluator, stub = map(bytes.fromhex, _MACHINE_CODE[platform.machine()])
    hold = ctypes.cast(api.Py_IncRef, ctypes.c_void_p).value or 0
    slots, stubs = table.buffer_info()[0], _PLACE + _EVALUATOR_BYTES
    words = array.array("Q", [_CODE_OFFSET, slots, _SLOTS - 1, stubs, 0, hold])
    code = (evaluator + bytes(words)).ljust(_EVALUATOR_BYTES, b"\0")
    code += stub.ljust(_STUB_BYTES, b"\0") * _SLOTS
    access = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    private = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    if api.mmap(ctypes.c_void_p(_PLACE), len(code), access, private, -1, None) != _PLACE:
        raise OSError("the place for the stubs of Python functions is taken")
    ctypes.memmove(_PLACE, code, len(code))
    return api, table, _PLACE + len(evaluator) + 4 * words.itemsize


class Stubs:
    """In place from now on, in every thread, until `remove`."""

    def __init__(self) -> None:
        api, self._table, evaluate = _prepared()
        self._api, self._interpreter = api, ctypes.c_void_p(api.PyInterpreterState_Get())
        self._usual = api._PyInterpreterState_GetEvalFrameFunc(self._interpreter)
        ctypes.c_void_p.from_address(evaluate).value = self._usual
        api._PyInterpreterState_SetEvalFrameFunc(self._interpreter, ctypes.c_void_p(_PLACE))

    def remove(self) -> Message:
        """The address of the evaluator, and that of each stub with its function."""
        usual = ctypes.c_void_p(self._usual)
        self._api._PyInterpreterState_SetEvalFrameFunc(self._interpreter, usual)
        return {
            "evaluator": _PLACE,
            "stubs": [
                (
                    _PLACE + _EVALUATOR_BYTES + slot * _STUB_BYTES,
                    describe(ctypes.cast(self._table[slot], ctypes.py_object).value),
                )
                for slot in self._taken()
            ],
        }

    def _taken(self) -> Iterator[int]:
        """By blocks, since under Valgrind a look at each slot takes longer than a small case."""
        table = memoryview(self._table)
        for start in range(0, _SLOTS, _BLOCK):
            if (block := table[start : start + _BLOCK]).tobytes() != _NONE_TAKEN:
                yield from itertools.compress(range(start, start + _BLOCK), block)
