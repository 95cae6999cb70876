"""The functions that stand for an operator or a layer around some, and stacks of them."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from icount.profile.symbols import TVM_KERNEL

PATTERNS = (
    "at::_ops::*",
    "torch::autograd::*::apply(*",
    "torch::autograd::THPVariable_*",
    "_object* torch::autograd::TypeError_to_NotImplemented_*",
    "THPVariable_*",
    "THPEngine_run_backward*",
    "THPFunction_apply*",
    "torch::jit::_get_operation_for_overload_or_packet*",
    "torch::jit::InterpreterState*::run*",
    "icount::run(*",
    "start_thread*",
    "gomp_thread_start*",
    "*._omp_fn.*",
    "TVMFFIFunctionCall",
    "__tvm_ffi_*",
    "__tvm_parallel_*",
    "0x0000000c0*",  # worker/callgrind/python_stubs.py
)
"""The functions whose callers Callgrind must keep apart, in its pattern syntax."""

PYTHON = "(python)"
THREADS = "(worker threads)"
OUTSIDE = "(outside operators)"
"""The root of a profile that need not be of Python."""

Stack = tuple[str, ...]

_TORCH_OPS = "(torch.ops)"
_WHOLE = r"\((?!.*\)::)(?!.*\[clone \.cold).*"  # not a lambda inside it, nor a cold path of it
_OPERATOR = re.compile(rf"at::_ops::(\w+)::(call|redispatch){_WHOLE}")
_BACKWARD = re.compile(rf"torch::autograd::(?:generated::)?(\w+|CppNode<.*>)::apply{_WHOLE}")
_BOXED_CALL = re.compile(rf"torch::jit::_get_operation_for_overload_or_packet{_WHOLE}")
_THREAD = re.compile(r"start_thread|gomp_thread_start|.*\._omp_fn\.")
_LAYERS = (
    (
        re.compile(r"(_object\* )?(torch::autograd::)?(THPVariable_|TypeError_to_NotImplemented_)"),
        "(bindings)",
    ),
    (re.compile("THPEngine_run_backward"), "(autograd engine)"),
    (re.compile("THPFunction_apply"), "(autograd.Function)"),
    (re.compile(r"torch::jit::InterpreterState\w*::run"), "(TorchScript)"),
    (re.compile(r"icount::run\("), "(C++)"),
    (re.compile("TVMFFIFunctionCall"), "(TVM runtime)"),
)
# A symbol joins operator and overload with `_`. Without the build's own list, this splits them.
_LIKELY_OVERLOAD = re.compile(
    r"(?<=\w)_(?:(?:(?:dim|source|using|self|start)_)?[A-Z]\w*|(?:(?:dtype|grad|dim)_)?"
    r"(?:out|int|ints|dim|dims|dtype|device|layout|other|self|vec|correction|generator|step)"
    r"|grad_input|memory_format)$"
)


class _Frame(NamedTuple):
    name: str
    outermost_only: bool = False
    """Inside an operator, it is part of that operator."""


def is_operator(frame: str) -> bool:
    """Backward nodes count as operators. Layers are written in brackets."""
    return not frame.startswith("(")


class Namer:
    """Turns a chain of C++ functions into a stack of operators and layers."""

    def __init__(
        self,
        symbols: Mapping[str, str],
        stubs: Mapping[int, str],
        ignored: Iterable[str] = (),
        named: Iterable[tuple[int, str]] = (),
    ) -> None:
        """`symbols` maps `add_Tensor` to `aten::add`. For `stubs`, see op_stubs.py in the worker.

        The code at each address in `named` is a frame of that name.
        """
        self._symbols = symbols
        self._stubs = stubs
        self._frames: dict[str, _Frame | None] = dict.fromkeys(ignored)
        self._frames |= {f"{address:#018x}": _Frame(name) for address, name in named}

    def marks(self, function: str) -> bool:
        return self._frame(function) is not None

    def stack(self, chain: Iterable[str]) -> Stack:
        """`chain` lists functions from the outermost in."""
        stack: list[str] = []
        called, boxed = None, False
        for function in chain:
            frame = self._frames[function] if function in self._frames else self._frame(function)
            if frame is None:
                if self._stubs and function.startswith("0x"):
                    called = self.stub(function) or called
                continue
            name, inside_boxed, boxed = frame.name, boxed, frame.name == _TORCH_OPS
            if boxed and called:
                name, called = called, None
            elif boxed and inside_boxed:  # one overload of it calls the other
                continue
            if frame.outermost_only and stack and ("::" in stack[-1] or stack[-1] == name):
                continue
            if is_operator(name) or stack[-1:] != [name]:
                stack.append(name)
        return tuple(stack)

    def stub(self, function: str) -> str | None:
        address = re.fullmatch("0x([0-9a-fA-F]+)", function)
        return self._stubs.get(int(address[1], 16)) if address else None

    def _frame(self, function: str) -> _Frame | None:
        if function not in self._frames:
            self._frames[function] = self._classify(function)
        return self._frames[function]

    def _classify(self, function: str) -> _Frame | None:
        if found := _OPERATOR.fullmatch(function):
            name = self._symbols.get(found[1]) or f"aten::{_LIKELY_OVERLOAD.sub('', found[1])}"
            return _Frame(name, outermost_only=found[2] == "redispatch")
        if found := _BACKWARD.fullmatch(function):
            return _Frame(found[1].replace("::", "."))
        if _BOXED_CALL.fullmatch(function):
            return _Frame(_TORCH_OPS)
        if found := TVM_KERNEL.fullmatch(function):
            return _Frame(f"tvm::{found['name']}", outermost_only=found["entry"] is None)
        if _THREAD.match(function):
            return _Frame(THREADS, outermost_only=True)
        return next((_Frame(name) for pattern, name in _LAYERS if pattern.match(function)), None)
