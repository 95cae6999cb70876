"""Scalars as numbers, booleans and text. What YAML versions disagree on is refused."""

import re
from typing import Any

from icount.suite.faults import Fault, quote
from icount.suite.limits import MAX_ID_LENGTH
from icount.suite.nodes import Items, Node, Scalar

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
