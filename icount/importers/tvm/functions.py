"""Reads one function: its signature, what it allocates, and what it calls."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

from icount.importers.tvm.model import (
    Call,
    Function,
    Size,
    Value,
    argument,
    arguments,
    dotted,
    in_order,
    last_name,
    string,
)

Constants = Mapping[str, ast.expr]
"""Names that the file gives to plain numbers, shapes and dtypes, as in `M = 128`."""

DTYPE = re.compile(r"bool|(u?int|b?float)\d+\w*")

Kind = Literal["prim_func", "relax"]
CallKind = Literal["kernel", "function", "operator", "external"]

_RELAX = ("R.", "Rx.", "relax.")
_ALLOCATING = {"alloc_buffer", "sblock_alloc_buffer", "allocate"}
_KERNEL_CALLS = {"call_tir", "call_tir_inplace", "call_tir_with_grad", "call_tir_dyn"}
_PACKED_CALLS = {"call_packed", "call_pure_packed", "call_dps_packed", "call_inplace_packed"}
# Relax's own notation, which computes nothing. Its types begin with a capital.
_NOTATION = {"const", "dataflow", "dtype", "func_attr", "func_name", "function", "match_cast"}
_DECLARING = {"func_attr", "reads", "writes", "where", "block_attr", "sblock_attr"}


def value_of(name: str, annotation: ast.expr | None, constants: Constants) -> Value:
    if annotation is None:
        return Value(name, "other")
    kind = last_name(annotation)
    if kind == "Buffer":
        return buffer_of(name, annotation, 0, constants)
    if kind == "Tensor":
        shape, dtype = argument(annotation, 0, "shape"), argument(annotation, 1, "dtype")
        if only_dtype := DTYPE.fullmatch(string(shape) or ""):
            return Value(name, "tensor", None, only_dtype[0])
        return Value(name, "tensor", _shape(shape, constants), _dtype(dtype, constants))
    if kind == "Shape":
        return Value(name, "shape", _shape(argument(annotation, 0, "values"), constants))
    if kind == "Tuple":
        fields = (
            value_of(f"{name}[{place}]", member, constants)
            for place, member in enumerate(arguments(annotation))
        )
        return Value(name, "tuple", fields=tuple(fields))
    dtype_name = string(argument(annotation, 0, "dtype")) if kind == "Prim" else kind
    if dtype_name and DTYPE.fullmatch(dtype_name):
        return Value(name, "scalar", dtype=dtype_name)
    return Value(name, "other", annotation=ast.unparse(annotation))


def buffer_of(name: str, call: ast.expr, first: int, constants: Constants) -> Value:
    """From a call whose shape is at position `first`, and whose dtype is the next."""
    shape, dtype = argument(call, first, "shape"), argument(call, first + 1, "dtype")
    sizes = _shape(shape, constants)
    if sizes is None and shape is not None and ast.unparse(shape) != "None":
        sizes = (size_of(shape, constants),)
    return Value(name, "buffer", sizes, "float32" if dtype is None else _dtype(dtype, constants))


def size_of(node: ast.expr, constants: Constants) -> Size:
    if (text := string(node)) is not None:
        try:
            node = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            return ascii(text)
    plain = _ConstantInliner(constants).visit(copy.deepcopy(node))
    if isinstance(plain, ast.Constant) and type(plain.value) is int:
        return plain.value
    return ast.unparse(plain)


def _shape(node: ast.expr | None, constants: Constants) -> tuple[Size, ...] | None:
    if isinstance(node, ast.Call) and last_name(node) == "shape" and node.args:
        node = node.args[0]
    if isinstance(node, ast.Name):
        node = constants.get(node.id, node)
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(size_of(size, constants) for size in node.elts)
    return None


def _dtype(node: ast.expr | None, constants: Constants) -> str | None:
    if isinstance(node, ast.Name):
        node = constants.get(node.id, node)
    name = string(node) or (last_name(node) if isinstance(node, ast.Attribute) else "")
    return name if name.isidentifier() and name != "void" else None


class _ConstantInliner(ast.NodeTransformer):
    """`n * T.int64(2)` becomes `n * 2`."""

    def __init__(self, constants: Constants) -> None:
        self.constants = constants

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.constants.get(node.id, node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_cast = re.fullmatch(r"u?int\d+", last_name(node)) and len(node.args) == 1
        return node.args[0] if is_cast else node


_NOTATION |= {"match_shape", "output", "prim_value", "shape", "str", "tuple"}


def kind_of(node: ast.FunctionDef) -> Kind | None:
    for name in map(dotted, node.decorator_list):
        if name.rpartition(".")[2] == "prim_func":
            return "prim_func"
        if name.endswith(".function") and name.split(".")[-2] + "." in _RELAX:
            return "relax"
    return None


def read_function(
    node: ast.FunctionDef, kinds: Mapping[str, Kind], constants: Constants
) -> Function:
    """`kinds` holds every function of the module."""
    nodes = [inner for statement in node.body for inner in in_order(statement)]
    assigned = [
        (inner.targets[0].id, inner.value)
        for inner in nodes
        if isinstance(inner, ast.Assign) and isinstance(inner.targets[0], ast.Name)
    ]
    local = {name for name, _ in assigned} | {word.arg for word in node.args.args}
    constants = {name: value for name, value in constants.items() if name not in local}
    matched = {
        dotted(call.args[0]): buffer_of(name, call, 1, constants)
        for name, call in assigned
        if isinstance(call, ast.Call) and last_name(call) == "match_buffer" and call.args
    }
    stored = {
        dotted(inner)
        for inner in nodes
        if isinstance(inner, ast.Subscript) and isinstance(inner.ctx, ast.Store)
    }
    parameters = []
    for word in node.args.args:
        value = value_of(word.arg, word.annotation, constants)
        value = matched.get(word.arg, value) if value.kind == "other" else value
        parameters.append(replace(value, written=value.name in stored))
    allocations = [
        replace(buffer_of(name, call, 0, constants), written=name in stored)
        for name, call in assigned
        if last_name(call) in _ALLOCATING
    ]
    calls = Counter(_calls(nodes, kinds))
    branches = (inner for inner in nodes if isinstance(inner, ast.If))
    in_branch = set(_calls([inner for top in branches for inner in in_order(top)], kinds))
    return Function(
        name=node.name,
        kind=kinds[node.name],
        line=node.lineno,
        parameters=tuple(parameters),
        allocations=tuple(allocations),
        result=_result(node.returns, constants),
        calls=tuple(Call(*callee, count, callee in in_branch) for callee, count in calls.items()),
        node=node,
    )


def is_unfinished(function: Function) -> bool:
    """Valid Python, but it stops before its `return`, or before a block computes anything."""
    last = function.node.body[-1]
    if function.kind == "relax":
        return not isinstance(last, ast.Return) or last.value is None
    while isinstance(last, ast.For | ast.With | ast.If | ast.While):
        if isinstance(last, ast.With) and last_name(last.items[0].context_expr) == "init":
            return True
        last = (getattr(last, "orelse", None) or last.body)[-1]
    if isinstance(last, ast.Expr):
        return not isinstance(last.value, ast.Call) or last_name(last.value) in _DECLARING
    if isinstance(last, ast.Assign):
        return not isinstance(last.targets[0], ast.Subscript)
    return False


def _result(annotation: ast.expr | None, constants: Constants) -> Value | None:
    if annotation is None or ast.unparse(annotation) == "None":
        return None
    return value_of("result", annotation, constants)


def _calls(nodes: list[ast.AST], kinds: Mapping[str, Kind]) -> Iterator[tuple[str, CallKind]]:
    for node in nodes:
        if not isinstance(node, ast.Call):
            continue
        path, name = dotted(node), last_name(node)
        if path.startswith(_RELAX):
            callee = argument(node, 0, "func")
            target = string(callee) or (last_name(callee) if callee else "")
            if name in _KERNEL_CALLS:
                # Old dumps reach packed functions through `call_tir` too, by a quoted name.
                yield target, "external" if string(callee) and target not in kinds else "kernel"
            elif name in _PACKED_CALLS:
                yield target, "external"
            elif name not in _NOTATION and not name[0].isupper():
                yield path.partition(".")[2].removeprefix("op."), "operator"
        elif name in kinds and not path.startswith(("T.", "tir.", "tirx.", "Tx.")):
            yield name, "kernel" if kinds[name] == "prim_func" else "function"
        elif path.startswith("cls."):
            yield name, "function"
