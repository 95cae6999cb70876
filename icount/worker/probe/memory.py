"""The memory of this process as malloc, Python and the kernel each see it. None sees all of it."""

import contextlib
import ctypes
import gc
import os
import re
import sys
import tracemalloc
from collections.abc import Callable
from typing import NamedTuple

_libc = ctypes.CDLL(None)
_libc.malloc.argtypes, _libc.malloc.restype = [ctypes.c_size_t], ctypes.c_void_p
_libc.free.argtypes = [ctypes.c_void_p]

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # of mallopt(3)
_NEVER = 2**31 - 1
_LARGEST_REUSED = 32 << 20  # glibc's own threshold adapts up to here, and no further
_PR_SET_THP_DISABLE = 41
_PAGE = 4096
_USUAL_BLOCK = 64  # bytes in a small object; much larger ones show in the resident size


class _Heap(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_size_t if hasattr(_libc, "mallinfo2") else ctypes.c_uint)
        for name in "arena holes _1 _2 mapped _3 _4 used free _5".split()  # noqa: SIM905
    ]


_heap = getattr(_libc, "mallinfo2", None) or _libc.mallinfo
_heap.restype = _Heap


class Held(NamedTuple):
    allocated: int
    resident: int
    """Also sees a library's own mappings and allocators, but only roughly."""


def reuse_all_that_glibc_can() -> None:
    """Whether glibc gives memory back depends on the heap's layout, and would move page faults."""
    _libc.mallopt(_MMAP_THRESHOLD, _LARGEST_REUSED)
    _libc.mallopt(_TRIM_THRESHOLD, _NEVER)
    _libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)


def held() -> Held:
    gc.collect()
    # The type cache keeps the last few thousand names that were looked up.
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    large = on_the_heap()
    return Held(large + _in_pythons_pools(), _status("RssAnon") + _status("RssShmem"))


def _in_pythons_pools() -> int:
    if "t" in sys.abiflags:  # a free-threaded build tells only the number of its blocks
        return _USUAL_BLOCK * sys.getallocatedblocks()
    return _printed(sys._debugmallocstats, rb"bytes in allocated blocks += +([\d,]+)")


def on_the_heap() -> int:
    heap = _heap()
    return int(heap.used + heap.mapped)


def traced_peak(call: Callable[[], object]) -> int:
    """Of Python's objects and NumPy's arrays."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def native_peak(call: Callable[[], object]) -> Held:
    """Of the blocks of a page or more, whoever allocates them.

    glibc records the most that it ever had mapped. So it is made to map every such block, and its
    record is equalled beforehand with memory that is never touched.
    """
    _map_every_block()
    ballast = _libc.malloc(max(_PAGE, most_mapped() - _heap().mapped))
    before = most_mapped()
    resident = None
    with contextlib.suppress(OSError), open("/proc/self/clear_refs", "wb", buffering=0) as marks:
        marks.write(b"5")  # forget the highest resident size
        resident = _status("VmRSS")
    files = _status("RssFile")
    call()
    rise = 0 if resident is None else _status("VmHWM") - resident - (_status("RssFile") - files)
    found = Held(most_mapped() - before, max(0, rise))
    _libc.free(ballast)
    return found


def _map_every_block() -> None:
    """malloc maps only what fits no free block, so those are taken up."""
    _libc.mallopt(_MMAP_THRESHOLD, _PAGE)
    _libc.mallopt(_TOP_PAD, 0)
    _libc.malloc_trim(0)
    size = max(_PAGE, 1 << _heap().free.bit_length())
    while size >= _PAGE:
        before = _heap().used
        block = _libc.malloc(size)
        if _heap().used < before + size:  # it was mapped, or this malloc is not glibc's
            _libc.free(block)
            size //= 2


def most_mapped() -> int:
    return _printed(_libc.malloc_stats, rb"max mmap bytes += +(\d+)")


def _printed(report: Callable[[], object], figure: bytes) -> int:
    """A figure that an allocator tells only by writing to standard error."""
    usual, capture = os.dup(2), _libc.memfd_create(b"report", 0)  # conda's `os` lacks it
    os.dup2(capture, 2)
    try:
        report()
        found = re.search(figure, os.pread(capture, os.fstat(capture).st_size, 0))
    finally:
        os.dup2(usual, 2)
        os.close(usual)
        os.close(capture)
    return int(found[1].replace(b",", b"")) if found else 0


def _status(field: str) -> int:
    descriptor = os.open("/proc/self/status", os.O_RDONLY)  # `open` would allocate a buffer
    found = re.search(rf"{field}:\s*(\d+) kB".encode(), os.read(descriptor, 3000))
    os.close(descriptor)
    return int(found[1]) << 10 if found else 0
