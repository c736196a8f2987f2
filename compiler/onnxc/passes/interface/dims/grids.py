"""Builds a detector's grid of anchors, and its strides, for another image size.

Such a constant has an entry for each cell of one feature map, or of several that are flattened and joined: the levels.
Within a level, each column is uniform or counts the cells along one dim, in cells or in pixels. A grid that is divided
by its size, centred, reversed or clipped holds the old size, and is not one of these.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from onnxc.analysis.dataflow import reachable
from onnxc.ir import Array, DType, Node, Value
from onnxc.ir.dims import Size
from onnxc.passes.interface.dims.formulas import passes_elements
from onnxc.passes.interface.dims.reach import upstream
from onnxc.passes.interface.dims.refit import Refit
from onnxc.passes.interface.dims.regrouping import Factor, Regrouping
from onnxc.rewrite.builder import Builder

_TYPES = (DType.f16, DType.f32, DType.f64, DType.i32, DType.i64)
"""Narrower ones may not hold a larger grid."""
_MOST_ROUNDING = 0.01


class _Level(NamedTuple):
    """The elements are `start`, plus each of `steps` times the position along its axis of `dims`."""

    dims: list[Factor]
    start: Array
    steps: dict[int, Array]


class Grids:
    """`image` has the dims of the inputs that change."""

    def __init__(self, refit: Refit, regrouping: Regrouping, image: Sequence[Factor]) -> None:
        self._refit, self._regrouping, self._image = refit, regrouping, image
        self._makers: set[Node] = set()
        self._readers: dict[Node, set[float]] = {}
        """With the numbers in the old grids that each has read."""

    def resized(self, build: Builder, value: Value, data: Array, sizes: Mapping[int, Size]) -> Value | None:
        if value.dtype not in _TYPES or not data.size or not np.isfinite(data).all():
            return None
        dims = [Factor(size, sizes.get(axis, size)) for axis, size in enumerate(data.shape)]
        axis = min(sizes)
        readings = [[[dims[axis]]], *([self._regrouping.levels(dims[axis])] if len(sizes) == 1 else [])]
        for parts in readings:
            if levels := self._read(data, dims, axis, parts):
                self._note(value, np.unique(data).tolist() if any(level.steps for level in levels) else [])
                return self._built(build, levels, dims, axis, DType.from_numpy(data.dtype))
        return None

    def explains(self, node: Node, number: float) -> bool:
        """Whether the number is a part of a grid, or one that decoding boxes needs at any size."""
        if node in self._makers or number in self._readers.get(node, ()):
            return True
        if node not in self._decoding:
            return False
        pairs: Any = zip(self._refit.shape_before(node.result), node.result.shape or ())
        levels = [level for old, new in pairs if old != new for level in self._regrouping.levels(Factor(old, new))]
        dims = [dim for level in levels for dim in level if dim.old != dim.new]
        # YOLOv7 multiplies the 2 of its offsets into the stride.
        is_offset = any(self._readers.get(user) for user in node.result.users())
        strides = [number, number / 2] if is_offset else [number]
        if node.op.key == "Mul" and any(self._is_stride(stride, dim) for stride in strides for dim in dims):
            return True
        if (node.op.key, number) in (("Mul", 0.5), ("Div", 2)):  # a box's centre, unless it is a map's size
            return any(all(dim.old != 2 for dim in level) for level in levels)
        return (node.op.key, abs(number)) in (("Mul", 2), ("Add", 0.5), ("Sub", 0.5))

    def _note(self, grid: Value, numbers: list[float]) -> None:
        for reader in grid.users():
            self._readers.setdefault(reader, set()).update(numbers)
        if numbers:
            self._makers |= {v.producer for v in filter(self._refit.is_literal, upstream([grid])) if v.producer}

    @cached_property
    def _decoding(self) -> set[Node]:
        """The nodes that no layer parts from a grid. Ask once all grids are built."""

        def neighbours(node: Node) -> Iterator[Node]:
            values = (value for value in (*node.operands, *node.results) if self._refit.has_changed(value))
            linked = (other for value in values for other in (value.producer, *value.users()))
            return (other for other in linked if other and passes_elements(other))

        return set(reachable([node for node in self._readers if node.graph], neighbours))

    def _is_stride(self, number: float, dim: Factor) -> bool:
        """Whether that many pixels make a cell, at both sizes. Each halving may round the count either way."""

        def fits(pixels: Size, cells: Size) -> bool:
            if not (isinstance(pixels, int) and isinstance(cells, int)):
                return True
            return pixels == number * cells or (math.log2(number) % 1 == 0 and abs(pixels / number - cells) < 1)

        is_whole = number >= 1 and number % 1 == 0
        return is_whole and any(fits(side.old, dim.old) and fits(side.new, dim.new) for side in self._image)

    def _read(self, data: Array, dims: list[Factor], axis: int, parts: list[list[Factor]]) -> list[_Level] | None:
        counts: Any = [math.prod(dim.old for dim in level) for level in parts]
        if not all(isinstance(count, int) for count in counts):
            return None
        blocks = np.split(data, np.cumsum(counts)[:-1], axis)
        levels = [self._level(block, [*dims[:axis], *own, *dims[axis + 1 :]]) for block, own in zip(blocks, parts)]
        found = [level for level in levels if level]
        has_cells = any(level.steps for level in found)
        others = ~_counts_across(data, axis)
        columns = [np.moveaxis(block, axis, -1)[others] for block in blocks]
        is_single = sum(dim.old != dim.new for dim in dims) == 1
        if len(found) < len(levels) or (is_single and not self._are_size_free(columns, parts, has_cells=has_cells)):
            return None
        return found

    def _level(self, block: Array, dims: list[Factor]) -> _Level | None:
        cells = block.astype(np.float64).reshape([int(str(dim.old)) for dim in dims])
        axes = [axis for axis, dim in enumerate(dims) if dim.old != dim.new]
        if any(cells.shape[axis] == 1 for axis in axes):
            return None

        def corner(along: int | None) -> Array:
            """The first cell, or its neighbour along an axis."""
            return reduce(lambda part, axis: part.take([int(axis == along)], axis), axes, cells)

        start = corner(None)
        steps = {axis: step for axis in axes if (step := np.round(corner(axis) - start)).any()}
        rebuilt = start + sum(step * np.indices(cells.shape, sparse=True)[axis] for axis, step in steps.items())
        rounding = np.finfo(block.dtype).eps * np.abs(cells).max() if block.dtype.kind == "f" else 0
        if np.abs(rebuilt - cells).max() > (min(rounding, _MOST_ROUNDING) if steps else 0):
            return None
        if np.any(sum(step != 0 for step in steps.values()) > 1):
            return None
        counts = all(self._counts(start[step != 0], step[step != 0], dims[axis]) for axis, step in steps.items())
        return _Level(dims, start, steps) if counts else None

    def _counts(self, starts: Array, steps: Array, dim: Factor) -> bool:
        """Each column goes by cells or by pixels. They begin at the first cell, or around it as a box's corners do."""
        for step in np.unique(steps).tolist():
            middle = starts[steps == step].mean() / step
            if not (step == 1 or self._is_stride(step, dim)) or not -0.5 <= middle <= 1:
                return False
        return True

    def _are_size_free(self, columns: list[Array], parts: list[list[Factor]], *, has_cells: bool) -> bool:
        """`columns` has a matrix for each level. What is the same for all its cells may have come from their number."""
        for rows in zip(*columns):
            is_uniform = [bool((row == row[0]).all()) for row in rows]
            is_per_level = all(is_uniform) and len({float(row[0]) for row in rows}) > 1
            for row, dims, uniform in zip(rows, parts, is_uniform):
                changed, number = [dim for dim in dims if dim.old != dim.new], float(row[0])
                if not changed or (uniform and any(self._is_stride(number, dim) for dim in changed)):
                    continue
                sizes: Any = [math.prod(dim.old for dim in dims), *(dim.old for dim in (*changed, *self._image))]
                is_size = uniform and abs(number) > 1 and any(abs(abs(number) - size) <= 1 for size in sizes)
                if is_size or 0 < np.abs(row).max() < 1 or (is_per_level and not has_cells):
                    return False
        return True

    def _built(self, build: Builder, levels: list[_Level], dims: list[Factor], axis: int, dtype: DType) -> Value:
        wide = DType.f32 if dtype is DType.f16 else dtype
        pieces = []
        for level in levels:
            cells = build.constant(level.start, wide)
            for along, step in level.steps.items():
                count = build.op("Cast", _count(build, level.dims[along].new), to=wide)
                positions = build.op("Reshape", count, [-1 if own == along else 1 for own in range(step.ndim)])
                cells = build.op("Add", cells, build.op("Mul", positions, build.constant(step, wide)))
            cells = build.op("Expand", cells, [dim.new for dim in level.dims])
            pieces.append(build.op("Reshape", cells, [-1 if own == axis else dim.new for own, dim in enumerate(dims)]))
        grid = build.op("Concat", *pieces, axis=axis) if len(pieces) > 1 else pieces[0]
        grid = grid if wide is dtype else build.op("Cast", grid, to=dtype)
        shape = [dim.new for dim in dims]
        data = self._refit.inference.constants.of(grid)
        return self._refit.retype(grid, shape) if data is None else build.constant(data)


def _count(build: Builder, size: Size) -> Value:
    """Old opsets have no Range."""
    return build.constant(np.arange(size)) if isinstance(size, int) else build.op("Range", build.constant(0), size, 1)


def _counts_across(data: Array, axis: int) -> Array:
    """For each column along the axis, whether it is a step of a count along another, such as a width that stays."""
    columns = np.moveaxis(data.astype(np.float64), axis, -1)
    found = np.zeros(columns.shape[:-1], bool)
    for other in np.flatnonzero(np.array(found.shape) > 1).tolist():
        steps = np.diff(columns, axis=other)
        least = steps.min((other, -1), keepdims=True)
        found |= ((least >= 1) & (least == steps.max((other, -1), keepdims=True)))[..., 0]
    return found
