"""The `cpp` key of a benchmark, and its parameters as C++ constants."""

import hashlib
import math
import textwrap
from dataclasses import dataclass
from typing import Any

from icount.suite.case import Snippet
from icount.suite.faults import Fault
from icount.suite.nodes import Node, Scalar, Table, check_keys, expected
from icount.suite.parser import joined_code, not_code
from icount.suite.snippets import Code

KEYS = ("setup", "before_each", "stmt")
_SCALARS = {bool: "bool", int: "int64_t", float: "double", str: "std::string"}


@dataclass(frozen=True)
class Cpp:
    stmt: Code
    setup: Code | None = None
    before_each: Code | None = None


def read_cpp(node: Node) -> Cpp:
    if not isinstance(node, Table):
        raise expected("keys like {setup: ..., stmt: ...}", node)
    check_keys(node, KEYS)
    parts = {key: _code(key, value) for key, value in node.values.items()}
    stmt = parts.pop("stmt", None)
    if stmt is None:
        raise Fault(node.line, "there is no code to measure: add `stmt: CODE`")
    return Cpp(stmt, **parts)


def _code(key: str, node: Node) -> Code | None:
    if not isinstance(node, Scalar):
        raise not_code(key, node)
    if node.unfolded is not None and "//" in node.unfolded:
        raise joined_code(key, node)
    source = textwrap.dedent(node.text).rstrip()
    if node.is_null or not source:
        return None
    lines = "\n".join(filter(None, map(str.strip, source.split("\n"))))
    return Code(Snippet(source, node.line), hashlib.sha256(lines.encode()).hexdigest())


def constant(name: str, value: Any) -> str | None:
    """The parameter's declaration; None where C++ has no plain type for it."""
    typed = _typed(value)
    return typed and f"const {typed[0]} {name} = {typed[1]};"


def _typed(value: Any) -> tuple[str, str] | None:
    if isinstance(value, list):
        if {type(item) for item in value} == {int, float}:
            value = list(map(float, value))
        items = list(filter(None, map(_typed, value)))
        kinds = {kind for kind, _ in items} or {_SCALARS[int]}
        if len(items) < len(value) or len(kinds) > 1:
            return None
        kind = f"std::vector<{kinds.pop()}>"
        return kind, f"{kind}{{{', '.join(text for _, text in items)}}}"
    if type(value) not in _SCALARS or (type(value) is int and abs(value) >= 1 << 63):
        return None
    return _SCALARS[type(value)], _literal(value)


def _literal(value: bool | float | str) -> str:
    if isinstance(value, str):
        escaped = "".join(f"\\{byte:03o}" for byte in value.encode(errors="replace"))
        return f'std::string("{escaped}")'
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).upper().replace("INF", "INFINITY")
    return repr(value).lower()
