"""What the set-up of a TVM case calls. See docs/how-to/tvm.md.

Stored suites import these names, so they and their parameters must not change.
"""

import os
import platform
import sys
import types
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import tvm

from . import replay
from .tvm import library
from .tvm.source import Source

NOTES: dict[str, str] = {}
"""By code. The trial of a case hands them to its result."""


class Module:
    def __init__(self, file: str, *, x86: str = "x86-64-v3") -> None:
        """`file` is looked for like a Python module, and then beside the suite.

        `x86` is LLVM's name of the CPU to build for. Other architectures get their generic one.
        """
        places = (os.path.join(folder, file) for folder in [*sys.path, "."])
        path = next(filter(os.path.isfile, places), None)
        if path is None:
            raise FileNotFoundError(f"{file} is in no folder of the suite's `path`")
        self._source = Source(path)
        _list_as_loaded(path)
        cpu = {"mcpu": x86} if platform.machine() == "x86_64" else {}
        self._target = tvm.target.Target({"kind": "llvm", **cpu})

    def compile(self, name: str, metadata: Mapping[str, Mapping[int, Any]] | None = None) -> Any:
        """A `prim_func` or a Relax function. `metadata` stands in for omitted constants."""
        _size_the_pool()
        constants = {
            key: {index: tvm.relax.const(value) for index, value in values.items()}
            for key, values in (metadata or {}).items()
        }
        module = self._source.parse(name, constants)
        if self._source.doubts:
            NOTES["tvm_as_written"] = "; ".join(dict.fromkeys(self._source.doubts))
        built = library.load(module, self._target)
        if isinstance(module[name], tvm.relax.Function):
            self._machine = tvm.relax.VirtualMachine(built, tvm.cpu())
            return self._machine[name]
        return built[name]

    def note(self, *texts: str) -> None:
        """What the import had to assume."""
        NOTES["tvm_assumed"] = "; ".join(texts)


def tensor(shape: Sequence[int], dtype: str, low: float | None = None, high: float = 1) -> Any:
    """Values in [low, high): by default from -1 to 1, or 0 for integers, or half of them true."""
    made = replay.T(list(shape), getattr(torch, dtype), low=low, high=high)
    return tvm.runtime.from_dlpack(made)


def saved(*tensors: Any) -> replay.Saved:
    """Its `restore()` puts back the values that these have now."""
    return replay.Saved(*map(torch.from_dlpack, tensors))


def _list_as_loaded(path: str) -> None:
    """`--resume` and `--watch` follow the files of `sys.modules`, and this one is code too."""
    stand_in = types.ModuleType(f"<TVMScript {len(sys.modules)}>")
    stand_in.__file__ = os.path.abspath(path)
    sys.modules[stand_in.__name__] = stand_in


def _size_the_pool() -> None:
    """TVM reads these when a parallel loop first runs, which is always after the fork."""
    os.environ["TVM_NUM_THREADS"] = str(torch.get_num_threads())
    os.environ.setdefault("TVM_BIND_THREADS", "0")  # icount chooses the cores
    if os.environ.get("OMP_WAIT_POLICY") == "passive":  # as it is for counts
        os.environ.setdefault("TVM_THREAD_POOL_SPIN_COUNT", "0")
