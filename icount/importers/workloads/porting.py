"""Makes a call that an older torch logged on a GPU into one that today's runs on the CPU."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from icount.importers.workloads.calls import BY_SHORT_NAME, Call, Device, Dtype, Tensor

_CPU = Device("cpu")
_RENAMED = {
    "aten.sum.SymInt": "aten.sum.dim_IntList",
    "aten.view.SymInt": "aten.view.default",
    "aten.expand.SymInt": "aten.expand.default",
    "aten.new_empty.SymInt": "aten.new_empty.default",
    # Each was a second name for the other's forward, with the same arguments.
    "aten.im2col_backward.default": "aten.col2im.default",
    "aten.col2im_backward.default": "aten.im2col.default",
}
_GPU_ONLY = (
    *("cudnn", "miopen", "_thnn_fused_", "_efficient_attention"),
    *("_flash_attention_forward", "_flash_attention_backward"),
)
_GPU_ATTENTION = ("flash_attention", "flash_attention_backward")
# The positions of the saved statistics, and of the parameters whose dtype they share on the CPU.
_STATISTICS = {
    "native_batch_norm_backward": ((5, 6), (2, 3, 4, 1)),
    "native_layer_norm_backward": ((3, 4), (5, 6, 1)),
    "native_group_norm_backward": ((2, 3), (4, 1)),
}
_GUESSED_DENSITY = 0.01


def needs_gpu(call: Call) -> bool:
    attention = call.name.removeprefix("_scaled_dot_product_")
    return attention in _GPU_ATTENTION or any(part in call.name for part in _GPU_ONLY)


def current_name(op: str) -> str:
    if op.startswith("aten.upsample_") and op.endswith("_backward.vec"):
        return op.removesuffix("vec") + "default"
    return _RENAMED.get(op, op)


def ported(call: Call, dtype: Dtype | None) -> tuple[Call, list[str]]:
    """The call, and each way in which it was altered."""
    reasons = []
    for reason, step in _steps(dtype):
        changed = step(call)
        if changed is not call and changed.text != call.text:
            reasons.append(reason.format(old=call.op, new=changed.op))
            call = changed
    return call, reasons


def _steps(dtype: Dtype | None) -> Iterator[tuple[str, Callable[[Call], Call]]]:
    yield "{old} is now {new}", _renamed
    yield "moved to the CPU", _on_cpu
    if dtype:
        yield f"cast to {dtype} by --dtype", lambda call: _cast(call, dtype)
    yield "mixed precision changed to what the CPU's kernel takes", _unmixed
    yield f"nnz was not logged, and is taken as {_GUESSED_DENSITY:.0%}", _with_nnz
    yield "its input is replaced by the storage that it views", _with_storage


def _renamed(call: Call) -> Call:
    op = current_name(call.op)
    if op == call.op:
        return call
    if call.op in _RENAMED:
        return replace(call, op=op)
    gradient, _, input_size, *flags, scales = call.args
    args = (gradient, list(gradient.shape[2:]), input_size, *flags, *(scales or ()))
    return replace(call, op=op, args=args)


def _on_cpu(call: Call) -> Call:
    if call.kwargs.get("pin_memory"):
        call = replace(call, kwargs={**call.kwargs, "pin_memory": False})
    if not any(isinstance(leaf, Device) for leaf in call.leaves()):
        return call
    return call.mapped(lambda leaf: _CPU if isinstance(leaf, Device) else leaf)


def _cast(call: Call, dtype: Dtype) -> Call:
    def cast(leaf: Any) -> Any:
        if isinstance(leaf, Tensor) and leaf.dtype.floating:
            return replace(leaf, dtype=dtype)
        return dtype if isinstance(leaf, Dtype) and leaf.floating else leaf

    return call.mapped(cast)


def _unmixed(call: Call) -> Call:
    """CUDA's kernels for half precision keep some values in f32."""
    args = call.args
    if call.name in ("_softmax", "_log_softmax") and args[2]:
        return call.with_args({0: replace(args[0], dtype=BY_SHORT_NAME["f32"]), 2: False})
    if call.name in ("_softmax_backward_data", "_log_softmax_backward_data"):
        return call.with_args({3: args[0].dtype})
    if call.name not in _STATISTICS:
        return call
    statistics, parameters = _STATISTICS[call.name]
    dtype = next(args[at].dtype for at in parameters if args[at] is not None or at == 1)
    return call.with_args({at: replace(args[at], dtype=dtype) for at in statistics if args[at]})


def _with_nnz(call: Call) -> Call:
    def guessed(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor) or not leaf.sparsity or leaf.sparsity.nnz is not None:
            return leaf
        nnz = round(replace(leaf, sparsity=None).elements * _GUESSED_DENSITY)
        return replace(leaf, sparsity=leaf.sparsity._replace(nnz=nnz))

    return call.mapped(guessed) if any(tensor.sparsity for tensor in call.tensors) else call


def _with_storage(call: Call) -> Call:
    """A log holds no storage offsets, and `as_strided` may reach beyond its own input."""
    if call.stem != "as_strided":
        return call
    tensor, shape, stride, *offset = call.args
    needed = Tensor(tuple(shape), tensor.dtype, tuple(stride)).span + sum(filter(None, offset))
    return call.with_args({0: Tensor((needed,), tensor.dtype)}) if needed > tensor.span else call
