"""How far one model's outputs are from another's."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from onnxc.ir import Array, DType
from onnxc.ir.dtypes import FLOATS

MASK_FILL = 1e30
"""Beyond this, a number stands for infinity, as the lowest float32 does in an attention mask."""
_NARROW_MASK_FILL = 5e3  # converters write such a number as -65504 or -10000

_TOLERANCES = {DType.f16: 5e-2, DType.bf16: 1e-1}


def default_tolerance(narrow_types: Collection[DType] = ()) -> float:
    """The relative error allowed between two models that compute in these types, besides float32."""
    return max((_TOLERANCES[dtype] for dtype in narrow_types), default=1e-3)


@dataclass(frozen=True, slots=True)
class Error:
    """`relative` is in the L2 norm. For integers, booleans and strings, it is the share of elements that differ."""

    relative: float = 0.0
    absolute: float = 0.0
    """The largest difference in one element."""
    fault: str = ""
    """Why the error is infinite."""
    is_discrete: bool = False

    def __str__(self) -> str:
        if self.fault:
            return self.fault
        if self.is_discrete:
            return f"{100 * self.relative:.3g}% of its elements are not equal"
        return f"its relative error is {self.relative:.2g}"


def output_errors(actual: Mapping[str, Any], expected: Mapping[str, Any]) -> dict[str, Error]:
    return {
        name: error_of(actual[name], wanted) if name in actual else _faulty("it is missing")
        for name, wanted in expected.items()
    }


def worst_error(actual: Mapping[str, Any], expected: Mapping[str, Any]) -> float:
    return max((error.relative for error in output_errors(actual, expected).values()), default=0.0)


def error_of(got: Any, wanted: Any, *, masks: bool = False) -> Error:
    """With `masks`, where `wanted` holds a mask's fill value, any large negative number will do."""
    if _kind(got) != _kind(wanted):
        return _faulty(f"it is {_kind(got)}, not {_kind(wanted)}")
    if isinstance(wanted, dict):
        if got.keys() != wanted.keys():
            return _faulty("it has other keys")
        return error_of(np.array([got[key] for key in wanted]), np.array(list(wanted.values())))
    if isinstance(wanted, list):
        if len(got) != len(wanted):
            return _faulty(f"it has {len(got)} items, not {len(wanted)}")
        return max(map(error_of, got, wanted), key=lambda error: error.relative, default=Error())
    return Error() if wanted is None else _tensor_error(np.asarray(got), np.asarray(wanted), masks)


def _kind(data: Any) -> str:
    return {dict: "a map", list: "a sequence", type(None): "absent"}.get(type(data), "a tensor")


def _faulty(fault: str) -> Error:
    return Error(math.inf, math.inf, fault)


def _tensor_error(got: Array, wanted: Array, masks: bool) -> Error:
    dtype, wanted_dtype = DType.from_numpy(got.dtype), DType.from_numpy(wanted.dtype)
    if dtype is not wanted_dtype and not (dtype in FLOATS and wanted_dtype in FLOATS):
        return _faulty(f"its type is {dtype}, not {wanted_dtype}")
    if got.shape != wanted.shape:
        return _faulty(f"its shape is {list(got.shape)}, not {list(wanted.shape)}")
    if dtype in FLOATS:
        return _float_error(got.ravel(), wanted.ravel(), masks)
    if not (differing := np.count_nonzero(got != wanted)):
        return Error(is_discrete=True)
    distance = 1.0 if dtype is DType.string else np.abs(got.astype(np.float64) - wanted.astype(np.float64)).max()
    return Error(differing / got.size, float(distance), is_discrete=True)


def _float_error(got: Array, wanted: Array, masks: bool, block: int = 1 << 20) -> Error:
    """In blocks, since float64 copies of a large output would take several times its memory."""
    squared_error = squared_norm = largest = 0.0
    for start in range(0, got.size, block):
        new, old = got[start : start + block].astype(np.float64), wanted[start : start + block].astype(np.float64)
        if not (ordinary := (np.abs(old) < MASK_FILL) & np.isfinite(new)).all():
            # Fill values that agree are left out, or they would swamp the norm.
            alike = np.isclose(new, old, rtol=1e-6, atol=0, equal_nan=True)
            if masks:
                alike |= (old <= -MASK_FILL) & (new <= -_NARROW_MASK_FILL)
            new, old = new[ordinary | ~alike], old[ordinary | ~alike]
            if not (finite := np.isfinite(new) & np.isfinite(old)).all():
                return _faulty(f"it holds {new[~finite][0]:g} in place of {old[~finite][0]:g}")
        with np.errstate(over="ignore"):
            difference = np.abs(new - old)
            squared_error += float(np.square(difference).sum())
            squared_norm += float(np.square(old).sum())
        largest = max(largest, float(difference.max(initial=0)))
    # Against an output that is all zeros, only the absolute error means anything.
    relative = math.sqrt(squared_error / squared_norm) if squared_error and squared_norm else largest
    return Error(math.inf if math.isnan(relative) else relative, largest)
