"""How a kernel uses its buffers, which decides the values that they may hold."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from icount.importers.tvm.functions import DTYPE
from icount.importers.tvm.model import Function, arguments, dotted, in_order, last_name

_POSITIVE_ONLY = {"sqrt", "rsqrt", "log", "log2", "log10", "pow", "power"}
_DIVISIONS = {"Div", "Mod", "floordiv", "floormod", "truncdiv", "truncmod", "FloorDiv", "FloorMod"}
_REGIONS = ("reads", "writes")


@dataclass
class Accesses:
    indexes: dict[str, list[tuple[str, int]]] = field(default_factory=dict)
    """The buffers, and their axes, that a buffer's elements index as they are."""
    steering: set[str] = field(default_factory=set)
    """Their elements reach an index or a loop's bounds in some other way."""
    dividing: set[str] = field(default_factory=set)
    updated: set[str] = field(default_factory=set)
    """Read before they are written, so that a second call would see other values."""
    needs_positive: bool = False


def accesses_of(kernel: Function) -> Accesses:
    found, nodes = Accesses(), list(_computing(kernel.node))
    buffers = {value.name for value in kernel.parameters if value.kind == "buffer"}
    flows: dict[str, set[str]] = {}
    copies: dict[str, list[ast.expr]] = {}
    for target, value in _assignments(nodes):
        for name in map(dotted, target.elts if isinstance(target, ast.Tuple) else [target]):
            flows.setdefault(name, set()).update(_mentioned(value))
            copies.setdefault(name, []).append(value)
    steering: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Subscript):
            for axis, index in enumerate(map(_uncast, arguments(node))):
                if isinstance(index, ast.Name) and len(copies.get(index.id, ())) == 1:
                    index = _uncast(copies[index.id][0])
                if isinstance(index, ast.Subscript) and dotted(index) in buffers:
                    found.indexes.setdefault(dotted(index), []).append((dotted(node), axis))
                else:
                    steering |= _mentioned(index)
        elif isinstance(node, ast.For | ast.While):
            steering |= _mentioned(node.iter if isinstance(node, ast.For) else node.test)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod):
            found.dividing |= _mentioned(node.right)
        elif isinstance(node, ast.Call):
            found.needs_positive |= last_name(node) in _POSITIVE_ONLY
            if last_name(node) in _DIVISIONS and node.args:
                found.dividing |= _mentioned(node.args[-1])
    found.steering = _sources(steering, flows) & buffers
    found.dividing = _sources(found.dividing, flows) & buffers
    found.updated = _updated(kernel, nodes) & buffers
    return found


def needs_positive(operator: str) -> bool:
    return operator in _POSITIVE_ONLY or operator == "nn.batch_norm"


def _computing(function: ast.FunctionDef) -> Iterator[ast.AST]:
    """Its nodes in order, but for the declarations of what each block reads and writes."""
    stack: list[ast.AST] = list(reversed(function.body))
    while stack:
        node = stack.pop()
        if not (isinstance(node, ast.Call) and last_name(node) in _REGIONS):
            yield node
            # An assignment's value comes before its target.
            children = list(ast.iter_child_nodes(node))
            stack += children if isinstance(node, ast.Assign) else reversed(children)


def _assignments(nodes: list[ast.AST]) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in nodes:
        if isinstance(node, ast.Assign):
            yield from ((target, node.value) for target in node.targets)
        elif isinstance(node, ast.AnnAssign | ast.AugAssign) and node.value:
            yield node.target, node.value


def _mentioned(node: ast.AST) -> set[str]:
    """The variables and buffers whose values make up this one. An index is not among them."""
    if isinstance(node, ast.Name | ast.Subscript):
        return {dotted(node)}
    return {name for child in ast.iter_child_nodes(node) for name in _mentioned(child)}


def _sources(names: set[str], flows: dict[str, set[str]]) -> set[str]:
    found, pending = set(names), list(names)
    while pending:
        new = flows.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def _uncast(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Call) and node.args:
        if last_name(node) == "Cast" or DTYPE.fullmatch(last_name(node)):
            node = node.args[-1]
        elif last_name(node) == "cast":
            node = node.args[0]
        else:
            break
    return node


def _updated(kernel: Function, nodes: list[ast.AST]) -> set[str]:
    """A reduction first stores its start value, so what its output held does not matter."""
    stores: dict[str, list[list[object]]] = {}
    read_first = set()
    for node in nodes:
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Subscript):
            node, loads = node.target, True
        elif isinstance(node, ast.Subscript):
            loads = isinstance(node.ctx, ast.Load)
        else:
            continue
        name = dotted(node)
        fixed = [getattr(_uncast(index), "value", None) for index in arguments(node)]
        if not loads:
            stores.setdefault(name, []).append(fixed)
        elif not any(_covers(earlier, fixed) for earlier in stores.get(name, ())):
            read_first.add(name)
    # What is written through a pointer or a view, as by an intrinsic, cannot be followed.
    opaque = {
        dotted(region)
        for node in in_order(kernel.node)
        if isinstance(node, ast.Call) and last_name(node) == "writes"
        for region in node.args
    }
    return (read_first & stores.keys()) | (opaque - stores.keys())


def _covers(stored: list[object], loaded: list[object]) -> bool:
    """Each holds its constant indices. A store to `A[0]` does not cover a load of `A[i]`."""
    return all(one in (None, other) for one, other in zip(stored, loaded, strict=False))
