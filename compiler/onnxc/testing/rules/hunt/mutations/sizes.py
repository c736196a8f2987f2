"""Other sizes and ranks, fixed or known only at run time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from onnxc.ir import Array, DType
from onnxc.runtime.inputs.flavours import Values
from onnxc.runtime.inputs.numbers import ones
from onnxc.testing.rules.hunt.example import Example, Leaf, Role

Axes: TypeAlias = tuple[tuple[str, int], ...]
"""Leaves, each with one of its axes."""

LONG = 48
"""More than a vector register or a small-size shortcut holds, and a multiple of the usual groups."""
_MOST_ELEMENTS = 20_000


def axes_by_size(example: Example) -> dict[int, Axes]:
    found: dict[int, Axes] = {}
    for name, leaf in example.having(Role.DATA, Role.INDEX).items():
        for axis, size in enumerate(leaf.data.shape):
            found[size] = (*found.get(size, ()), (name, axis))
    return found


def axis_groups(example: Example) -> Iterator[tuple[Axes, int]]:
    """Axes of one size may have to change together. So: all of them, each alone, and all but one."""
    for size, axes in axes_by_size(example).items():
        groups = [axes, *((axis,) for axis in axes), *(axes[:i] + axes[i + 1 :] for i in range(len(axes)))]
        yield from ((group, size) for group in dict.fromkeys(groups) if group)


def resized(example: Example, axes: Axes, size: int, rng: np.random.Generator) -> Example:
    """The example itself where the change would be too large, or would leave a sliding window nothing to do."""
    if size == 0 and any(axis > 1 for _, axis in axes) and any("kernel_shape" in s.op.attrs for s in example.steps):
        return example
    data = {name: example.leaves[name].data for name, _ in axes}
    for name, array in data.items():
        shape = [size if (name, axis) in axes else old for axis, old in enumerate(array.shape)]
        if math.prod(shape) > _MOST_ELEMENTS:
            return example
    for name, axis in axes:
        data[name] = _stretched(data[name], axis, size, rng)
    return example.with_data(data)


def _stretched(array: Array, axis: int, size: int, rng: np.random.Generator) -> Array:
    """New elements resemble the old ones, which keeps a variance positive and an index in range."""
    old = array.shape[axis]
    if old == 0:
        return ones(DType.from_numpy(array.dtype), (*array.shape[:axis], size, *array.shape[axis + 1 :]))
    result: Array = array.take(np.arange(size) % old, axis)
    if array.dtype.kind == "f" and size > old:
        added = np.moveaxis(result, axis, 0)[old:]
        added *= rng.uniform(0.5, 1, added.shape).astype(array.dtype)
    return result


def _fixed(example: Example, axes: Axes) -> Example:
    """With no symbol left on these axes, which could otherwise stand for two sizes."""
    leaves = {name: example.leaves[name] for name, _ in axes}
    return example.with_leaves({name: leaf.as_static(leaf.data) for name, leaf in leaves.items()})


def other_sizes(example: Example, values: Values) -> Iterator[Example]:
    for axes, size in axis_groups(example):
        for new in sorted({0, 1, size + 1, 2 * size} - {size}):
            yield resized(_fixed(example, axes), axes, new, values.rng)
    yield from long_sizes(example, values)


def long_sizes(example: Example, values: Values) -> Iterator[Example]:
    for axes, _ in axis_groups(example):
        yield resized(_fixed(example, axes), axes, LONG, values.rng)


def run_time_sizes(example: Example, values: Values) -> Iterator[Example]:
    inputs = {name: leaf for name, leaf in example.having(Role.DATA, Role.INDEX).items() if not leaf.is_const}
    every = tuple((name, axis) for name, leaf in inputs.items() for axis in range(leaf.data.ndim))
    groups = [tuple(pair for pair in axes if pair in every) for axes, _ in axis_groups(example)]
    for axes in dict.fromkeys(filter(None, [every, *groups])):
        yield _symbolic(example, axes, shared=True)
        if len(axes) > 1:
            yield _symbolic(example, axes, shared=False)
    for name in inputs:
        unknown = _symbolic(example, tuple(pair for pair in every if pair[0] == name), shared=False)
        yield unknown.with_leaves({name: replace(unknown.leaves[name], is_ranked=False)})


def _symbolic(example: Example, axes: Axes, *, shared: bool) -> Example:
    """Axes of one size get one symbol if it is `shared`."""
    for name, axis in axes:
        leaf = example.leaves[name]
        symbols = dict(leaf.symbols) | {axis: f"n{leaf.data.shape[axis]}" if shared else f"{name}{axis}"}
        example = example.with_leaves({name: replace(leaf, symbols=tuple(symbols.items()))})
    return example


def other_ranks(example: Example, values: Values) -> Iterator[Example]:
    leaves = example.having(Role.DATA, Role.INDEX)
    highest = max((leaf.data.ndim for leaf in leaves.values()), default=0)
    sizes = list(axes_by_size(example))

    def reshapings(leaf: Leaf) -> Iterator[Array | None]:
        data = leaf.data
        yield from (data[None], data[..., None], data.reshape((1,) * (highest + 1 - data.ndim) + data.shape))
        yield from (_stretched(data[None], 0, size, values.rng) for size in {2, *sizes} - {0, 1})
        yield _stretched(data[..., None], data.ndim, 2, values.rng)
        can_shrink = data.ndim > 0 and data.size > 0
        yield from (data[0, ...], data[..., 0], data.reshape(-1)[0, ...]) if can_shrink else [None] * 3

    options = {name: list(reshapings(leaf)) for name, leaf in leaves.items()}
    largest = tuple(name for name, leaf in leaves.items() if leaf.data.ndim == highest)
    for names in dict.fromkeys([largest, tuple(leaves), *((name,) for name in leaves)]):
        for arrays in zip(*(options[name] for name in names)):
            if all(array is not None and array.size <= _MOST_ELEMENTS for array in arrays):
                yield example.with_leaves({n: leaves[n].as_static(np.array(a)) for n, a in zip(names, arrays)})
