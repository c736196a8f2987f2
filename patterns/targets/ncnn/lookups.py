"""Lookups by computed indices. ncnn has no Gather for those, but its GridSample copies the nearest pixel as it is."""

from __future__ import annotations

import math

import numpy as np

from onnxc.extend import Builder, Declined, DType, Emitter, Term, Value, builds, emits

from ...legalize.workarounds.as_matrices import static_dims

_STEPS_A_PIXEL = 16
"""Coordinates run from -1 to 1. Pixels stay well apart with this many floats from one to the next."""


@builds
def tests_signs(build: Builder, table: Value, indices: Value) -> bool:
    """Whether the indices are magnitudes, and the table is 0 but for a NaN in its last row."""
    if indices.producer is None or indices.producer.op.key != "Abs" or not build.is_stored(table):
        return False
    data = build.data(table)
    return bool(np.isnan(data[-1:]).all() and not data[:-1].any())


@emits
def gather_by_sampling(emit: Emitter, x: Term, indices: Term, axis: int) -> Term:
    """The axis is the image's height, what comes before it the channels, and what follows the width."""
    dims, places, axis = static_dims(x.value), static_dims(indices.value), axis % x.rank
    image = x.reshape([1, math.prod(dims[:axis]), dims[axis], math.prod(dims[axis + 1 :])])
    rows = _from_front(indices, dims[axis]).reshape([1, math.prod(places), 1, 1])
    return _sampled(image, rows, along=2).reshape([*dims[:axis], *places, *dims[axis + 1 :]])


@emits
def gather_elements_by_sampling(emit: Emitter, x: Term, indices: Term, axis: int) -> Term:
    dims, places, axis = static_dims(x.value), static_dims(indices.value), axis % x.rank
    before, after = math.prod(dims[:axis]), math.prod(dims[axis + 1 :])
    if dims[:axis] + dims[axis + 1 :] != places[:axis] + places[axis + 1 :]:
        raise Declined("its indices cover only a part of the other axes")
    positions = _from_front(indices, dims[axis])
    if after == 1:
        columns = positions.reshape([1, before, places[axis], 1])
        return _sampled(x.reshape([1, 1, before, dims[axis]]), columns, along=3).reshape(places)
    if before > 1:
        starts = np.arange(before, dtype=np.float32).reshape(1, -1, 1) * dims[axis]
        positions = positions.reshape([1, before, places[axis] * after]) + starts
    rows = positions.reshape([1, before * places[axis], after, 1])
    return _sampled(x.reshape([1, 1, before * dims[axis], after]), rows, along=2).reshape(places)


def _from_front(indices: Term, size: int) -> Term:
    """As floats."""
    positions = indices.cast(DType.f32)
    if indices.emit.build.bounds(indices.value).low >= 0:
        return positions
    return positions - indices.emit.op("Clip", positions, -1.0, 0.0) * size


def _sampled(image: Term, positions: Term, along: int) -> Term:
    """`positions` are [1, rows, columns, 1], and count along axis 2 or 3. On the other, each pixel stays in place."""
    height, width = static_dims(image.value)[2:]
    if max(height, width) > (longest := image.emit.build.counting_limit // _STEPS_A_PIXEL):
        raise Declined(f"a lookup by computed indices can tell only {longest} places apart")
    step = 2 / max((height if along == 2 else width) - 1, 1)
    origins = np.full((1, 1, width, 2) if along == 2 else (1, height, 1, 2), -1, np.float32)
    origins[..., along - 2] = np.linspace(-1, 1, origins.size // 2).reshape(origins.shape[:3])
    grid = positions * np.reshape([0, step] if along == 2 else [step, 0], (1, 1, 1, 2)).astype(np.float32) + origins
    return image.emit.op("GridSample", image, grid, mode="nearest", padding_mode="border", align_corners=1)
