"""Col2Im, one axis at a time."""

from __future__ import annotations

from onnxc.extend import Emitter, Term, emits

from ...common.indices import product


@emits
def fold_columns(
    emit: Emitter, x: Term, image: Term, block: Term, strides: list[int], dilations: list[int], pads: list[int]
) -> Term:
    """Each pixel gathers and sums the block elements that fall on it, so nothing need be scattered."""
    rank = len(strides)
    sizes, kernel = ([given.take(axis) for axis in range(rank)] for given in (image, block))
    counts = [
        (sizes[d] + pads[d] + pads[rank + d] - (kernel[d] - 1) * dilations[d] - 1) / strides[d] + 1 for d in range(rank)
    ]
    leading = [x.dim(0), x.dim(1) / product(emit, kernel)]
    paired = [0, 1, *(2 + axis + side for axis in range(rank) for side in (0, rank))]
    x = x.reshape([*leading, *kernel, *counts]).transpose(paired)
    x = x.reshape([*leading, *(width * count for width, count in zip(kernel, counts))])
    x = emit.op("Pad", x, [0] * (rank + 4) + [1] * rank)  # the zero that a pixel reads where no block falls on it
    for d, (width, count) in enumerate(zip(kernel, counts)):
        places = emit.iota(width)
        start = emit.iota(sizes[d]).trail(1) + pads[d] - places * dilations[d]
        which = start / strides[d]
        hits = (which * strides[d]).equals(start) & (start > -1) & (which < count)
        x = x.take(emit.where(hits, places * count + which, width * count), 2 + d).sum(3 + d)
    return x
