"""Compares results element by element. That suits a few ops; a whole model needs `metrics`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from onnxc.ir import Array, DType
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.runtime.judge.metrics import other_structure
from onnxc.runtime.judge.tolerances import tolerances


def close(got: Array, wanted: Array, relative: float, absolute: Any) -> Array:
    """Which elements agree. A NaN agrees with a NaN."""
    with np.errstate(all="ignore"):
        return np.asarray(np.isclose(got.astype(np.float64), wanted.astype(np.float64), relative, absolute, True))


def forgiven(actual: Sequence[Any], expected: Sequence[Any], share: float) -> list[Any]:
    """`actual`, with the expected elements in place of those that are off by no more than a share of the range.

    That is the largest magnitude in a float result, and the span of an integer type.
    """
    results = list(actual)
    for index, (got, wanted) in enumerate(zip(actual, expected) if share else ()):
        are_arrays = isinstance(got, np.ndarray) and isinstance(wanted, np.ndarray)
        if are_arrays and (got.shape, got.dtype) == (wanted.shape, wanted.dtype):
            if (dtype := DType.from_numpy(got.dtype)) in INTEGERS:
                span = dtype.whole_numbers[1] - dtype.whole_numbers[0]
            elif dtype in FLOATS:
                span = np.max(abs(wanted.astype(np.float64)), initial=0, where=np.isfinite(wanted))
            else:
                continue
            results[index] = np.where(close(got, wanted, 0, share * span), wanted, got)
    return results


def first_wrong(got: Array, wanted: Array, wrong: Array) -> str:
    at = np.unravel_index(np.argmax(wrong), wrong.shape)
    return f"{got[at]!s} at {list(map(int, at))}, not {wanted[at]!s}"


def mismatch(actual: Sequence[Any], expected: Sequence[Any], tolerance: float | None = None) -> str | None:
    """The first difference, in words. A Python number or list may stand for an expected tensor of any type."""
    if len(actual) != len(expected):
        return f"{len(actual)} values, not {len(expected)}"
    differences = (_difference(got, wanted, tolerance) for got, wanted in zip(actual, expected))
    return next((f"output {index}: {text}" for index, text in enumerate(differences) if text), None)


def _difference(got: Any, wanted: Any, tolerance: float | None) -> str | None:
    is_literal = isinstance(wanted, list) and not isinstance(got, list)
    if (fault := other_structure(got, np.asarray(wanted) if is_literal else wanted)) or got is None:
        return fault
    if isinstance(got, dict):
        return mismatch([got[key] for key in wanted], list(wanted.values()), tolerance)
    if isinstance(got, list):
        return mismatch(got, wanted, tolerance)
    new, old = np.asarray(got), np.asarray(wanted)
    dtype = DType.from_numpy(new.dtype)
    if isinstance(wanted, np.ndarray) and DType.from_numpy(old.dtype) is not dtype:
        return f"its type is {dtype}, not {DType.from_numpy(old.dtype)}"
    relative = tolerance or tolerances(dtype).rule
    wrong = ~np.asarray(close(new, old, relative, relative / 10) if dtype in FLOATS else new == old)
    return first_wrong(new, old, wrong) if wrong.any() else None
