"""The padding of convolutions and pools. `attributes` are those that `**rest` bound."""

from __future__ import annotations

import math
from typing import Any

from onnxc.extend import Declined, Emitter, Rest, Term, emits


def per_axis(attributes: Rest, name: str, count: int) -> list[int]:
    """Strides or dilations, or `count` zeros for pads and output padding."""
    return list(attributes.given.get(name) or [int(name in ("strides", "dilations"))] * count)


def reaches(kernel: list[int], attributes: Rest) -> list[int]:
    """How many elements a window spans on each axis."""
    return [(size - 1) * step + 1 for size, step in zip(kernel, per_axis(attributes, "dilations", len(kernel)))]


@emits
def auto_pads(emit: Emitter, x: Term, kernel: list[int], mode: str, attributes: Rest, *, clamps: bool = False) -> Any:
    """The pads that `auto_pad` stands for: a list, or a tensor if they depend on a dynamic dim.

    A stride that is much longer than the window leaves elements over. Unless it `clamps`, onnxruntime then starts
    inside the input, where other runtimes start at its edge.
    """
    if mode == "VALID":
        return [0] * 2 * len(kernel)
    before, after = [], []
    for axis, (reach, stride) in enumerate(
        zip(reaches(kernel, attributes), per_axis(attributes, "strides", len(kernel)))
    ):
        total = reach - 1 - (x.dim(2 + axis) - 1) % stride if stride > 1 else emit.term(reach - 1)
        if not clamps and (reach - stride if total.known is None else total.known) < -1:
            raise Declined("runtimes disagree on SAME padding where the stride is longer than the window")
        total = total.maximum(0) if reach < stride else total
        before.append((total + int(mode == "SAME_LOWER")) / 2)
        after.append(total - before[-1])
    known = [pad.known for pad in before + after]
    return emit.vector(before + after) if None in known else known


@emits
def padded_spatially(emit: Emitter, x: Term, pads: Any, fill: Any = None) -> Term:
    """`pads` are those of a window op, which leave out the batch and the channels."""
    pads = emit.term(pads)
    if pads.data is not None and not pads.data.any():
        return x
    half = pads.dim(0).known // 2
    zero = 2 * half
    order = [zero, zero, *range(half), zero, zero, *range(half, zero)]
    return emit.op("Pad", x, emit.concat([pads, emit.term([0])]).take(order), fill)


@emits
def transposed_pads(emit: Emitter, x: Term, kernel: list[int], mode: str, sizes: Any, attributes: Rest) -> list[Any]:
    """The pads and the output padding with which a ConvTranspose needs neither `auto_pad` nor `output_shape`."""
    count = len(kernel)
    strides, extras = per_axis(attributes, "strides", count), per_axis(attributes, "output_padding", count)
    totals = [reach + extra - stride for reach, extra, stride in zip(reaches(kernel, attributes), extras, strides)]
    if sizes:
        lengths = [x.dim(2 + axis).known for axis in range(count)]
        if None in lengths:
            raise Declined("its output_shape is fixed, and the size of its input is not")
        totals = [total + n * stride - size for total, n, stride, size in zip(totals, lengths, strides, sizes[-count:])]
    elif mode == "VALID":
        totals = [0] * count
    elif min(totals) < 0:
        raise Declined("runtimes disagree on SAME padding where the stride is longer than the window")
    cut = [max(total, 0) for total in totals]
    before = [(total + (mode != "SAME_UPPER")) // 2 for total in cut]
    after = [total - first for total, first in zip(cut, before)]
    return [before + after, [extra - min(total, 0) for extra, total in zip(extras, totals)]]


@emits
def spread_out(emit: Emitter, x: Term, kernel: list[int], attributes: Rest) -> Term:
    """The input of a ConvTranspose with the zeros between and around its elements that make it a plain Conv."""
    count = len(kernel)
    pads, extras = per_axis(attributes, "pads", 2 * count), per_axis(attributes, "output_padding", count)
    sizes = [x.dim(2 + axis) for axis in range(count)]
    x = emit.op("Pad", x, [0] * (count + 4) + [1] * count)
    for axis, (reach, stride) in enumerate(zip(reaches(kernel, attributes), per_axis(attributes, "strides", count))):
        size, before, after = sizes[axis], reach - 1 - pads[axis], reach - 1 - pads[count + axis] + extras[axis]
        places = emit.iota((size - 1) * stride + 1 + before + after) - before
        is_element = (places > -1) & (places % stride).equals(0)
        x = x.take(emit.where(is_element, (places / stride).minimum(size), size), 2 + axis)
    return x


@emits
def mirrored_filters(emit: Emitter, w: Term, groups: int) -> Term:
    """The weights of a ConvTranspose as those of a Conv."""
    inputs, outputs, *kernel = w.dims()
    taps = math.prod(kernel[1:], start=kernel[0])
    flat = w.reshape([groups, inputs / groups, outputs, taps]).transpose([0, 2, 1, 3])
    return flat.take(taps - 1 - emit.iota(taps), 3).reshape([outputs * groups, inputs / groups, *kernel])


def symmetric_part(pads: list[int]) -> list[int]:
    half = len(pads) // 2
    return [min(pair) for pair in zip(pads[:half], pads[half:])] * 2
