"""Shrinks the operators on images. Kernels, strides and padding stay as they are."""

import math
from collections.abc import Sequence
from typing import Any

from icount.importers.workloads.shrinking.axes import Axis, Plan, batch, shapes_in


def each(value: int | list[int], dims: int) -> list[int]:
    values = value if isinstance(value, list) else [value]
    return values * dims if len(values) == 1 else values


def convolution(args: list[Any]) -> Plan:
    backward = len(args) == 11
    out = args[0] if backward else []
    shape, weight, bias, *settings = args[backward:]
    stride, padding, dilation, transposed, extra, groups = settings[:6]
    dims = len(shape) - 2
    stride, padding, dilation, extra = (each(x, dims) for x in (stride, padding, dilation, extra))
    reach = [dilation[d] * (weight[2 + d] - 1) + 1 - 2 * padding[d] for d in range(dims)]
    # Of the weight's first two sizes, one spans all the groups.
    group = [weight[0] // groups, weight[1]]
    channels = [Axis([(group, 0)]), Axis([(group, 1)]), Axis([(args, 8 + backward)])]

    def derive() -> None:
        groups = args[8 + backward]
        weight[:2] = group[0] * groups, group[1]
        shape[1], made = (weight[0], group[1] * groups)[:: 1 if transposed else -1]
        if bias and bias[0]:
            bias[0] = made
        for d, size in enumerate(shape[2:] if out else ()):
            grown = (size - 1) * stride[d] + reach[d] + extra[d]
            out[1], out[2 + d] = made, grown if transposed else (size - reach[d]) // stride[d] + 1

    space = [Axis([(shape, 2 + d)], max(2, weight[2 + d], abs(reach[d]) + 2)) for d in range(dims)]
    images = [shape, out] if out else [shape]
    return Plan([batch(*images), *space, *channels], derive)


def pooling(dims: int, backward: bool, dilated: bool, args: list[Any]) -> Plan:
    shape, kernel, *rest = args[backward:]
    defaults: list[Any] = [[], 0, 1, False] if dilated else [[], 0, False]
    settings = [*rest, *defaults[len(rest) :]]
    stride, padding, dilation, ceil = settings[:4] if dilated else (*settings[:2], 1, settings[2])
    kernel, stride, padding, dilation = (
        each(x, dims) for x in (kernel, stride or kernel, padding, dilation)
    )
    outs = [other for other in shapes_in(args) if other is not shape]
    reach = [dilation[d] * (kernel[d] - 1) + 1 for d in range(dims)]

    def derive() -> None:
        for d, size in enumerate(shape[-dims:]):
            steps = (size + 2 * padding[d] - reach[d] + ceil * (stride[d] - 1)) // stride[d]
            steps -= steps * stride[d] >= size + padding[d]  # a window may not start in the padding
            for out in outs:
                out[d - dims] = steps + 1

    space = [Axis([(shape, d - dims)], max(2, reach[d])) for d in range(dims)]
    return Plan([*leading([shape, *outs], dims), *space], derive)


def leading(shapes: Sequence[list[int]], dims: int) -> list[Axis]:
    """The batch and the channels, before `dims` sizes of space."""
    channels = [Axis([(shape, at) for shape in shapes]) for at in range(1, len(shapes[0]) - dims)]
    return [batch(*shapes), *channels]


def planes(dims: int, args: list[Any]) -> Plan:
    """For an operator that treats each plane alike. The planes keep their sizes."""
    return Plan(leading(shapes_in(args), dims))


def group_norm(args: list[Any]) -> Plan:
    """Its first three integers repeat the batch, the channels and the size of a plane."""
    at = next(at for at, arg in enumerate(args) if isinstance(arg, int))
    images, statistics = (args[:1], []) if at == 3 else (args[:2], args[2:4])
    samples = Axis([*batch(*images, *statistics).slots, (args, at)], 1, batch=True)

    def derive() -> None:
        args[at + 2] = math.prod(images[0][2:])

    space = [Axis([(image, d) for image in images]) for d in range(2, len(images[0]))]
    return Plan([samples, *space], derive)


def upsampling(args: list[Any]) -> Plan:
    """The backward forms take the gradient, its sizes of space, and then all the input's sizes."""
    first, wanted = args[:2]
    backward = isinstance(args[2], list) and len(args[2]) == len(first)
    shape, dims = args[2] if backward else first, len(first) - 2
    before, after = shape[2:], list(wanted or ())

    def derive() -> None:
        for d, size in enumerate(after):
            wanted[d] = max(1, size * shape[2 + d] // before[d])
        if backward:
            first[2:] = wanted

    space = [Axis([(shape, 2 + d)]) for d in range(dims)]
    return Plan([*leading([first, shape], dims), *space], derive)


def rows(args: list[Any]) -> Plan:
    """im2col"""
    shape, kernel, dilation = args[:3]
    space = [Axis([(shape, d - 2)], max(2, dilation[d] * kernel[d])) for d in range(2)]
    return Plan([*leading([shape], 2), *space])


def columns(args: list[Any]) -> Plan:
    """col2im, whose input holds a column of channels times kernel for each window."""
    shape, size, kernel, dilation, padding, stride = args
    channels = [shape[-2] // math.prod(kernel)]
    reach = [dilation[d] * (kernel[d] - 1) + 1 for d in range(2)]

    def derive() -> None:
        windows = ((size[d] + 2 * padding[d] - reach[d]) // stride[d] + 1 for d in range(2))
        shape[-2:] = channels[0] * math.prod(kernel), math.prod(windows)

    space = [Axis([(size, d)], max(2, reach[d])) for d in range(2)]
    return Plan([*[batch(shape)] * (len(shape) - 2), Axis([(channels, 0)]), *space], derive)
