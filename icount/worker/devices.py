"""Seeds GPUs and waits for them. Keeps CUDA from starting in a parent, as no fork could use it."""

import ctypes
import os
import sys
from collections.abc import Iterator
from typing import Any

_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"
_SET_BY_USER = _CHECK in os.environ
_KINDS = {"cuda": ("cuda", "hip"), "xpu": ("xpu",)}
"""Modules of torch, and the keys of `torch.version` that show it to be built for them."""
_WITHOUT_STATISTICS = ("PYTORCH_NO_CUDA_MEMORY_CACHING", "PYTORCH_NO_HIP_MEMORY_CACHING")
_loaded: list[ctypes.CDLL] = []


def guard() -> None:
    """Make `torch.cuda.is_available()`, which imports call, ask NVML instead of CUDA."""
    os.environ.setdefault(_CHECK, "1")


def release() -> None:
    """For a case. Optimizers ask at every step, and NVML takes far longer to answer."""
    if not _SET_BY_USER:
        os.environ.pop(_CHECK, None)


def available() -> bool:
    return bool(__import__("torch").cuda.is_available())


def is_built() -> bool:
    """Whether this process has a library that could start a device."""
    return bool(_built() or _driver())


def seed() -> None:
    """torch draws a device's first seed at random. It puts this off until the device starts."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") != "":  # as while counting, whose heap it would stir
        for kind in _built():
            kind.manual_seed_all(0)


def in_use() -> bool:
    """Being started is not enough: dynamo starts CUDA even for work on the CPU."""
    if _started_by_others():
        return True
    if any(name in os.environ for name in _WITHOUT_STATISTICS):
        return any(_started())
    return any(kind.max_memory_allocated(index) for kind, index in _started())


def may_be_busy() -> bool:
    """Also with work that holds none of torch's memory."""
    return any(_started()) or bool(_started_by_others())


def synchronise() -> None:
    """Wait for all streams of every device. torch's own timer waits only for the current one."""
    for kind, index in _started():
        kind.synchronize(index)
    for device in _started_by_others():
        driver, context = _loaded[0], ctypes.c_void_p()
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
        driver.cuCtxPushCurrent_v2(context)
        error = driver.cuCtxSynchronize()
        driver.cuCtxPopCurrent_v2(ctypes.byref(context))
        driver.cuDevicePrimaryCtxRelease_v2(device)
        if error:
            raise RuntimeError(f"its work on GPU {device} failed with CUDA error {error}")


def _started_by_others() -> list[int]:
    """The GPUs on which C++, CuPy or the like has a context, and torch's Python does not know."""
    if _initialised() or not (driver := _driver()):
        return []
    count, flags, active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    driver.cuDeviceGetCount(ctypes.byref(count))  # it fails, and leaves 0, until CUDA is started
    state = driver.cuDevicePrimaryCtxGetState
    return [
        device
        for device in range(count.value)
        if state(device, ctypes.byref(flags), ctypes.byref(active)) == 0 and active.value
    ]


def _driver() -> ctypes.CDLL | None:
    """NVIDIA's, if something has loaded it."""
    if not _loaded:
        try:
            _loaded.append(ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD))
        except OSError:
            return None
    return _loaded[0]


def _started() -> Iterator[tuple[Any, int]]:
    """Without the GPUs that have no context: waiting for one would give it one."""
    torch: Any = sys.modules.get("torch")
    for kind in _initialised():
        for index in range(kind.device_count()):
            if kind is not torch.cuda or torch._C._cuda_hasPrimaryContext(index):
                yield kind, index


def _initialised() -> list[Any]:
    kinds = (getattr(sys.modules.get("torch"), name, None) for name in _KINDS)
    return [kind for kind in kinds if kind and kind.is_initialized()]


def _built() -> list[Any]:
    torch = sys.modules.get("torch")
    version = getattr(torch, "version", None)
    return [
        getattr(torch, name)
        for name, toolkits in _KINDS.items()
        if any(getattr(version, toolkit, None) for toolkit in toolkits)
    ]
