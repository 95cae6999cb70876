"""Has TVM parse one function of a file, with only what that function needs.

So the rest of a script never runs, and a function that TVM refuses fails no other's case.
"""

import ast
import linecache
import os
from collections.abc import Iterable, Mapping
from typing import Any

import tvm

from . import statements
from .statements import is_tvm
from .text import code_lines, decoded

# What TVM prints as comments above a dump.
_HEADER = """\
import tvm
from typing import TypeVar
from tvm.script import ir as I, relax as R, tirx as T
from tvm.tirx.layout import Axis
"""
_SCOPES = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.If, ast.With)


class Source:
    def __init__(self, path: str) -> None:
        self.path = path
        self.doubts: list[str] = []
        """Why what was parsed may not be what the script builds."""
        with open(path, "rb") as file:
            self._lines = code_lines(decoded(file.read()))
        self._tree = ast.parse("\n".join(self._lines), path)

    def parse(self, name: str, metadata: Mapping[str, Any]) -> Any:
        """An IRModule in which `name` is public."""
        owner, function = self._find(name)
        kept: list[ast.stmt] = _needed(owner, function) if owner else [function]
        numbers = {number for node in kept for number in _span(node)}
        if owner:
            numbers.update(range(_span(owner).start, owner.lineno))
        indent = (owner or function).col_offset
        # TVM's errors then give the line numbers of the file.
        text = "\n".join(
            line[indent:] if number in numbers else "" for number, line in enumerate(self._lines)
        )
        namespace = self._namespace(kept, owner or function, metadata)
        try:
            parsed = tvm.script.from_source(text, namespace)
        except tvm.error.DiagnosticError as error:
            said = str(error).replace("<str>", os.path.basename(self.path)).rstrip()
            cause = said.partition("\n")[0].removeprefix("error: ")
            raise ValueError(f"{said}\nTVM {tvm.__version__} cannot read {name}: {cause}") from None
        module = parsed if owner else tvm.IRModule({name: parsed})
        # The target that a dump was printed for may be one that this machine cannot run.
        for variable, member in module.functions_items():
            member = member.without_attr("target")
            public = variable.name_hint == name
            module[variable] = member.with_attr("global_symbol", name) if public else member
        return module

    def _find(self, name: str) -> tuple[ast.ClassDef | None, ast.FunctionDef]:
        for parent in ast.walk(self._tree):
            for node in parent.body if isinstance(parent, _SCOPES) else ():
                if isinstance(node, ast.FunctionDef) and node.name == name and is_tvm(node):
                    if isinstance(parent, ast.ClassDef) and is_tvm(parent):
                        return parent, node
                    return None, node
        raise LookupError(f"{self.path} has no function {name}: import the module again")

    def _namespace(
        self,
        users: Iterable[ast.stmt],
        own: ast.FunctionDef | ast.ClassDef,
        metadata: Mapping[str, Any],
    ) -> dict[str, Any]:
        """Runs the imports, assignments and macros above `own` that `users` refer to."""
        kept = statements.needed(self._tree, users, own)
        lines = [f"{line}\n" for line in self._lines]
        linecache.cache[self.path] = (0, None, lines, self.path)  # where TVM looks for a macro
        namespace: dict[str, Any] = {"__name__": "tvmscript", "metadata": metadata}
        exec(_HEADER, namespace)
        exec(compile(ast.Module(kept, []), self.path, "exec"), namespace)
        missed = statements.missed_change(self._tree, kept, own, namespace)
        for line, text in filter(None, (missed, statements.later_change(self._tree, own.name))):
            self.doubts.append(f"{os.path.basename(self.path)}:{line}: {text}")
        return namespace


def _needed(owner: ast.ClassDef, function: ast.FunctionDef) -> list[ast.stmt]:
    """The function, all that it calls, and the module's attributes."""
    members = {node.name: node for node in owner.body if isinstance(node, ast.FunctionDef)}
    found = [members.pop(function.name)]
    for caller in found:
        for node in ast.walk(caller):
            if (callee := _callee(node, owner.name)) in members:
                found.append(members.pop(callee))
    return [*found, *(node for node in owner.body if not isinstance(node, ast.FunctionDef))]


def _callee(node: ast.AST, module: str) -> str:
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in ("cls", module):
        return node.attr
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "").startswith("call_"):
        first = node.args[0] if node.args else None
        return str(first.value) if isinstance(first, ast.Constant) else ""
    return ""


def _span(node: ast.stmt) -> range:
    """Its lines, from 0."""
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
    return range(first - 1, node.end_lineno or first)
