"""Says what each input must hold for its call to be valid, since a log holds no values.

An integer tensor that no rule covers holds zeros, which are valid as any index.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from icount.importers.workloads.calls import Call, Tensor

_Args = tuple[Any, ...]
_Filled = Mapping[int, Any]

# The arguments that are divisors, variances or probabilities, or go under a root or a logarithm.
_POSITIVE = {
    **dict.fromkeys(("sqrt", "rsqrt", "log", "log2", "log10", "logit", "reciprocal"), (0,)),
    **dict.fromkeys(("multinomial", "poisson", "lgamma", "digamma"), (0,)),
    **dict.fromkeys(("div", "true_divide", "floor_divide", "remainder", "fmod", "xlogy"), (1,)),
    **dict.fromkeys(("native_batch_norm", "batch_norm", "_native_batch_norm_legit"), (4,)),
    **dict.fromkeys(
        ("_native_batch_norm_legit_no_training", "_fused_adam", "_fused_adamw"), (3, 4)
    ),
    **dict.fromkeys(("_standard_gamma", "_sample_dirichlet"), (0,)),
    "binomial": (0, 1),
    "normal": (1,),
    "pow": (0,),
    "bernoulli": (0, 1),
    "addcdiv": (2,),
    "binary_cross_entropy": (0, 1),
    "binary_cross_entropy_backward": (1, 2),
    "native_batch_norm_backward": (4, 6),
    "nll_loss_backward": (6,),
    "nll_loss2d_backward": (6,),
}
_SORTING = ("sort", "argsort", "topk", "_unique", "_unique2", "unique_dim", "median", "kthvalue")


def filled(call: Call, resized: bool) -> Call:
    """What a capture counted or copied stays, unless the sizes are no longer those it saw."""
    changes = {
        at: _positive(call.args[at]) for at in _POSITIVE.get(call.stem, ()) if at < len(call.args)
    }
    if rule := _RULES.get(call.stem):
        changes |= rule(call.args)
    elif call.stem in _SORTING and not call.args[0].values:
        changes[0] = _below(call.args[0], 100)
    if not changes:
        return call
    originals = iter(call.tensors)

    def as_seen(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor):
            return leaf
        original = next(originals)
        return original if original.values.keys() & {"trues", "exactly"} else leaf

    return call.with_args(changes) if resized else call.with_args(changes).mapped(as_seen)


def _positive(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_positive, value))
    if not isinstance(value, Tensor) or value.dtype.short == "b8":
        return value
    low, high = (1, 10) if value.dtype.integral else (0.1, 0.9)
    return replace(value, values={"low": low, "high": high})


def _below(index: Tensor, size: int, **how: bool) -> Tensor:
    if not index.dtype.integral:
        return index
    return replace(index, values={"high": int(size), **how} if size > 1 else {})


def _offsets(offsets: Tensor, indices: Tensor, closed: bool = False) -> Tensor:
    """Bags of one length. With `include_last_offset`, the last offset is where they end."""
    bags = max(offsets.elements, 1)
    last = indices.elements if closed else indices.elements * (bags - 1) // bags
    return _below(offsets, last + 1, rising=True)


def _bag(args: _Args) -> _Filled:
    weight, indices, offsets = args[:3]
    closed = len(args) > 7 and args[7]
    return {1: _below(indices, weight.shape[0]), 2: _offsets(offsets, indices, closed)}


def _bag_weights_backward(args: _Args) -> _Filled:
    gradient, weight, indices, offsets, bags = args[:5]
    return {
        2: _below(indices, weight.shape[0]),
        3: _offsets(offsets, indices),
        4: _below(bags, gradient.shape[0], rising=True),
    }


def _bag_backward(args: _Args) -> _Filled:
    gradient, indices, offsets, bags, sizes, maxima, rows = args[:7]
    return {
        1: _below(indices, rows),
        2: _offsets(offsets, indices),
        3: _below(bags, gradient.shape[0], rising=True),
        4: _positive(sizes),
        5: _below(maxima, rows),
    }


def _along_dim(args: _Args) -> _Filled:
    return {2: _below(args[2], (args[0].shape or (1,))[args[1]])}


def _classes(scores: int) -> Callable[[_Args], _Filled]:
    return lambda args: {scores + 1: _below(args[scores + 1], args[scores].shape[:2][-1])}


def _pooled(dims: int) -> Callable[[_Args], _Filled]:
    return lambda args: {len(args) - 1: _below(args[-1], math.prod(args[1].shape[-dims:]))}


def _advanced(args: _Args) -> _Filled:
    """`x[i, :, mask]`. A mask must select as many elements as the others, or as are assigned."""
    shape, indices, dim = args[0].shape, [], 0
    for index in args[1]:
        indices.append(index if index is None or _is_mask(index) else _below(index, shape[dim]))
        dim += len(index.shape) if _is_mask(index) else 1
    masks = list(filter(_is_mask, indices))
    lengths = [n for i in indices if i and not _is_mask(i) for n in i.shape[-1:] if n != 1]
    if masks and len(args) > 2:
        after = len(shape) - dim
        lengths += [n for n in args[2].shape[::-1][after : after + 1] if n != 1]
    if len(masks) > 1:
        lengths.append(min(mask.elements for mask in masks) // 2)
    if lengths:
        indices = [replace(i, values={"trues": lengths[0]}) if _is_mask(i) else i for i in indices]
    return {1: indices}


def _is_mask(index: Tensor | None) -> bool:
    return index is not None and index.dtype.short in ("b8", "u8")


def _masked_scatter(args: _Args) -> _Filled:
    target, mask, source = args[:3]
    trues = source.elements * mask.elements // max(target.elements, 1)
    return {1: replace(mask, values={"trues": trues})}


def _full_lengths(args: _Args) -> _Filled:
    steps = args[0].shape[bool(args[2])]
    return {1: replace(args[1], values={"low": steps, "high": steps + 1})}


def _sparse_indices(args: _Args) -> _Filled:
    sparse_dim, _, shape, indices = args[:4]
    return {3: _below(indices, min(shape[:sparse_dim], default=1))}


_RULES: dict[str, Callable[[_Args], _Filled]] = {
    **dict.fromkeys(("gather", "scatter", "scatter_add", "scatter_reduce"), _along_dim),
    **dict.fromkeys(("index_select", "index_add", "index_copy", "index_fill"), _along_dim),
    **dict.fromkeys(("index", "_unsafe_index", "index_put", "_unsafe_index_put"), _advanced),
    **dict.fromkeys(("embedding_bag", "_embedding_bag", "_embedding_bag_forward_only"), _bag),
    **dict.fromkeys(("nll_loss", "nll_loss_forward", "nll_loss2d_forward"), _classes(0)),
    **dict.fromkeys(("nll_loss_nd", "cross_entropy_loss", "multi_margin_loss"), _classes(0)),
    **dict.fromkeys(("nll_loss_backward", "nll_loss2d_backward"), _classes(1)),
    **{f"max_pool{n}d_with_indices_backward": _pooled(n) for n in (2, 3)},
    **{f"adaptive_max_pool{n}d_backward": _pooled(n) for n in (2, 3)},
    **{f"max_unpool{n}d": lambda args: {1: _below(args[1], math.prod(args[2]))} for n in (2, 3)},
    **dict.fromkeys(("take", "put"), lambda args: {1: _below(args[1], args[0].elements)}),
    "index_reduce": _along_dim,
    "_index_put_impl": _advanced,
    "_pack_padded_sequence": _full_lengths,
    "masked_scatter": _masked_scatter,
    "embedding": lambda args: {1: _below(args[1], args[0].shape[0])},
    "embedding_dense_backward": lambda args: {1: _below(args[1], args[2])},
    "_embedding_bag_backward": _bag_backward,
    "_embedding_bag_per_sample_weights_backward": _bag_weights_backward,
    "_sparse_coo_tensor_with_dims_and_tensors": _sparse_indices,
}
