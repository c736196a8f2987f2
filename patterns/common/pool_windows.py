"""Where the windows of a pooling op lie. Each helper takes the input, and the attributes that `**rest` bound."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from onnxc.extend import Array, Builder, Declined, Rest, Value, builds

from .variadic import folded


class _Axis(NamedTuple):
    size: int | None
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    rounds_up: bool

    @property
    def reach(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def padded_the_same(self, *, extra_before: bool) -> _Axis:
        if self.size is None and self.stride > 1:
            raise Declined("the padding of auto_pad depends on a dim that is not known")
        total = max(self.reach - 1 - ((self.size or 1) - 1) % self.stride, 0)
        before = (total + extra_before) // 2
        return self._replace(before=before, after=total - before)

    def may_drop_window(self) -> bool:
        """Whether rounding up can give a window that starts in the end padding."""
        if not self.rounds_up or self.size is None:
            return self.rounds_up and self.after + self.stride > self.reach
        return self._last_start(self.size) >= self.before + self.size

    def after_when_rounding_down(self) -> int:
        """The end padding that gives the same windows without `ceil_mode`."""
        if not self.rounds_up:
            return self.after
        if self.size is None:
            return min(self.after + self.stride - 1, self.reach - 1)
        start = self._last_start(self.size) - self.stride * self.may_drop_window()
        return max(start + self.reach - self.before - self.size, 0)

    def _last_start(self, size: int) -> int:
        return -((self.reach - self.before - size - self.after) // self.stride) * self.stride


def _axes(x: Value, attributes: Rest) -> list[_Axis]:
    given = attributes.given
    count = len(given["kernel_shape"])
    mode = given.get("auto_pad", "NOTSET")
    sizes = [size if isinstance(size, int) else None for size in x.shape[2:]] if x.shape else [None] * count
    pads = (mode == "NOTSET" and given.get("pads")) or [0] * 2 * count
    strides, dilations = (given.get(name) or [1] * count for name in ("strides", "dilations"))
    columns = zip(sizes, given["kernel_shape"], strides, dilations, pads, pads[count:], [rounds_up(attributes)] * count)
    axes = list(map(_Axis._make, columns))
    if mode.startswith("SAME"):
        return [axis.padded_the_same(extra_before=mode == "SAME_LOWER") for axis in axes]
    return axes


def rounds_up(attributes: Rest) -> bool:
    """With `SAME_*` padding, `ceil_mode` changes nothing."""
    return bool(attributes.given.get("ceil_mode")) and not attributes.given.get("auto_pad", "").startswith("SAME")


def is_dilated(attributes: Rest) -> bool:
    return any(dilation != 1 for dilation in attributes.given.get("dilations", ()))


def has_newer_form(attributes: Rest) -> bool:
    """Whether it has `ceil_mode` on, or mentions `dilations`."""
    return bool(attributes.given.get("ceil_mode")) or "dilations" in attributes.given


def setting(attributes: Rest, name: str) -> object:
    return attributes.given.get(name, attributes.defaults.get(name))


@builds
def may_drop_window(build: Builder, x: Value, attributes: Rest) -> bool:
    return rounds_up(attributes) and any(axis.may_drop_window() for axis in _axes(x, attributes))


@builds
def floor_pads(build: Builder, x: Value, attributes: Rest) -> list[int]:
    """The pads that give the same windows with neither `ceil_mode` nor `auto_pad`."""
    axes = _axes(x, attributes)
    return [axis.before for axis in axes] + [axis.after_when_rounding_down() for axis in axes]


@builds
def counted_pads(build: Builder, x: Value, attributes: Rest) -> list[int]:
    """The part of `floor_pads` that an average divides by. What `ceil_mode` adds is never counted."""
    axes = _axes(x, attributes)
    if not attributes.given.get("count_include_pad"):
        return [0] * 2 * len(axes)
    return [axis.before for axis in axes] + [min(axis.after, axis.after_when_rounding_down()) for axis in axes]


def with_batch_and_channels(pads: list[int]) -> list[int]:
    """Spatial pads as Pad takes them."""
    half = len(pads) // 2
    return [0, 0, *pads[:half], 0, 0, *pads[half:]]


def with_leading_axis(pads: list[int]) -> list[int]:
    half = len(pads) // 2
    return [0, *pads[:half], 0, *pads[half:]]


def averaging_kernel(shape: list[int]) -> Array:
    return np.full(shape, 1 / math.prod(shape[2:]))


@builds
def largest_in_windows(build: Builder, padded: Value, attributes: Rest) -> Value:
    """One axis at a time: the Max of what each place in the window sees."""
    for index, axis in _spatial_axes(padded, attributes):
        padded = folded(build, "Max", _by_place(build, padded, index, axis))
    return padded


@builds
def largest_with_labels(build: Builder, padded: Value, labels: Value, attributes: Rest) -> list[Value]:
    """The first largest element of each window, and the label at its position. Padding has negative labels."""
    for index, axis in reversed(_spatial_axes(padded, attributes)):
        (padded, labels), *others = zip(*(_by_place(build, value, index, axis) for value in (padded, labels)))
        for rival, label in others:
            wins = build.op("Or", build.op("Greater", rival, padded), build.op("Less", labels, 0))
            padded, labels = build.op("Where", wins, rival, padded), build.op("Where", wins, label, labels)
    return [padded, labels]


def _spatial_axes(padded: Value, attributes: Rest) -> list[tuple[int, _Axis]]:
    return list(enumerate(_axes(padded, Rest({**attributes.given, "auto_pad": "VALID"}, {})), 2))


def _by_place(build: Builder, padded: Value, index: int, axis: _Axis) -> list[Value]:
    """For each place in the window, the elements that it sees along one axis."""
    bounds = (([offset], [offset + 1 - axis.reach or 2**31 - 1]) for offset in range(0, axis.reach, axis.dilation))
    return [build.op("Slice", padded, *ends, [index], [axis.stride]) for ends in bounds]


@builds
def has_empty_window(build: Builder, x: Value, attributes: Rest) -> bool:
    """Whether a window reaches past the padded input before any rounding, or holds nothing but padding."""
    for axis in _axes(x, attributes):
        if axis.size is None:
            raise Declined("a spatial dim is not known")
        if axis.reach > axis.before + axis.size + axis.after:
            return True
        starts = range(-axis.before, axis.size + axis.after_when_rounding_down() - axis.reach + 1, axis.stride)
        taps = np.add.outer(starts, np.arange(axis.kernel) * axis.dilation)
        if not ((taps >= 0) & (taps < axis.size)).any(axis=1).all():
            return True
    return False
