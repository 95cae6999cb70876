"""Small questions about a syntax tree, asked the same way of every dialect."""

import ast
from collections.abc import Iterator


def dotted(node: ast.expr) -> str:
    """`T.axis.remap` for that name, or for a call or subscript of it. Else empty."""
    if isinstance(node, ast.Call):
        node = node.func
    elif isinstance(node, ast.Subscript):
        node = node.value
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def last_name(node: ast.expr) -> str:
    """`Buffer`, whether it is written `T.Buffer(...)` or `tir.Buffer[...]`."""
    return dotted(node).rpartition(".")[2]


def arguments(node: ast.expr) -> list[ast.expr]:
    """What stands in the round brackets, or in the square ones of old dumps."""
    if isinstance(node, ast.Call):
        return node.args
    if isinstance(node, ast.Subscript):
        return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return []


def argument(node: ast.expr, position: int, name: str) -> ast.expr | None:
    named = [word.value for word in getattr(node, "keywords", ()) if word.arg == name]
    return next(iter(named + arguments(node)[position : position + 1]), None)


def members(node: ast.expr | None) -> list[ast.expr]:
    """Of a tuple or a list. Anything else is its own only member."""
    if isinstance(node, ast.Tuple | ast.List):
        return node.elts
    return [node] if node else []


def string(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def in_order(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but in the order of the text."""
    stack = [node]
    while stack:
        yield (current := stack.pop())
        stack += reversed(list(ast.iter_child_nodes(current)))
