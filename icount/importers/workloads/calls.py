"""A call of an operator: what a log says of it, and its spelling as Python."""

import keyword
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from icount.errors import InputError

_COMMON = ("f16", "bf16", "f32", "f64", "i32", "i64", "u8", "b8")

MISSHAPEN = (ArithmeticError, AttributeError, IndexError, TypeError, ValueError)
"""What a rule for an operator raises on arguments that the operator does not take."""


class Dtype(NamedTuple):
    short: str
    name: str
    """As an attribute of torch."""
    bytes: int

    @property
    def floating(self) -> bool:
        return "float" in self.name

    @property
    def integral(self) -> bool:
        return "int" in self.name

    def __str__(self) -> str:
        """In a suite's code, whose set-up defines the common short names."""
        return self.short if self.short in _COMMON else f"torch.{self.name}"


_ALL = (
    *(Dtype(f"f{bits}", f"float{bits}", bits // 8) for bits in (16, 32, 64)),
    *(Dtype(f"c{bits}", f"complex{bits}", bits // 8) for bits in (32, 64, 128)),
    *(Dtype(f"i{bits}", f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)),
    *(Dtype(f"u{bits}", f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)),
    *(
        Dtype(f"f8{kind}", f"float8_{kind}", 1)
        for kind in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu")
    ),
    Dtype("bf16", "bfloat16", 2),
    Dtype("b8", "bool", 1),
)
BY_SHORT_NAME = {dtype.short: dtype for dtype in _ALL}
BY_TORCH_NAME = {dtype.name: dtype for dtype in _ALL} | {
    alias: BY_SHORT_NAME[short]
    for alias, short in {"half": "f16", "float": "f32", "double": "f64", "long": "i64"}.items()
}


def floating_dtype(text: str) -> Dtype:
    """What `--dtype` names."""
    dtype = BY_SHORT_NAME.get(text) or BY_TORCH_NAME.get(text.removeprefix("torch."))
    if not dtype or not dtype.floating or dtype.bytes == 1:
        raise InputError(
            f"--dtype '{text}' is none of f16, bf16, f32 and f64, or their names in torch"
        )
    return dtype


class Constant(NamedTuple):
    """A layout or a memory format: an attribute of torch."""

    name: str

    def __str__(self) -> str:
        return f"torch.{self.name}"


class Device(NamedTuple):
    type: str

    def __str__(self) -> str:
        return f'"{self.type}"'


class Sparsity(NamedTuple):
    layout: Constant
    coalesced: bool
    nnz: int | None
    dense_dim: int = 0


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: Dtype
    stride: tuple[int, ...] | None = None
    """None where it is contiguous."""
    sparsity: Sparsity | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of the set-up's `T` that say what it holds. They are no part of a call's id."""

    @property
    def elements(self) -> int:
        """Of a sparse tensor, those that it stores."""
        if self.sparsity:
            dense = self.shape[len(self.shape) - self.sparsity.dense_dim :]
            return (self.sparsity.nnz or 0) * math.prod(dense)
        return math.prod(self.shape)

    @property
    def span(self) -> int:
        """The elements of its storage."""
        if self.stride is None or not self.elements:
            return self.elements
        return 1 + sum((n - 1) * step for n, step in zip(self.shape, self.stride, strict=True))

    @property
    def bytes(self) -> int:
        indices = 8 * len(self.shape) * (self.sparsity.nnz or 0) if self.sparsity else 0
        return self.span * self.dtype.bytes + indices

    def __str__(self) -> str:
        start = f"T({list(self.shape)}, {self.dtype}"
        if self.sparsity:
            layout, coalesced, nnz, dense_dim = self.sparsity
            hybrid = f", dense_dim={dense_dim}" if dense_dim else ""
            return f"S{start}, {layout}, {coalesced}, {nnz}{hybrid})"
        return f"{start})" if self.stride is None else f"{start}, stride={self.stride})"


@dataclass(frozen=True)
class Call:
    op: str
    """With its overload: `aten.add.Tensor`."""
    args: tuple[Any, ...]
    """Numbers, strings, None, a Tensor, Dtype, Constant or Device, and lists of these."""
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    written: tuple[int, ...] | None = None
    """The positions of the arguments that it changes, where its schema was seen."""

    @cached_property
    def name(self) -> str:
        """`add`. An operator outside aten keeps its namespace, so that no rule mistakes it."""
        return self.op.rpartition(".")[0].removeprefix("aten.")

    @cached_property
    def stem(self) -> str:
        """The name that an operator shares with its in-place and list forms."""
        return self.name.removeprefix("_foreach_").removesuffix("_")

    @cached_property
    def text(self) -> str:
        """Equal for equal calls. Unlike `==`, it tells 1 from 1.0 and True."""
        return f"{self.op}({arguments(self.args, self.kwargs)})"

    @cached_property
    def tensors(self) -> list[Tensor]:
        return [leaf for leaf in self.leaves() if isinstance(leaf, Tensor)]

    def leaves(self) -> Iterator[Any]:
        return leaves([*self.args, *self.kwargs.values()])

    def mapped(self, change: Callable[[Any], Any]) -> "Call":
        """With every leaf changed, in the order of `leaves`."""

        def walk(value: Any) -> Any:
            return list(map(walk, value)) if isinstance(value, list) else change(value)

        args = tuple(map(walk, self.args))
        return replace(self, args=args, kwargs={k: walk(v) for k, v in self.kwargs.items()})

    def with_args(self, changes: Mapping[int, Any]) -> "Call":
        return replace(self, args=tuple(changes.get(i, arg) for i, arg in enumerate(self.args)))


class Logged(NamedTuple):
    """One line of a log, or one row of a table."""

    place: str
    model: str
    times: int | None
    """None where the source has no call counts."""
    call: Call
    obstacle: str | None = None
    """Why the call cannot be replayed, where the source knows."""


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def spelled(value: Any, tensor: Callable[[Tensor], str] = str) -> str:
    if isinstance(value, Tensor):
        return tensor(value)
    if isinstance(value, list):
        return f"[{', '.join([spelled(item, tensor) for item in value])}]"
    if isinstance(value, complex):
        return f"complex({spelled(value.real)}, {spelled(value.imag)})"
    return ascii(value) if isinstance(value, str) else str(value)


def arguments(
    args: tuple[Any, ...], kwargs: Mapping[str, Any], spell: Callable[[Any], str] = spelled
) -> str:
    words = list(map(spell, args))
    for name in sorted(kwargs):
        value = spell(kwargs[name])
        words.append(f"**{{{name!r}: {value}}}" if keyword.iskeyword(name) else f"{name}={value}")
    return ", ".join(words)
