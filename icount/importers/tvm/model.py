"""What a TVMScript module declares, and the questions that are asked alike of every dialect."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Size = int | str
"""A number, or an expression of symbolic sizes such as `n * 2`."""


@dataclass(frozen=True)
class Value:
    """A parameter, a result, or a buffer that a kernel allocates."""

    name: str
    kind: Literal["buffer", "tensor", "scalar", "shape", "tuple", "other"]
    shape: tuple[Size, ...] | None = None
    """None where the file does not say. `()` is a single element."""
    dtype: str | None = None
    fields: tuple["Value", ...] = ()
    """The members of a tuple."""
    annotation: str = ""
    """The type as written, for a value of kind `other`."""
    written: bool = False
    """A buffer that its kernel stores into."""


@dataclass(frozen=True)
class Call:
    name: str
    kind: Literal["kernel", "function", "operator", "external"]
    """A `prim_func`, a Relax function, an operator such as `nn.relu`, or a packed function."""
    count: int
    """How many places in the caller's text make this call."""
    in_branch: bool = False
    """One of them is under an `if`."""


@dataclass(frozen=True)
class Function:
    name: str
    kind: Literal["prim_func", "relax"]
    line: int
    parameters: tuple[Value, ...]
    allocations: tuple[Value, ...]
    result: Value | None
    calls: tuple[Call, ...]
    """In the order of their first appearance."""
    node: ast.FunctionDef = field(compare=False, repr=False)


@dataclass(frozen=True)
class Cut:
    line: int
    """The last line of the file that holds anything."""
    inside: str | None
    """The function that is unfinished. It is among `functions` only if its signature is whole."""

    def __str__(self) -> str:
        return "the file is cut off here" + (f", inside {self.inside}" if self.inside else "")


@dataclass(frozen=True)
class Module:
    source: str
    name: str | None
    """Of the `ir_module` class. None for functions that stand alone."""
    functions: tuple[Function, ...]
    cut: Cut | None
    """Show it as `f"{source}:{cut.line}: {cut}"`."""
    tree: ast.Module = field(compare=False, repr=False)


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
