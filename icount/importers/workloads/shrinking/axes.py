"""The sizes among a call's arguments that must shrink together.

A rule sees the arguments with each tensor as a `Shape`, and may tie any integers in them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from icount.importers.workloads.calls import Call, Tensor

Slot = tuple[list[Any], int]


class Shape(list[int]):
    """A tensor's sizes, while they are being changed."""


class SparseShape(Shape):
    """Its sizes say nothing of its memory."""


@dataclass(frozen=True)
class Axis:
    slots: Sequence[Slot]
    """The places that hold its size."""
    least: int = 2
    """A size of 1 would broadcast, or send the call down another path."""
    batch: bool = False

    @property
    def size(self) -> int:
        sizes, at = self.slots[0]
        return int(sizes[at])


@dataclass(frozen=True)
class Plan:
    axes: Sequence[Axis]
    derive: Callable[[], object] = lambda: None
    """Works out the sizes that follow from the axes."""
    made: Sequence[list[int]] = ()
    """The sizes of a result that the arguments state. They count towards the limit too."""


Rule = Callable[[list[Any]], Plan]


def drafted(call: Call) -> list[Any]:
    """Its arguments with each tensor as a `Shape`, and then the keywords that hold tensors."""

    def draft(value: Any) -> Any:
        if isinstance(value, Tensor):
            return (SparseShape if value.sparsity else Shape)(value.shape)
        return list(map(draft, value)) if isinstance(value, list) else value

    return [*map(draft, call.args), *filter(shapes_in, map(draft, call.kwargs.values()))]


def shapes_in(value: Any) -> list[list[int]]:
    if isinstance(value, Shape):
        return [value]
    return [shape for item in value for shape in shapes_in(item)] if isinstance(value, list) else []


def equal(shapes: Sequence[list[int]], kept: Iterable[Slot] = ()) -> list[Axis]:
    """Equal sizes shrink together, which keeps valid whatever needs them to be equal."""
    apart = {(id(sizes), at % len(sizes)) for sizes, at in kept}
    by_size = defaultdict(list)
    for sizes in shapes:
        for at, size in enumerate(sizes):
            if size > 1 and (id(sizes), at) not in apart:
                by_size[size].append((sizes, at))
    first = next((sizes for sizes in shapes if len(sizes) > 2), [0, 0])
    leading = first[0] if first[0] not in first[1:] else None
    return [Axis(slots, 1 if n == leading else 2, n == leading) for n, slots in by_size.items()]


def batch(*shapes: list[int]) -> Axis:
    return Axis([(shape, 0) for shape in shapes], 1, batch=True)


def restrided(old: Sequence[int], stride: Sequence[int], new: Sequence[int]) -> tuple[int, ...]:
    """Strides for the new sizes with the same order, broadcasts and gaps."""
    strides, old_span, new_span = [0] * len(old), 1, 1
    for dim in sorted(range(len(old)), key=lambda dim: (stride[dim], old[dim])):
        if stride[dim]:
            strides[dim] = -(-stride[dim] * new_span // old_span)
            if old[dim] > 1:
                old_span, new_span = stride[dim] * old[dim], strides[dim] * new[dim]
    return tuple(strides)
