"""The `params` of a benchmark: a cross product or a list of rows."""

import itertools
import keyword
import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from icount.suite.faults import MAX_ID_LENGTH, MAX_PARAMS, Fault, quote
from icount.suite.identity import format_value
from icount.suite.nodes import Items, Node, Table, expected, one_or_many, read_value

# These share the brackets of an id with the parameters.
_RESERVED = ("threads", "mode", "backward", "variant")


@dataclass(frozen=True, slots=True)
class Param:
    name: str
    value: Any
    label: str
    """The value as it stands in an id."""


@dataclass(frozen=True)
class Params:
    """Rows that are not yet written out, so that their number can be checked first."""

    grids: tuple[tuple[list[Param], ...], ...] = ((),)
    """Cross products, each of one list of choices a name. A row is a product of single choices."""

    @property
    def names(self) -> list[str]:
        return [choices[0].name for choices in self.grids[0]]

    @property
    def count(self) -> int:
        return sum(math.prod(map(len, grid)) for grid in self.grids)

    def rows(self) -> Iterator[list[Param]]:
        """In the order written, the last name varying fastest; within a row, sorted by name."""
        for grid in self.grids:
            for row in itertools.product(*grid):
                yield sorted(row, key=lambda param: param.name)


def read_params(node: Node) -> Params:
    if isinstance(node, Table):
        _check_names(node)
        return Params((tuple(_choices(name, values) for name, values in node.values.items()),))
    if not isinstance(node, Items):
        raise expected("lists of values like {n: [4, 64]}, or rows like [{m: 1, n: 2}]", node)
    if not node.items:
        raise Fault(node.line, "the list has no rows, so there is no case: add one like {n: 4}")
    rows: list[Table] = []
    for row in node.items:
        if not isinstance(row, Table):
            raise expected("a row of names and values like {m: 1, n: 2}", row)
        _check_names(row)
        if rows and row.values.keys() != rows[0].values.keys():
            raise Fault(
                row.line,
                f"this row has {{{', '.join(row.values)}}} but the first has "
                f"{{{', '.join(rows[0].values)}}}: give every row the same names",
            )
        rows.append(row)
    return Params(
        tuple(tuple([_param(name, value)] for name, value in row.values.items()) for row in rows)
    )


def _choices(name: str, node: Node) -> list[Param]:
    choices = [_param(name, value) for value in one_or_many(node)]
    if not choices:
        raise Fault(
            node.line, f"{quote(name)} has no values: add some, or write [[]] for an empty list"
        )
    return choices


def _param(name: str, node: Node) -> Param:
    value = read_value(node)
    label = format_value(value)
    if len(label) > MAX_ID_LENGTH:
        raise Fault(
            node.line,
            f"this value of {quote(name)} is over the limit of {MAX_ID_LENGTH:,} characters for "
            "an id: build large data in `setup`",
        )
    return Param(name, value, label)


def _check_names(table: Table) -> None:
    if len(table.values) > MAX_PARAMS:
        raise Fault(table.line, f"over the limit of {MAX_PARAMS} names: move constants to `setup`")
    for name, line in table.key_lines.items():
        if problem := _name_problem(name):
            raise Fault(line, f"{quote(name)} cannot name a parameter: {problem}")


def _name_problem(name: str) -> str | None:
    if name == "threads":
        return "move it out of `params`, to the benchmark's own `threads` key"
    if name in _RESERVED:
        return f"ids keep that name for icount's use; rename it, say to '{name}_'"
    if name == "torch" or keyword.iskeyword(name):
        return f"the code needs that word; rename it, say to '{name}_'"
    if not name.isidentifier() or name.startswith("__"):
        return "it becomes a variable, so write `NAME: VALUES` with a name like batch_size"
    if (normal := unicodedata.normalize("NFKC", name)) != name:
        return f"Python reads it as {normal!a}, so spell it that way"
    return None
