"""Runs the user's code once, and notes each operator that it calls, as an operator log would."""

import builtins
import gc
import importlib
import linecache
import os
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import devices, replay
from .channel import Channel, Message

# Bookkeeping, not work. Autograd calls `detach` only because a mode is watching.
_IGNORED = ("profiler.", "prim.", "aten.detach.", "aten.sym_", "aten.is_", "aten.lift_fresh.")
_INDEX_TYPES = (torch.int32, torch.int64)
_LARGEST_VALUE = 2**31 - 1
# Their integer tensors are lengths, whose order and sum decide whether the call is valid.
_OF_LENGTHS = ("aten._pack_padded_sequence.", "aten.repeat_interleave.", "aten._ctc_loss")
_MOST_LENGTHS = 10_000
_OF_ZEROS = ("aten.nonzero", "aten.count_nonzero.")
_OF_INDICES = ("aten.index.", "aten.index_put", "aten._index_put_impl")


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[tuple[str, str], Message] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # else torch imports dynamo at the first call, which takes seconds

    def __torch_dispatch__(
        self, op: Any, kinds: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in kinds):
            return NotImplemented  # the subclass goes first, and its own calls come back here
        if not str(op).startswith(_IGNORED):
            self._note(op, args, kwargs or {})
        return op(*args, **(kwargs or {}))

    def _note(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        named = ", ".join(f"{name!r}: {_spelled(value)}" for name, value in kwargs.items())
        text = f"({_spelled(args)}, {{{named}}})"
        tensors = list(_tensors([args, list(kwargs.values())]))
        aliases = [argument.alias_info for argument in op._schema.arguments]
        call = self.calls.setdefault(
            (str(op), text),
            {
                "op": str(op),
                "args": text,
                "times": 0,
                "obstacle": next(filter(None, map(_obstacle, tensors)), None),
                "written": [at for at, alias in enumerate(aliases) if alias and alias.is_write],
                "values": [None] * len(tensors),
            },
        )
        call["times"] += 1
        # What is viewed or written to may be uninitialised, and would differ at each capture.
        unread = [arg for arg, alias in zip(args, aliases, strict=False) if alias]
        for at, tensor in enumerate(tensors):
            if not any(tensor is other for other in _tensors([unread, kwargs.get("out")])):
                call["values"][at] = _values(str(op), tensor, call["values"][at])


def record(request: Message, channel: Channel) -> Message:
    gc.enable()
    devices.release()
    script, stmt = request["script"], request["stmt"]
    os.chdir(request["folder"])
    folders = [os.path.dirname(os.path.realpath(script))] if script else []
    folders += [os.getcwd()] if stmt else []
    sys.path[:0] = folders
    sys.argv[:] = [script or "-c", *request["arguments"]]
    try:
        steps = _compiled(script, request["setup"], stmt)
    except SyntaxError as error:
        return {"syntax": f"{error.filename}:{error.lineno}: {error.msg}"}
    # Before a statement, a script is a library: its `if __name__ == "__main__"` must not run.
    module = types.ModuleType("__icount_script__" if stmt else "__main__")
    sys.modules[module.__name__] = module
    vars(module).update(torch=torch, __builtins__=vars(builtins), __file__=script)
    for name in request["imports"]:
        importlib.import_module(name)
    random.seed(0)
    torch.manual_seed(0)
    for code in steps[:-1]:
        exec(code, vars(module))
    with _Recorder() as recorder:
        _until_exit(lambda: exec(steps[-1], vars(module)))
    tops = (sys.modules[name.partition(".")[0]] for name in request["imports"])
    homes = {_home(top) for top in tops}
    path = [folder for folder in dict.fromkeys(folders) if folder in homes]
    return {"calls": list(recorder.calls.values()), "path": path}


def attempt(request: Message, channel: Channel) -> Message:
    """Runs a generated case once."""
    devices.release()
    sys.path[:0] = [folder for folder in request["path"] if folder not in sys.path]
    scope = dict(vars(replay))
    try:
        for name in request["imports"]:
            importlib.import_module(name)
        torch.manual_seed(0)
        for source in request["code"]:
            exec(source, scope)
    except Exception as error:
        return {"fault": f"{type(error).__name__}: {error}".splitlines()[0]}
    return {"fault": None}


def _compiled(script: str | None, setup: str | None, stmt: str | None) -> list[types.CodeType]:
    steps = []
    if script:
        with open(script, "rb") as file:
            steps.append(compile(file.read(), script, "exec"))
    for name, source in (("--setup", setup), ("--stmt", stmt)):
        if source:
            linecache.cache[name] = (len(source), None, source.splitlines(True), name)
            steps.append(compile(source, name, "exec"))
    return steps


def _until_exit(run: Callable[[], object]) -> None:
    try:
        run()
    except SystemExit as ending:
        if ending.code:
            raise


def _home(module: types.ModuleType) -> str:
    """The folder on `sys.path` where it was found."""
    return os.path.dirname(
        next(iter(getattr(module, "__path__", [])), None) or module.__file__ or ""
    )


def _tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors(item)


def _obstacle(tensor: Any) -> str | None:
    for kind in ("nested", "quantized", "mkldnn", "meta"):
        if getattr(tensor, f"is_{kind}"):
            return f"{kind} tensors cannot be rebuilt from their sizes"
    return None


def _values(op: str, tensor: Any, so_far: Message | None) -> Message | None:
    """Keywords for `T`, from the first of equal calls. Only `trues` is a sum over them all."""
    if tensor.layout != torch.strided or _obstacle(tensor) or not tensor.numel():
        return None
    mask = tensor.dtype == torch.bool or (
        tensor.dtype == torch.uint8 and op.startswith(_OF_INDICES)
    )
    if mask or op.startswith(_OF_ZEROS):
        return {"trues": int(tensor.count_nonzero()) + (so_far["trues"] if so_far else 0)}
    if so_far or tensor.dtype not in _INDEX_TYPES:
        return so_far
    if op.startswith(_OF_LENGTHS) and tensor.numel() <= _MOST_LENGTHS:
        return {"exactly": tensor.flatten().tolist()}
    low, high = int(tensor.min()), int(tensor.max())
    return {"low": low, "high": high + 1} if max(-low, high) < _LARGEST_VALUE else None


def _spelled(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return "Tensor" if _obstacle(value) else _tensor(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, torch.device):
        return repr(value.type)
    if isinstance(value, torch.Generator):
        return "None"
    plain = (int, float, complex, str, torch.dtype, torch.layout, torch.memory_format)
    return repr(value) if value is None or isinstance(value, plain) else type(value).__name__


def _tensor(tensor: Any) -> str:
    start = f"T({list(tensor.shape)}, {tensor.dtype}"
    if tensor.layout != torch.strided:
        coalesced = not tensor.is_sparse or tensor.is_coalesced()
        return f"S{start}, {tensor.layout}, {coalesced}, {tensor._nnz()}, {tensor.dense_dim()})"
    return f"{start})" if tensor.is_contiguous() else f"{start}, stride={tensor.stride()})"
