"""The layer of PyTorch that a function belongs to, told from its name."""

import re
from functools import lru_cache

from icount.profile.flow import Flow
from icount.profile.frames import readable
from icount.profile.profile import Profile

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
def component(symbol: str, library: str) -> str | None:
    name = readable(symbol, library)
    by_name = (found for found, pattern in _PATTERNS if pattern.match(name))
    by_library = (found for found, pattern in _LIBRARIES if pattern.match(library))
    return next(by_name, None) or next(by_library, None)


def cost_by_component(profile: Profile) -> dict[str, int]:
    """A helper counts towards the components that called it."""
    found = {symbol: component(symbol, profile.libraries[symbol]) for symbol in profile.functions}
    labels = {symbol: name for symbol, name in found.items() if name}
    costs = Flow(profile).by_nearest(labels, OTHER)
    if 0 < costs[OTHER] < len(COMPONENTS) and len(costs) > 1:  # only what rounding left over
        leftover = costs.pop(OTHER)
        costs[max(costs, key=costs.__getitem__)] += leftover
    return {name: costs[name] for name in COMPONENTS if costs.get(name)}
