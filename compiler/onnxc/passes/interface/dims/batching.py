"""Gives each node another batch size, as vmap would: each sample gets the results that it had.

Each value that depends on the batch has it in a known place. A node must treat the slices along that axis on their
own. Its other operands are brought in line, or repeated for each sample.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from onnxc.analysis.parallel_axes import ParallelAxis
from onnxc.analysis.shapes.site import Sizes, from_front
from onnxc.ir import DType, Node, TensorType, Value
from onnxc.ir.dims import Size
from onnxc.passes.interface.dims.batch_sizes import BatchSizes
from onnxc.passes.interface.dims.batch_subgraphs import follow_batch
from onnxc.passes.interface.dims.constants import repeats
from onnxc.passes.interface.dims.placement import Mover, Place
from onnxc.passes.interface.dims.reach import MEASURING, data_inputs, is_random
from onnxc.passes.interface.dims.refit import Refit, divides, operand_at, places_of, rebuilt, with_dim
from onnxc.rewrite.rule import Declined
from onnxc.rewrite.shapes import expand_target

_RESHAPING = ("Reshape", "Flatten", "Squeeze")


class Batching:
    def __init__(self, refit: Refit, inputs: Mapping[Value, int], old: int, new: Size) -> None:
        """`inputs` gives the axis of each that holds the batch."""
        self.refit = refit
        self.mover = Mover(refit, old, new)
        self.places: dict[Value, Place] = {}
        self.sizes = BatchSizes(refit, inputs, old)
        for value, axis in inputs.items():
            self.settle(value, Place(axis))

    def settle(self, value: Value, place: Place) -> None:
        if isinstance(value.type, TensorType):
            self.refit.retype(value, self.mover.new_shape(self.refit.old_shape(value), place))
        self.places[value] = place

    def visit(self, node: Node) -> None:
        if node.subgraphs():
            follow_batch(self, node)
            return
        batched = {slot: value for slot, value in enumerate(data_inputs(node)) if value in self.places and value}
        if not batched:
            self._visit_shared(node)
        elif node.op.key in MEASURING:
            self._keep_sizes(node)
        elif parallel := self._choose_axis(node, batched):
            self._along(node, batched, parallel)
        elif node.op.key in _RESHAPING and list(batched) == [0]:
            self._reshape(node)
        elif node.op.key == "GatherND" and list(batched) == [0] and self._indexes_the_one_sample(node):
            self._gather_by_sample(node)
        elif self.refit.axes[node] is None:
            raise Declined(f"it is not known whether {node.op.name} keeps the samples apart")
        else:
            names = " and ".join(dict.fromkeys(f"'{value.name}'" for value in batched.values()))
            raise Declined(f"{node.op.name} works across the samples of {names}")

    def likely_place(self, value: Value) -> Place | None:
        """Where a value that no sample has reached may hold the batch."""
        shape, old = value.shape or (), self.mover.old
        axes = [axis for axis, size in enumerate(shape) if size == old]
        return Place(axes[0], is_guess=old == 1) if axes and (old == 1 or axes[0] == 0 or len(axes) == 1) else None

    def bring(self, node: Node, slot: int, place: Place) -> None:
        """Make an operand hold the batch in that place."""
        value = operand_at(node, slot)
        if place.axis >= len(shape := self.refit.old_shape(value)):
            raise Declined(f"'{value.name}' is {value.type}, which has no axis for the samples")
        if value in self.places:
            self._align(node, slot, value, place, shape[place.axis])
        else:
            self._repeat(node, slot, value, place)

    def _visit_shared(self, node: Node) -> None:
        """No sample reaches the node. Its result is one for all of them, unless it is drawn or made for each."""
        if is_random(node, self.refit.inference):
            self._draw_for_each(node)
        elif (axis := self.sizes.follow(node)) is not None:
            result, build, old = node.result, self.refit.builder(node), self.mover.old
            if not repeats(self.refit, result, axis, 1, old):
                raise Declined(f"{node.op.name} deals the elements of '{node.operands[0].name}' out among the samples")
            shape = self.refit.old_shape(result)
            made = self.refit.retype(rebuilt(build, node, node.inputs), shape)
            self.refit.replace(node, self.mover.repeated(build, made, shape, Place(axis)), build)
            self.settle(result, Place(axis))

    def _draw_for_each(self, node: Node) -> None:
        """Repeating the result would give every sample the same noise."""
        result = node.result
        if (place := self.likely_place(result)) is None:
            raise Declined(f"{node.op.name} may draw its {result.type} once, or for each sample")
        if node.operands:
            along = next((axis for axis in self.refit.axes[node] or () if axis.outputs[0] == place.axis), None)
            if along is None:
                raise Declined(f"it is not known how {node.op.name} draws for each sample")
            self.bring(node, 0, place._replace(axis=along.inputs[0]))
        else:
            build, shape = self.refit.builder(node), self.mover.new_shape(self.refit.old_shape(result), place)
            like = self.refit.expanded(build, build.constant(0, result.dtype), shape)
            attributes = {name: attribute.value for name, attribute in node.attrs.items() if name != "shape"}
            self.refit.replace(node, build.op(f"{node.op.key}Like", like, **attributes), build)
        for value in node.results or [result]:
            self.settle(value, place)

    def _keep_sizes(self, node: Node) -> None:
        """What is computed from a shape stays that of the old batch, and is repeated where it meets the samples."""
        self.sizes.measure(node, self.places[node.operands[0]])
        shape, build = self.refit.old_shape(node.operands[0]), self.refit.builder(node)
        sizes = math.prod(shape) if node.op.key == "Size" else list(shape[node.attr("start") : node.attr("end")])
        result = self.refit.sized(build, sizes, DType.i64)
        self.refit.rewriter.replace(node, build.plan([result]), self.refit.target)

    def _choose_axis(self, node: Node, batched: Mapping[int, Value]) -> ParallelAxis | None:
        """Of the axes to which all batched operands can come, the one to which the fewest must move."""

        def moving(parallel: ParallelAxis) -> list[Value]:
            return [value for slot, value in batched.items() if self.places[value].axis != parallel.inputs[slot]]

        def can_move(value: Value, parallel: ParallelAxis) -> bool:
            # Simplifiers drop an Unsqueeze of leading axes before a broadcast.
            is_extended = bool(parallel.broadcast) and len(batched) > 1 and (value.rank or 0) < (node.result.rank or 0)
            return self.mover.old == 1 and (self.places[value].is_guess or is_extended)

        usable = [
            parallel
            for parallel in self.refit.axes[node] or ()
            if batched.keys() <= parallel.inputs.keys()
            and all(can_move(value, parallel) for value in moving(parallel))
            and not (moving(parallel) and node.op.key in _RESHAPING)
        ]
        return min(usable, key=lambda parallel: len(moving(parallel)), default=None)

    def _along(self, node: Node, batched: Mapping[int, Value], parallel: ParallelAxis) -> None:
        operands = {slot: value for slot, value in enumerate(node.inputs) if value and slot in parallel.inputs}
        sizes = {slot: self._size(value, parallel.inputs[slot]) for slot, value in operands.items()}
        size = next((size for size in sizes.values() if size != 1), 1)
        staying = [slot for slot, value in batched.items() if self.places[value].axis == parallel.inputs[slot]]
        outer = next((self.places[batched[slot]].outer for slot in staying if sizes[slot] == size), 1)
        is_guess = all(self.places[batched[slot]].is_guess for slot in staying)
        for slot, value in operands.items():
            if slot in batched:
                self._align(node, slot, value, Place(parallel.inputs[slot], outer), size)
            elif sizes[slot] != 1 or (size == 1 and slot not in parallel.broadcast):
                self._repeat(node, slot, value, Place(parallel.inputs[slot], outer))
        for slot, axis in parallel.outputs.items():
            if result := node.output(slot):
                self.settle(result, Place(axis, outer, is_guess))
        self._restate_parameters(node, parallel.outputs[min(parallel.outputs)])

    def _size(self, value: Value, axis: int) -> Size:
        return self.refit.old_shape(value)[axis] if axis >= 0 else 1

    def _align(self, node: Node, slot: int, value: Value, wanted: Place, size: Size) -> None:
        shape, place, build = self.refit.old_shape(value), self.places[value], self.refit.builder(node)
        offset = place.offset(shape)
        if wanted.axis < 0:
            shape, wanted = (1,) * -wanted.axis + shape, wanted._replace(axis=0)
        if shape[wanted.axis] == 1 and size != 1:
            aligned = self.mover.moved(build, value, offset, shape, Place(wanted.axis))
            aligned = self.mover.spread(build, aligned, shape, wanted, size)
        elif self.mover.old == 1 or offset == wanted.offset(shape):
            aligned = self.mover.moved(build, value, offset, shape, wanted)
        else:
            raise Declined(f"{node.op.name} pairs each sample of '{value.name}' with other samples")
        self.refit.feed(node, slot, aligned, build)

    def _repeat(self, node: Node, slot: int, value: Value, place: Place) -> None:
        shape, old, build = self.refit.old_shape(value), self.mover.old, self.refit.builder(node)
        fits = divides(place.outer * old, shape[place.axis])
        if not fits or (old > 1 and not repeats(self.refit, value, place.axis, place.outer, old)):
            hint = ", so it needs the new batch too" if value.is_input else ""
            raise Declined(f"{node.op.name} reads '{value.name}', which may differ from sample to sample{hint}")
        self.refit.feed(node, slot, self.mover.repeated(build, value, shape, place), build)

    def _restate_parameters(self, node: Node, axis: int) -> None:
        """Some ops spell out the size of an axis that they leave alone."""
        refit, key = self.refit, node.op.key
        shape: Sizes = node.result.shape  # type: ignore[assignment]
        if key == "Expand" and refit.old_shape(node.result)[axis] != 1:
            refit.set_sizes(node, "shape", expand_target(node.operands[0].shape or (), shape))
        elif key == "AffineGrid":
            refit.set_sizes(node, "size", with_dim(tuple(refit.sizes(node, "size") or ()), 0, shape[0]))
        elif key == "Resize" and (sizes := node.param("sizes")) is not None and sizes.shape != (0,):
            refit.set_sizes(node, "sizes", [shape[axis] for axis in node.attr("axes") or range(len(shape))])
        elif key == "Slice":
            axes = refit.sizes(node, "axes") or range(len(refit.sizes(node, "starts") or ()))
            if axis in (sliced := [from_front(each, len(shape)) for each in axes]):
                for name, bound in (("starts", 0), ("ends", 2**31 - 1)):
                    refit.set_sizes(
                        node, name, with_dim(tuple(refit.sizes(node, name) or ()), sliced.index(axis), bound)
                    )

    def _indexes_the_one_sample(self, node: Node) -> bool:
        """As `mask[arange(batch)[:, None], positions]` does, where the indices too have a batch of 1."""
        data, indices = map(self.refit.old_shape, node.operands)
        is_leading = self.places[node.operands[0]].axis == 0 and not node.attr("batch_dims")
        return is_leading and len(indices) > 1 and data[0] == indices[0] == 1

    def _gather_by_sample(self, node: Node) -> None:
        (data, indices), build = node.operands, self.refit.builder(node)
        repeated = self.mover.repeated(build, indices, self.refit.old_shape(indices), Place(0))
        result, gathered = (
            node.result,
            build.op("GatherND", build.op("Unsqueeze", data, axes=[1]), repeated, batch_dims=1),
        )
        self.refit.replace(node, gathered, build)
        self.settle(result, Place(0))

    def _reshape(self, node: Node) -> None:
        (x, *_), result, old = node.operands, node.result, self.mover.old
        source, shape, was = self.refit.old_shape(x), self.refit.old_shape(result), self.places[x]
        offset = was.offset(source)
        places = places_of(offset, old, shape)
        if not shape or (old > 1 and not places):
            raise Declined(f"{node.op.name} leaves no one axis of {result.type} for the samples of '{x.name}'")
        units = [axis for axis, _ in places if shape[axis] == 1]
        # Simplifiers turn a Transpose of dims of 1 into a Reshape, so only a leading batch is sure to have stayed.
        is_guess = old == 1 and (was.is_guess or was.axis > 0 or not source[0] == shape[0] == 1 or len(units) > 1)
        place = Place(*((units[0], 1) if units else places[-1] if places else (0, 1)), is_guess)
        build = self.refit.builder(node)
        self.refit.replace(node, self.mover.moved(build, x, offset, shape, place), build)
        self.places[result] = place
