"""How and where one output differs from another. Both have been through `values.plain`."""

import math
from collections.abc import Iterator
from typing import Any

import torch

from .values import Array

_LONGEST_VALUE = 60


def difference(
    place: str, ours: Any, theirs: Any, rtol: float | None, atol: float | None
) -> str | None:
    """The first one, in words. A tolerance that is None follows from dtype and magnitude."""
    if isinstance(ours, Array) and isinstance(theirs, Array):
        return _of_arrays(place, ours, theirs, rtol, atol)
    parts = _paired_parts(ours, theirs)
    if parts is not None:
        found = (difference(f"{place}[{key!r}]", a, b, rtol, atol) for key, a, b in parts)
        return next(filter(None, found), None)
    if not isinstance(ours, Array) and not isinstance(theirs, Array) and ours == theirs:
        return None
    return f"{place} is {_described(ours)}, not {_described(theirs)}"


def _paired_parts(ours: Any, theirs: Any) -> Iterator[tuple[Any, Any, Any]] | None:
    """None unless both are containers with the same keys. An array is a list of its rows."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        return ((key, ours[key], theirs[key]) for key in theirs)
    length = _length(ours)
    if length is None or length != _length(theirs):
        return None
    return ((index, _item(ours, index), _item(theirs, index)) for index in range(length))


def _length(value: Any) -> int | None:
    if isinstance(value, Array):
        return len(value.values) if value.values.dim() else None
    return len(value) if isinstance(value, list) else None


def _item(value: Any, index: int) -> Any:
    return Array(value.values[index], value.rtol) if isinstance(value, Array) else value[index]


def _described(value: Any) -> str:
    if isinstance(value, Array):
        shape = list(value.values.shape)
        return f"an array of shape {shape}" if shape else f"the number {value.values.item()}"
    if isinstance(value, list):
        return f"a sequence of {len(value)}"
    if isinstance(value, dict):
        return f"a mapping with the keys {_short(list(value))}"
    return _short(value)


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _of_arrays(
    place: str, ours: Array, theirs: Array, rtol: float | None, atol: float | None
) -> str | None:
    shape = ours.values.shape
    if shape != theirs.values.shape:
        return f"{place} is {_described(ours)}, not {_described(theirs)}"
    exact = not (ours.rtol or theirs.rtol or rtol or atol)
    a, b, indices = _aligned(ours.values, theirs.values, exact)
    if rtol is None:
        rtol = max(ours.rtol, theirs.rtol)
    if atol is None:  # an element that cancels to near zero keeps the error of a typical one
        sizes = b[b.isfinite() & (b != 0)].abs().unique()  # or a mask's -1e9 would be typical
        atol = rtol * float(sizes.median()) if rtol and len(sizes) else 0.0
    wrong = a != b if exact else ~torch.isclose(a, b, rtol, atol, equal_nan=True)
    if not wrong.any():
        return None
    gaps = (a - b).abs().double().nan_to_num(math.inf, math.inf)
    worst = int(gaps.masked_fill(~wrong, -1).argmax())
    values = f"is {_number(a[worst])}, not {_number(b[worst])}"
    limits = "" if exact else f" (rtol {rtol:.3g}, atol {atol:.3g})"
    if not shape:
        return f"{place} {values}{limits}"
    where = _position(worst, shape) if indices is None else indices[:, worst].tolist()
    return (
        f"{int(wrong.sum()):,} of {math.prod(shape):,} elements of {place} differ{limits}; "
        f"the worst, at {where}, {values}"
    )


def _aligned(a: Any, b: Any, exact: bool) -> tuple[Any, Any, Any]:
    """Both flat and of one dtype. Of two sparse ones, the places that either fills, and those."""
    complex_ = a.is_complex() or b.is_complex()
    dtype = torch.int64 if exact else torch.complex128 if complex_ else torch.float64
    a, b = a.to(dtype), b.to(dtype)
    if not (a.is_sparse and b.is_sparse and a.dense_dim() == b.dense_dim() == 0):
        return a.to_dense().flatten(), b.to_dense().flatten(), None
    a, b = a.coalesce(), b.coalesce()
    a, b = _filling(a, b), _filling(b, a)
    return a.values(), b.values(), a.indices()


def _filling(sparse: Any, other: Any) -> Any:
    """With zeros stored wherever only `other` has a value."""
    indices = torch.cat([sparse.indices(), other.indices()], 1)
    values = torch.cat([sparse.values(), torch.zeros_like(other.values())])
    return torch.sparse_coo_tensor(indices, values, sparse.shape).coalesce()


def _position(flat: int, shape: tuple[int, ...]) -> list[int]:
    return [flat // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]


def _number(element: Any) -> str:
    value = element.item()
    return str(value) if isinstance(value, int) else f"{value:.12g}"
