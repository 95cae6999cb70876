"""Estimates what a call allocates for its result, from the sizes of its arguments alone."""

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from icount.importers.workloads.calls import BY_SHORT_NAME, MISSHAPEN, Call, Dtype
from icount.importers.workloads.shrinking.axes import Shape, SparseShape, drafted, shapes_in
from icount.importers.workloads.shrinking.rules import SIZE_ARGUMENT
from icount.importers.workloads.shrinking.spatial import each

_Args = list[Any]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VIEWS = _names(
    """alias as_strided broadcast_to chunk detach diagonal expand expand_as movedim narrow permute
    select slice split split_with_sizes squeeze t transpose unbind unfold unsafe_split unsqueeze
    view view_as view_as_complex view_as_real _conj _neg_view _reshape_alias _unsafe_view"""
)
_REDUCTIONS = _names(
    """all amax amin aminmax any argmax argmin count_nonzero dot equal linalg_vector_norm max mean
    min nansum norm prod std std_mean sum trace var var_mean vdot _local_scalar_dense"""
)
_COMPARISONS = _names(
    "eq ne lt le gt ge isclose isinf isnan logical_and logical_not logical_or logical_xor"
)
_BROADCASTING = _COMPARISONS | _names(
    """add sub rsub mul div true_divide floor_divide remainder fmod pow atan2 hypot copysign xlogy
    maximum minimum fmax fmin logaddexp clamp clamp_min clamp_max where lerp addcmul addcdiv complex
    polar bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift __and__ __or__
    __xor__ masked_fill masked_select mse_loss smooth_l1_loss huber_loss normal threshold_backward
    sigmoid_backward tanh_backward"""
)


def result_bytes(call: Call) -> int:
    return result_elements(call, drafted(call)) * _dtype(call).bytes


def result_elements(call: Call, args: _Args) -> int:
    """Given its drafted arguments. Without a rule, it is taken to be like the largest input."""
    in_place = call.name.endswith("_") and not call.name.endswith("__")
    if call.stem in _VIEWS or (in_place and call.stem != "resize"):
        return 0
    if call.name.startswith("_foreach_"):
        return _largest(args)
    try:
        return max(int(_rule(call)(args)), 0)
    except (*MISSHAPEN, OverflowError):  # another overload
        return _largest(args)


def _rule(call: Call) -> Callable[[_Args], float]:
    if call.stem in SIZE_ARGUMENT:
        return lambda args: math.prod(args[SIZE_ARGUMENT[call.stem]])
    if call.stem in _BROADCASTING or call.op in ("aten.max.other", "aten.min.other"):
        return lambda args: _broadcast(_dense(args))
    if call.stem in _REDUCTIONS:
        return _reduced
    if call.stem == "index" and any(t.dtype.bytes == 1 for t in call.tensors[1:]):
        return _largest  # a mask
    if call.stem.startswith("upsample_"):
        return (lambda args: math.prod(args[2])) if "backward" in call.stem else _upsampled
    return _RULES.get(call.stem, _largest)


def _dtype(call: Call) -> Dtype:
    if isinstance(named := call.kwargs.get("dtype"), Dtype):
        return named
    if call.stem in _COMPARISONS:
        return BY_SHORT_NAME["b8"]
    dtypes = [tensor.dtype for tensor in call.tensors if tensor.shape or len(call.tensors) == 1]
    if call.stem in _BROADCASTING:
        dtypes.sort(key=lambda dtype: (dtype.floating, dtype.bytes), reverse=True)
    return dtypes[0] if dtypes else BY_SHORT_NAME["f32"]


def _dense(args: _Args) -> list[list[int]]:
    return [shape for shape in shapes_in(args) if not isinstance(shape, SparseShape)]


def _largest(args: _Args) -> int:
    return max(map(math.prod, _dense(args)), default=0)


def _broadcast(shapes: Sequence[list[int]]) -> int:
    columns = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    return math.prod(max(sizes) if all(sizes) else 0 for sizes in columns)


def _without(shape: list[int], *dims: int) -> int:
    gone = {dim % len(shape) for dim in dims}
    return math.prod(size for dim, size in enumerate(shape) if dim not in gone)


def _reduced(args: _Args) -> int:
    lists = [arg for arg in args if type(arg) is list]
    dims = lists[0] if lists else [arg for arg in args[1:2] if type(arg) is int]
    return _without(args[0], *dims) if dims and _dense(args) else 1


def _product(left: list[int], right: list[int]) -> int:
    if isinstance(left, SparseShape) and isinstance(right, SparseShape):
        return 0
    columns = right[-1] if len(right) > 1 else 1
    return _broadcast([left[:-2], right[:-2]]) * math.prod(left[-2:-1]) * columns


