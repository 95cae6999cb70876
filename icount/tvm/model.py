"""What a TVMScript module declares, whichever version of TVM printed it."""

import ast
from dataclasses import dataclass, field
from typing import Literal

Size = int | str
"""A number, or an expression of symbolic sizes such as `n * 2`."""


@dataclass(frozen=True)
class Value:
    """A parameter, a result, or a buffer that a kernel allocates."""

    name: str
    kind: Literal["buffer", "tensor", "scalar", "shape", "tuple", "other"]
    shape: tuple[Size, ...] | None = None
    """None where the file does not say. `()` is a single element."""
    dtype: str | None = None
    fields: tuple["Value", ...] = ()
    """The members of a tuple."""
    annotation: str = ""
    """The type as written, for a value of kind `other`."""
    written: bool = False
    """A buffer that its kernel stores into."""


@dataclass(frozen=True)
class Call:
    name: str
    kind: Literal["kernel", "function", "operator", "external"]
    """A `prim_func`, a Relax function, an operator such as `nn.relu`, or a packed function."""
    count: int
    """How many places in the caller's text make this call."""
    in_branch: bool = False
    """One of them is under an `if`."""


@dataclass(frozen=True)
class Function:
    name: str
    kind: Literal["prim_func", "relax"]
    line: int
    parameters: tuple[Value, ...]
    allocations: tuple[Value, ...]
    result: Value | None
    calls: tuple[Call, ...]
    """In the order of their first appearance."""
    node: ast.FunctionDef = field(compare=False, repr=False)


@dataclass(frozen=True)
class Cut:
    line: int
    """The last line of the file that holds anything."""
    inside: str | None
    """The function that is unfinished. It is among `functions` only if its signature is whole."""

    def __str__(self) -> str:
        return "the file is cut off here" + (f", inside {self.inside}" if self.inside else "")


@dataclass(frozen=True)
class Module:
    source: str
    name: str | None
    """Of the `ir_module` class. None for functions that stand alone."""
    functions: tuple[Function, ...]
    cut: Cut | None
    """Show it as `f"{source}:{cut.line}: {cut}"`."""
    tree: ast.Module = field(compare=False, repr=False)
