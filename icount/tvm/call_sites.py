"""The sizes that kernels are called with. Each function has symbols of its own."""

import ast
import contextlib
from collections import Counter
from collections.abc import Iterator

from icount.tvm.model import Function, Module, Size, Value
from icount.tvm.reading import constants_of
from icount.tvm.sizes import Dims, Unknown, bound, symbols
from icount.tvm.syntax import argument, dotted, in_order, last_name, members
from icount.tvm.values import size_of, value_of

Sizes = tuple[tuple[str, int], ...]
"""Those of a function's symbols that could be worked out, by name."""

_UNKNOWN = Value("", "other")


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
