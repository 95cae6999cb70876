"""A case's id and the hash of its definition. Stored baselines depend on both: change neither."""

import ast
import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

DEFAULT_LABELS = {"mode": "eager", "backward": "False", "threads": "1"}
"""These join an id only where they differ."""

_BARE = re.compile(r"""[^\s,=\[\]{}"'\\]+""")
_OTHER_TYPE = re.compile(r"True|False|None|nan|-?(inf|[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?)")
# Spelling (the `u` of a string), or implied by the node's place.
_IGNORED_FIELDS = ("kind", "ctx", "type_comment", "type_ignores")


def brackets(labels: Mapping[str, str]) -> str:
    """`[m=2,n=4]`, or nothing where there are no labels."""
    return f"[{_pairs(labels)}]" if labels else ""


def format_value(value: Any) -> str:
    """Python's spelling without spaces. Text is quoted only where it could be mistaken."""
    if isinstance(value, str):
        return _format_text(value)
    if isinstance(value, list):
        return f"[{','.join(map(format_value, value))}]"
    if isinstance(value, dict):
        return f"{{{_pairs({_format_text(k): format_value(v) for k, v in value.items()})}}}"
    return repr(value)


def _pairs(labels: Mapping[str, str]) -> str:
    return ",".join([f"{name}={labels[name]}" for name in sorted(labels)])


def _format_text(text: str) -> str:
    if not text.isprintable():
        return json.dumps(text)
    if _BARE.fullmatch(text) and not _OTHER_TYPE.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=False)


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
                if value or name != "is_lazy"  # 0 on an ordinary import, from Python 3.15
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
