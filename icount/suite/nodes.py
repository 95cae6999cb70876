"""A YAML document as a tree that remembers its lines. Scalars stay text until a key reads them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from icount.suite.faults import MAX_ID_LENGTH, Fault, did_you_mean, quote

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **dict.fromkeys(["null", "Null", "NULL", "~", "None"], None),
}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INT = re.compile(rf"[-+]?(?:{_DIGITS}|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+)")
_LEADING_ZERO = re.compile(r"[-+]?0[0-9_]+")
_FLOAT = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"([-+]?)(\.?)(inf|nan)", re.IGNORECASE)
_OLD_BOOLEANS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


@dataclass(frozen=True, slots=True)
class Scalar:
    text: str
    line: int
    """Where the text begins: for a block scalar, the line after the `|`."""
    style: str = ""
    """Empty for unquoted text, else one of `'`, `"`, `|` and `>`."""
    unfolded: str | None = None
    """The lines as they stand in the file, where YAML has joined them."""
    cut_short: bool = False
    """Whether unquoted text ends at a `#` or a `,` that the writer may have meant as part of it."""

    @property
    def is_null(self) -> bool:
        return not self.style and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True, slots=True)
class Items:
    items: list[Node]
    line: int


@dataclass(frozen=True, slots=True)
class Table:
    values: dict[str, Node]
    key_lines: dict[str, int]
    line: int


Node = Scalar | Items | Table


def describe(node: Node) -> str:
    if isinstance(node, Scalar):
        return quote(node.text) if node.text else "an empty value"
    return "a list" if isinstance(node, Items) else "a mapping"


def expected(what: str, node: Node) -> Fault:
    return Fault(node.line, f"expected {what}, not {describe(node)}")


def one_or_many(node: Node) -> list[Node]:
    return node.items if isinstance(node, Items) else [node]


def check_keys(table: Table, known: Sequence[str]) -> None:
    for key, line in table.key_lines.items():
        if key not in known:
            hint = did_you_mean(key, known) or f"the keys here are {', '.join(known)}"
            raise Fault(line, f"unknown key {quote(key)}: {hint}")


def read_value(node: Node) -> Any:
    """None, a bool, a number, a string, or lists and string-keyed dicts of them."""
    if isinstance(node, Scalar):
        return node.text if node.style else _read_unquoted(node)
    if isinstance(node, Items):
        return [read_value(item) for item in node.items]
    for key, line in node.key_lines.items():
        if _FLOAT.fullmatch(key):
            raise Fault(
                line, f"the key {key} would reach the code as text: use a list of pairs instead"
            )
    return {key: read_value(value) for key, value in node.values.items()}


def _read_unquoted(node: Scalar) -> Any:
    text = node.text
    if not text:
        raise Fault(node.line, "a value is missing: give one, or write null")
    if text in _WORDS:
        return _WORDS[text]
    if len(text) > MAX_ID_LENGTH:  # too long for any use, and for `int`
        return text
    if _LEADING_ZERO.fullmatch(text):
        raise _ambiguous(node, "it without the leading zero")
    if _INT.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text):
        return float(text)
    if found := _NOT_FINITE.fullmatch(text):
        if not found[2]:
            raise _ambiguous(node, f"{found[1]}.{found[3].lower()} for the number")
        return float(found[1] + found[3])
    if text.lower() in _OLD_BOOLEANS:
        raise _ambiguous(node, _OLD_BOOLEANS[text.lower()])
    if text.startswith("(") or text.count("(") != text.count(")"):
        raise Fault(
            node.line,
            f"YAML has no tuples or calls, and reads {quote(text)} as text: "
            "write a list like [2, 3], or quote the whole text",
        )
    return text


def _ambiguous(node: Scalar, instead: str) -> Fault:
    return Fault(
        node.line, f'{node.text} is ambiguous: write {instead}, or "{node.text}" for the text'
    )
