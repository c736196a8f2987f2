"""What a Resize does to each axis, however its inputs say it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from onnxc.extend import DType, Emitter, Term, emits

from ...common.axes import front_axis

_LARGEST_FACTOR = 64


class Stretch(NamedTuple):
    """One axis, as scalars. `scale` maps coordinates, and need not be new_size / size."""

    size: Term
    new_size: Term
    scale: Term
    start: Term
    end: Term
    by_scale: bool
    """Whether new_size is known to be floor(size * scale)."""

    @property
    def is_identity(self) -> bool:
        return bool(self.by_scale and self.scale.known == 1 and self.start.known == 0 and self.end.known == 1)


@emits
def geometry(
    emit: Emitter,
    x: Term,
    y: Term,
    scales: Any = None,
    sizes: Term | None = None,
    roi: Term | None = None,
    axes: Sequence[int] | None = None,
    policy: str | None = None,
) -> list[Stretch]:
    """`y` is the result, whose inferred dims may say more than `sizes` does."""
    zero, one = emit.term(0.0), emit.term(1.0)
    found = [Stretch(size, size, one, zero, one, True) for size in x.dims()]
    named = [front_axis(axis, x.rank) for axis in axes or range(x.rank)]
    for place, axis in enumerate(named):
        stretch = found[axis]
        if roi is not None:
            stretch = stretch._replace(start=roi.take(place), end=roi.take(len(named) + place))
        if sizes is None:
            found[axis] = _scaled(stretch, emit.term(scales, DType.f32).take(place))
        elif policy in (None, "stretch"):
            found[axis] = _inferred(stretch, x, y, axis) or _sized(stretch, sizes.take(place))
        else:
            found[axis] = _sized(stretch, sizes.take(place))
    if sizes is not None and policy not in (None, "stretch"):
        scale = found[named[0]].scale
        for axis in named[1:]:
            scale = scale.minimum(found[axis].scale) if policy == "not_larger" else scale.maximum(found[axis].scale)
        for axis in named:
            rounded = (scale * found[axis].size.cast(DType.f32) + 0.5).cast(DType.i64)
            found[axis] = _sized(found[axis], rounded, scale)
    return found


def _scaled(stretch: Stretch, scale: Term) -> Stretch:
    if scale.known is not None and scale.known % 1 == 0:
        return stretch._replace(new_size=stretch.size * int(scale.known), scale=scale)
    # In float32, as onnxruntime does. onnx takes float64, where 10 * 0.7f falls short of 7.
    return stretch._replace(new_size=(stretch.size.cast(DType.f32) * scale).cast(DType.i64), scale=scale)


def _sized(stretch: Stretch, new_size: Term, scale: Term | None = None) -> Stretch:
    if scale is None:  # an empty axis stays empty, at scale 1
        scale = new_size.cast(DType.f32).maximum(1) / stretch.size.cast(DType.f32).maximum(1)
    size, factor = stretch.size.known, scale.known
    by_scale = (
        None not in (size, factor) and math.floor(size * factor) == int(np.float32(size * factor)) == new_size.known
    )
    return stretch._replace(new_size=new_size, scale=scale, by_scale=by_scale)


def _inferred(stretch: Stretch, x: Term, y: Term, axis: int) -> Stretch | None:
    if x.value.shape is None or y.value.shape is None:
        return None
    old, new = x.value.shape[axis], y.value.shape[axis]
    for factor in range(1, _LARGEST_FACTOR + 1):
        if old is not None and old * factor == new:
            return _scaled(stretch, x.emit.term(float(factor)))
    return _sized(stretch, y.dim(axis)) if isinstance(new, int) else None


@emits
def all_scales(emit: Emitter, axes: list[Stretch]) -> Term:
    return emit.vector([axis.scale for axis in axes])


@emits
def all_sizes(emit: Emitter, axes: list[Stretch]) -> Term:
    return emit.vector([axis.new_size for axis in axes])


@emits
def whole_roi(emit: Emitter, axes: list[Stretch]) -> Term:
    bounds = [*(axis.start for axis in axes), *(axis.end for axis in axes)]
    dtype = DType.f64 if any(bound.dtype is DType.f64 for bound in bounds) else DType.f32
    return emit.vector([bound.cast(dtype) for bound in bounds])


def is_by_scale(axes: list[Stretch]) -> bool:
    """Whether `scales` alone would give the same sizes."""
    return all(axis.by_scale for axis in axes)


def has_whole_sizes(axes: list[Stretch]) -> bool:
    """Whether size * scale is known to need no rounding."""
    return all(axis.scale.known is not None and (axis.scale.known * (axis.size.known or 1)) % 1 == 0 for axis in axes)
