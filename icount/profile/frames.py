"""Short names for symbols, and the functions that stand for an operator or a layer around some."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

TVM_KERNEL = re.compile(r"__tvm_(?:(?P<entry>ffi)_|parallel_\d+_)(?P<name>\w+)")
"""A `prim_func`, or one of its parallel loops as worker/tvm_library.py names them."""

_TVM_BODY = re.compile(r"(\w+)_compute_[\d.]*")  # the entry only checks arguments
_ADDRESS = re.compile("0x[0-9a-fA-F]+")
_DECORATION = re.compile(
    r" ?\[clone [^\]]*\]|\[abi:\w+\]|\(anonymous namespace\)::|@@?[A-Z]+_[\w.]+$"
    r"|(?:\.(?:isra|constprop|part|cold|lto_priv|llvm|localalias|_omp_fn|__uniq)(?:\.\d+)?)+$"
    r"|::h[0-9a-f]{16}$"
)
_TOKEN = re.compile(
    r"\boperator ?(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?|(?:new|delete)(?:\[\])?|[a-z_][\w: ]*)"
    r"|->|[<>(){}]| |\w+|."
)
_CLOSER = {"<": ">", "(": ")", "{": "}"}
_SHORT_TEMPLATE = 24


@lru_cache(maxsize=100_000)
def readable(symbol: str, library: str) -> str:
    """Without return type, parameters, long template arguments, addresses or clone suffixes."""
    if _ADDRESS.fullmatch(symbol):
        # Outside any file lie the kernels that oneDNN generates.
        home = re.sub(r"(-[0-9a-f]{8})?\.(so|cpython-).*", "", library)
        return "(generated code)" if library == "???" else f"(unnamed code in {home})"
    if kernel := TVM_KERNEL.fullmatch(symbol):
        return f"tvm::{kernel['name']}{'' if kernel['entry'] else ' (parallel loop)'}"
    if library == "kernels.so" and (body := _TVM_BODY.fullmatch(symbol)):
        return f"tvm::{body[1]} (body)"
    name = _DECORATION.sub("", symbol)
    is_cpp = "(" in name[1:] and re.search(r"\)( const| volatile| &&?)*$", name)
    return (_simplified(name) or name) if is_cpp else name


def _simplified(name: str) -> str | None:
    """None where the brackets do not balance."""
    kept: list[str] = []
    inner: list[str] = []
    open_brackets: list[str] = []
    for token in _TOKEN.findall(name):
        if token in _CLOSER:
            open_brackets.append(_CLOSER[token])
        if not open_brackets:
            kept.append(token)
            continue
        inner.append(token)
        if token == open_brackets[-1]:
            open_brackets.pop()
        if not open_brackets:
            kept.append(_shortened("".join(inner)))
            inner.clear()
    if open_brackets:
        return None
    # A template function's return type ends at the last space outside any bracket or `operator`.
    marked = "".join("\0" if token == " " else token for token in kept)
    plain = re.sub(r"(?:\0const|\0volatile|\0&&?)+(?=::|$)|\0(?=<)", "", marked)
    return plain.rpartition("\0")[2]


def _shortened(bracketed: str) -> str:
    if bracketed.startswith("{"):
        return "{lambda}" if bracketed.startswith("{lambda") else bracketed
    if bracketed.startswith("("):
        return ""
    short = len(bracketed) <= _SHORT_TEMPLATE and "{" not in bracketed
    return bracketed.replace(" >", ">") if short else "<...>"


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
)
"""In Callgrind's pattern syntax."""

PYTHON = "(python)"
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
        self, symbols: Mapping[str, str], stubs: Mapping[int, str], ignored: Iterable[str] = ()
    ) -> None:
        """`symbols` maps `add_Tensor` to `aten::add`. For `stubs`, see worker/op_stubs.py."""
        self._symbols = symbols
        self._stubs = stubs
        self._frames: dict[str, _Frame | None] = dict.fromkeys(ignored)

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
            return _Frame("(worker threads)", outermost_only=True)
        return next((_Frame(name) for pattern, name in _LAYERS if pattern.match(function)), None)
