"""The hash of a definition. Stored baselines depend on it, so it must not change."""

import ast
import hashlib
import json
from typing import Any

# Spelling (the `u` of a string), or implied by the node's place.
_IGNORED_FIELDS = ("kind", "ctx", "type_comment", "type_ignores")


def definition_hash(**parts: Any) -> str:
    """Hash JSON-like parts. Empty ones are left out, so that a new key changes no old hash."""
    return _digest(json.dumps([(name, parts[name]) for name in sorted(parts) if parts[name]]))[:16]


def code_digest(tree: ast.AST) -> str:
    """Equal for code that differs only in comments and formatting, on any Python version.

    `ast.dump` will not do: new versions add fields, and print empty ones differently.
    """
    words: list[str] = []
    pending: list[object] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.Constant):
            words.append(_constant(item.value))
        elif isinstance(item, ast.JoinedStr):
            words.append("JoinedStr")
            pending.append(_joined(item))
        elif isinstance(item, ast.AST):
            fields = [
                (name, value)
                for name in sorted(item._fields)
                if name not in _IGNORED_FIELDS and (value := getattr(item, name)) not in (None, [])
            ]
            words.append(f"{type(item).__name__}({','.join([name for name, _ in fields])})")
            pending += [value for _, value in reversed(fields)]
        elif isinstance(item, list):
            words.append(f"[{len(item)}]")
            pending += reversed(item)
        else:
            words.append(ascii(item))
    return _digest(" ".join(words))


def _constant(value: object) -> str:
    # `repr` refuses huge integers, and its escapes follow the version's Unicode tables.
    return hex(value) if type(value) is int else ascii(value)


def _joined(node: ast.JoinedStr) -> list[object]:
    """An f-string's parts with adjacent text merged: Python 3.12 splits it, and adds empty bits."""
    parts: list[object] = []
    for value in node.values:
        if not (isinstance(value, ast.Constant) and isinstance(value.value, str)):
            parts.append(value)
        elif parts and isinstance(parts[-1], str):
            parts[-1] += value.value
        elif value.value:
            parts.append(value.value)
    return parts


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
