"""What the plain Python around a TVM function does to it. The supervisor asks this too."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .text import DECORATOR

# They make no other module of the one that they are given.
_HARMLESS = {"build", "compile", "print", "script", "show"}
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def is_tvm(node: ast.AST) -> bool:
    marks = getattr(node, "decorator_list", ())
    return any(DECORATOR.match(f"@{ast.unparse(mark)}") for mark in marks)


def later_change(tree: ast.Module, name: str) -> tuple[int, str] | None:
    """The line and a warning, if the script may schedule or transform its module or function."""
    nodes = list(_plain(tree))
    harmless: set[ast.AST] = set()
    for call in nodes:
        if isinstance(call, ast.Call) and _called(call) in _HARMLESS:
            harmless.update([getattr(call.func, "value", call), *call.args[:1]])
    uses = (node for node in nodes if isinstance(node, ast.Name) and node.id == name)
    line = min((node.lineno for node in uses if node not in harmless), default=None)
    if line is None:
        return None
    return line, (
        f"{name} is measured as written, without any schedule or pass that the script applies "
        "to it. To measure the result, save `sch.mod.script()` to a file and import that"
    )


def needed(tree: ast.Module, users: Iterable[ast.stmt], own: ast.stmt) -> list[ast.stmt]:
    """The statements above `own` that make or change what `users` refer to."""
    above = [node for node in tree.body if (node.end_lineno or 0) < own.lineno]
    imports = (node for node in _plain(tree) if isinstance(node, ast.Import | ast.ImportFrom))
    imported = {name for node in imports for name in _defined(node)}
    changes = {node: _defined(node) | _changed(node, imported) for node in above}
    wanted = {name for node in users for name in _used(node)}
    found: set[ast.stmt] = set()
    while more := [node for node in above if node not in found and wanted & changes[node]]:
        found.update(more)
        wanted.update(*map(_used, more))
    return [node for node in above if node in found]


def missed_change(
    tree: ast.Module, ran: list[ast.stmt], own: ast.stmt, values: Mapping[str, Any]
) -> tuple[int, str] | None:
    """The line and a warning, if what was left out could have changed one of `values`."""
    for statement in tree.body:
        if statement.lineno >= own.lineno:
            break
        if statement in ran or is_tvm(statement):
            continue
        around = (statement.end_lineno or 0) >= own.lineno
        for line, name in _reached(statement, values, around):
            if name in values:
                return line, (
                    f"this may change {name} and was not run, so the kernel may differ from the "
                    "script's. Save the module's `script()` to a file and import that"
                )
    return None


def _reached(
    statement: ast.stmt, values: Mapping[str, Any], around: bool
) -> Iterator[tuple[int, str]]:
    """`around` says that it holds the function, whose names it can therefore shadow."""
    read: set[ast.AST] = set()
    for node in _plain(statement):  # a parent comes before its children
        if isinstance(node, ast.Global):
            yield from ((node.lineno, name) for name in node.names)
        elif isinstance(node, ast.arg) and around:
            yield node.lineno, node.arg
        elif isinstance(node, ast.Call) and _called(node) == "print":
            read.update(node.args)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            held = values.get(getattr(node.value, "id", ""))
            members = held.values() if isinstance(held, dict) else held
            if isinstance(held, dict | list) and not any(map(_is_mutable, members or ())):
                read.add(node.value)
        elif isinstance(node, ast.Name) and node not in read:
            stored = isinstance(node.ctx, ast.Store)
            if around if stored else _is_mutable(values.get(node.id)):
                yield node.lineno, node.id


def _is_mutable(value: object) -> bool:
    """Modules, functions and TVM's own objects are taken to stay as they are."""
    if isinstance(value, tuple):
        return any(map(_is_mutable, value))
    if isinstance(value, type):
        return value.__module__ == "tvmscript"
    fixed = isinstance(value, int | float | str | bytes | range | type(re) | None)
    return not (fixed or callable(value) or type(value).__module__.startswith(("tvm.", "tvm_ffi")))


def _plain(root: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but without TVM's functions and modules."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += [child for child in ast.iter_child_nodes(node) if not is_tvm(child)][::-1]


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _changed(statement: ast.stmt, imported: set[str]) -> set[str]:
    """`a` in `a[0] = 1`, `a.b = 1`, `del a[0]` and `a.append(1)`, but not in `tvm.compile(f)`."""
    found: set[str] = set()
    for node in () if isinstance(statement, _DEFINITIONS) else _plain(statement):
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            found.add(_root(node))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            method = node.value.func
            found |= {_root(method)} - imported if isinstance(method, ast.Attribute) else set()
    return found


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript | ast.Attribute | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def _used(node: ast.AST) -> set[str]:
    """The names that it takes from outside, also those in a quoted size such as "n * 2"."""
    found: set[str] = set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.Name):
            found.add(inner.id)
        elif isinstance(inner, ast.arg) and inner.annotation:
            found.update(re.findall(r"\w+", ast.unparse(inner.annotation)))
    if isinstance(node, ast.FunctionDef):  # a script may reuse the name of a variable or buffer
        shaped = (word.arg for word in node.args.args if isinstance(word.annotation, ast.Call))
        found -= {*_assigned(node), *shaped}
    return found


def _assigned(node: ast.AST) -> set[str]:
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _defined(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    return _assigned(node)
