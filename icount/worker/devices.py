"""Keeps CUDA from starting in a parent, since it does not survive a fork."""

import os
import sys

_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"
_SET_BY_USER = _CHECK in os.environ


def guard() -> None:
    """Make `torch.cuda.is_available()`, which imports call, ask NVML instead of CUDA."""
    os.environ.setdefault(_CHECK, "1")


def release() -> None:
    """For a case. Optimizers ask at every step, and NVML takes far longer to answer."""
    if not _SET_BY_USER:
        os.environ.pop(_CHECK, None)


def available() -> bool:
    return bool(__import__("torch").cuda.is_available())


def in_use() -> bool:
    """Being started is not enough: dynamo starts CUDA even for work on the CPU."""
    devices = (getattr(sys.modules.get("torch"), name, None) for name in ("cuda", "xpu"))
    return any(
        device.max_memory_allocated(index)
        for device in devices
        if device and device.is_initialized()
        for index in range(device.device_count())
    )
