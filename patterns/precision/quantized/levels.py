"""The levels of quantized weights, as kernels take them."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from onnxc.extend import Array, Builder, Rest, Value, builds

_END = np.iinfo(np.int64).max


def is_ordinary(*scales: Any) -> bool:
    """Whether they are positive, and the product of any two is a normal float32. That of an empty range is 2^-60."""
    return all(((np.asarray(scale) >= 2.0**-62) & (np.asarray(scale) <= 2.0**30)).all() for scale in scales)


@builds
def cannot_saturate(build: Builder, weights: Value, column_axis: int) -> bool:
    """Without VNNI, x86 adds the products of neighbouring terms in 16 bits. Channels are the innermost terms.

    Every kernel has 32 bits for the whole sum, and the bias may take half of their range.
    """
    columns = np.moveaxis(np.moveaxis(build.data(weights), column_axis, 0), 1, -1)
    terms = columns.reshape(len(columns), -1) if columns.size else np.zeros((0, 0), np.int8)
    pairs, sums = np.abs(terms[:, :-1:2].astype(np.int16) + terms[:, 1::2]), np.abs(terms, dtype=np.int16).sum(1)
    return bool(pairs.max(initial=0) <= 128 and sums.max(initial=0) * 255 < 2**30)


@builds
def windows_as_rows(build: Builder, image: Value, zero: Value, kernel: list[int], rest: Rest) -> Value:
    """For an image with its channels last: at each place of a convolution's result, all that it reads."""
    rank = len(kernel)
    pads, strides, dilations = (
        rest.given.get(name) or default
        for name, default in (("pads", [0] * 2 * rank), ("strides", [1] * rank), ("dilations", [1] * rank))
    )
    if any(pads):
        image = build.op("Pad", image, [0, *pads[:rank], 0, 0, *pads[rank:], 0], zero)
    if max(*kernel, *strides) == 1:
        return image
    taps = []
    for place in itertools.product(*map(range, kernel)):
        starts = [index * step for index, step in zip(place, dilations)]
        ends = [(index + 1 - size) * step or _END for index, size, step in zip(place, kernel, dilations)]
        taps.append(build.op("Slice", image, starts, ends, list(range(1, rank + 1)), strides))
    return build.op("Concat", *taps, axis=-1) if len(taps) > 1 else taps[0]


@builds
def packed_rows(build: Builder, levels: Value, column_axis: int, multiple: int = 1) -> Value:
    """Bytes with one row for each column, whose length is first filled up to a multiple. Low bits come first."""
    bits = build.dtype(levels).bits
    rows: Array = np.moveaxis(build.data(levels).view(np.uint8), column_axis, 0)
    rows = np.pad(rows, [(0, 0), (0, -rows.shape[1] % max(multiple, 8 // bits))])
    return build.constant(np.ascontiguousarray(rows if bits == 8 else rows[:, ::2] & 15 | rows[:, 1::2] << 4))


@builds
def packed_blocks(build: Builder, matrix: Value, block: int) -> Value:
    """Bytes by column and block."""
    rows = build.data(packed_rows(build, matrix, 1, block))
    return build.constant(rows.reshape(len(rows), -1, block * build.dtype(matrix).bits // 8))


@builds
def by_column(build: Builder, matrix: Value) -> Value:
    return build.constant(np.ascontiguousarray(build.data(matrix).T))
