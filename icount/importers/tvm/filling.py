"""The range of values for each input of a function, such that every call is valid."""

import ast
import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from icount.importers.tvm.accesses import Accesses, accesses_of, needs_positive
from icount.importers.tvm.model import (
    Function,
    Module,
    Value,
    argument,
    dotted,
    in_order,
    last_name,
    members,
)
from icount.importers.tvm.reading import calls_from
from icount.importers.tvm.sizes import Dims, Sizes, Unknown, shape_of


class Range(NamedTuple):
    low: float
    high: float
    """Excluded."""
    guessed: bool = False


_POSITIVE = Range(0.5, 1.5)
_SMALL_INTEGERS = Range(1, 100)  # they fit 8 bits, and none divides by zero
_LIKELIEST_INDEX = Range(0, 1, guessed=True)


class Use(NamedTuple):
    """A value is handed to this parameter of this function."""

    callee: Function
    parameter: Value


@dataclass
class Filler:
    module: Module
    dims: Dims
    called_with: Mapping[str, Iterable[Sizes]]

    def __post_init__(self) -> None:
        self._functions = {function.name: function for function in self.module.functions}
        self._accesses = {
            function.name: accesses_of(function)
            for function in self.module.functions
            if function.kind == "prim_func"
        }
        self._calls = {
            function.name: _calls_by_argument(function)
            for function in self.module.functions
            if function.kind == "relax"
        }
        self._reached: dict[str, list[Function]] = {}

    def at(self, sizes: Sizes) -> "Filler":
        """For a kernel that is called with these."""
        other = copy.copy(self)
        other.dims = {**self.dims, **dict(sizes)}
        return other

    def changed_by(self, function: Function) -> list[Value]:
        """The inputs that must be put back before each call."""
        if function.kind == "prim_func":
            updated = self._accesses[function.name].updated
            return [value for value in function.parameters if value.name in updated]
        in_place = any(
            isinstance(node, ast.Call) and "inplace" in last_name(node)
            for reached in self.reached(function)
            for node in in_order(reached.node)
        )
        return [value for value in function.parameters if in_place and value.kind == "tensor"]

    def reached(self, function: Function) -> list[Function]:
        """The function, and all that it calls, directly or not."""
        if function.name not in self._reached:
            callees = calls_from(self.module, function.name) if function.calls else ()
            self._reached[function.name] = [function, *(self._functions[name] for name in callees)]
        return self._reached[function.name]

    def range_of(self, value: Value, function: Function) -> Range | None:
        """None where any value from -1 to 1 will do."""
        if function.kind == "prim_func":
            return self._in_kernel(value, function, self._accesses[function.name])
        if "int" in (value.dtype or ""):
            return self._of_integers(value, function)
        # A variance reaches its square root through other kernels. Weights keep both signs, or
        # the values in a deep network would overflow.
        is_vector = len(value.shape or ()) <= 1
        uses = self.uses(value.name, function)
        near = self.reached(function) if is_vector else [use.callee for use in uses]
        takers = map(last_name, self._calls_with(value.name, function))
        positive = any(map(needs_positive, takers)) or any(map(self._needs_positive, near))
        return _POSITIVE if positive and value.dtype != "bool" else None

    def uses(self, written: str, function: Function) -> list[Use]:
        """Where a Relax function hands the expression `written` straight to another function."""
        found = []
        for call in self._calls_with(written, function):
            callee, passed = self._callee(call)
            for given, parameter in zip(passed, callee.parameters if callee else (), strict=False):
                if callee and ast.unparse(given) == written:
                    found.append(Use(callee, parameter))
        return found

    def _calls_with(self, written: str, function: Function) -> list[ast.Call]:
        return self._calls.get(function.name, {}).get(written, [])

    def _callee(self, call: ast.Call) -> tuple[Function | None, list[ast.expr]]:
        if last_name(call).startswith("call_tir") and len(call.args) > 1:
            return self._functions.get(last_name(call.args[0])), members(call.args[1])
        is_member = dotted(call).partition(".")[0] in ("cls", self.module.name)
        return self._functions.get(last_name(call)) if is_member else None, call.args

    def _needs_positive(self, function: Function) -> bool:
        if function.kind == "prim_func":
            return self._accesses[function.name].needs_positive
        return any(needs_positive(call.name) for call in function.calls if call.kind == "operator")

    def _in_kernel(self, value: Value, kernel: Function, found: Accesses) -> Range | None:
        name = value.name
        if value.dtype == "bool":
            return None
        if "int" not in (value.dtype or "") and name not in {*found.steering, *found.indexes}:
            return _POSITIVE if found.needs_positive or name in found.dividing else None
        if name in found.steering:
            return _LIKELIEST_INDEX
        if name not in found.indexes:
            return _SMALL_INTEGERS
        known = {other.name: other for other in (*kernel.parameters, *kernel.allocations)}
        limits = [self._limit(known.get(other), axis) for other, axis in found.indexes[name]]
        return _index_range(limits, value)

    def _of_integers(self, value: Value, function: Function) -> Range:
        known = {other.name: other for other in function.parameters}
        ranges: list[Range | None] = []
        for call in self._calls_with(value.name, function):
            axis = getattr(argument(call, 2, "axis"), "value", None)
            if dotted(call) == "R.take" and call.args and isinstance(axis, int):
                ranges.append(self._limit(known.get(dotted(call.args[0])), axis))
            elif not self._callee(call)[0]:
                ranges.append(_LIKELIEST_INDEX)
        for callee, parameter in self.uses(value.name, function):
            ranges += [
                self.at(sizes).range_of(parameter, callee) if callee.kind == "prim_func" else None
                for sizes in self.called_with.get(callee.name, [()])
            ]
        # What a kernel computes from plain integers may be an index further on.
        indexing = any(
            found.indexes or found.steering
            for other in self.reached(function)
            if (found := self._accesses.get(other.name))
        )
        operators = any(call.kind == "operator" for call in function.calls)
        if _SMALL_INTEGERS in ranges and (indexing or operators):
            return _LIKELIEST_INDEX
        return _index_range([found or _LIKELIEST_INDEX for found in ranges], value)

    def _limit(self, indexed: Value | None, axis: int) -> Range:
        try:
            return Range(0, shape_of(indexed, self.dims)[axis]) if indexed else _LIKELIEST_INDEX
        except (Unknown, IndexError):
            return _LIKELIEST_INDEX


def _index_range(ranges: list[Range], value: Value) -> Range:
    narrowest = min(ranges, key=lambda found: found.high, default=_LIKELIEST_INDEX)
    largest = {"int8": 2**7, "uint8": 2**8, "int16": 2**15, "uint16": 2**16}
    return narrowest._replace(high=min(narrowest.high, largest.get(value.dtype or "", 2**31)))


def _calls_by_argument(function: Function) -> dict[str, list[ast.Call]]:
    """The calls that have an expression among their arguments, or in a tuple among them."""
    found: dict[str, list[ast.Call]] = {}
    for call in in_order(function.node):
        if isinstance(call, ast.Call):
            given = (part for each in call.args for part in getattr(each, "elts", [each]))
            plain = (part for part in given if isinstance(part, ast.Name | ast.Subscript))
            for written in set(map(ast.unparse, plain)):
                found.setdefault(written, []).append(call)
    return found
