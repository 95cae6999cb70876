"""Any library's output in one form, which can pass from one process to another."""

import dataclasses
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch

_AS_THEY_ARE = (str, bytes, bytearray, type(None), set, frozenset, torch.dtype, torch.device)


class Incomparable(Exception):
    """The text says which part of an output, and what to do."""


class Array(NamedTuple):
    values: Any
    """A plain tensor on the CPU, dense or in COO."""
    eps: float
    """The relative step between two numbers of its dtype; 0 for integers."""


def plain(place: str, value: Any) -> Any:
    """An Array, a list or a dict of such things, or a value that `==` compares."""
    if isinstance(value, _AS_THEY_ARE):
        return value
    if isinstance(value, torch.Tensor):
        return _of_tensor(place, value)
    if hasattr(value, "tocoo"):  # SciPy's sparse arrays, one of which is a Mapping
        matrix = value.tocoo()
        axes = matrix.coords if hasattr(matrix, "coords") else (matrix.row, matrix.col)
        indices = torch.stack([torch.tensor(axis.copy()).long() for axis in axes])
        data = torch.tensor(matrix.data.copy())
        return _of_tensor(place, torch.sparse_coo_tensor(indices, data, matrix.shape))
    if isinstance(value, Mapping):
        return {key: plain(f"{place}[{key!r}]", item) for key, item in value.items()}
    if hasattr(value, "__array_interface__") and hasattr(value, "tolist"):
        return _of_numpy(place, value)
    if _is_number(value) or (isinstance(value, Sequence) and all(map(_is_number, value))):
        return _of_numbers(value)
    if isinstance(value, numbers.Number):
        return value
    return _of_other(place, value)


def check_finite(place: str, value: Any) -> None:
    """Any two computations that overflow would agree. `value` has been through `plain`."""
    arrays = list(_floats(value))
    lost = any(len(each) > 1 and each.isnan().all() for each in arrays)
    if lost or (arrays and not any(each.isfinite().any() for each in arrays)):
        raise Incomparable(
            f"{place} has nothing but NaN or infinite values, which show nothing about how they "
            "were computed: choose inputs that give finite ones"
        )


def _floats(value: Any) -> Iterator[Any]:
    if isinstance(value, Array):
        if value.eps and value.values.numel() and not value.values.is_sparse:
            wide = torch.complex128 if value.values.is_complex() else torch.float64
            yield value.values.flatten().to(wide)
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _floats(item)


def _of_other(place: str, value: Any) -> Any:
    for method in ("numpy", "__array__"):
        if callable(getattr(value, method, None)) and not isinstance(value, type):
            return plain(place, getattr(value, method)())
    if hasattr(value, "__dlpack__"):
        return _of_tensor(place, torch.from_dlpack(value))
    if isinstance(value, Sequence):
        return [plain(f"{place}[{index}]", item) for index, item in enumerate(value)]
    if dataclasses.is_dataclass(value):
        return plain(place, {f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    raise Incomparable(
        f"{place} is of the type {type(value).__name__}, which cannot be compared: end the "
        "statement with arrays, numbers or text, alone or in lists and dicts"
    )


def _is_number(value: object) -> bool:
    if type(value) is int:
        return -(1 << 63) <= value < 1 << 63
    return type(value) in (bool, float, complex)


def _of_numbers(value: Any) -> Array:
    """A Python float does not tell how it was computed, and mostly that was in float32."""
    kinds = set(map(type, value)) if isinstance(value, Sequence) else {type(value)}
    dtype = torch.complex128 if complex in kinds else torch.float64 if float in kinds else None
    listed = list(value) if isinstance(value, Sequence) else value
    return Array(
        torch.tensor(listed, dtype=dtype), torch.finfo(torch.float32).eps if dtype else 0.0
    )


def _of_numpy(place: str, value: Any) -> Any:
    try:
        return _of_tensor(place, torch.from_numpy(value.__array__().copy()))
    except (TypeError, ValueError, AttributeError):  # a dtype or byte order that torch lacks
        if str(getattr(value, "dtype", "")) == "bfloat16":
            return _of_tensor(place, torch.tensor(value.tolist(), dtype=torch.bfloat16))
        listed = value.tolist()
    # NumPy's long double is its own `tolist`.
    return plain(place, float(listed) if type(listed) is type(value) else listed)


def _of_tensor(place: str, tensor: Any) -> Any:
    if tensor.is_meta:
        raise Incomparable(f"{place} is a meta tensor, which has no values to compare")
    if tensor.is_nested:
        return plain(place, tensor.unbind())
    tensor = tensor.detach().cpu()
    if type(tensor) is not torch.Tensor:  # its class may exist only in this process
        tensor = tensor.as_subclass(torch.Tensor)
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    elif tensor.is_mkldnn:
        tensor = tensor.to_dense()
    elif tensor.layout != torch.strided:
        tensor = tensor.to_sparse_coo()
    real = tensor.dtype.to_real() if tensor.is_complex() else tensor.dtype
    return Array(tensor.clone(), torch.finfo(real).eps if real.is_floating_point else 0.0)
