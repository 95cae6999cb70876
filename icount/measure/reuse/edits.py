"""What an edit did to a module: which functions it changed, and where the other lines now are."""

import ast
import bisect
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.util import decode_source
from inspect import CO_NOFREE
from types import CodeType
from typing import Any

from icount.measure.python.functions import CASE, kept_source
from icount.profile.python import Frame, Function, PythonProfile

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Lines:
    """New line numbers by old. Any other line moves with the one before it."""

    def __init__(self, known: Mapping[int, int]) -> None:
        self._known = {0: 0, **known}
        self._old = sorted(self._known)

    def __call__(self, line: int) -> int:
        before = self._old[max(0, bisect.bisect_right(self._old, line) - 1)]
        return self._known[before] + line - before


class Edit:
    """Raises SyntaxError, ValueError or RecursionError for source that cannot be compared."""

    def __init__(self, old: bytes, new: bytes) -> None:
        self.changed: set[int] = set()
        """The old first lines of the functions that differ, and 0 if the module's own code does."""
        self._modules = _Module(old), _Module(new)
        self._known: dict[int, int] = {}
        self._compare(self._modules[0].tree.body, self._modules[1].tree.body, [0])
        self.lines = Lines(self._known)

    def moved(self, function: Function) -> Function | None:
        """None if it is not of this module."""
        old, new = (module.text for module in self._modules)
        first, last = function.line, function.line + len(function.source) - 1
        if not function.source or kept_source(old[first - 1 : last]) != function.source:
            return None
        first, last = self.lines(first), self.lines(last)
        return replace(function, line=first, source=kept_source(new[first - 1 : last]))

    def _compare(self, old: list[ast.stmt], new: list[ast.stmt], header: Iterable[int]) -> None:
        """Splitting or joining lines is a change too: it moves costs between them."""
        lines: set[tuple[int, int]] = set()
        nested: list[tuple[Any, Any]] = []
        same = self._alike(old, new, lines, nested)
        if not (same and len(lines) == len(dict(lines)) == len({line for _, line in lines})):
            self.changed.update(header)
            functions = (n for each in old for n in ast.walk(each) if isinstance(n, _FUNCTIONS))
            self.changed.update(map(_first_line, functions))
            return
        self._known.update(lines)
        for then, now in nested:
            self._compare(then.body, now.body, range(_first_line(then), then.lineno + 1))

    def _alike(
        self, old: Any, new: Any, lines: set[tuple[int, int]], nested: list[tuple[Any, Any]]
    ) -> bool:
        """But for the bodies of the functions that they define, which go into `nested`."""
        if type(old) is not type(new):
            return False
        if isinstance(old, list):
            pairs = zip(old, new, strict=False)
            return len(old) == len(new) and all(self._alike(*p, lines, nested) for p in pairs)
        if not isinstance(old, ast.AST):
            return bool(old == new)
        if line := getattr(old, "lineno", None):
            lines.add((line, new.lineno))
        fields: Sequence[str] = old._fields
        if isinstance(old, _FUNCTIONS):
            if self._modules[0].surface(old) != self._modules[1].surface(new):
                return False
            nested.append((old, new))
            fields = [name for name in fields if name != "body"]
        return all(self._alike(getattr(old, f), getattr(new, f), lines, nested) for f in fields)


class _Module:
    def __init__(self, source: bytes) -> None:
        self.text = decode_source(source).split("\n")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.parse(source)
            codes = [compile(self.tree, "", "exec", dont_inherit=True, optimize=0)]
        for code in codes:
            codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        self._codes = {(code.co_firstlineno, code.co_name): code for code in codes}

    def surface(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> object:
        """What shows of its body without a call: a docstring, `yield`, and what it captures."""
        code = self._codes.get((_first_line(function), function.name))
        captured = code and (code.co_flags & ~CO_NOFREE, set(code.co_freevars) - {"__class__"})
        return ast.get_docstring(function, clean=False), captured


def _first_line(function: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    return min(node.lineno for node in (function, *function.decorator_list))


def renumbered(python: PythonProfile, edits: Mapping[str, Edit], case: Lines) -> PythonProfile:
    """With the lines and the source of today. `edits` go by their files."""

    def moved(function: Function) -> tuple[Function, Lines]:
        if function.module == CASE:
            return replace(function, line=case(function.line)), case
        for file, edit in edits.items():
            if file.endswith(f"/{function.module}") and (found := edit.moved(function)):
                return found, edit.lines
        return function, Lines({})

    functions = list(map(moved, python.functions))

    def shifted(frame: Frame, tree: Sequence[Frame]) -> Frame:
        own = functions[frame.function][1]
        lines = {own(number): line for number, line in frame.lines.items()}
        if frame.caller is None:
            return replace(frame, lines=lines)
        return replace(
            frame, lines=lines, site=functions[tree[frame.caller].function][1](frame.site)
        )

    trees = {name: [shifted(f, tree) for f in tree] for name, tree in python.trees.items()}
    return replace(python, functions=tuple(f for f, _ in functions), trees=dict(trees))
