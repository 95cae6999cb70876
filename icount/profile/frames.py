"""The functions that stand for an operator or a layer around operators, and their names.

Callgrind keeps each call of these apart by its chain of callers, which makes their costs exact.
"""

import re
from functools import lru_cache

PYTHON = "(python)"
BINDINGS = "(bindings)"

PATTERNS = (
    "at::_ops::*",
    "torch::autograd::*::apply(*",
    "torch::autograd::THPVariable_*",
    "_object* torch::autograd::TypeError_to_NotImplemented_*",
    "THPVariable_*",
    "THPEngine_run_backward*",
    "THPFunction_apply*",
    "torch::jit::_get_operation_for_overload_or_packet*",
    "torch::jit::InterpreterState::run*",
    "start_thread*",
)
"""In Callgrind's pattern syntax."""
