"""Python's clocks: the real ones, which a case cannot mock, and stand-ins that keep no time."""

import ctypes
import itertools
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
READERS = frozenset(map(id, (*_SECONDS, *_NANOSECONDS)))
_POINTER = ctypes.sizeof(ctypes.c_void_p)


def stand_still() -> None:
    """From now on each clock advances by a nanosecond a reading, under every name that it has."""
    step = ctypes.cast(ctypes.pythonapi.PyIter_Next, ctypes.c_void_p).value
    for reader in (*_SECONDS, *_NANOSECONDS):
        ticks = itertools.count(reader(), 1e-9 if reader in _SECONDS else 1)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(ticks))
        # PyCFunctionObject.m_ml and m_self, then PyMethodDef.ml_meth
        fields = (ctypes.c_size_t * 2).from_address(id(reader) + object.__basicsize__)
        fields[1] = id(ticks)
        ctypes.c_void_p.from_address(fields[0] + _POINTER).value = step
