"""Callgrind's client requests, issued from a few bytes of machine code: no compiler, no ptrace."""

import ctypes
import mmap
import platform
from collections.abc import Callable
from functools import partial

# A function of one argument, the request block, around the no-op that valgrind.h documents.
_REQUEST = {
    # mov rax,rdi; xor edx,edx; rol rdi,{3,13,61,51}; xchg rbx,rbx; mov rax,rdx; ret
    "x86_64": "4889f8 31d2 48c1c703 48c1c70d 48c1c73d 48c1c733 4887db 4889d0 c3",
    # mov x4,x0; mov x3,#0; ror x12,x12,#{3,13,51,61}; orr x10,x10,x10; mov x0,x3; ret
    "aarch64": "e40300aa 030080d2 8c0dcc93 8c35cc93 8ccdcc93 8cf5cc93 4a010aaa e00303aa c0035fd6",
}
_CALLGRIND = ord("C") << 24 | ord("T") << 16
_MONITOR_COMMAND = 0x1202
_STATUS = ctypes.create_string_buffer(b"status internal")
_TOOL_BYTES, _PAGE_WORDS = 128 << 20, 512
_mappings: list[mmap.mmap] = []


def executable(code: bytes) -> int:
    """The address of `code`, which stays executable for the life of the process."""
    mapping = mmap.mmap(
        -1, len(code), mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    )
    mapping.write(code)
    _mappings.append(mapping)
    return ctypes.addressof(ctypes.c_char.from_buffer(mapping))


if platform.machine() not in _REQUEST:
    raise OSError(f"counts need x86_64 or aarch64, not {platform.machine()}: use --measure time")
_issue = ctypes.PYFUNCTYPE(None)(executable(bytes.fromhex(_REQUEST[platform.machine()])))


def _request(*words: int) -> Callable[[], None]:
    return partial(_issue, (ctypes.c_size_t * 6)(*words))


def _switch(request: Callable[[], None]) -> Callable[[], None]:
    """Callgrind learns which function it is in from the returns that follow the request.

    A plain call returns through a tail jump, which leaves the interpreter under a wrong name.
    """

    def switch() -> None:
        for _ in iter(request, None):
            pass

    return switch


dump = _request(_CALLGRIND)
zero = _request(_CALLGRIND + 1)
start_instrumentation = _switch(_request(_CALLGRIND + 4))
stop_instrumentation = _switch(_request(_CALLGRIND + 5))
log_status = _request(_MONITOR_COMMAND, ctypes.addressof(_STATUS))
"""Write each thread's count since the last dump to Valgrind's log: far cheaper than a dump."""


def find_counters() -> int:
    """Where Callgrind keeps its pointer to the running thread's counters, or 0.

    No request reads them quickly enough to do so at every line of Python, but Callgrind shares
    this address space. The pointer comes just before the flag that one request toggles.
    """
    with open("/proc/self/maps") as maps:
        rows = [line.split() for line in maps]
    writable = [range(*(int(end, 16) for end in r[0].split("-"))) for r in rows if "rw" in r[1]]
    tool = next(int(row[0].partition("-")[0], 16) for row in rows if "/callgrind-" in row[-1])
    toggle = _request(_CALLGRIND + 2)
    for region in (each for each in writable if tool <= each.start < tool + _TOOL_BYTES):
        views = []
        for _ in range(4):
            views.append(memoryview(ctypes.string_at(region.start, len(region))).cast("Q"))
            toggle()
        for page in range(0, len(views[0]), _PAGE_WORDS):
            if len({bytes(view[page : page + _PAGE_WORDS]) for view in views[:2]}) == 1:
                continue
            for word in range(page, page + _PAGE_WORDS):
                toggled = [view[word] for view in views] == [1, 0, 1, 0]
                if toggled and any(views[0][word - 1] in each for each in writable):
                    return region.start + 8 * (word - 1)
    return 0


def gauge(pointer: int, with_misses: bool) -> Callable[[], int]:
    """The calling thread's instructions so far, and from bit 64 on its further cycles."""
    address = ctypes.c_size_t.from_address(pointer).value
    counters = memoryview((ctypes.c_char * 88).from_address(address)).cast("B").cast("Q")
    if not with_misses:
        return partial(counters.__getitem__, 0)

    def read() -> int:
        # Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw Bc Bcm, weighed as in measure/counting/figures.py
        c = counters
        return c[0] + ((c[4] + c[7] + c[10] + 10 * (c[5] + c[8])) * 10 << 64)

    return read
