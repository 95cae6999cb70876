"""Copies the caller's variables for the workers. worker/suites/variables.py reads them.

A copy must cost what its original does, so it keeps what pickle alone would drop: strides, shared
memory, gradients and hooks.
"""

import contextlib
import ctypes
import dis
import functools
import hashlib
import io
import linecache
import marshal
import os
import subprocess
import sys
import tempfile
import types
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import cloudpickle

from icount.errors import InputError, MeasurementError
from icount.suite.case import Variables

_PROTOCOL = 4  # under the next, an array would live in a bytearray, and not in memory of its own
_PATH_LENGTH = 32  # the same in every process, so that it moves no count
_CACHED = type(functools.cache(len))
_NOT_PRELOADED = {"__main__", "cloudpickle", *sys.stdlib_module_names}


class _HasTensors(Exception):
    """Only torch.save keeps a storage shared between its views."""


class _Copy:
    """Writes values to a file, and notes what reading them will need."""

    def __init__(self) -> None:
        self.packages: set[str] = set()
        self.sources: dict[str, list[str]] = {}
        self.has_code = self.by_torch = False
        self._tensors: dict[int, Any] = {}
        self._undo = contextlib.ExitStack()

    def write(self, values: object, file: IO[bytes]) -> None:
        copy = self

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, value: object) -> Any:
                return copy._reduced(value) or super().reducer_override(value)

        with self._undo:
            try:
                Pickler(file, _PROTOCOL).dump((values, []))
            except _HasTensors:
                self.by_torch = True
                file.seek(0)
                file.truncate()
                module = types.SimpleNamespace(Pickler=Pickler, __name__="pickle")
                sys.modules["torch"].save((values, self), file, module, _PROTOCOL)

    def __reduce__(self) -> tuple[object, ...]:
        """Comes last in the file, when all tensors are known: what autograd holds for each."""
        return list, ([_autograd_state(t) for t in self._tensors.values() if t.requires_grad],)

    def _reduced(self, value: Any) -> tuple[object, ...] | None:
        kind = type(value)
        if kind is types.CodeType:
            self.has_code = True
            if not os.path.isfile(file := value.co_filename) and (
                lines := linecache.getlines(file)
            ):
                self.sources[cell_name(file)] = lines
            return marshal.loads, (marshal.dumps(_renamed(value)),)
        if issubclass(kind, types.ModuleType):
            self._note(value.__name__)
        elif issubclass(kind, (type, types.FunctionType, types.BuiltinFunctionType, _CACHED)):
            self._note(value.__module__ or "__main__")
        if kind is _CACHED and (value.__module__ == "__main__" or "<" in value.__qualname__):
            return functools.lru_cache(**value.cache_parameters()), (value.__wrapped__,)
        if issubclass(kind, getattr(sys.modules.get("torch"), "Tensor", ())):
            if not self.by_torch:
                raise _HasTensors
            self._tensors[id(value)] = value
        if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
            return _as_view(value)
        return None

    def _note(self, name: str) -> None:
        top = name.partition(".")[0]
        if top in _NOT_PRELOADED or top in self.packages or name not in sys.modules:
            return
        if top in sys.modules and any(_finds(finder, top) for finder in sys.meta_path):
            self.packages.add(top)
        elif name not in cloudpickle.list_registry_pickle_by_value():
            # It was loaded from a file by its path, so no worker could import it.
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self._undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])


def _finds(finder: object, name: str) -> bool:
    return bool(hasattr(finder, "find_spec") and finder.find_spec(name, None))


def _autograd_state(tensor: Any) -> tuple[object, ...]:
    before, after = (
        list((getattr(tensor, name, None) or {}).values())
        for name in ("_backward_hooks", "_post_accumulate_grad_hooks")
    )
    return tensor, tensor.is_leaf, tensor.grad if tensor.is_leaf else None, before, after


def _as_view(array: Any) -> tuple[object, ...] | None:
    """pickle would make an array contiguous, and part it from the one that it views."""
    if array.dtype.hasobject or not array.size:
        return None
    base, start = array.base, array.ctypes.data
    if type(base) is type(array) and base.flags.forc and not base.dtype.hasobject:
        low = base.ctypes.data
    elif array.flags.forc:
        return None
    else:
        reaches = [step * (n - 1) for step, n in zip(array.strides, array.shape, strict=True)]
        low = start + sum(reach for reach in reaches if reach < 0)
        base = bytearray(ctypes.string_at(low, sum(map(abs, reaches)) + array.itemsize))
    return type(array), (array.shape, array.dtype, base, start - low, array.strides)


