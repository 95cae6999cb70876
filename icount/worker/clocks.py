"""Python's clocks: the real ones, which a case cannot mock, and stand-ins that keep no time."""

import ctypes
import itertools
import math
import re
import time
from functools import partial

# Wrapped, since freezegun and its like replace the functions themselves in every module.
perf_counter = partial(time.perf_counter)
process_time = partial(time.process_time)
thread_time_ns = partial(time.thread_time_ns)
clock_gettime_ns = partial(time.clock_gettime_ns)
now = partial(time.time)
sleep = partial(time.sleep)
elapsed = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
"""Goes on after `stand_still`."""

_SECONDS = (time.time, time.monotonic, time.perf_counter)
_NANOSECONDS = (time.time_ns, time.monotonic_ns, time.perf_counter_ns)
_READER = re.compile(r"(time|monotonic|perf_counter|\w+_time|clock_gettime)(_ns)?|(utc)?now|today")
_POINTER = ctypes.sizeof(ctypes.c_void_p)


def is_reader(function: object) -> bool:
    """Whether this built-in function is one of `time` or `datetime` that tells the time."""
    owner = getattr(function, "__self__", None)
    known = owner is time or (isinstance(owner, type) and owner.__module__ == "datetime")
    return known and bool(_READER.fullmatch(getattr(function, "__name__", "")))


def stand_still() -> None:
    """From now on each clock advances by its least step a reading, under every name that it has."""
    step = ctypes.cast(ctypes.pythonapi.PyIter_Next, ctypes.c_void_p).value
    for reader in (*_SECONDS, *_NANOSECONDS):
        start = reader()
        ticks = itertools.count(start, max(1e-9, math.ulp(start)) if reader in _SECONDS else 1)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(ticks))
        # PyCFunctionObject.m_ml and m_self, then PyMethodDef.ml_meth
        fields = (ctypes.c_size_t * 2).from_address(id(reader) + object.__basicsize__)
        fields[1] = id(ticks)
        ctypes.c_void_p.from_address(fields[0] + _POINTER).value = step
