"""Per-channel arithmetic on the weights of convolutions and matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from onnxc.extend import Array, Builder, Declined, Value, builds

from ...common.axes import front_axis


@builds
def is_per_channel(build: Builder, constant: Value | None, rank: int, channels: Any) -> bool:
    """Whether, broadcast against a tensor of that rank, it varies along axis 1 only and widens nothing."""
    if constant is None or constant.shape is None or len(constant.shape) > rank:
        return False
    dims = (1,) * (rank - len(constant.shape)) + constant.shape
    return all(dim == 1 or (axis == 1 and dim == channels) for axis, dim in enumerate(dims))


@builds
def vector(build: Builder, constant: Any, channels: Any) -> Array:
    """One float64 for each channel. An absent constant gives zeros."""
    data = 0.0 if constant is None else _array(build, constant)
    flat = np.asarray(data, np.float64).reshape(-1)
    if not isinstance(channels, int) or channels < 1 or len(flat) not in (1, channels):
        raise Declined("a constant does not have one number for each channel")
    return np.broadcast_to(flat, [channels])


@builds
def rounded(build: Builder, array: Array, like: Value) -> Value:
    """A constant with the type of `like`. Declines what that type cannot hold."""
    assert like.dtype is not None
    with np.errstate(all="ignore"):
        narrow = array.astype(like.dtype.numpy)
        if not np.isfinite(narrow).all():
            raise Declined(f"the folded weights are not finite in {like.dtype}")
    return build.constant(narrow, replacing=like)


@builds
def scaled(build: Builder, w: Value, factors: Array, axis: int, group: int = 1) -> Value:
    """Weights times one factor for each channel of `axis`. On axis 1, each group has its own part of the factors."""
    weights = _array(build, w)
    by_group = _by_group(weights, group)
    factors = factors.reshape((group, -1, 1, 1) if axis == 0 else (group, 1, -1, 1))
    with np.errstate(all="ignore"):
        product = by_group * factors.astype(np.promote_types(weights.dtype, np.float32))
    if _underflows(product, weights.dtype):
        raise Declined(f"the folded weights are too small for {w.dtype}")
    return rounded(build, product.reshape(weights.shape), w)


@builds
def reordered(build: Builder, w: Value, order: Value, axis: int) -> Value:
    """The constant that suits a tensor as `w` suits that tensor's channels taken in this order."""
    return build.constant(_array(build, w).take(np.argsort(_array(build, order)), axis), replacing=w)


@builds
def response(build: Builder, w: Value, offsets: Array, group: int) -> Array:
    """What a Conv with no padding and no bias gives for an input that is constant in each channel."""
    sums = _by_group(_array(build, w), group).sum(axis=3, dtype=np.float64)
    return np.asarray(np.einsum("gmc,gc->gm", sums, offsets.reshape(group, -1))).reshape(-1)


def spatial_pads(pads: Sequence[int], axes: Sequence[int] | None, rank: int) -> list[int] | None:
    """A Pad's amounts in the form of a Conv's. None if it crops, or pads the batch or the channels."""
    begins, ends = [0] * rank, [0] * rank
    for axis, begin, end in zip(range(rank) if axes is None else axes, pads, pads[len(pads) // 2 :]):
        axis = front_axis(axis, rank)
        begins[axis], ends[axis] = begin, end
    if min(pads, default=0) < 0 or any(begins[:2] + ends[:2]):
        return None
    return begins[2:] + ends[2:]


def _by_group(weights: Array, group: int) -> Array:
    if group < 1 or len(weights) % group:
        raise Declined("the group does not fit the weights")
    return weights.reshape(group, len(weights) // group, weights.shape[1] if weights.ndim > 1 else 1, -1)


def _array(build: Builder, constant: Any) -> Array:
    array = build.try_data(constant) if isinstance(constant, Value) else np.asarray(constant)
    if array is None or not array.size:
        raise Declined("a weight is empty or not known at compile time")
    return array


def _underflows(product: Array, dtype: np.dtype[Any]) -> bool:
    """Whether an input or output channel loses digits to float16's range. It may be the only one that matters."""
    if dtype != np.float16:
        return False
    with np.errstate(all="ignore"):
        sizes, errors = np.abs(product), np.abs(product.astype(dtype) - product)
    return any((errors.max(others) > np.finfo(dtype).eps * sizes.max(others)).any() for others in ((1, 3), (2, 3)))
