"""Gives other sizes to dims that are not the batch, such as an image's height or a sequence's length.

Inference propagates the new sizes. The nodes and constants that spell out an old one are rewritten.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from onnxc.analysis.shapes.site import from_front
from onnxc.ir import Array, Diagnostic, Node, OnnxcError, TensorType, Value
from onnxc.ir.clone import clone_model
from onnxc.ir.dims import Size
from onnxc.passes.interface.dims.constants import resized
from onnxc.passes.interface.dims.folded import FoldedSizes
from onnxc.passes.interface.dims.grids import Grids
from onnxc.passes.interface.dims.refit import Refit, divides, operand_at
from onnxc.passes.interface.dims.regrouping import Factor, Regrouping
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rule import Declined
from onnxc.rewrite.shapes import expand_target, reshape_target

_BY_POSITION: dict[str, dict[str, tuple[int, ...]]] = {
    "Attention": {"attn_mask": (-2, -1)},
    "RotaryEmbedding": {"cos_cache": (-2,), "position_ids": (-1,)},
}
"""The axes of operands that have an entry for each position in a sequence."""
_ASSUMPTION = "size-free-constants"
_REMEDY = "export the model with that size; if the dim is the batch, name it batch"
_NewSizes: TypeAlias = Mapping[tuple[Value, int], Size]
"""By input and axis."""


def change_dims(compilation: Compilation, sizes: _NewSizes) -> None:
    first, _ = next(iter(sizes))
    shape = tuple(sizes.get((first, axis), size) for axis, size in enumerate(first.shape or ()))
    for step in _steps(compilation, sizes):
        _change(_Resizing(compilation, step), f"'{first.name}' cannot become {TensorType(first.dtype, shape)}")
        compilation.refresh()


def _steps(compilation: Compilation, sizes: _NewSizes) -> list[_NewSizes]:
    """If a height and a width trade places, a flattened map seems not to change. They then change one at a time."""
    olds: Any = {(value, axis): (value.shape or ())[axis] for value, axis in sizes}
    fixed = {place: new - olds[place] for place, new in sizes.items() if isinstance(new, int)}
    growing = {value for (value, _), gain in fixed.items() if gain > 0}
    if not (later := {place: sizes[place] for place, gain in fixed.items() if gain < 0 and place[0] in growing}):
        return [sizes]
    copy, twins = clone_model(compilation.model)
    trial = _Resizing(compilation.fork(copy), {(twins[value], axis): size for (value, axis), size in sizes.items()})
    with suppress(OnnxcError):
        _change(trial, "")
    earlier = {place: size for place, size in sizes.items() if place not in later}
    return [earlier, later] if trial.regrouping.hides_a_change else [sizes]


def _change(resizing: _Resizing, failure: str) -> None:
    sizes, inputs = resizing.sizes, dict.fromkeys(value for value, _ in resizing.sizes)
    folded = FoldedSizes(resizing.refit, inputs, resizing.grids.explains)
    for value in inputs:
        shape = resizing.refit.old_shape(value)
        resizing.refit.retype(value, [sizes.get((value, axis), size) for axis, size in enumerate(shape)])
        resizing.remember(value)
    resizing.refit.run(resizing.visit, failure, _REMEDY)
    if suspects := list(folded.suspects()):
        if _ASSUMPTION not in resizing.refit.target.assumptions:
            remedy = f"export the model with that size; if the likeness is by chance, give --assume={_ASSUMPTION}"
            raise OnnxcError(*(Diagnostic("cannot-edit", f"{failure}: {why}", path, remedy) for path, why in suspects))
        resizing.refit.rewriter.assumptions.setdefault(_ASSUMPTION, []).extend(path for path, _ in suspects)


class _Resizing:
    def __init__(self, compilation: Compilation, sizes: _NewSizes) -> None:
        self.refit = refit = Refit(compilation)
        self.sizes = sizes
        values = (value for graph in refit.graph.graphs() for value in graph.values())
        self._old_elements = {value: refit.inference.elements(value) for value in values}
        self._latest: dict[tuple[int, int, Size], Size] = {}
        """By rank, axis and old size, the new size of the last tensor that had it."""
        self.regrouping = Regrouping()
        image = [Factor(refit.old_shape(value)[axis], size) for (value, axis), size in sizes.items()]
        self.grids = Grids(refit, self.regrouping, image)

    def remember(self, value: Value) -> None:
        for axis, (old, new) in self._changes(value).items():
            self._latest[value.rank or 0, axis, old] = new

    def visit(self, node: Node) -> None:
        refit, results = self.refit, node.results
        if node.op.key == "If":
            self._refit_branches(node)
        elif node.subgraphs():
            if any(map(refit.has_changed, node.operands)) or any(map(self._differs, node.captures())):
                raise Declined(f"the size is not followed into the subgraphs of {node.op.name}")
        elif any(map(refit.has_changed, node.operands)):
            if not node.op.known:
                raise Declined(f"it is not known which sizes {node.op.key} takes")
            self._refit_operands(node)
            self._check_operands(node)
            if node.op.key == "Concat":
                self._note_pieces(node)
            if self._changes(node.operands[0]):
                self._refit_parameters(node)
        refit.inference.node(node)
        for value in results:
            if refit.has_changed(value) and value.shape is None:
                raise Declined(f"{node.op.name} does not take {' and '.join(str(v.type) for v in node.operands)}")
            self.remember(value)

    def _changes(self, value: Value) -> dict[int, Factor]:
        if not self.refit.has_changed(value):
            return {}
        pairs: Any = zip(self.refit.old_shape(value), value.shape or ())
        return {axis: Factor(old, new) for axis, (old, new) in enumerate(pairs) if old != new}

    def _differs(self, value: Value) -> bool:
        return self.refit.has_changed(value) or self.refit.inference.elements(value) != self._old_elements.get(value)

    def _refit_branches(self, node: Node) -> None:
        """Results that had one size in both branches must still have one."""
        refit, branches = self.refit, node.subgraphs()
        for branch in branches:
            refit.enter(branch, self.visit)
        for branch, other in zip(branches, branches[::-1]):
            for slot, (value, like) in enumerate(zip(branch.outputs, other.outputs)):
                shape, changes = value.shape or (), self._changes(like) if value.rank == like.rank else {}
                if sizes := {axis: new for axis, (old, new) in changes.items() if shape[axis] == old != 1}:
                    build = refit.builder(branch.sink)
                    refit.feed(branch.sink, slot, resized(refit, self.grids, build, value, sizes), build)

    def _is_computed(self, node: Node, name: str) -> bool:
        """Whether the model itself has worked the parameter out from the new sizes."""
        given = node.param(name)
        if not isinstance(given, Value):
            return False
        elements = self.refit.inference.elements(given)
        return elements is None or None in elements or elements != self._old_elements.get(given, elements)

    def _refit_operands(self, node: Node) -> None:
        """Operands that went together along an axis must still do so."""
        refit, wanted = self.refit, dict[int, dict[int, Size]]()
        for parallel in refit.axes[node] or ():
            operands = [
                (slot, v, axis) for slot, axis in parallel.inputs.items() if axis >= 0 and (v := node.inputs[slot])
            ]
            for old, new in (change for _, value, axis in operands if (change := self._changes(value).get(axis))):
                for slot, value, axis in operands:
                    if (value.shape or ())[axis] != old:
                        continue
                    if old == 1:
                        raise Declined(f"'{value.name}' may be meant for any size, or for a size of 1 only")
                    wanted.setdefault(slot, {})[axis] = new
        for slot, sizes in wanted.items():
            build = refit.builder(node)
            refit.feed(node, slot, resized(refit, self.grids, build, operand_at(node, slot), sizes), build)

    def _note_pieces(self, node: Node) -> None:
        shapes: Any = [(self.refit.shape_before(value), value.shape or ()) for value in node.operands]
        if all(old and len(old) == len(new) and None not in (*old, *new) for old, new in shapes):
            axis = node.attr("axis", 1)
            self.regrouping.note_concat([Factor(old[axis], new[axis]) for old, new in shapes])

    def _check_operands(self, node: Node) -> None:
        """Inference does not hold every operand to the others. Attention, for one, may have a mask of the old size."""
        olds = {change.old for value in node.operands for change in self._changes(value).values()}
        for name, axes in _BY_POSITION.get(node.op.key, {}).items():
            if (value := node.param(name)) and value.rank:
                kept = {axis % value.rank for axis in axes} - self._changes(value).keys()
                if any(value.shape[axis] in olds for axis in kept):
                    raise Declined(f"{node.op.name} reads '{value.name}', which is built for the old size")

    def _refit_parameters(self, node: Node) -> None:
        refit, x = self.refit, node.operands[0]
        if "slides_window" in node.op.traits:
            self._check_window(node)
        match node.op.key:
            case "Reshape":
                self._regroup(node)
            case "Expand" if not self._is_computed(node, "shape"):
                source, shape = refit.old_shape(x), refit.old_shape(node.result)
                refit.set_sizes(node, "shape", expand_target(source, shape))
            case "Resize" if node.param("sizes") and node.param("sizes").shape != (0,):
                if not self._is_computed(node, "sizes"):
                    refit.set_sizes(
                        node, "sizes", [self._resampled(node, a) for a in node.attr("axes") or range(x.rank or 0)]
                    )
            case "Slice":
                axes = refit.sizes(node, "axes")
                for name in ("starts", "ends"):
                    bounds = [] if self._is_computed(node, name) else refit.sizes(node, name) or []
                    for axis, bound in zip(axes or range(len(bounds)), bounds):
                        self._check_position(node, axis, bound)
            case "Gather" | "GatherElements" | "Scatter" | "ScatterElements" if (
                indices := self._baked(node.operands[1])
            ) is not None:
                for index in np.unique(indices).tolist():
                    self._check_position(node, node.attr("axis"), index)
            case "GatherND" | "ScatterND" if (indices := self._baked(node.operands[1])) is not None:
                self._refit_indices(node, indices)
            case "Resize" | "Upsample":
                if any(refit.old_shape(node.result)[axis] == 1 != old for axis, (old, _) in self._changes(x).items()):
                    raise Declined(f"{node.op.name} shrinks the dim to 1, and may mean that for any size")
            case "LSTM" | "GRU" | "RNN" if node.input(4) and self._baked(node.param("sequence_lens")) is not None:
                raise Declined(f"{node.op.name} has constant lengths")

    def _refit_indices(self, node: Node, indices: Array) -> None:
        """An assignment to a slice, such as `x[..., :2] = y`, lists every position along the other dims."""
        changes, sizes = self._changes(node.operands[0]), dict[int, Size]()
        updated = self._changes(node.operands[2]) if node.op.key == "ScatterND" else {}
        for axis, column in enumerate(np.moveaxis(indices, -1, 0), node.attr("batch_dims", 0)):
            counts = np.indices(column.shape, sparse=True)
            alike = [own for own, change in updated.items() if own < column.ndim and change == changes.get(axis)]
            if whole := {own: updated[own].new for own in alike if (column == counts[own]).all()}:
                sizes |= whole
                continue
            for index in np.unique(column).tolist():
                self._check_position(node, axis, index)
        if sizes:
            build = self.refit.builder(node)
            self.refit.feed(node, 1, resized(self.refit, self.grids, build, node.operands[1], sizes), build)

    def _baked(self, value: Value) -> Array | None:
        """The elements of a constant that the new sizes have not changed."""
        is_same = self.refit.inference.elements(value) == self._old_elements.get(value)
        return self.refit.inference.constants.of(value) if is_same and not self.refit.has_changed(value) else None

    def _check_position(self, node: Node, axis: int, position: Size) -> None:
        """Folding turns "the last but one" into a number, so only the nearer half is taken at its word."""
        x = node.operands[0]
        old, _ = self._changes(x).get(from_front(axis, x.rank or 0), (None, None))
        if (
            isinstance(old, int)
            and isinstance(position, int)
            and position != -1
            and old <= 2 * abs(position) <= 2 * old
        ):
            raise Declined(f"{node.op.name} may count position {position} of {old} from the start or from the end")

    def _check_window(self, node: Node) -> None:
        """A global pool is exported as a window of the old size, and a running one has pads on one side too."""
        x, result = node.operands[0], self.refit.old_shape(node.result)
        weight = next((value for value in node.operands[1:] if value.rank == x.rank), None)
        kernel: Any = node.attr("kernel_shape") or (weight and self.refit.old_shape(weight)[2:])
        if not kernel:
            raise Declined(f"the window of {node.op.name} is not known")
        pads, dilations = node.attr("pads") or [0] * 2 * len(kernel), node.attr("dilations") or [1] * len(kernel)
        for axis, (size, dilation, before, after) in enumerate(zip(kernel, dilations, pads, pads[len(kernel) :]), 2):
            old, window = self.refit.old_shape(x)[axis], (size - 1) * dilation + 1
            if axis in self._changes(x) and isinstance(old, int) and window > 1:
                is_global = result[axis] == 1 and 2 * window > old and before == after == 0
                if is_global or (window == old and before != after and weight is None):
                    raise Declined(f"{node.op.name} covers all {old} along axis {axis}, and may mean that for any size")

    def _resampled(self, node: Node, axis: int) -> Size:
        """A size that an earlier tensor had on this axis, as in a skip connection, or else a whole multiple."""
        x, shape = node.operands[0], self.refit.old_shape(node.result)
        axis = from_front(axis, len(shape))
        if (change := self._changes(x).get(axis)) is None:
            return shape[axis]
        if shape[axis] == change.old:
            return change.new
        if (len(shape), axis, shape[axis]) in self._latest:
            return self._latest[len(shape), axis, shape[axis]]
        if divides(change.old, shape[axis]):
            return shape[axis] // change.old * change.new
        raise Declined(f"Resize from {change.old} to {shape[axis]} may mean that size or that ratio")

    def _regroup(self, node: Node) -> None:
        refit, x = self.refit, node.operands[0]
        if self._is_computed(node, "shape"):
            refit.inference.node(node)
            if self._has_room(node.result, x):
                return
        target = self._old_elements.get(node.param("shape")) or ()
        open_axis = target.index(-1) if -1 in target else None
        source, result = refit.old_shape(x), refit.old_shape(node.result)
        sizes = self.regrouping.new_shape(source, self._changes(x), result, open_axis)
        refit.set_sizes(node, "shape", reshape_target(x.shape, tuple(sizes)) or sizes)
        if node.attr("allowzero"):
            refit.rewriter.set_attribute(node, "allowzero", None)

    @staticmethod
    def _has_room(result: Value, x: Value) -> bool:
        shapes: Any = result.shape, x.shape
        return None not in shapes and math.prod(shapes[0]) == math.prod(shapes[1])