def cell_name(file: str) -> str:
    """`In[3]` for the made-up file of a notebook's cell. Any other name is left as it is."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    named = shell and getattr(shell.compile, "format_code_name", lambda _: None)(file)
    return str(named[1]) if named else file


def _renamed(code: types.CodeType) -> types.CodeType:
    inner = (_renamed(c) if isinstance(c, types.CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=cell_name(code.co_filename), co_consts=tuple(inner))


def used_by(function: object) -> dict[str, object]:
    """The globals, enclosed variables and defaults of a function that is sent as its code."""
    if not isinstance(function, types.FunctionType):
        return {}
    module = sys.modules.get(function.__module__)
    if function.__module__ != "__main__" and getattr(module, function.__name__, None) is function:
        return {}
    code, known = function.__code__, function.__globals__
    found = {name: known[name] for name in free_names(code) if name in known}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not yet assigned
            found[name] = cell.cell_contents
    parameters = reversed(code.co_varnames[: code.co_argcount])
    return found | dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))


def free_names(code: types.CodeType) -> list[str]:
    """The global names that it reads before it has assigned them."""
    read: list[str] = []
    assigned: set[str] = set()
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_NAME", "LOAD_GLOBAL") and step.argval not in assigned:
            read.append(step.argval)
        elif step.opname in ("STORE_NAME", "STORE_GLOBAL"):
            assigned.add(step.argval)
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            read += [name for name in free_names(inner) if name not in assigned]
    return list(dict.fromkeys(read))


def pack(values: Mapping[str, object], modules: list[str], place: str) -> Variables:
    """`modules` are imported before the values are read. `place` is for messages."""
    copy = _Copy()
    with contextlib.ExitStack() as stack:
        # It has no name, so not even a crash leaves it behind. Workers open it through /proc.
        file = stack.enter_context(tempfile.TemporaryFile())
        try:
            copy.write(dict(values), file)
            file.flush()
        except Exception as error:
            if not (fault := next(_faults(values, set()), None)):
                raise MeasurementError(f"{place}: cannot copy the variables: {error}") from error
            raise InputError(
                f"{place}: cannot copy {fault} to the process that measures. "
                "Create it there instead, with make_case(statement, setup)"
            ) from None
        file.seek(0)
        digest = hashlib.sha256()
        while block := file.read(1 << 20):
            digest.update(block)
        first, last = _added_folders()
        variables = Variables(
            file=f"/proc/{os.getpid()}/fd/{file.fileno()}".rjust(_PATH_LENGTH, "/"),
            digest=digest.hexdigest(),
            by_torch=copy.by_torch,
            python=sys.implementation.cache_tag if copy.has_code else None,
            cloudpickle=cloudpickle.__file__,
            folder=os.getcwd(),
            first_path=first,
            last_path=last,
            packages=tuple(sorted(name for name in copy.packages if not _lies_in(name, last))),
            modules=tuple(modules),
            sources=copy.sources,
        )
        weakref.finalize(variables, stack.pop_all().close)
    return variables


def _faults(values: Mapping[str, object], seen: set[int]) -> Iterator[str]:
    """Each variable that cannot be copied, and why. For a function, the variable that it uses."""
    for name, value in values.items():
        if id(value) in seen:
            continue
        seen.add(id(value))
        try:
            _Copy().write(value, io.BytesIO())
        except Exception as error:
            yield from _faults(used_by(value), seen)
            yield f"`{name}` ({type(error).__name__}: {' '.join(str(error).split())[:200]})"


def _lies_in(package: str, folders: tuple[str, ...]) -> bool:
    module = sys.modules[package]
    places = vars(module).get("__path__") or [vars(module).get("__file__") or ""]
    return any(os.path.dirname(place) in folders for place in places)


def _added_folders() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What this program has put in sys.path, before the installed packages and after them.

    The rest belongs to this build, and would take the place of another's.
    """
    usual = _usual_path(os.environ.get("PYTHONPATH"))
    folders = [os.path.abspath(folder) for folder in sys.path if isinstance(folder, str)]
    end = max((n for n, folder in enumerate(folders) if folder in usual), default=len(folders))
    first, last = (
        tuple(dict.fromkeys(f for f in part if f not in usual and Path(f).is_dir()))
        for part in (folders[:end], folders[end:])
    )
    return first, last


@functools.cache
def _usual_path(pythonpath: str | None) -> set[str]:
    """That of a fresh interpreter, while PYTHONPATH is this."""
    code = "import os, sys; os.write(1, b'\\0'.join(map(os.fsencode, ['', *sys.path])))"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).stdout
    return {os.path.abspath(folder) for folder in os.fsdecode(said).split("\0")[1:] if folder}
