"""The values of symbolic sizes, from `--dim n=64` and from the sites that call each kernel."""

import ast
import contextlib
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from icount.errors import InputError
from icount.importers.tvm.functions import size_of, value_of
from icount.importers.tvm.model import (
    Function,
    Module,
    Size,
    Value,
    argument,
    dotted,
    in_order,
    last_name,
    members,
)
from icount.importers.tvm.reading import constants_of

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

Sizes = tuple[tuple[str, int], ...]
"""Those of a function's symbols that could be worked out, by name."""

_UNKNOWN = Value("", "other")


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


def kernel_sizes(module: Module, wholes: list[Function], dims: Dims) -> dict[str, Counter[Sizes]]:
    """How often each kernel is called with each set of sizes, in one call of each of `wholes`."""
    walk = _Walk(module)
    found: dict[str, Counter[Sizes]] = {}
    for whole in wholes:
        own = tuple((name, dims[name]) for name in symbols(whole.parameters) if name in dims)
        for (kernel, sizes), count in walk.calls(whole, own).items():
            found.setdefault(kernel, Counter())[sizes] += count
    return found


class _Walk:
    def __init__(self, module: Module) -> None:
        self._functions = {function.name: function for function in module.functions}
        self._constants = constants_of(module.tree)
        self._done: dict[tuple[str, Sizes], Counter[tuple[str, Sizes]]] = {}
        self._open: set[str] = set()

    def calls(self, function: Function, sizes: Sizes) -> Counter[tuple[str, Sizes]]:
        """A recursive call adds nothing more."""
        key = function.name, sizes
        if function.kind == "prim_func":
            return Counter([key])
        if function.name in self._open:
            return Counter()
        if key not in self._done:
            self._open.add(function.name)
            found: Counter[tuple[str, Sizes]] = Counter()
            for callee, pairs in self._sites(function):
                found.update(self.calls(callee, _matched(callee, pairs, dict(sizes))))
            self._open.remove(function.name)
            self._done[key] = found
        return self._done[key]

    def _sites(self, function: Function) -> Iterator[tuple[Function, list[tuple[Value, Value]]]]:
        """Each callee, with its parameters and what is passed for them."""
        called = {call.name for call in function.calls if call.kind in ("kernel", "function")}
        callees = {name: self._functions[name] for name in called & self._functions.keys()}
        known = {value.name: value for value in function.parameters}
        branches = [node for node in in_order(function.node) if isinstance(node, ast.If)]
        merged = {last for node in branches for last in (*node.body[-1:], *node.orelse[-1:])}
        for statement in in_order(function.node):
            if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return):
                continue
            for call in in_order(statement):
                if isinstance(call, ast.Call) and (name := _callee(call)) in callees:
                    yield callees[name], self._passed(call, callees[name], known)
            if isinstance(statement, ast.AnnAssign):
                known[dotted(statement.target)] = self._type(statement.annotation)
            elif isinstance(statement, ast.Assign) and last_name(statement.value) != "int64":
                value = _UNKNOWN if statement in merged else self._value(statement.value, known)
                known[dotted(statement.targets[0])] = value

    def _passed(
        self, call: ast.Call, callee: Function, known: dict[str, Value]
    ) -> list[tuple[Value, Value]]:
        if not last_name(call).startswith("call_tir"):
            given = [self._value(node, known) for node in call.args]
            return list(zip(callee.parameters, given, strict=False))
        given = [self._value(node, known) for node in members(argument(call, 1, "args"))]
        pairs = list(zip(callee.parameters, given, strict=False))
        rest = callee.parameters[len(given) :]
        buffers = [value for value in rest if value.kind == "buffer"]
        if len(outputs := members(_declared(call))) == len(buffers):  # not so, if it is in place
            pairs += zip(buffers, map(self._type, outputs), strict=True)
        return pairs

    def _value(self, node: ast.expr, known: dict[str, Value]) -> Value:
        if isinstance(node, ast.Name) and node.id in known:
            return known[node.id]
        if isinstance(node, ast.Call) and last_name(node).startswith(("call_", "match_cast")):
            return self._type(_declared(node))
        if isinstance(node, ast.Call) and last_name(node) == "prim_value" and node.args:
            node = node.args[0]
        elif not isinstance(node, ast.Name | ast.Constant | ast.BinOp):
            return _UNKNOWN
        return Value(str(size_of(node, self._constants)), "scalar")

    def _type(self, annotation: ast.expr | None) -> Value:
        return value_of("", annotation, self._constants)


def _callee(call: ast.Call) -> str:
    if not last_name(call).startswith("call_tir"):
        return "" if dotted(call).startswith(("R.", "Rx.", "relax.", "T.")) else last_name(call)
    first = argument(call, 0, "func") or call
    return str(first.value) if isinstance(first, ast.Constant) else last_name(first)


def _declared(call: ast.Call) -> ast.expr | None:
    return argument(call, 1 if last_name(call) == "match_cast" else 2, "out_ty")


def _matched(callee: Function, pairs: list[tuple[Value, Value]], dims: Dims) -> Sizes:
    wanted = set(symbols(callee.parameters))
    found: dict[str, int] = {}
    for parameter, given in pairs:
        for symbol, size in zip(_sizes(parameter), _sizes(given), strict=False):
            if isinstance(symbol, str) and symbol in wanted:
                with contextlib.suppress(Unknown):
                    found[symbol] = bound(size, symbol, dims)
    return tuple(sorted(found.items()))


def _sizes(value: Value) -> tuple[Size, ...]:
    return (value.name,) if value.kind == "scalar" else value.shape or ()
