"""What can be seen, without TVM, to stop it from building a module or a function for the CPU."""

import ast
from collections.abc import Container

from icount.errors import InputError
from icount.tvm.model import Function, Module
from icount.tvm.syntax import dotted, in_order, last_name

OLDEST_TVM = "0.27"
"""As in the `tvm` extra. Each sign of an old dialect below is one that its parser refuses."""

_ON_A_GPU = {"thread_binding", "launch_thread", "env_thread", "cta_id", "thread_id"}


def check_buildable(module: Module) -> None:
    if module.cut:
        raise InputError(
            f"{module.source}:{module.cut.line}: {module.cut}, so TVM cannot build it. "
            "Save the whole module"
        )
    for function in module.functions:
        for node in in_order(function.node):
            if isinstance(node, ast.Call | ast.Subscript) and (sign := _old_dialect(node)):
                raise InputError(
                    f"{module.source}:{node.lineno}: TVM {OLDEST_TVM} and later cannot build this "
                    f"module, since {sign} belongs to an older dialect. Print it again with the "
                    f"TVM that will run it. `icount explain {module.source}` lists it as it is"
                )


def obstacle(function: Function, defined: Container[str]) -> str | None:
    """What stops this function alone, and those that call it."""
    for call in function.calls:
        if call.kind in ("kernel", "function") and call.name not in defined:
            return f"{function.name} calls {call.name}, which the file does not define"
    for node in in_order(function.node):
        if isinstance(node, ast.Call) and last_name(node) in _ON_A_GPU:
            return f"{function.name} is scheduled for a GPU ({dotted(node)}, line {node.lineno})"
    return None


def _old_dialect(node: ast.Call | ast.Subscript) -> str | None:
    name = dotted(node)
    if name in ("T.block", "tir.block", "Tensor"):
        return f"`{name}`"
    if isinstance(node, ast.Subscript):
        return "`meta[...]`" if name == "meta" else None
    if last_name(node).startswith("call_") and any(w.arg == "out_sinfo" for w in node.keywords):
        return "`out_sinfo`"
    return None
