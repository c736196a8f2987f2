"""Shapes for a Reshape in which a 0 copies the input's dim."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.extend import Builder, Dim, Value, builds, shapes


@builds
def reads_the_same(build: Builder, x: Value, shape: Value) -> bool:
    """Whether `shape` is known to mean one thing with and without `allowzero`."""
    if x.shape is not None and all(map(_is_never_zero, x.shape)):
        return True
    if (sizes := build.symbolic_data(shape)) is None:
        return False
    dims = [*(x.shape or ()), *[None] * len(sizes)]
    # With `allowzero`, a shape may not hold both -1 and 0.
    return -1 in sizes or all(_is_never_zero(size) or _vanishes_with(size, dim) for size, dim in zip(sizes, dims))


@builds
def with_constant_shape(build: Builder, x: Value, shape: Value) -> Value | None:
    """The same reshaping, where -1 or copies of the input's dims can stand for all sizes that may be 0."""
    if (sizes := build.symbolic_data(shape)) is None:
        return None
    stated = [size if isinstance(size, int) and size > 0 else -1 for size in sizes]
    return build.op("Reshape@13", x, stated) if stated.count(-1) == 1 else _by_copied_dims(build, x, sizes)


def _by_copied_dims(build: Builder, x: Value, sizes: Sequence[Dim]) -> Value | None:
    """A 0 copies the dim at its own position, so unit dims on either side line the two up."""
    dims = list(x.shape or ())
    stated: list[int] = []
    added: list[int] = []
    removed: list[int] = []
    searched = 0
    for size in sizes:
        if isinstance(size, int) and size > 0:
            stated.append(size)
            continue
        if size is None or size not in dims[searched:]:
            return None
        place = dims.index(size, searched)
        added += range(place, len(stated))
        removed += range(len(stated), place)
        dims[place:place] = [1] * (len(stated) - place)
        stated += [1] * (place - len(stated)) + [0]
        searched = len(stated)
    y = build.op("Reshape@13", build.op("Unsqueeze", x, axes=added) if added else x, stated)
    return build.op("Squeeze", y, axes=removed) if removed else y


def _is_never_zero(size: Dim) -> bool:
    return size is not None and shapes.differ(size, 0)


def _vanishes_with(size: Dim, dim: Dim) -> bool:
    """Whether `dim` is 0 whenever `size` is."""
    if size is None or dim is None:
        return False
    if size == dim:
        return True
    is_symbol = not isinstance(size, int) and str(size) in size.symbols
    return is_symbol and shapes.substitute(dim, {str(size): 0}) == 0
