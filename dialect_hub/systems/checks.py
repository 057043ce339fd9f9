"""Checking a loaded model's arrays, before anything computes with them.

Sparse products and tree walks trust their indices. Each check raises ValueError.
"""

from typing import Any

import numpy as np


def check_array(array: Any, name: str, *shape: int | None, kinds: str = "f") -> tuple[int, ...]:
    """The shape of a finite array of these dtype kinds. None in ``shape`` admits any length."""
    check_value(isinstance(array, np.ndarray) and array.dtype.kind in kinds, name)
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    if not fits:
        raise ValueError(f"{name} has the shape {array.shape}, which does not fit the rest")
    check_value(array.dtype.kind != "f" or np.isfinite(array).all(), name)
    return tuple(array.shape)


def check_indices(array: Any, name: str, length: int | None, start: int, stop: int) -> int:
    """The length of an array of indices from ``start`` up to ``stop``."""
    (found,) = check_array(array, name, length, kinds="i")
    if found and not start <= array.min() <= array.max() < stop:
        raise ValueError(f"{name} points outside its array")
    return found


def check_strings(values: Any, name: str) -> None:
    """A list of one or more distinct strings."""
    valid = isinstance(values, list) and all(isinstance(value, str) for value in values)
    check_value(valid and len(set(values)) == len(values) > 0, name)


def check_value(valid: object, name: str) -> None:
    """Any other condition."""
    if not valid:
        raise ValueError(f"{name} holds impossible values")
