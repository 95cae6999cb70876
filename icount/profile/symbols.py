"""What the name of a function says: its short form, and its layer of PyTorch."""

import re
from functools import lru_cache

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

OTHER = "other"
COMPONENTS = (
    "interpreter",
    "bindings",
    "dispatcher",
    "autograd",
    "TensorIterator",
    "kernels and BLAS",
    "allocator",
    OTHER,
)
"""From the outside in."""

# The first match wins. Helpers that every layer uses (std::, c10::, memcpy) match none.
_RULES = {
    "allocator": r"(__libc_|_int_|mi_)?(malloc|calloc|realloc|c?free|memalign)\b|posix_memalign"
    r"|aligned_alloc|mi_|operator (new|delete)|_?Py(Object|Mem)_(Raw)?(Malloc|Calloc|Realloc|Free)"
    r"|c10::(alloc_cpu|free_cpu|\w*Allocator)|at::(detail|native)::_?empty|mkl_serv_\w*(alloc|free)"
    r"|tvm::runtime::(memory|WorkspacePool)::|TVMBackend(Alloc|Free)Workspace",
    "bindings": r"(torch::autograd::)?(THP|TypeError_to_|dispatch_)|pybind11::"
    r"|torch::(PythonArg|Function(Parameter|Signature)|PyWarning|utils::|autograd::utils::)"
    r"|torch::jit::(_get_operation|invokeOperatorFromPython|toIValue|toPyObject)",
    "autograd": r"torch::autograd::|torch::ADInplaceOrView::",
    "dispatcher": r"at::_ops::|c10::(Dispatch|KernelFunction|OperatorHandle|BoxedKernel)"
    r"|c10::impl::(wrap_kernel|make_boxed|OperatorEntry|Boxed)|at::(\w+::)?wrapper_"
    r"|at::(RecordFunction|getStepCallbacks)|TVMFFIFunctionCall|TVMBackendParallel",
    "TensorIterator": r"at::(TensorIterator|OperandInfo|internal::(serial_for_each|get_data_ptrs))",
    "kernels and BLAS": r"at::(native|meta|cpu|vec|blas)::|at::structured_|(dnnl|ideep|fbgemm)::"
    r"|c10::function_ref<.*>::callback_fn|(mkl|dnnl|xnn|cblas|Sleef)_|vm[sd][A-Z]|[sdcz]gem[mv]_"
    r"|tvm::\w+( \(.*\))?$",
    "interpreter": r"_?Py[A-Z_]|torch::jit::InterpreterState",
}
_PATTERNS = [(name, re.compile(pattern)) for name, pattern in _RULES.items()]
_LIBRARIES = (
    ("interpreter", re.compile(r"(lib)?python\d")),
    ("kernels and BLAS", re.compile(r"lib(scipy_)?(openblas|mkl|dnnl|blis)")),
)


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


@lru_cache(maxsize=100_000)
def component(symbol: str, library: str) -> str | None:
    name = readable(symbol, library)
    by_name = (found for found, pattern in _PATTERNS if pattern.match(name))
    by_library = (found for found, pattern in _LIBRARIES if pattern.match(library))
    return next(by_name, None) or next(by_library, None)
