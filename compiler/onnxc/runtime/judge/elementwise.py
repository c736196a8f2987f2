"""Compares results element by element. That suits a few ops; a whole model needs `metrics`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from onnxc.ir import Array, DType
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.judge.metrics import other_structure
from onnxc.runtime.judge.tolerances import tolerances


def close(got: Array, wanted: Array, relative: float, absolute: Any) -> Array:
    """Which elements agree. A NaN agrees with a NaN."""
    with np.errstate(all="ignore"):
        return np.asarray(np.isclose(got.astype(np.float64), wanted.astype(np.float64), relative, absolute, True))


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
