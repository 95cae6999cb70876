"""A YAML document as a tree that remembers its lines. Scalars stay text until a key types them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from icount.suite.faults import Fault, did_you_mean, quote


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
