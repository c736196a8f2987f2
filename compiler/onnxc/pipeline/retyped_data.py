"""Data for an input or output whose element type an edit has changed."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxc.ir import Array, Diagnostic, DType, OnnxcError
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.inputs.numbers import limits


class DoesNotFitError(OnnxcError):
    """The new type wraps or overflows a number, so the edited model stands for the old one only on other data."""


def check_fits(name: str, data: Any, dtype: DType, *, may_truncate: bool = False) -> None:
    """A float type may round."""
    old = np.asarray(data)
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype in FLOATS:
            lost = np.isfinite(old) & ~np.isfinite(old.astype(dtype.numpy))
        else:
            whole = np.trunc(old) if may_truncate and DType.from_numpy(old.dtype) in FLOATS else old
            low, high = limits(dtype)
            lost = (whole < low) | (whole > high) | (whole.astype(dtype.numpy) != whole)
    if lost.any():
        message = f"'{name}' is now {dtype}, which cannot hold the {old[lost].ravel()[0]:g} that it has in the original"
        remedy = "choose a wider type, or say what the inputs hold with --input-range or --inputs"
        raise DoesNotFitError(Diagnostic("does-not-fit", message, remedy=remedy))


def made_whole(data: Array, dtype: DType, *, has_range: bool) -> Array:
    """Seeded floats for an input that now takes integers. Unless the user gave their range, the type gives it."""
    whole = np.rint(data)
    return np.asarray(whole if has_range else np.clip(whole, *limits(dtype)), data.dtype)
