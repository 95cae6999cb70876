"""Which sizes each operator ties together."""

import math
from functools import partial
from typing import Any

from icount.importers.workloads.calls import Call
from icount.importers.workloads.shrinking import spatial
from icount.importers.workloads.shrinking.axes import Axis, Plan, Rule, equal, restrided, shapes_in

# Their integers are dimensions' numbers, flags or values, and never sizes.
_NO_SIZES = frozenset(
    """
    add sub rsub mul div floor_divide remainder fmod pow eq ne lt le gt ge clamp clamp_min clamp_max
    where lerp addcmul addcdiv addmm baddbmm fill masked_fill threshold threshold_backward elu
    elu_backward hardtanh hardtanh_backward leaky_relu leaky_relu_backward softplus
    sum mean prod max min amax amin argmax argmin any all std var var_mean std_mean norm logsumexp
    linalg_vector_norm cumsum cumprod sort softmax log_softmax _softmax _safe_softmax _log_softmax
    _softmax_backward_data _log_softmax_backward_data cat stack unbind flip roll triu tril
    transpose permute squeeze unsqueeze slice index_select index_add index_copy index_fill embedding
    _embedding_bag _embedding_bag_forward_only _embedding_bag_per_sample_weights_backward
    nll_loss_forward nll_loss_backward nll_loss2d_forward nll_loss2d_backward mse_loss
    mse_loss_backward full_like uniform normal random softplus_backward
    """.split()  # noqa: SIM905
)
SIZE_ARGUMENT = {
    **dict.fromkeys(("empty", "zeros", "ones", "full", "rand", "randn", "empty_strided"), 0),
    **dict.fromkeys(("new_empty", "new_zeros", "new_ones", "new_full", "new_empty_strided"), 1),
    **dict.fromkeys(("select_backward", "slice_backward", "unfold_backward"), 1),
}
"""The operators that make a tensor of sizes that they are given, with those sizes' position."""


def rule_for(call: Call) -> Rule | None:
    if call.stem.startswith("upsample_"):
        return spatial.upsampling
    if call.op == "aten.view.dtype":
        return None
    if rule := _RULES.get(call.stem):
        return rule
    if call.stem in SIZE_ARGUMENT:
        return partial(_sized, SIZE_ARGUMENT[call.stem])
    no_integers = not any(type(leaf) is int for leaf in call.leaves())
    known = call.stem in _NO_SIZES or (no_integers and call.op.startswith("aten."))
    return (lambda args: Plan(equal(shapes_in(args)))) if known else None


def _sized(at: int, args: list[Any]) -> Plan:
    return Plan(equal([*shapes_in(args), args[at]]), made=[args[at]])


def _strided(at: int, args: list[Any]) -> Plan:
    """The sizes at `at` are followed by their strides."""
    before, stride = list(args[at]), list(args[at + 1])

    def derive() -> None:
        args[at + 1] = list(restrided(before, stride, args[at]))

    return Plan(_sized(at, args).axes, derive, [args[at]])


def _embedding_backward(args: list[Any]) -> Plan:
    rows = Axis([(args, 2)], max(2, args[3] + 1))
    table = [args[2], args[0][-1]]

    def derive() -> None:
        table[:] = args[2], args[0][-1]

    return Plan([*equal(args[:2]), rows], derive, [table])


def _repeat(args: list[Any]) -> Plan:
    return Plan([*equal(args[:1]), *(Axis([(args[1], at)]) for at in range(len(args[1])))])


def _select(args: list[Any]) -> Plan:
    shape, dim, index = args
    along = Axis([(shape, dim)], max(2, index + 1, -index))
    return Plan([*equal([shape], [(shape, dim)]), along])


def _select_backward(args: list[Any]) -> Plan:
    gradient, sizes, dim, index = args
    along = Axis([(sizes, dim)], max(2, index + 1, -index))
    return Plan([*equal([gradient, sizes], [(sizes, dim)]), along], made=[sizes])


def _slice_backward(args: list[Any]) -> Plan:
    gradient, sizes, dim, *logged, step = args
    whole = sizes[dim]
    start, end, _ = slice(*logged).indices(whole)

    def derive() -> None:
        scaled = start * sizes[dim] // whole, -(-end * sizes[dim] // whole)
        args[3:5] = scaled if sizes[dim] < whole else logged
        gradient[dim] = len(range(*scaled, step))

    others = equal([gradient, sizes], [(gradient, dim), (sizes, dim)])
    return Plan([*others, Axis([(sizes, dim)])], derive, [sizes])


def _unfold_backward(args: list[Any]) -> Plan:
    gradient, sizes, dim = args[:3]
    dim %= len(sizes)
    return Plan(
        equal([gradient, sizes], [(gradient, dim), (gradient, -1), (sizes, dim)]), made=[sizes]
    )


