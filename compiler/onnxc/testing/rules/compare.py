"""Whether two sets of outputs agree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from onnxc.ir import DType
from onnxc.ir.dtypes import FLOATS

_TOLERANCES = {DType.f64: 1e-6, DType.f32: 1e-4, DType.f16: 1e-2}


def default_tolerance(dtype: DType) -> float:
    return _TOLERANCES.get(dtype, 5e-2)


def mismatch(actual: Sequence[Any], expected: Sequence[Any], tolerance: float | None = None) -> str | None:
    """The first difference, in words. `tolerance` is relative; by default it suits the element type."""
    if len(actual) != len(expected):
        return f"{len(actual)} values, not {len(expected)}"
    for index, (got, wanted) in enumerate(zip(actual, expected)):
        if difference := _difference(got, wanted, tolerance):
            return f"output {index}: {difference}"
    return None


def _difference(got: Any, wanted: Any, tolerance: float | None) -> str | None:
    if isinstance(got, dict) and isinstance(wanted, dict):
        if got.keys() != wanted.keys():
            return f"keys {list(got)}, not {list(wanted)}"
        return mismatch([got[key] for key in wanted], list(wanted.values()), tolerance)
    if isinstance(got, list):
        return mismatch(got, wanted, tolerance)
    if got is None or wanted is None:
        return None if got is wanted else f"{got}, not {wanted}"
    got = np.asarray(got)
    dtype = DType.from_numpy(got.dtype)
    if isinstance(wanted, np.ndarray) and DType.from_numpy(wanted.dtype) is not dtype:
        return f"type {dtype}, not {DType.from_numpy(wanted.dtype)}"
    wanted = np.asarray(wanted)
    if got.shape != wanted.shape:
        return f"shape {list(got.shape)}, not {list(wanted.shape)}"
    if dtype in FLOATS:
        relative = tolerance or default_tolerance(dtype)
        agree = np.isclose(got.astype(np.float64), wanted.astype(np.float64), relative, relative / 10, True)
    else:
        agree = got == wanted
    if np.all(agree):
        return None
    where = np.unravel_index(np.argmin(agree), got.shape)
    return f"{got[where]} at {list(map(int, where))}, not {wanted[where]}"
