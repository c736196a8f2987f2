"""What the edits of a dim share: the graph as it was, and ways to give its nodes other sizes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from onnxc.analysis.parallel_axes import parallel_axes
from onnxc.analysis.shapes.site import Sizes
from onnxc.ir import Diagnostic, DType, Graph, Node, OnnxcError, Shape, Tensor, TensorType, Value
from onnxc.ir.dims import Size
from onnxc.passes.interface.dims.reach import downstream
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, OpRef
from onnxc.rewrite.shapes import expand_target, reshape_target
from onnxc.rewrite.symbolic_dims import DimEmitter, holds_symbols


class _DeclinedWithin(Declined):
    """A refusal for a node of a subgraph."""

    def __init__(self, reason: Declined, path: str) -> None:
        super().__init__(str(reason))
        self.path = path


class Refit:
    """Visits the main graph's nodes in order. The values before the one at hand have their new types."""

    def __init__(self, compilation: Compilation) -> None:
        self.graph, self.rewriter, self.target = compilation.model.graph, compilation.rewriter, compilation.target()
        self.inference = self.target.inference
        self.axes = {node: parallel_axes(node, self.inference) for node in self.graph.walk()}
        self._old_shapes = {value: value.shape for graph in self.graph.graphs() for value in graph.values()}
        given = [value for value in self.graph.inputs if self.inference.constants.stored(value) is None]
        inner = [value for node in self.graph.walk() for graph in node.subgraphs() for value in graph.inputs]
        self._literals = self._old_shapes.keys() - downstream(self.graph, [*given, *inner])
        self._visited: list[Value] = []

    def run(self, visit: Callable[[Node], None], failure: str, remedy: str) -> None:
        """Reports each node that `visit` declines, but for those that depend on another such."""
        refusals, lost = [], set[Value]()
        for node in self.graph:
            if node.graph is None:
                continue
            results, path = node.results, node.path
            if not lost.isdisjoint([*node.operands, *node.captures()]):
                lost.update(results)
                continue
            try:
                visit(node)
                self._visited += results
            except Declined as reason:
                path = reason.path if isinstance(reason, _DeclinedWithin) else path
                refusals.append(Diagnostic("cannot-edit", f"{failure}: {reason}", path, remedy))
                lost.update(results)
        if refusals:
            raise OnnxcError(*refusals)

    def enter(self, subgraph: Graph, visit: Callable[[Node], None]) -> None:
        """Visit a subgraph of the node at hand."""
        outside = len(self._visited)
        try:
            for node in (node for node in subgraph if node.graph is not None):
                results, path = node.results, node.path
                visit(node)
                self._visited += results
        except _DeclinedWithin:
            raise
        except Declined as reason:
            raise _DeclinedWithin(reason, path) from None
        finally:
            del self._visited[outside:]

    def old_shape(self, value: Value) -> Sizes:
        shape: Any = self._old_shapes.get(value, value.shape)
        if shape is None or None in shape:
            raise Declined(f"the shape of '{value.name}' is not known")
        return shape  # type: ignore[no-any-return]

    def shape_before(self, value: Value) -> Shape:
        """As much of the old shape as is known."""
        return self._old_shapes.get(value, value.shape) or ()

    def is_literal(self, value: Value) -> bool:
        """Whether the export has fixed it, so that it depends on no input and on no input's shape."""
        return value in self._literals

    def has_changed(self, value: Value) -> bool:
        return value.shape != self._old_shapes.get(value, value.shape)

    def retype(self, value: Value, shape: Sequence[Size]) -> Value:
        self.rewriter.assume_type(value, TensorType(value.dtype, tuple(shape)))
        return value

    def builder(self, node: Node) -> Builder:
        """Symbolic sizes are read off the node's operands, the inputs or, failing those, an earlier value."""

        def sources() -> Iterator[Value]:
            values = chain(node.operands, self.graph.inputs, reversed(self._visited))
            return (value for value in values if value.graph is not None)

        build = Builder(self.target)
        build.dims = DimEmitter(build, sources)
        return build

    def reshaped(self, build: Builder, x: Value, shape: Sequence[Size]) -> Value:
        if x.shape == tuple(shape):
            return x
        if 0 in shape:
            raise Declined(f"'{x.name}' is empty")
        return self.retype(build.op("Reshape", x, reshape_target(x.shape, tuple(shape)) or list(shape)), shape)

    def expanded(self, build: Builder, x: Value, shape: Sequence[Size]) -> Value:
        if x.shape == tuple(shape):
            return x
        return self.retype(build.op("Expand", x, expand_target(x.shape or (), shape)), shape)

    def feed(self, node: Node, slot: int, value: Value, build: Builder) -> None:
        """Make the node read what has been built."""
        if (old := node.inputs[slot]) is value:
            return
        self.rewriter.insert_before(node, build.plan([value]).nodes)
        if value.graph is None and isinstance(value.tensor, Tensor):
            value = self.rewriter.add_constant(self.graph, f"{node.result.name}_sizes", value.tensor)
        self.rewriter.redirect([(node, slot)], value)
        self.rewriter.erase_unused([old] if old else [])

    def set_sizes(self, node: Node, name: str, sizes: Sequence[Size]) -> None:
        """Set the input or attribute of that name, whichever this version makes it."""
        if (slot := node.op.input_index.get(name)) is None:
            if holds_symbols(sizes):
                raise Declined(f"{node.op} needs '{name}' at compile time")
            self.rewriter.set_attribute(node, name, literals.to_attribute(node.op.attrs[name].kind, list(sizes)))
            return
        build = self.builder(node)
        self.feed(node, slot, self.sized(build, list(sizes), node.param(name).dtype), build)

    def sized(self, build: Builder, sizes: Size | list[Size], dtype: DType) -> Value:
        """A tensor that holds the sizes."""
        assert build.dims is not None
        return build.dims.emit(sizes, dtype) if holds_symbols(sizes) else literals.constant(sizes, dtype)

    def sizes(self, node: Node, name: str) -> list[Any] | None:
        """The elements of an integer input or attribute. None if it is absent."""
        given = node.param(name)
        if not isinstance(given, Value):
            return None if given is None else list(given)
        if (elements := self.inference.elements(given)) is None or None in elements:
            raise Declined(f"'{name}' of {node.op.name} is known only at run time")
        return list(elements)

    def replace(self, node: Node, result: Value, build: Builder) -> None:
        old, shape = node.result, result.shape
        self.rewriter.replace(node, build.plan([result if build.nodes else build.op("Identity", result)]), self.target)
        self.rewriter.assume_type(old, TensorType(old.dtype, shape))


def rebuilt(build: Builder, node: Node, operands: Sequence[Value | None]) -> Value:
    """The first result of a node like this one."""
    attributes = {name: attribute.value for name, attribute in node.attrs.items()}
    return build.node(OpRef.parse(f"{node.op.key}@{node.op.version}"), operands, attributes).result


def divides(factor: Size, size: Size) -> bool:
    return factor != 0 and size % factor == 0


def places_of(outer: Size, factor: Size, shape: Sizes) -> list[tuple[int, Size]]:
    """The axes that can hold a factor of the element count, given the product of the factors before it.

    Each comes with the product of the factors before it within that axis. Only a factor of 1 has several.
    """
    starts = [math.prod(shape[:axis]) for axis in range(len(shape))]
    return [
        (axis, outer // start)
        for axis, start in enumerate(starts)
        if divides(start, outer) and divides(outer // start * factor, shape[axis])
    ]


def with_dim(shape: Sizes, axis: int, size: Size) -> Sizes:
    return (*shape[:axis], size, *shape[axis + 1 :])


def operand_at(node: Node, slot: int) -> Value:
    value = node.inputs[slot]
    assert value is not None
    return value
