"""Checks on what callers pass in, and its conversion to the log scale."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Samples: TypeAlias = Sequence[float] | Array


def check_non_negative(name: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise ValueError(f"{name} must be finite and not negative, got {value}")


def check_cases(cases: int) -> None:
    if not 1 <= cases < math.inf:
        raise ValueError(f"cases must be at least 1, got {cases}")


def finite(name: str, samples: Samples) -> Array:
    values = _flat(name, samples)
    valid = np.isfinite(values)
    if not valid.all():
        raise ValueError(f"{name} must be finite, got {_first_invalid(values, valid)}")
    return values


def logs(name: str, samples: Samples) -> Array:
    values = _flat(name, samples)
    valid = (values > 0) & (values < math.inf)
    if not valid.all():
        raise ValueError(f"{name} must be positive and finite, got {_first_invalid(values, valid)}")
    return np.log(values)


def log_ratios(old: Samples, new: Samples) -> Array:
    if len(old) != len(new):
        raise ValueError(f"pairs need as many old values as new, got {len(old)} and {len(new)}")
    return logs("new", new) - logs("old", old)


def log_threshold(threshold: float) -> float:
    check_non_negative("threshold", threshold)
    return math.log1p(threshold)


def _flat(name: str, samples: Samples) -> Array:
    try:
        values = np.asarray(samples, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a flat sequence of numbers: {error}") from error
    if values.ndim != 1:
        raise ValueError(f"{name} must be a flat sequence of numbers, got shape {values.shape}")
    return values


def _first_invalid(values: Array, valid: NDArray[np.bool_]) -> str:
    index = int(valid.argmin())
    return f"{values[index]} at index {index}"
