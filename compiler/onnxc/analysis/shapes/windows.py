"""Convolutions, pools, and other ops that slide a window."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.lattice import show
from onnxc.analysis.shapes.site import Results, Site, Sizes, rule
from onnxc.ir import Dim, Shape
from onnxc.ir.dims import Size, ceil_div, minimum

_DROPS_LATE_WINDOWS_SINCE = 22


class _Window(NamedTuple):
    """Along one axis. `extent` counts the gaps that dilation leaves."""

    size: Size
    extent: Size
    stride: int
    before: int
    after: int


def _windows(site: Site, sizes: Sizes, kernel: Sequence[Size]) -> Iterator[_Window]:
    """Nothing where the attributes do not fit the rank, which is the verifier's to report."""
    count = len(sizes)
    strides, dilations = site.attr("strides") or [1] * count, site.attr("dilations") or [1] * count
    pads = site.attr("pads") or [0] * 2 * count
    if len(kernel) == len(strides) == len(dilations) == count and len(pads) == 2 * count and min(strides) > 0:
        for axis, size in enumerate(sizes):
            yield _Window(size, (kernel[axis] - 1) * dilations[axis] + 1, strides[axis], pads[axis], pads[axis + count])


def _slid(site: Site, sizes: Sizes, kernel: Sequence[Size]) -> Shape:
    padding = site.attr("auto_pad") or "NOTSET"
    return tuple([_positions(site, w, padding) for w in _windows(site, sizes, kernel)]) or (None,) * len(sizes)


def _positions(site: Site, window: _Window, padding: str) -> Dim:
    size, extent, stride, before, after = window
    if padding != "NOTSET" and (before or after):
        return None
    if padding.startswith("SAME"):
        if not (site.attr("ceil_mode") and isinstance(size, int) and isinstance(extent, int)):
            return ceil_div(size, stride)
        after = max(extent - 1 - (size - 1) % stride, 0)
    room = size + (before + after - extent)
    if isinstance(room, int) and room < 0 and not (site.attr("ceil_mode") and room > -stride):
        return None  # runtimes round a negative quotient in different ways
    if not site.attr("ceil_mode"):
        return room // stride + 1 if "convolution" in site.node.op.traits else _pooled(site, room, window)
    counted = ceil_div(room, stride) + 1
    kept = minimum(counted, ceil_div(size + before, stride))
    # Runtimes always dropped a window that starts in the end padding, but onnx's checker counted it.
    is_disputed = site.node.op.version < _DROPS_LATE_WINDOWS_SINCE and isinstance(kept, int) and kept != counted
    return None if is_disputed else kept


def _pooled(site: Site, room: Size, window: _Window) -> Size:
    """onnxruntime rounds toward zero, so a window that overhangs by less than a stride still gives one output."""
    _, extent, stride, before, after = window
    counted, symbols = room // stride + 1, site.state.symbols
    least_room = 1 + before + after - extent  # it refuses an empty image
    if stride == 1 or symbols.nominal or symbols.is_nonnegative(room) or symbols.is_nonnegative(least_room):
        return counted
    symbols.differs_from_nominal = True
    return symbols.larger(
        counted, 1 if symbols.is_nonnegative(least_room + stride - 1) else symbols.is_positive(room + stride)
    )


def _image_and_weights(site: Site, index: int) -> tuple[Sizes, Sizes]:
    known = site.shape_if_known(0) or site.shape_if_known(index)
    rank = len(known) if known else len(site.required("kernel_shape")) + 2
    if rank < 3:
        raise MismatchError(f"a convolution needs a batch, channels and a spatial axis, but the rank is {rank}")
    return site.shape(0, rank), site.shape(index, rank)


def _kernel(site: Site, weights: Sizes) -> Sequence[Size]:
    stated = site.attr("kernel_shape") or ()
    if len(stated) != len(weights) - 2:
        return weights[2:]
    return [dim if isinstance(dim, int) or size < 1 else size for dim, size in zip(weights[2:], stated)]


def _check_channels(site: Site, given: Size, taken: Size, weights: Sizes) -> None:
    if isinstance(given, int) and isinstance(taken, int) and given != taken:
        group = site.attr("group", 1)
        message = f"the input has {given} channels, but weights {show(weights)} with group={group} take {taken}"
        site.report(message, "conv-channels", "correct the group")


def _convolved(site: Site, index: int) -> Shape:
    image, weights = _image_and_weights(site, index)
    last = site.attr("channels_last")
    if (group := site.attr("group", 1)) > 0:
        _check_channels(site, image[-1 if last else 1], weights[1] * group, weights)
    if last:
        return image[0], *_slid(site, image[1:-1], _kernel(site, weights)), weights[0]
    return image[0], weights[0], *_slid(site, image[2:], _kernel(site, weights))


@rule
def conv(site: Site) -> Results:
    """The first input convolved with the second, by Conv's attributes."""
    return _convolved(site, 1)


@rule
def quantized_conv(site: Site) -> Results:
    return _convolved(site, 3)


@rule
def conv_transpose(site: Site) -> Results:
    image, weights = _image_and_weights(site, 1)
    _check_channels(site, image[1], weights[0], weights)
    count, group = len(image) - 2, site.attr("group", 1)
    dims: Sequence[Dim] = (site.attr("output_shape") or ())[-count:]
    if not dims:
        extra = site.attr("output_padding") or [0] * count
        dims = [_spread(site, *pair) for pair in zip(_windows(site, image[2:], _kernel(site, weights)), extra)]
    return image[0], weights[1] * group if group > 0 else None, *(dims if len(dims) == count else [None] * count)


def _spread(site: Site, window: _Window, extra: int) -> Dim:
    size, extent, stride, before, after = window
    if site.attr("auto_pad", "NOTSET").startswith("SAME"):
        # The standard says size * stride. Runtimes differ from it where that would take padding below zero.
        return size * stride if not extra and isinstance(extent, int) and extent >= stride else None
    return (size - 1) * stride + extent + extra - before - after


@rule
def pool(site: Site) -> Results:
    """The first input, pooled by MaxPool's attributes."""
    kernel = site.attr("kernel_shape")
    image = site.shape_if_known(0) or site.shape(0, len(site.required("kernel_shape")) + 2)
    if site.attr("channels_last"):
        return image[0], *_slid(site, image[1:-1], kernel or ()), image[-1]
    return *image[:2], *_slid(site, image[2:], kernel or ())


@rule
def global_pool(site: Site) -> Results:
    """The first input, with 1 for each spatial dim."""
    shape = site.shape(0)
    ones = (1,) * (len(shape) - 2)
    return (shape[0], *ones, shape[-1]) if site.attr("channels_last") else (*shape[:2], *ones)


@rule
def unpool(site: Site) -> Results:
    kernel = site.attr("kernel_shape")
    image = site.shape(0, len(kernel) + 2)
    if site.has(2):
        return tuple(site.elements(2))
    if not (dims := [_spread(site, window, 0) for window in _windows(site, image[2:], kernel)]):
        raise UnknownError
    return *image[:2], *dims


@rule
def col2im(site: Site) -> Results:
    (batch, columns, _), image, block = site.shape(0, 3), site.elements(1), site.elements(2)
    return batch, None if None in block else columns // math.prod(block), *image
