"""Gets torch.compile ready in a parent, so that its cases share the loading."""

import importlib
import os
import platform
from typing import Any

import torch

from .. import cache, devices
from ..channel import Channel, Message

_FOR_VALGRIND = {"march": "haswell", "simdlen": 256}
_usual: dict[str, object] = {}


def load(request: Message, channel: Channel) -> None:
    os.environ.setdefault(
        "TORCHINDUCTOR_CACHE_DIR", str(cache.folder(request["cache"]) / "kernels")
    )
    config = _config("_inductor")
    config.compile_threads = 1  # a pool does not survive a fork
    # A graph from these caches runs other wrappers than a fresh one. Only kernels are kept.
    config.fx_graph_cache = False
    if hasattr(functorch := _config("_functorch"), "enable_autograd_cache"):
        functorch.enable_autograd_cache = False
    aim(request, channel)
    importlib.import_module("torch._inductor.compile_fx")
    if devices.available():  # dynamo would start the device, which no child could then use
        return
    torch.compile(lambda x: (x + 1).sum())(torch.ones(32))
    torch._dynamo.reset()
    torch._dynamo.utils.counters.clear()


def aim(request: Message, channel: Channel) -> None:
    """Build kernels for the CPU that Valgrind presents, or for the real one."""
    cpp = _config("_inductor").cpp
    for key, value in _FOR_VALGRIND.items() if platform.machine() == "x86_64" else ():
        if hasattr(cpp, key):
            usual = _usual.setdefault(key, getattr(cpp, key))
            setattr(cpp, key, value if request["counting"] else usual)


def graphs(request: Message, channel: Channel) -> Message:
    """How many graphs dynamo has compiled in this process."""
    return {"graphs": torch._dynamo.utils.counters["stats"]["unique_graphs"]}


def _config(package: str) -> Any:
    return importlib.import_module(f"torch.{package}.config")
