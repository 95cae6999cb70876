"""The definition of a benchmark in Python: its function, and all of the suite's code that it names.

So an edit of a fixture, a helper or a constant is an edit of the benchmarks that use it, while a
new test or a further parameter beside them is not. The library that they measure is left out.
"""

import ast
import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from icount.suite.identity import code_digest, definition_hash
from icount.suite.python_files import ASV_NAME, parsed, text_of

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_ROWS = ("params", "param_names")
# These say how a benchmark is shown, selected or sampled, and not what it does.
_LABELS = ("pretty_name", "timeout", "repeat", "rounds", "warmup_time", "sample_time", "pytestmark")
_ALWAYS = ("setup_module", "teardown_module", "setup_function", "teardown_function", "number")


class _Part(NamedTuple):
    digest: str
    names: frozenset[str]


@dataclass
class _Module:
    definitions: dict[str, list[ast.stmt]] = field(default_factory=dict)
    imports: dict[str, list[tuple[int, str, str | None]]] = field(default_factory=dict)
    """By the name that each binds: its level, its module, and any name in that."""
    effects: list[ast.stmt] = field(default_factory=list)
    """Statements that could change anything."""
    attributes: frozenset[str] = frozenset()


class Versions:
    def __init__(self) -> None:
        self._modules: dict[Path, _Module | None] = {}
        self._parts: dict[tuple[int, str, bool], _Part] = {}
        self._digests: dict[object, list[str]] = {}

    def of(
        self,
        file: Path,
        function: Sequence[str],
        helpers: Iterable[tuple[Path, str]],
        params: str | None,
        own: Path,
    ) -> str:
        """`function` names any class, and then the function. `params` is None where the values
        cannot be spelt, and then the code that lists them counts. Only files in `own` are followed.
        """
        theirs = (
            (place, name.partition(".")[0])
            for place, name in helpers
            if place.is_relative_to(own) or place.name == "conftest.py"
        )
        roots = frozenset({(file, function[0]), *((file, name) for name in _ALWAYS), *theirs})
        key = (roots, function[-1], params is None)
        if key not in self._digests:
            module = self._module(file)
            known = module and function[0] in {*module.definitions, *module.imports}
            pending = [*roots, *[(file, "*")] * (not known)]  # else it was generated
            self._digests[key] = sorted(self._closure(pending, function[-1], params is None, own))
        return definition_hash(code=self._digests[key], params=params)

    def _closure(
        self, pending: list[tuple[Path, str]], target: str, with_rows: bool, own: Path
    ) -> Iterator[str]:
        seen: set[tuple[Path, str]] = set()
        while pending:
            file, name = wanted = pending.pop()
            if wanted in seen:
                continue
            seen.add(wanted)
            if (module := self._module(file)) is None:
                yield definition_hash(text=text_of(file).split())
                continue
            pending.append((file, ""))
            if name == "*":
                pending += [(file, each) for each in (*module.definitions, *module.imports)]
            for node in module.definitions.get(name, ()) if name else module.effects:
                part = self._part(node, module, target, with_rows)
                pending += [(file, each) for each in part.names]
                yield part.digest
            for level, source, member in module.imports.get(name, ()):
                yield f"{name}={source}:{member}"
                pending += _imported(file, level, source, member, own)
            if name not in module.definitions and name not in module.imports:
                for level, source, _ in module.imports.get("*", ()):
                    pending += _imported(file, level, source, name, own)

    def _module(self, file: Path) -> _Module | None:
        if file not in self._modules:
            tree = parsed(file)
            self._modules[file] = _indexed(tree) if tree else None
        return self._modules[file]

    def _part(self, node: ast.stmt, module: _Module, target: str, with_rows: bool) -> _Part:
        key = (id(node), target if isinstance(node, ast.ClassDef) else "", with_rows)
        if key not in self._parts:
            bare = _essence(node, {target, *module.attributes}, with_rows)
            names = (n.id for n in ast.walk(bare) if isinstance(n, ast.Name))
            self._parts[key] = _Part(code_digest(bare), frozenset(names))
        return self._parts[key]


def _indexed(tree: ast.Module) -> _Module:
    used = (node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    module = _Module(attributes=frozenset(used))
    for node in tree.body:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            module.definitions.setdefault(node.name, []).append(node)
        elif bound := _bound(node):
            for name in bound:
                module.definitions.setdefault(name, []).append(node)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                module.imports.setdefault(name, []).append((0, alias.name, None))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                origin = (node.level, node.module or "", alias.name)
                module.imports.setdefault(alias.asname or alias.name, []).append(origin)
        elif not (_is_a_docstring(node) or _never_runs(node) or _sets_rows(node)):
            module.effects.append(node)
    return module


def _bound(node: ast.stmt) -> list[str]:
    """The names that a plain assignment binds."""
    names = [each.id for each in _targets(node) if isinstance(each, ast.Name)]
    return names if len(names) == len(_targets(node)) else []


def _targets(node: ast.stmt) -> list[ast.expr]:
    if isinstance(node, ast.Assign):
        return node.targets
    return [node.target] if isinstance(node, (ast.AnnAssign, ast.AugAssign)) else []


def _sets_rows(node: ast.stmt) -> bool:
    """As in `time_sum.params = [1, 2]`."""
    return any(getattr(each, "attr", "") in (*_ROWS, *_LABELS) for each in _targets(node))


def _is_a_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _never_runs(node: ast.stmt) -> bool:
    test = ast.unparse(node.test) if isinstance(node, ast.If) and not node.orelse else ""
    return test.endswith(("== '__main__'", "TYPE_CHECKING"))


def _essence(node: ast.stmt, wanted: set[str], with_rows: bool) -> ast.stmt:
    """Without docstrings, marks, and the other benchmarks of a class."""
    if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        return node

    def matters(inner: ast.stmt) -> bool:
        if not isinstance(node, ast.ClassDef):
            return True
        if isinstance(inner, _FUNCTIONS):
            is_benchmark = inner.name.startswith("test") or ASV_NAME.match(inner.name)
            return inner.name in wanted or not is_benchmark
        ignored = {*_LABELS, *(() if with_rows else _ROWS)}
        return not (_sets_rows(inner) or ignored.intersection(_bound(inner)))

    def is_kept(decorator: ast.expr) -> bool:
        name = ast.unparse(getattr(decorator, "func", decorator))
        if name.endswith(("parametrize", "parameterize")):
            return with_rows
        return "mark." not in name

    bare = copy.copy(node)
    bare.decorator_list = list(filter(is_kept, node.decorator_list))
    body = (inner for inner in node.body if matters(inner) and not _is_a_docstring(inner))
    bare.body = [_essence(inner, wanted, with_rows) for inner in body]
    return bare


def _imported(
    file: Path, level: int, source: str, member: str | None, own: Path
) -> Iterator[tuple[Path, str]]:
    """Where an import leads, if that is within the benchmarks' own code."""
    parts = source.split(".") if source else []
    for base in file.parents[level - 1 : level] if level else file.parents:
        if not level and not base.is_relative_to(own.parent):
            return
        places = [(base.joinpath(*parts), member or "*")]
        places += [(base.joinpath(*parts, member), "*")] if member else []
        for place, name in places:
            for each in (place / "__init__.py", place.parent / f"{place.name}.py"):
                if each.is_relative_to(own) and each.is_file():
                    yield each, name