def _split(args: list[Any]) -> Plan:
    """The number of pieces stays."""
    shape, pieces, dim = args[0], args[1], args[2] if len(args) > 2 else 0
    whole, listed = shape[dim], isinstance(pieces, list)

    def derive() -> None:
        shape[dim] = sum(pieces) if listed else -(-whole * args[1] // pieces)

    along = equal([pieces]) if listed else [Axis([(args, 1)])]
    return Plan([*equal([shape], [(shape, dim)]), *(Axis(axis.slots, 1) for axis in along)], derive)


def _topk(args: list[Any]) -> Plan:
    shape, k, dim = args[0], args[1], args[2] if len(args) > 2 else -1

    def derive() -> None:
        args[1] = min(k, shape[dim])

    return Plan(equal([shape]), derive)


def _scattering(args: list[Any]) -> Plan:
    """No size of the index may exceed the others', except that of the input along `dim`."""
    shape, dim, index, *rest = args

    def derive() -> None:
        for at in range(len(index)):
            bounds = shapes_in(rest) + ([] if at == dim % len(shape) else [shape])
            index[at] = min(sizes[at] for sizes in [index, *bounds])

    return Plan(equal(shapes_in(args)), derive)


def _padding(args: list[Any]) -> Plan:
    """Negative padding crops, and something must remain."""
    shape, pads = args[:2]
    crops = [-sum(min(pad, 0) for pad in pads[at : at + 2]) for at in range(0, len(pads), 2)]
    cropped = [Axis([(shape, -1 - at)], crop + 2) for at, crop in enumerate(crops) if crop]
    return Plan([*equal([shape], [axis.slots[0] for axis in cropped]), *cropped])


def _view(args: list[Any]) -> Plan:
    """Both shapes are products of the same factors, and those are what shrinks."""
    shape, sizes = args[:2]
    if -1 in sizes:
        sizes[sizes.index(-1)] = math.prod(shape) // -math.prod(sizes)
    unmatched = list(sizes)
    factors: list[list[int]] = [[] for _ in shape]
    for size, row in zip(shape, factors, strict=True):
        for at, other in enumerate(unmatched):
            row.append(math.gcd(size // math.prod(row), other))
            unmatched[at] //= row[-1]

    def derive() -> None:
        shape[:] = map(math.prod, factors)
        sizes[:] = (math.prod(row[at] for row in factors) for at in range(len(sizes)))

    slots = [(row, at) for row in factors for at in range(len(row))]
    axes = [Axis([slot], 1, batch=True) for slot in slots[:1]]
    return Plan([*axes, *(Axis([slot]) for slot in slots[1:])], derive)


def _grid_sampling(args: list[Any]) -> Plan:
    """The grid's last size is the number of coordinates."""
    return Plan(equal(shapes_in(args), [(shapes_in(args)[-1], -1)]))


_RULES: dict[str, Rule] = {
    **dict.fromkeys(("convolution", "convolution_backward"), spatial.convolution),
    **dict.fromkeys(("view", "_unsafe_view", "reshape"), _view),
    **dict.fromkeys(("split", "unsafe_split", "split_with_sizes"), _split),
    **dict.fromkeys(("gather", "scatter", "scatter_add", "scatter_reduce"), _scattering),
    **dict.fromkeys(("grid_sampler_2d", "grid_sampler_2d_backward"), _grid_sampling),
    **dict.fromkeys(("native_layer_norm", "layer_norm", "expand"), partial(_sized, 1)),
    **dict.fromkeys(("as_strided", "new_empty_strided"), partial(_strided, 1)),
    **{
        f"{name.format(dims)}{'_backward' * backward}": partial(
            spatial.pooling, dims, backward, dilated
        )
        for name, dilated in (("avg_pool{}d", False), ("max_pool{}d_with_indices", True))
        for dims in (2, 3)
        for backward in (False, True)
    },
    **{
        f"{name.format(dims)}{suffix}": partial(spatial.planes, dims)
        for name in (
            "_adaptive_avg_pool{}d",
            "adaptive_max_pool{}d",
            "reflection_pad{}d",
            "replication_pad{}d",
        )
        for dims in (1, 2, 3)
        for suffix in ("", "_backward")
    },
    **dict.fromkeys(("native_group_norm", "native_group_norm_backward"), spatial.group_norm),
    "empty_strided": partial(_strided, 0),
    "native_layer_norm_backward": partial(_sized, 2),
    "_sparse_coo_tensor_with_dims_and_tensors": partial(_sized, 2),
    "embedding_dense_backward": _embedding_backward,
    "select": _select,
    "select_backward": _select_backward,
    "slice_backward": _slice_backward,
    "unfold_backward": _unfold_backward,
    "repeat": _repeat,
    "topk": _topk,
    "constant_pad_nd": _padding,
    "im2col": spatial.rows,
    "col2im": spatial.columns,
}
