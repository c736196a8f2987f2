"""Compares two stored tensors, a piece at a time."""

from __future__ import annotations

import numpy as np

from onnxc.analysis.weights import chunks, digest
from onnxc.ir import Array, DType, SparseTensor, Tensor


def fingerprint(tensor: Tensor | SparseTensor) -> str:
    """Equal for tensors of one type and the same bits, however they are stored."""
    if isinstance(tensor, SparseTensor):
        return f"sparse {tensor.type} of {fingerprint(tensor.values)} at {fingerprint(tensor.indices)}"
    return f"{tensor.type} #{digest(tensor).hex()[:16]}" if tensor.dtype else str(tensor.type)


def tensor_change(old: Tensor | SparseTensor, new: Tensor | SparseTensor) -> str:
    """Empty if they have the same bits, so a NaN equals itself and 0.0 differs from -0.0."""
    if old.type != new.type:
        return f"{old.type} -> {new.type}"
    if isinstance(old, SparseTensor) or isinstance(new, SparseTensor) or old.dtype in (DType.string, None):
        return "" if fingerprint(old) == fingerprint(new) else "the elements differ"
    count, largest = 0, 0.0
    for one, other in zip(chunks(old), chunks(new)):
        if one.tobytes() != other.tobytes():
            differs = (one.view(np.uint8) != other.view(np.uint8)).reshape(len(one), -1).any(axis=1)
            count += int(differs.sum())
            largest = float(np.maximum(largest, _gaps(one[differs], other[differs]).max()))
    return f"{count:,} of {old.size:,} elements differ, by up to {largest:.3g}" if count else ""


def _gaps(one: Array, other: Array) -> Array:
    wide = {"c": np.complex128, "i": object, "u": object}.get(one.dtype.kind, np.float64)
    with np.errstate(all="ignore"):
        gaps: Array = np.abs(one.astype(wide) - other.astype(wide)).astype(np.float64)
    return gaps
