"""Reads types: `T.Buffer((1, n), "float32")`, `tir.Buffer[10, "int8"]`, `R.Tensor(...)`."""

import ast
import copy
import re
from collections.abc import Mapping

from icount.tvm.model import Size, Value
from icount.tvm.syntax import argument, arguments, last_name, string

Constants = Mapping[str, ast.expr]
"""Names that the file gives to plain numbers, shapes and dtypes, as in `M = 128`."""

DTYPE = re.compile(r"bool|(u?int|b?float)\d+\w*")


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
    plain = _Plain(constants).visit(copy.deepcopy(node))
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


class _Plain(ast.NodeTransformer):
    """`n * T.int64(2)` becomes `n * 2`."""

    def __init__(self, constants: Constants) -> None:
        self.constants = constants

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.constants.get(node.id, node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_cast = re.fullmatch(r"u?int\d+", last_name(node)) and len(node.args) == 1
        return node.args[0] if is_cast else node
