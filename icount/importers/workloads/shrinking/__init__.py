"""`--max-elements`: a call on smaller tensors. The batch goes first, then the longest size."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from icount.importers.workloads.calls import Call, Tensor
from icount.importers.workloads.shrinking.axes import (
    Axis,
    Plan,
    Shape,
    drafted,
    restrided,
    shapes_in,
)
from icount.importers.workloads.shrinking.results import result_elements
from icount.importers.workloads.shrinking.rules import rule_for


class CannotShrink(Exception):
    """The text says why."""


def shrunk(call: Call, limit: int) -> Call:
    """The very same object where it already fits."""
    args = drafted(call)
    result = partial(result_elements, call, args)
    rule, too_large = rule_for(call), any(tensor.elements > limit for tensor in call.tensors)
    if not rule and (too_large or result() > limit):
        raise CannotShrink(f"no rule says how the sizes of {call.op} depend on each other")
    if not rule or not (too_large or result() > limit or all(t.elements for t in call.tensors)):
        return call
    shapes = shapes_in(args)
    plan = rule(args)
    watched = [s for s, t in zip(shapes, call.tensors, strict=True) if not t.sparsity or too_large]
    watched += plan.made
    if all(math.prod(shape) <= limit for shape in watched) and result() <= limit:
        return call
    while True:
        largest = max(watched, key=math.prod, default=[])
        elements = partial(math.prod, largest) if math.prod(largest) > limit else result
        if elements() <= limit:
            break
        if not _halve_one(plan, elements):
            raise CannotShrink(f"the sizes of {call.op} cannot become that small")
    tensors = (_resized(old, new) for old, new in zip(call.tensors, shapes, strict=True))

    def rebuilt(value: Any) -> Any:
        if isinstance(value, Shape | Tensor):
            return next(tensors)
        return list(map(rebuilt, value)) if isinstance(value, list) else value

    new_args = tuple(map(rebuilt, args[: len(call.args)]))
    return replace(call, args=new_args, kwargs={k: rebuilt(v) for k, v in call.kwargs.items()})


def _halve_one(plan: Plan, elements: Callable[[], int]) -> bool:
    """Halve the first axis that makes them fewer."""
    before = elements()
    for axis in sorted(plan.axes, key=lambda axis: (not axis.batch, -axis.size)):
        if (size := axis.size) > axis.least:
            _resize_axis(plan, axis, max(axis.least, size // 2))
            if elements() < before:
                return True
            _resize_axis(plan, axis, size)
    return False


def _resize_axis(plan: Plan, axis: Axis, size: int) -> None:
    for sizes, at in axis.slots:
        sizes[at] = size
    plan.derive()


def _resized(tensor: Tensor, sizes: list[int]) -> Tensor:
    """Without the values that a capture saw, which may now lie beyond the sizes.

    A mask keeps its share of true values.
    """
    stride = tensor.stride and restrided(tensor.shape, tensor.stride, sizes)
    if sparsity := tensor.sparsity:
        nnz = -(-(sparsity.nnz or 0) * math.prod(sizes) // max(math.prod(tensor.shape), 1))
        sparsity = sparsity._replace(nnz=nnz)
    values = {}
    if "trues" in tensor.values:
        values["trues"] = -(-tensor.values["trues"] * math.prod(sizes) // tensor.elements)
    return Tensor(tuple(sizes), tensor.dtype, stride, sparsity, values)
