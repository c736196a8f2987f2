"""For ops on which onnx.reference agrees with onnxruntime only in part, the calls on which it does."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import onnx

from onnxc.analysis.fold.evaluators import Call
from onnxc.ir import DType
from onnxc.ir.dtypes import FLOATS, INTEGERS

_ROUNDING_TYPES = (DType.bf16, DType.f16, DType.f32, DType.f64, DType.bool)
_PLAIN_COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
_INSTALLED = tuple(map(int, onnx.__version__.split(".")[:2]))
_RIGHT_SINCE = {
    "TopK": (1, 18), "ReduceL1": (1, 21), "ScatterElements": (1, 22), "OneHot": (1, 23), "LpNormalization": (1, 24),
}  # fmt: skip
"""Before these releases of onnx, the reference is wrong on some ordinary calls."""


def is_within_limits(call: Call) -> bool:
    limit = _LIMITS.get(call.node.op.key)
    return is_right_in_this_release(call.node.op.key) and (limit is None or limit(call))


def is_right_in_this_release(key: str) -> bool:
    return _RIGHT_SINCE.get(key, _INSTALLED) <= _INSTALLED


def _on_floats(call: Call) -> bool:
    """On integers, the two round and overflow differently."""
    return call.node.operands[0].dtype in FLOATS


def _cast(call: Call) -> bool:
    """Each runtime prints and parses numbers in its own way, and has its own answer for one out of range."""
    source, target = call.node.operands[0].dtype, call.node.result.dtype
    if target is None or DType.string in (source, target):
        return False
    if target >= DType.bf16 and _INSTALLED < (1, 19):  # it truncates, and gives the bits of the small types
        return False
    if target in _ROUNDING_TYPES:
        return True
    wanted = call.inputs[0].astype(np.float64)
    if target in INTEGERS and target.bits >= 8:
        wanted = np.trunc(wanted)
    return np.array_equal(wanted.astype(target.numpy).astype(np.float64), wanted)


def _resize(call: Call) -> bool:
    node, before, after = call.node, call.inputs[0].shape, call.shapes[0]
    coordinates = node.attr("coordinate_transformation_mode")
    if coordinates not in _PLAIN_COORDINATES or node.attr("antialias"):
        return False
    if node.attr("keep_aspect_ratio_policy", "stretch") != "stretch":
        return False
    if any(new == 1 != old for old, new in zip(before, after)):
        return False
    scales = call.inputs[2] if len(call.inputs) > 2 else None
    if scales is not None and (scales * np.take(before, node.attr("axes") or range(scales.size)) % 1).any():
        return False
    if node.attr("mode") != "nearest":
        return _on_floats(call)
    # With other ratios, rounding decides which of two equally near elements is taken.
    ratios = [divmod(max(pair), min(pair)) for pair in zip(before, after)]
    return coordinates != "align_corners" and all(ratio.bit_count() == 1 and not rest for ratio, rest in ratios)


def _scatter(call: Call) -> bool:
    return call.node.attr("reduction") not in ("max", "min") or not any(np.isnan(a).any() for a in call.inputs)


_LIMITS: dict[str, Callable[[Call], bool]] = {
    **dict.fromkeys(("Einsum", "ReduceL1", "ReduceL2", "ReduceMean", "ReduceSumSquare"), _on_floats),
    "AffineGrid": lambda call: 1 not in call.shapes[0][1:-1],
    "Cast": _cast,
    "CastLike": _cast,
    "NonZero": lambda call: call.inputs[0].ndim > 0,
    "OneHot": lambda call: not _on_floats(call),
    "Resize": _resize,
    "ScatterElements": _scatter,
    "ScatterND": _scatter,
    "TopK": lambda call: bool(call.node.attr("sorted", 1)),
}
