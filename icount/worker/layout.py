"""Moves what is loaded and allocated from now on to addresses that a seed decides.

It stands in for address randomisation, which cannot give two processes the same layout.
"""

import ctypes
import mmap
import random

_MAPPING_PAGES = 1 << 18  # a gigabyte of addresses, and no memory
_HEAP_PAGES = 1 << 13  # as far as Linux moves the heap
_POOL_BYTES = 1 << 15  # the span of the type cache's index, and two of pymalloc's pools
_SMALL_SIZES = range(16, 513, 16)


def shuffle(seed: str) -> None:
    draw = random.Random(seed).randrange
    libc = ctypes.CDLL(None)
    allocate = ctypes.pythonapi.PyObject_Malloc
    pages = mmap.PAGESIZE * draw(1, _MAPPING_PAGES)
    libc.mmap(None, ctypes.c_size_t(pages), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, None)
    libc.sbrk(ctypes.c_ssize_t(mmap.PAGESIZE * draw(_HEAP_PAGES)))
    libc.malloc(ctypes.c_size_t(draw(_POOL_BYTES)))
    for size in _SMALL_SIZES:
        for _ in range(draw(_POOL_BYTES // size)):
            allocate(ctypes.c_size_t(size))
