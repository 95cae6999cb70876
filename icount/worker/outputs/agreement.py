"""How and where one output differs from another. Both have been through `values.plain`."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from .values import Array

_LONGEST_VALUE = 60
_FLOAT32, _BFLOAT16 = (torch.finfo(dtype).eps for dtype in (torch.float32, torch.bfloat16))
_FEWEST_FOR_STATISTICS = 8
_STANDARD_ERRORS = 4
_FILLER = 0.02
_OUTLIER = 1000  # times the typical magnitude, as a mask's -1e9 is


class _Rounding(NamedTuple):
    """What rounding can explain, as shares of the magnitude."""

    element: float
    bias: float
    scatter: float


def _rounding(ours: Array, theirs: Array) -> _Rounding:
    """`theirs` is the reference. Ours may be in half precision, but earns nothing by less."""
    eps = max(theirs.eps, min(ours.eps, _BFLOAT16))
    if not theirs.eps:
        return _Rounding(0.0, 0.0, 0.0)
    if eps > _FLOAT32:  # such dtypes are summed in float32, and rounded once for each operator
        return _Rounding(min(4 * eps, 0.25), eps, eps)
    # Libraries sum in different orders, so these allow for far more than one rounding.
    share = 1e-4 if eps == _FLOAT32 else 1e-9
    return _Rounding(share, share, share / 16)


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
    return Array(value.values[index], value.eps) if isinstance(value, Array) else value[index]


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
    exact = not (theirs.eps or rtol or atol)
    a, b, indices = _aligned(ours.values, theirs.values, exact and not ours.eps)
    rounding = _rounding(ours, theirs)
    by_default = rtol is None and atol is None
    if rtol is None:
        rtol = rounding.element
    if exact:
        wrong = a != b
        if ours.eps and indices is None:  # float64 does not hold every int64
            wrong |= a.real.long() != theirs.values.to_dense().flatten()
    elif atol is None:  # an element that cancels to near zero keeps the error of a typical one
        atol = rtol * _typical(b)
        wrong = ~(torch.isclose(a, b, rtol, 0, True) | torch.isclose(a, b, 0, atol))
    else:
        wrong = ~torch.isclose(a, b, rtol, atol, equal_nan=True)
    if not wrong.any():
        return _as_a_whole(place, a, b, rounding) if by_default and not exact else None
    gaps = (a - b).abs().double().nan_to_num(math.inf, math.inf)
    worst = int(gaps.masked_fill(~wrong, -1).argmax())
    values = f"is {_number(a[worst])}, not {_number(b[worst])}"
    if exact:
        limits = " (integers must match exactly)" if ours.eps else ""
    else:
        limits = f" (rtol {rtol:.3g}, atol {atol:.3g})"
    if not shape:
        return f"{place} {values}{limits}"
    where = _position(worst, shape) if indices is None else indices[:, worst].tolist()
    return (
        f"{int(wrong.sum()):,} of {math.prod(shape):,} elements of {place} differ{limits}; "
        f"the worst, at {where}, {values}"
    )


def _typical(values: Any) -> float:
    """The median magnitude. One that fills much of the array, as a mask's does, counts once."""
    sizes, counts = values[values.isfinite() & (values != 0)].abs().unique(return_counts=True)
    sizes = sizes.repeat_interleave(counts.masked_fill(counts > _FILLER * counts.sum(), 1))
    return float(sizes.median()) if len(sizes) else 0.0


def _as_a_whole(place: str, a: Any, b: Any, rounding: _Rounding) -> str | None:
    """Errors that are small one by one, and yet are not those of rounding."""
    usual = b.abs() <= _OUTLIER * _typical(b)
    errors, b = (a - b)[usual], b[usual]
    if len(b) < _FEWEST_FOR_STATISTICS or not errors.any():
        return None
    size = float(b.abs().mean())
    way_out = "If that is intended, give `same_output` an `rtol`"
    for signed in (errors * b.sgn().conj(), errors):  # scaled, or shifted
        bias = float(signed.mean().abs())
        chance = _STANDARD_ERRORS * float(signed.std()) / math.sqrt(len(b))
        if bias > rounding.bias * size + chance:
            return (
                f"the elements of {place} are off in one direction, by {100 * bias / size:.2g}% "
                f"on average, where rounding explains {100 * rounding.bias:.2g}%. {way_out}"
            )
    scatter, variation = float(errors.std()), float(b.std())
    if min(scatter, variation) > rounding.scatter * size and scatter > variation / 2:
        return (
            f"the elements of {place} are typically off by {scatter:.2g}, where the right ones "
            f"vary by only {variation:.2g} around their mean. {way_out}"
        )
    return None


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
