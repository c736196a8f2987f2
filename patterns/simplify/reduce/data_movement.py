"""Arithmetic on shapes, axes and permutations, for the rules that merge data movement."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onnxc.extend import Builder, Dim, Value, builds, shapes

from ...common.axes import front_axis

_FAR = 2**63 - 1


@builds
def constant_target(build: Builder, x: Value, y: Value) -> list[int] | None:
    """A target that reshapes `x` to the shape of `y` whatever the symbols are, with `allowzero` off."""
    return shapes.reshape_target(x.shape, y.shape)


@builds
def unit_axes(build: Builder, short: Value, long: Value) -> list[int] | None:
    return shapes.unit_axes(short.shape, long.shape)


def from_front(axes: Sequence[int], rank: int) -> list[int]:
    return sorted(front_axis(axis, rank) for axis in axes)


def with_units(dims: Sequence[Any], axes: Sequence[int]) -> list[Any]:
    """The shape that reducing over the axes gives, with `keepdims`."""
    reduced = from_front(axes, len(dims))
    return [1 if axis in reduced else dim for axis, dim in enumerate(dims)]


def first_of_last_axes(axes: Sequence[int], rank: int) -> int | None:
    """The negative axis from which on the axes run to the end without a gap, if they do."""
    return -len(axes) if axes and from_front(axes, rank) == list(range(rank - len(axes), rank)) else None


def unsqueezed_twice(first: Sequence[int], second: Sequence[int], rank: int) -> list[int]:
    """The axes of one Unsqueeze that does the work of two. `rank` is the result's."""
    added = from_front(second, rank)
    older = [axis for axis in range(rank) if axis not in added]
    return sorted(added + [older[axis] for axis in first])


def permutation(perm: Sequence[int] | None, rank: int) -> list[int]:
    """A Transpose without `perm` reverses the axes."""
    return list(range(rank))[::-1] if perm is None else [front_axis(axis, rank) for axis in perm]


def permuted(items: Sequence[Any], perm: Sequence[int]) -> list[Any]:
    return [items[front_axis(axis, len(items))] for axis in perm]


@builds
def unflattened_perm(build: Builder, x: Value, flat: Value, perm: Sequence[int], y: Value) -> list[int] | None:
    """The one permutation that equals merging the leading axes of `x`, transposing, and splitting them again."""
    if x.shape is None or flat.shape is None or None in x.shape or not perm or perm[0] != 0:
        return None
    merged = len(x.shape) - len(flat.shape)
    if merged < 0 or x.shape[merged + 1 :] != flat.shape[1:]:
        return None
    whole = [*range(merged), *(axis + merged for axis in perm)]
    return whole if y.shape == tuple(permuted(x.shape, whole)) else None


def keeps_order(dims: Sequence[Any], perm: Sequence[int]) -> bool:
    """Whether a Transpose moves only axes of size 1, and so no element."""
    moved = [axis for axis in perm if dims[front_axis(axis, len(dims))] != 1]
    return moved == sorted(moved)


def takes_all(starts: Sequence[int], ends: Sequence[int]) -> bool:
    """Whether a Slice with steps of 1 leaves a tensor of any shape whole."""
    return all(start == 0 for start in starts) and all(end == _FAR for end in ends)


def slice_of_slice(rank: int, *given: Any) -> list[list[int]] | None:
    """The starts, ends, axes and steps of one Slice that does the work of two, each given in that order."""
    cuts = _cuts(rank, *given[:4])
    for axis, (start, end, step) in _cuts(rank, *given[4:]).items():
        if axis in cuts:
            offset, limit, inner_step = cuts[axis]
            if inner_step != 1 or step < 0 or min(offset, limit, start, end) < 0:
                return None
            start, end = min(offset + start, _FAR), min(offset + end, limit)
        cuts[axis] = start, end, step
    starts, ends, steps = zip(*cuts.values())
    return [list(starts), list(ends), list(cuts), list(steps)]


def _cuts(rank: int, starts: Any, ends: Any, axes: Any, steps: Any) -> dict[int, tuple[int, int, int]]:
    axes = range(len(starts)) if axes is None else axes
    return {front_axis(axis, rank): cut for axis, cut in zip(axes, zip(starts, ends, steps or [1] * len(starts)))}


@builds
def nonempty(build: Builder, parts: Sequence[Value], axis: int) -> list[Value]:
    """The inputs of a Concat that add something to it."""
    return [part for part in parts if _dim(part, axis) != 0]


def _dim(value: Value, axis: int) -> Dim:
    return value.shape[axis] if value.shape and -len(value.shape) <= axis < len(value.shape) else None