def _indexed(args: _Args) -> int:
    dims = [dim for dim, index in enumerate(args[1]) if index is not None]
    return _without(args[0], *dims) * _broadcast(shapes_in(args[1]))


def _padded(args: _Args) -> int:
    pads = [sum(args[1][at : at + 2]) for at in range(0, len(args[1]), 2)]
    return math.prod(map(sum, zip_longest(args[0][::-1], pads, fillvalue=0)))


def _windows(space: list[int], *settings: Any, transposed: bool = False) -> int:
    """The settings are the kernel, dilation, padding and stride."""
    count = 1
    for size, *setting in zip(space, *(each(x, len(space)) for x in settings), strict=True):
        kernel, dilation, padding, stride = setting
        reach = dilation * (kernel - 1) + 1 - 2 * padding
        count *= (size - 1) * stride + reach if transposed else (size - reach) // stride + 1
    return count


def _convolved(args: _Args) -> int:
    shape, weight, _, stride, padding, dilation, transposed, _, groups = args[:9]
    windows = _windows(shape[2:], weight[2:], dilation, padding, stride, transposed=transposed)
    return int(shape[0] * (weight[1] * groups if transposed else weight[0]) * windows)


def _upsampled(args: _Args) -> float:
    shape, sizes = args[:2]
    return math.prod([*shape[:2], *sizes] if sizes else [*shape, *args[-1]])


def _arange(args: _Args) -> float:
    start, end, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
    return float((end - start) / step)


def _pooled(dims: int) -> Callable[[_Args], int]:
    return lambda args: math.prod([*args[0][:-dims], *each(args[1], dims)])


def _all_by_all(args: _Args) -> int:
    return math.prod(n for arg in args[:2] for n in (arg if isinstance(arg, list) else [arg]))


def _rule_for_all(names: str, rule: Callable[[_Args], float]) -> dict[str, Any]:
    return dict.fromkeys(names.split(), rule)


_RULES: dict[str, Callable[[_Args], float]] = {
    **_rule_for_all("mm bmm mv matmul _int_mm _sparse_mm", lambda a: _product(*a[:2])),
    **_rule_for_all("addmm baddbmm addmv _sparse_addmm", lambda a: _product(*a[1:3])),
    **_rule_for_all("repeat tile outer ger kron", _all_by_all),
    **_rule_for_all("cat concat stack", lambda a: sum(map(math.prod, _dense(a[0])))),
    **_rule_for_all("index _unsafe_index", _indexed),
    **_rule_for_all("convolution _convolution", _convolved),
    **_rule_for_all("to_dense _to_dense", lambda a: math.prod(a[0])),
    **_rule_for_all("resize take", lambda a: math.prod(a[1])),
    **_rule_for_all("linspace logspace", lambda a: a[2]),
    **_rule_for_all("cdist _cdist_forward _euclidean_dist", lambda a: _pairs(*a[:2])),
    **_rule_for_all(
        "embedding_bag _embedding_bag _embedding_bag_forward_only",
        lambda a: math.prod(a[2]) * a[0][-1],
    ),
    **{f"{kind}_pad{n}d": _padded for kind in ("reflection", "replication") for n in (1, 2, 3)},
    **{
        f"{kind}_pool{n}d": _pooled(n) for kind in ("_adaptive_avg", "adaptive_max") for n in (2, 3)
    },
    "constant_pad_nd": _padded,
    "addr": lambda a: _all_by_all(a[1:]),
    "linear": lambda a: _product(a[0], a[1][::-1]),
    "embedding": lambda a: math.prod(a[1]) * a[0][-1],
    "embedding_dense_backward": lambda a: a[2] * a[0][-1],
    "index_select": lambda a: _without(a[0], a[1]) * math.prod(a[2]),
    "gather": lambda a: math.prod(a[2]),
    "grid_sampler_2d": lambda a: a[0][1] * math.prod(a[1][:-1]),
    "im2col": lambda a: math.prod([*a[0][:-2], *a[1]]) * _windows(a[0][-2:], *a[1:5]),
    "col2im": lambda a: math.prod([*a[0][:-1], *a[1]]) // math.prod(a[2]),
    "diag_embed": lambda a: math.prod(a[0]) * a[0][-1],
    "one_hot": _all_by_all,
    "eye": lambda a: a[0] * a[len(a) > 1],
    "arange": _arange,
    "randperm": lambda a: a[0],
    "randint": lambda a: math.prod([arg for arg in a if type(arg) is list].pop()),
}


def _pairs(left: Shape, right: Shape) -> int:
    return _broadcast([left[:-2], right[:-2]]) * left[-2] * right[-2]
