"""`--dim n=64`: the values of symbolic sizes, and the shapes that follow from them."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from icount.errors import InputError
from icount.tvm.model import Size, Value
from icount.tvm.syntax import last_name

Dims = Mapping[str, int]

_LARGEST = 2**63 - 1
_OPERATIONS: dict[object, Callable[[int, int], int]] = {
    **dict.fromkeys((ast.Add, "Add"), operator.add),
    **dict.fromkeys((ast.Sub, "Sub"), operator.sub),
    **dict.fromkeys((ast.Mult, "Mul"), operator.mul),
    **dict.fromkeys((ast.FloorDiv, "floordiv", "FloorDiv"), operator.floordiv),
    **dict.fromkeys((ast.Mod, "floormod", "FloorMod"), operator.mod),
    "ceildiv": lambda a, b: -(-a // b),
    "min": min,
    "max": max,
}


class Unknown(Exception):
    """Why a function's inputs cannot be made."""


def parse_dims(texts: Iterable[str]) -> dict[str, int]:
    dims: dict[str, int] = {}
    for text in (part for given in texts for part in given.split(",")):
        found = re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,18})\s*", text)
        if not found:
            raise InputError(f"--dim '{text}' is not a name and a whole number: write it like n=64")
        if dims.setdefault(found[1], int(found[2])) != int(found[2]):
            raise InputError(f"--dim gives {found[1]} two values: import once for each")
    return dims


def symbols(values: Iterable[Value]) -> Iterator[str]:
    """What must be bound to make these. An integer parameter is a size too."""
    for value in values:
        yield from symbols(value.fields)
        if value.kind == "scalar" and "int" in (value.dtype or "") and value.name.isidentifier():
            yield value.name
        for size in value.shape or ():
            yield from _names(_tree(size))


def shape_of(value: Value, dims: Dims) -> list[int]:
    if value.shape is None:
        raise Unknown(f"the shape of {value.name} is not given")
    return [bound(size, value.name, dims) for size in value.shape]


def bound(size: Size, owner: str, dims: Dims) -> int:
    try:
        number = _evaluated(_tree(size), dims)
    except (KeyError, ZeroDivisionError):
        raise Unknown(f"the size {size} of {owner} cannot be worked out") from None
    if not 0 <= number <= _LARGEST:
        raise Unknown(f"the size {size} of {owner} comes to {number}")
    return number


def _tree(size: Size) -> ast.expr:
    try:
        return ast.parse(str(size), mode="eval").body
    except SyntaxError:  # such as `*batch`
        return ast.Constant(None)


def _names(node: ast.expr) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    for part in _operands(node):
        yield from _names(part)


def _operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    return node.args if isinstance(node, ast.Call) else []


def _evaluated(node: ast.expr, dims: Dims) -> int:
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return node.value
    if isinstance(node, ast.Name):
        return dims[node.id]
    if len(operands := _operands(node)) != 2:
        raise KeyError(node)
    operation = _OPERATIONS[type(node.op) if isinstance(node, ast.BinOp) else last_name(node)]
    return operation(*(_evaluated(part, dims) for part in operands))
