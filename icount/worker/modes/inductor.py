"""Gets torch.compile ready in a parent, so that its cases share the loading."""

import hashlib
import importlib
import logging
import os
import platform
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import cache, devices
from ..channel import Channel, Message

_MARCH, _VECTOR_BITS = "haswell", 256
_MOST_RECOMPILES = 70  # dynamo gives up after 8, or after 64 in older versions
_usual: dict[str, object] = {}


def load(request: Message, channel: Channel) -> None:
    import torch

    os.environ.setdefault(
        "TORCHINDUCTOR_CACHE_DIR", str(cache.folder(request["cache"]) / "kernels")
    )
    config = _config("_inductor")
    config.compile_threads = 1  # a pool does not survive a fork
    # A graph from these caches runs other wrappers than a fresh one. Only kernels are kept.
    if hasattr(config, "fx_graph_cache"):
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
    for key, value in _usual.items():
        setattr(cpp, key, value)
    if request["counting"] and platform.machine() == "x86_64":
        target = {"march": _MARCH} if hasattr(cpp, "march") else {"cxx": (_aimed(cpp.cxx[-1]),)}
        for key, value in {"simdlen": _VECTOR_BITS, **target}.items():
            _usual[key] = getattr(cpp, key)
            setattr(cpp, key, value)


def _aimed(compiler: str) -> str:
    """For a torch that always passes `-march=native`, a compiler that overrides it.

    Inductor tells GCC from Clang by the name, and keeps kernels apart by the path.
    """
    script = f'#!/bin/sh\nexec {shlex.quote(compiler)} "$@" -march={_MARCH}\n'
    folder = f"{_MARCH}-{hashlib.sha256(os.fsencode(compiler)).hexdigest()[:8]}"
    path = Path(os.environ["TORCHINDUCTOR_CACHE_DIR"], folder, Path(compiler).name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_name(str(os.getpid()))).write_text(script)
        draft.chmod(0o700)
        draft.replace(path)
    return str(path)


def graphs() -> int:
    """How many graphs dynamo has compiled in this process."""
    return int(_dynamo().utils.counters["stats"]["unique_graphs"])


def has_run() -> bool:
    """Whether dynamo has been given a function in this process."""
    return "torch._dynamo" in sys.modules and bool(_dynamo().utils.counters["frames"])


def keeps_compiling(loop: Callable[[int], object]) -> bool:
    """Whether each call compiles afresh, as after a reset. Calls that recompile come to an end."""
    for _ in range(_MOST_RECOMPILES):
        before = graphs()
        loop(1)
        if graphs() == before:
            return False
        if not _dynamo().utils.guard_failures:
            break
    return True


class Fallbacks(logging.Handler):
    """Dynamo says only in its log that it has given up on a function, and runs it eagerly."""

    def __init__(self) -> None:
        super().__init__()
        self.first: str | None = None
        logging.getLogger("torch._dynamo.convert_frame").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if "hit config." in (text := record.getMessage()) and not self.first:
            self.first = text.partition("\nTo ")[0]


def _dynamo() -> Any:
    return sys.modules["torch"]._dynamo


def _config(package: str) -> Any:
    return importlib.import_module(f"torch.{package}.config")
