"""Tests on the data of a node's inputs, for the rules in patterns/testing and the conditions of onnxruntime."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onnxc.extend import Array, Builder, DType, Rest, Value, builds


def _numbers(build: Builder, x: Value | None) -> Array:
    return np.zeros(0) if x is None else build.data(x).astype(np.float64)


@builds
def has_nan(build: Builder, *tensors: Value | None) -> bool:
    return any(np.isnan(_numbers(build, x)).any() for x in tensors)


@builds
def peak(build: Builder, *tensors: Value | None) -> float:
    """The largest magnitude. NaN counts as infinite."""
    sizes = [np.abs(_numbers(build, x)).max(initial=0) for x in tensors]
    return float(np.nan_to_num(np.max(sizes), nan=np.inf, posinf=np.inf))


@builds
def least(build: Builder, x: Value) -> float:
    return float(np.fmin.reduce(_numbers(build, x), axis=None, initial=np.inf))


@builds
def total(build: Builder, x: Value | None) -> float:
    """The sum of the magnitudes."""
    return float(np.abs(_numbers(build, x)).sum())


@builds
def fits(build: Builder, x: Value, dtype: DType) -> bool:
    """Whether an integer type holds the whole part of each element."""
    numbers, limits = np.trunc(_numbers(build, x)), np.iinfo(dtype.numpy)
    return bool(((numbers >= limits.min) & (numbers < limits.max + 1)).all())


@builds
def largest_exact(build: Builder, x: Value) -> int:
    """The largest integer that both the tensor's type and float64 hold."""
    return min(int(np.iinfo(build.dtype(x).numpy).max), 2**53)


@builds
def repeats(build: Builder, indices: Value | list[int] | None, count: int) -> bool:
    """Whether two of the indices name one of `count` places."""
    flat = (build.data(indices) if isinstance(indices, Value) else np.array(indices or [])).reshape(-1) % max(count, 1)
    return len(np.unique(flat)) < len(flat)


@builds
def scatters_twice(build: Builder, x: Value, indices: Value, axis: int | None) -> bool:
    """Whether a ScatterElements along the axis, or a ScatterND if there is none, writes an element twice."""
    shape, places = build.data(x).shape, build.data(indices)
    if axis is None:
        rows = (places % np.maximum(shape[: places.shape[-1]], 1)).reshape(-1, places.shape[-1])
        return len(np.unique(rows, axis=0)) < len(rows)
    return bool((np.diff(np.sort(places % max(shape[axis], 1), axis), axis=axis) == 0).any())


@builds
def can_join(build: Builder, parts: list[Value], axis: int | None) -> bool:
    """Whether they have one shape, apart from the axis."""
    shapes = [part.shape or () for part in parts]
    return len({tuple(n for i, n in enumerate(shape) if axis not in (i, i - len(shape))) for shape in shapes}) == 1


@builds
def least_deviation(build: Builder, x: Value, axes: list[int]) -> float:
    numbers = _numbers(build, x)
    return float(np.fmin.reduce(numbers.std(tuple(axes) or None), axis=None, initial=np.inf)) if numbers.size else 0.0


@builds
def mean_dwarfs_deviation(build: Builder, x: Value, rows: int) -> bool:
    """Whether that is so in any of `rows` equal parts, by enough to cost E[x²] - E[x]² two of its digits."""
    numbers = _numbers(build, x)
    parts = numbers.reshape(rows, -1) if numbers.size else np.zeros((0, 1))
    with np.errstate(all="ignore"):
        return bool((abs(parts.mean(1)) > 10 * parts.std(1)).any())


@builds
def has_mean_half_way(build: Builder, x: Value, zero: Value | None, factor: float, attributes: Rest) -> bool:
    """Whether a pool's mean at any place, in steps of the result, lies within rounding of a half."""
    steps, given = _numbers(build, x) - _numbers(build, zero).sum(), attributes.given
    steps = np.moveaxis(steps, -1, 1) if given.get("channels_last") else steps
    kernel = given.get("kernel_shape", steps.shape[2:])
    pads = np.reshape(given.get("pads", [0, 0] * len(kernel)), (2, -1)).T
    padded = np.pad(steps, [(0, 0), (0, 0), *pads], constant_values=0 if given.get("count_include_pad") else np.nan)
    windows = sliding_window_view(padded, (1, 1, *kernel))
    means = np.nanmean(windows, tuple(range(steps.ndim, windows.ndim)))
    return bool((abs(means * factor % 1 - 0.5) < 1e-4).any())


@builds
def samples_an_edge(build: Builder, x: Value, rois: Value, bins: list[int], ratio: int, scale: float) -> bool:
    """Whether a half-pixel RoiAlign takes a sample within rounding of where the image gives way to zeros."""
    for box in _numbers(build, rois).reshape(-1, 4) * scale - 0.5:
        for low, high, count, size in zip(box[1::-1], box[:1:-1], bins, build.data(x).shape[2:]):
            adaptive = int(np.clip(np.nan_to_num(np.ceil((high - low) / count)), 1, 1e4))
            samples = count * (ratio if ratio > 0 else adaptive)
            places = low + (np.arange(samples) + 0.5) * (high - low) / samples
            if np.isclose(places[:, None], [-1, size], rtol=0, atol=1e-5).any():
                return True
    return False


@builds
def may_hide_every_key(build: Builder, mask: Value, batch: int, is_causal: int) -> bool:
    """For the mask of onnxruntime's Attention: flags, or the end of each sequence and perhaps its start."""
    data = build.data(mask)
    if data.ndim > 1:
        return not (data[..., : 1 if is_causal else None] > 0).any(axis=-1).all()
    ends, starts = data[:batch], data[batch : 2 * batch] if len(data) >= 2 * batch else 0
    return bool(np.any(ends <= starts) or (is_causal and np.any(starts)))


@builds
def has_large_rivals(build: Builder, x: Value, axis: int) -> bool:
    """Whether the largest logit along the axis is beyond 1000 in size, with an unequal one close enough to count."""
    logits = _numbers(build, x)
    largest = logits.max(axis, keepdims=True, initial=-np.inf)
    with np.errstate(all="ignore"):
        lead = largest - logits
        return bool(((abs(largest) > 1e3) & (lead > 0) & (lead < 10 + 2e-7 * abs(largest))).any())
