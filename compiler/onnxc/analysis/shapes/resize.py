"""Resize and Upsample."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from onnxc.analysis.shapes.elements import Ratio
from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.site import Results, Site, from_front, rule
from onnxc.analysis.shapes.symbols import is_modest
from onnxc.ir import Dim, Expr
from onnxc.ir.dims import Size

_FINEST_SCALE = 128


@rule
def resize(site: Site) -> Results:
    try:
        sizes = site.sizes("sizes")
        given: Any = sizes or site.sizes("scales") or [1, 1, site.attr("height_scale"), site.attr("width_scale")]
    except UnknownError:
        return (None,) * len(site.shape(0))
    listed = site.attr("axes")
    shape = site.shape(0) if listed else site.shape_if_known(0) or site.shape(0, len(given))
    axes = [from_front(axis, len(shape)) for axis in listed or range(len(shape))]
    if len(given) != len(axes):
        raise MismatchError(f"{len(given)} {'sizes' if sizes else 'scales'} are given for {len(axes)} axes")
    before = [shape[axis] for axis in axes]
    if sizes:
        after = _fitted(before, given, site.attr("keep_aspect_ratio_policy", "stretch"))
    elif site.attr("coordinate_transformation_mode") == "tf_crop_and_resize":
        after = [None] * len(axes)  # the standard scales the cropped part, and onnxruntime the whole
    else:
        after = [_scaled(size, scale) for size, scale in zip(before, given)]
    changed = dict(zip(axes, after))
    return tuple(changed.get(axis, dim) for axis, dim in enumerate(shape))


def _scaled(size: Size, scale: Any) -> Dim:
    if isinstance(size, int) and isinstance(scale, float):
        # onnxruntime multiplies in float32 and onnx in float64: 10 * 0.7 is 7 for one and 6 for the other.
        single = math.floor(np.float32(size) * np.float32(scale))
        return single if single == math.floor(size * scale) else None
    if isinstance(scale, float):
        # A fraction that float32 rounds up, such as 0.6, gives what the true fraction does in either precision.
        meant = Fraction(scale).limit_denominator(_FINEST_SCALE)
        is_safe = meant <= scale and np.float32(meant) == scale and is_modest(meant.numerator)
        return size * meant.numerator // meant.denominator if is_safe else None
    if isinstance(scale, Ratio) and scale.is_exact and is_modest(scale.top):
        return size * scale.top // scale.bottom
    return size * scale if isinstance(scale, int | Expr) else None


def _fitted(before: list[Any], wanted: list[Any], policy: str) -> list[Dim]:
    if policy == "stretch":
        return wanted
    if not all(isinstance(size, int) and size > 0 for size in (*before, *wanted)):
        return [None] * len(before)
    scale = (min if policy == "not_larger" else max)(map(Fraction, wanted, before))
    # A tie may fall either way once the scale is rounded to a float.
    is_exact, sizes = scale.denominator.bit_count() == 1, [scale * size for size in before]
    return [math.floor(size + Fraction(1, 2)) if is_exact or size.denominator != 2 else None for size in sizes]
