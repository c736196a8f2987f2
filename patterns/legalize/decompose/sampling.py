"""Ops that read an image at fractional coordinates: GridSample, DeformConv and RoiAlign."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add, mul
from typing import NamedTuple

import numpy as np

from onnxc.extend import Declined, DType, Emitter, Term, emits

from ...common.indices import along, flat_index, merge_leading
from .interpolation import cubic_kernel

_FAR = 2.0**22
"""Beyond any image, yet small enough for exact arithmetic in float32."""


class Tap(NamedTuple):
    """On one axis: the pixel that each point reads, and with what weight."""

    pixel: Term
    weight: Term


class Pixels:
    """An [N, C, ...] image as a table with a row for each pixel. Zero padding adds a margin of one pixel."""

    def __init__(self, x: Term, padding: str, corners_aligned: bool = False) -> None:
        self.padding, self.corners_aligned = padding, corners_aligned
        self.sizes = x.dims()[2:]
        if padding == "zeros":
            x = x.emit.op("Pad", x, [0, 0, *[1] * len(self.sizes)] * 2).ranked(x.rank)
        self.dims = [x.dim(0), *(size + 2 * (padding == "zeros") for size in self.sizes)]
        self.table = merge_leading(x.transpose([0, *range(2, x.rank), 1]), x.rank - 1)

    def index(self, whole: Term, axis: int) -> Term:
        """The pixel that an integer coordinate reads, after padding."""
        size = self.sizes[axis].cast(whole.dtype)
        if self.padding == "zeros":
            return (whole.clip(-1, size) + 1).cast(DType.i64)
        if self.padding == "border":
            return whole.clip(0, size - 1).cast(DType.i64)
        period = (2 * size - 2).maximum(1) if self.corners_aligned else 2 * size
        phase = whole - (whole / period).floor() * period
        # The clip changes nothing, but shows that the index is small.
        return phase.minimum(period - int(not self.corners_aligned) - phase).clip(0, size - 1).cast(DType.i64)

    def linear(self, coordinate: Term, axis: int) -> list[Tap]:
        below = coordinate.floor()
        past = coordinate - below
        return [Tap(self.index(below, axis), 1 - past), Tap(self.index(below + 1, axis), past)]

    def cubic(self, coordinate: Term, axis: int) -> list[Tap]:
        wholes = (coordinate.floor() + step for step in (-1, 0, 1, 2))
        return [Tap(self.index(whole, axis), cubic_kernel(abs(coordinate - whole), -0.75)) for whole in wholes]

    def read(self, batch: Term, indices: Sequence[Term]) -> Term:
        """The pixels at these indices, with channels last."""
        return self.table.take(flat_index([batch, *indices], self.dims))

    def corners(self, batch: Term, taps: Sequence[Sequence[Tap]]) -> Iterator[Term]:
        """The weighted pixels around each point."""
        for corner in itertools.product(*taps):
            yield self.read(batch, [tap.pixel for tap in corner]) * reduce(mul, (tap.weight for tap in corner)).trail(1)


def _finite(coordinate: Term) -> Term:
    """Clamps the coordinate, so that no Inf or NaN becomes an index. Both count as far outside the image."""
    return coordinate.emit.where(coordinate > -_FAR, coordinate, -_FAR).minimum(_FAR)


def _work_type(*tensors: Term) -> DType:
    return DType.f64 if any(tensor.dtype is DType.f64 for tensor in tensors) else DType.f32


def _channels_first(y: Term) -> Term:
    return y.transpose([0, y.rank - 1, *range(1, y.rank - 1)])


@emits
def grid_sample(emit: Emitter, x: Term, grid: Term, mode: str, padding: str, aligned: int) -> Term:
    work, rank = _work_type(x, grid), x.rank - 2
    pixels = Pixels(x if mode == "nearest" else x.cast(work), padding, bool(aligned))
    grid, coordinates = grid.ranked(rank + 2).cast(work), []
    for axis, size in enumerate(pixels.sizes):
        unit, size = grid.take(rank - 1 - axis, rank + 1) + 1, size.cast(work)
        coordinates.append(_finite(unit / 2 * (size - 1) if aligned else (unit * size - 1) / 2))
    batch = along(emit, x.dim(0), 0, rank + 1)
    if mode == "nearest":
        nearest = [pixels.index(emit.op("Round", coordinate), axis) for axis, coordinate in enumerate(coordinates)]
        return _channels_first(pixels.read(batch, nearest))
    kernel = pixels.cubic if "cubic" in mode else pixels.linear
    taps = [kernel(coordinate, axis) for axis, coordinate in enumerate(coordinates)]
    return _channels_first(reduce(add, pixels.corners(batch, taps))).cast(x.dtype)


@emits
def deformed_columns(
    emit: Emitter,
    x: Term,
    offset: Term,
    mask: Term | None,
    kernel: list[int],
    groups: int,
    strides: list[int] | None,
    dilations: list[int] | None,
    pads: list[int] | None,
) -> Term:
    """What a DeformConv reads, as [N, C * kernel size, ...], so that a pointwise Conv can finish it."""
    work, rank = _work_type(x), len(kernel)
    if 0 in kernel:
        raise Declined("the kernel is empty")
    places = np.array(list(np.ndindex(*kernel)))
    count, channels, *sizes = (x.dim(axis) for axis in range(rank + 2))
    points, images = [offset.dim(2 + axis) for axis in range(rank)], count * groups
    pixels = Pixels(x.cast(work).reshape([images, channels / groups, *sizes]), "zeros")
    offset = offset.cast(work).reshape([images, len(places), rank, *points])
    taps = []
    for axis, size in enumerate(points):
        within = places[:, axis] * (dilations[axis] if dilations else 1) - (pads[axis] if pads else 0)
        regular = along(emit, size, axis, rank) * (strides[axis] if strides else 1) + emit.term(within).trail(rank)
        taps.append(pixels.linear(_finite(offset.take(axis, 2) + regular.cast(work)), axis))
    columns = reduce(add, pixels.corners(along(emit, images, 0, rank + 2), taps))
    if mask is not None:
        columns *= mask.cast(work).reshape([images, len(places), *points, 1])
    return _channels_first(columns).reshape([count, channels * len(places), *points]).cast(x.dtype)


@emits
def roi_align(
    emit: Emitter, x: Term, rois: Term, batch: Term, bins: list[int], ratio: int, scale: float, mode: str, shifted: bool
) -> Term:
    work, batch = _work_type(x), batch.ranked(1)
    pixels = Pixels(x.ranked(4).cast(work), "border")
    corners = rois.ranked(2).cast(work) * scale - 0.5 * shifted
    starts = corners.take([1, 0], 1)
    spans = corners.take([3, 2], 1) - starts
    steps = (spans if shifted else spans.maximum(1)) / bins
    if ratio > 0:
        pooled = _pool(pixels, batch, starts, steps, bins, emit.term([ratio] * 2), mode)
    else:

        def one_box(i: Term) -> list[Term]:
            row, samples = i.unsqueeze(0), steps.take(i).ceil().cast(DType.i64)
            return [_pool(pixels, batch.take(row), starts.take(row), steps.take(row), bins, samples, mode)]

        # Flattened first, since a Loop that never ran cannot know the dims of its results.
        pooled = emit.collect(rois.dim(0), one_box)[0].flat().reshape([rois.dim(0), *bins, x.dim(1)])
    return _channels_first(pooled).cast(x.dtype)


def _pool(pixels: Pixels, batch: Term, starts: Term, steps: Term, bins: list[int], samples: Term, mode: str) -> Term:
    """Points are laid out as [box, bin row, bin column, sample row, sample column]. A box without samples gives 0."""
    emit, work, taps, counts = batch.emit, starts.dtype, [], samples.maximum(1)
    for axis, size in enumerate(pixels.sizes):
        start, step, count = starts.take(axis, 1).trail(4), steps.take(axis, 1).trail(4), counts.take(axis)
        within = (along(emit, count, 3 + axis, 5).cast(work) + 0.5) * step / count.cast(work)
        point = _finite(start + along(emit, emit.term(bins[axis]), 1 + axis, 5).cast(work) * step + within)
        counted = (~((point < -1) | (point > size.cast(work))) & (samples.take(axis) > 0)).cast(work)
        clamped = point.clip(0, size.cast(work) - 1)
        taps.append([Tap(pixel, weight * counted) for pixel, weight in pixels.linear(clamped, axis)])
    corners = list(pixels.corners(batch.trail(4), taps))
    if mode == "max":
        return emit.op("ReduceMax", emit.op("Max", *corners), axes=[3, 4], keepdims=0)
    total: Term = reduce(add, corners)
    return total.sum(3, 4) / (counts.take(0) * counts.take(1)).cast(work)
