"""Resize as one Gather for each axis, with weights where it interpolates."""

from __future__ import annotations

from typing import NamedTuple

from onnxc.extend import DType, Emitter, Rest, Term, emits

from ..versions.resize_geometry import Stretch

_TIE = 1e-6
"""A coordinate this close to halfway is a tie that rounding has moved. onnxruntime does the same."""


class Filter(NamedTuple):
    mode: str
    coordinates: str
    nearest_mode: str | None = None
    """None for Resize 10, which takes the floor where it enlarges and the ceiling where it shrinks."""
    cubic_coeff_a: float = -0.75
    exclude_outside: int = 0
    antialias: int = 0
    extrapolation_value: float = 0.0


@emits
def resample(emit: Emitter, x: Term, axes: list[Stretch], mode: str, coordinates: str, rest: Rest) -> Term:
    how = Filter(mode, coordinates, **{**rest.defaults, **rest.given})
    dtype, rank = x.dtype, x.rank
    work = DType.f64 if dtype is DType.f64 else DType.f32
    moved = [(axis, stretch) for axis, stretch in enumerate(axes) if not stretch.is_identity]
    if mode != "nearest" and moved:
        x = x.cast(work)
    outside = None
    for axis, stretch in reversed(moved):
        source, last = _source(emit, stretch, coordinates, work), stretch.size.cast(work) - 1
        if mode == "nearest":
            x = x.take(_nearest(source, stretch, how).clip(0, last).cast(DType.i64), axis)
        else:
            taps, weights = _taps(emit, source, stretch, how)
            x = (x.take(taps.clip(0, last).cast(DType.i64), axis) * weights.trail(rank - 1 - axis)).sum(axis + 1)
        if coordinates == "tf_crop_and_resize":
            beyond = ((source < 0) | (source > last)).trail(rank - 1 - axis)
            if beyond.data is None or beyond.data.any():
                outside = beyond if outside is None else outside | beyond
    if outside is not None:
        x = emit.where(outside, emit.term(how.extrapolation_value).cast(x.dtype), x)
    return x.cast(dtype)


def _source(emit: Emitter, stretch: Stretch, coordinates: str, work: DType) -> Term:
    """The input coordinate of each output position."""
    size, new_size, scale, start, end = (term.cast(work) for term in stretch[:5])
    position = emit.iota(stretch.new_size).cast(work)
    several, steps = (new_size > 1).cast(work), (new_size - 1).maximum(1)
    match coordinates:
        case "asymmetric":
            return position / scale
        case "align_corners":
            return position * (size - 1) / steps
        case "tf_crop_and_resize":
            spread = start * (size - 1) + position * (end - start) * (size - 1) / steps
            return spread * several + 0.5 * (start + end) * (size - 1) * (1 - several)
        case "tf_half_pixel_for_nn":  # an axis at scale 1 is left alone
            return (position + 0.5 * (abs(scale - 1) > 0).cast(work)) / scale
        case "pytorch_half_pixel":
            return ((position + 0.5) / scale - 0.5) * several
        case "half_pixel_symmetric":
            # onnxruntime sums in float64, which decides ties. Constants can follow it at no cost to the model.
            wide = DType.f64 if position.data is not None and scale.known is not None else work
            offset = size / 2 * (1 - new_size / (scale * size))
            return (offset.cast(wide) + (position.cast(wide) + 0.5) / scale.cast(wide) - 0.5).cast(work)
    return (position + 0.5) / scale - 0.5


def _nearest(source: Term, stretch: Stretch, how: Filter) -> Term:
    below = source.floor()
    match how.nearest_mode:
        case "floor":
            return below
        case "ceil":
            return source.ceil()
        case "round_prefer_floor":
            return below + (source - below > 0.5 + _TIE).cast(source.dtype)
        case "round_prefer_ceil":
            return below + (source - below > 0.5 - _TIE).cast(source.dtype)
    return below + ((stretch.scale < 1) & (source > below)).cast(source.dtype)


def _taps(emit: Emitter, source: Term, stretch: Stretch, how: Filter) -> tuple[Term, Term]:
    """The coordinates to read and their weights, with a row for each output position."""
    work = source.dtype
    squeeze = stretch.scale.cast(work).minimum(1) if how.antialias else emit.term(1, work)
    reach = ((1 if how.mode == "linear" else 2) / squeeze).ceil()
    source = source.trail(1)
    below = source.floor()
    taps = below + (emit.iota(2 * reach.cast(DType.i64)).cast(work) + (1 - reach))
    distance = abs(taps - source) * squeeze
    weights = (1 - distance).maximum(0) if how.mode == "linear" else cubic_kernel(distance, how.cubic_coeff_a)
    if how.exclude_outside:
        weights *= ((taps > -1) & (taps < stretch.size.cast(work))).cast(work)
    if how.exclude_outside or how.antialias:
        total = weights.sum(1, keep=True)
        weights /= total + (~(abs(total) > 0)).cast(work)
    # 0 * NaN is NaN, so a tap with zero weight must not read a distant element, such as one of the next image.
    return below + (taps - below) * (abs(weights) > 0).cast(work), weights


def cubic_kernel(distance: Term, a: float) -> Term:
    """Keys' kernel, factored so that it is exactly 0 at distances 1 and 2."""
    near, far = distance.minimum(1), distance.clip(1, 2)
    return (near - 1) * (((a + 2) * near - 1) * near - 1) + a * (far - 1) * (far - 2) * (far - 2)
