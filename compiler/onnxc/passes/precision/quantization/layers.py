"""Finds the layers of a model, and groups those that must be quantized alike."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from onnxc.analysis.dataflow import connected_groups
from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Array, DType, Graph, Node, Tensor, Value

_FLOATS = (DType.f32, DType.f16)


class Action(Enum):
    """What a layer does with its weight."""

    MULTIPLIES = auto()
    LOOKS_UP = auto()
    CONVOLVES = auto()
    READS = auto()
    """Anything else, so the weight can only be stored small."""
    NOTHING = auto()
    """It has none, but may compute in integers between layers that do."""


@dataclass(eq=False)
class Layer:
    """`nodes` are its op, and then the Add of a bias or the clamp that belongs to it.

    Whatever the op, the weight is handled as matrices: for each group, one row for each term of a sum, and one column
    for each output channel. The rows of a convolution are in the order in which kernels add them, channels innermost.
    """

    action: Action
    nodes: list[Node]
    inputs: list[Value]
    """The floats that it reads at run time."""
    weight: Tensor | None = None
    column_axis: int = 0
    """The weight's axis of output channels, or of a table's entries."""
    bias: Array | None = None
    slot: int = 1
    """The input that it READS."""
    has_addend: bool = False
    """Whether its op adds something that is no bias, as a Gemm does a residual. That sum stays in float."""

    @property
    def node(self) -> Node:
        return self.nodes[0]

    @property
    def result(self) -> Value:
        return self.nodes[-1].result

    @property
    def groups(self) -> int:
        return int(self.node.attr("group")) if self.action is Action.CONVOLVES else 1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weight.shape if self.weight else ()

    @property
    def dtype(self) -> DType:
        return (self.weight.dtype if self.weight else None) or DType.f32

    @property
    def weight_key(self) -> Hashable:
        """Layers that read one weight along different axes cannot share scales, so each way gets a copy."""
        return self.weight, self.column_axis, self.groups, self.action is Action.READS

    @property
    def depth(self) -> int:
        """The number of terms in each sum."""
        return math.prod(self.shape) // self.shape[self.column_axis]

    @property
    def is_depthwise(self) -> bool:
        return self.groups > 1 and self.shape[1] == 1

    @property
    def is_pointwise(self) -> bool:
        """Whether each place of the result is computed from the same place of the input alone."""
        return {*self.shape[2:], *(self.node.attr("strides") or ())} <= {1} and not any(self.node.attr("pads") or ())

    def matrices(self) -> Array:
        assert self.weight is not None
        columns = np.moveaxis(self.weight.numpy().astype(np.float32, copy=False), self.column_axis, 0)
        return np.moveaxis(columns, 1, -1).reshape(self.groups, -1, self.depth).transpose(0, 2, 1)

    def by_term(self, by_channel: Array) -> Array:
        """For each group and term, the number that its input channel has."""
        grouped = by_channel.reshape(self.groups, -1)
        return np.tile(grouped, (1, self.depth // grouped.shape[1]))

    def in_own_layout(self, matrices: Array) -> Array:
        """The reverse of `matrices`."""
        columns, channels, *kernel = self.shape[self.column_axis], *np.delete(self.shape, self.column_axis)
        grouped = matrices.transpose(0, 2, 1).reshape(columns, *kernel, channels)
        return np.moveaxis(np.moveaxis(grouped, -1, 1), 0, self.column_axis)


@dataclass(eq=False)
class Site:
    """Layers that share a weight, which must stay one, or matrix products that share an input."""

    layers: list[Layer]

    @property
    def first(self) -> Layer:
        return self.layers[0]

    @property
    def owners(self) -> list[Layer]:
        """One layer for each distinct weight."""
        return list({layer.weight_key: layer for layer in self.layers if layer.weight}.values())

    @property
    def nodes(self) -> list[Node]:
        return [node for layer in self.layers for node in layer.nodes]

    @property
    def inputs(self) -> list[Value]:
        return list(dict.fromkeys(value for layer in self.layers for value in layer.inputs))

    @property
    def weight_count(self) -> int:
        return sum(math.prod(layer.shape) for layer in self.owners)

    @property
    def weight_bytes(self) -> int:
        return self.weight_count * self.first.dtype.bits // 8

    def does(self, action: Action) -> bool:
        return any(layer.action is action for layer in self.layers)


def find_layers(root: Graph, constants: Constants, ops: Collection[str]) -> list[Layer]:
    layers: list[Layer] = []
    for node in _measurable_nodes(root):
        if node.op.key in ops and node.op.known:
            layers += [layer] if (layer := _layer(node, constants)) else _readers(node, constants)
    return layers


def sites_of(layers: list[Layer]) -> list[Site]:
    sharers: dict[object, list[Layer]] = {}

    def shared(layer: Layer) -> Iterator[object]:
        if layer.weight:
            yield layer.weight_key
        if layer.action is Action.MULTIPLIES:
            yield layer.inputs[0]

    for layer in layers:
        for key in shared(layer):
            sharers.setdefault(key, []).append(layer)
    place = {layer: index for index, layer in enumerate(layers)}
    groups = connected_groups(layers, lambda layer: (other for key in shared(layer) for other in sharers[key]))
    return [Site(sorted(group, key=place.__getitem__)) for group in groups]


def _measurable_nodes(graph: Graph) -> Iterator[Node]:
    for node in graph:
        yield node
        for subgraph in node.subgraphs() if node.op.traits & {"branches", "iterates"} else ():
            yield from _measurable_nodes(subgraph)


def _layer(node: Node, constants: Constants) -> Layer | None:
    if len(node.results) != 1 or node.result.dtype not in _FLOATS:
        return None
    match node.op.key:
        case "MatMul" | "Gemm":
            return _product(node, constants)
        case "Conv":
            return _convolution(node, constants)
        case "Gather":
            table, ids = node.operands
            weight = _weight(table, constants)
            is_lookup = weight and len(weight.shape) == 2 and node.attr("axis") in (0, -2)
            return Layer(Action.LOOKS_UP, [node], [], weight) if is_lookup and not constants.is_constant(ids) else None
    floats = [
        value for value in node.operands[: 1 if "keeps_levels" in node.op.traits else None] if value.dtype is DType.f32
    ]
    if not floats or any(map(constants.is_constant, floats)):
        return None
    return Layer(Action.NOTHING, [node] if "keeps_levels" in node.op.traits else _with_clamp(node), floats)


def _product(node: Node, constants: Constants) -> Layer | None:
    (x, matrix, *added), column_axis, nodes = node.operands, 1 - node.attr("transB", 0), [node]
    if (swap := matrix.producer) and swap.op.key == "Transpose" and swap.attr("perm", [1, 0]) == [1, 0]:
        matrix, column_axis = swap.operands[0], 1 - column_axis
    weight = _weight(matrix, constants)
    is_plain = not node.attr("transA") and node.attr("alpha", 1) == 1 and (not added or node.attr("beta") == 1)
    if not (weight and len(weight.shape) == 2 and is_plain) or constants.is_constant(x):
        return None
    columns, rank = weight.shape[column_axis], 2 if added else node.result.rank or 1

    def as_bias(value: Value) -> Array | None:
        data = constants.of(value) if constants.is_constant(value) else None
        is_row = data is not None and data.ndim <= rank and data.size == (data.shape or (1,))[-1] in (1, columns)
        return (
            np.broadcast_to(data.ravel(), columns) if data is not None and is_row and np.isfinite(data).all() else None
        )

    bias = as_bias(added[0]) if added else None
    if added and bias is None:
        return Layer(Action.MULTIPLIES, nodes, [x], weight, column_axis, has_addend=True)
    if not added and (adder := _only_reader(node.result)) and adder.op.key == "Add":
        bias = as_bias(next(value for value in adder.operands if value is not node.result))
        nodes += [adder] * (bias is not None)
    return Layer(Action.MULTIPLIES, nodes, [x], weight, column_axis, bias)


def _convolution(node: Node, constants: Constants) -> Layer | None:
    x, kernel, *added = node.operands
    weight, bias = _weight(kernel, constants), constants.of(added[0]) if added else None
    if not weight or (added and (bias is None or not np.isfinite(bias).all())) or constants.is_constant(x):
        return None
    return Layer(Action.CONVOLVES, _with_clamp(node), [x], weight, 0, bias)


def _readers(node: Node, constants: Constants) -> Iterator[Layer]:
    """Each row gets a scale, or each output channel of a transposed convolution."""
    for slot, value in enumerate(node.inputs):
        weight = _weight(value, constants) if value and value.dtype in _FLOATS else None
        if weight and len(long := [axis for axis, size in enumerate(weight.shape) if size > 1]) > 1:
            yield Layer(Action.READS, [node], [], weight, 1 if node.op.key == "ConvTranspose" else long[-2], slot=slot)


def _weight(value: Value, constants: Constants) -> Tensor | None:
    stored = constants.stored(value)
    return stored if isinstance(stored, Tensor) and stored.size else None


def _with_clamp(node: Node) -> list[Node]:
    reader = _only_reader(node.result)
    clamps = reader and "clamps" in reader.op.traits and reader.operands[0] is node.result
    return [node, reader] if reader and clamps else [node]


def _only_reader(value: Value) -> Node | None:
    readers = [node for node, _ in value.uses]
    return readers[0] if len(readers) == 1 and readers[0].graph is value.graph and not value.pinned else None
