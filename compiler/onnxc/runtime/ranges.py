"""Measures the range of each value as a model runs.

Each value is reduced to four numbers inside the graph, right where it is computed, so no activation is held.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onnxc.analysis.fold.constants import literal_of
from onnxc.ir import Attribute, AttrKind, DType, Graph, Model, Node, TensorType, Value
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.instrumented import OLDEST_OPSET, Instrumented
from onnxc.runtime.runner import Runner

MEASURED_FLOATS = (DType.f16, DType.bf16, DType.f32, DType.f64)

# For the lowest, the highest, the sum of magnitudes and the count: how two measurements combine, and that of nothing.
_COMBINE = ("ReduceMin", "ReduceMax", "ReduceSum", "ReduceSum")
_NEUTRAL = (math.inf, -math.inf, 0.0, 0.0)


@dataclass(frozen=True, slots=True)
class Range:
    """The numbers that a value held. Those of a narrow value are taken before it is rounded."""

    low: float
    high: float
    total: float
    """The sum of their magnitudes."""
    count: float
    has_nan: bool = False
    has_inf: bool = False

    @property
    def peak(self) -> float:
        return max(-self.low, self.high)

    @property
    def mean(self) -> float:
        """The mean magnitude."""
        return self.total / self.count

    def __or__(self, other: Range) -> Range:
        return Range(
            min(self.low, other.low),
            max(self.high, other.high),
            self.total + other.total,
            self.count + other.count,
            self.has_nan or other.has_nan,
            self.has_inf or other.has_inf,
        )


def measure_ranges(model: Model, runner: Runner, sets: Sequence[Feeds]) -> dict[Value, Range]:
    """The finite range of each float input and result, over all sets, calls and iterations.

    Infinities and NaNs count as zeros, and set a flag. A value that is empty or never computed is left out.
    Below opset 9 no op can set them apart, so a value that holds one gets the widest range.
    The model must be as it was when the runner was made.
    """

    def measure(is_wanted: Callable[[Value], bool], *, finite: bool) -> dict[Value, Range]:
        copy = runner.snapshot.lift(runner.registry)
        originals = _Originals(model, copy)
        scratch = runner.instrument(copy)
        chosen = {v: original for v in measurable(scratch.model) if (original := originals[v]) and is_wanted(original)}
        floats = [value for value in chosen if value.dtype in MEASURED_FLOATS]
        ranges: dict[Value, Range] = {}
        for value, found in measure_on(runner, scratch, floats, sets, finite=finite).items():
            ranges[chosen[value]] = ranges[chosen[value]] | found if chosen[value] in ranges else found
        return ranges

    ranges = measure(lambda value: True, finite=False)
    # Masking costs three more passes over a value, so it is done only for the few that need it.
    if spoilt := {value: found for value, found in ranges.items() if found.has_nan or found.has_inf}:
        if model.opsets.get("", OLDEST_OPSET) < OLDEST_OPSET:
            return ranges | {value: _widest(found) for value, found in spoilt.items()}
        for value, found in measure(spoilt.__contains__, finite=True).items():
            ranges[value] = replace(found, has_nan=spoilt[value].has_nan, has_inf=spoilt[value].has_inf)
    return ranges


def _widest(found: Range) -> Range:
    largest = float(np.finfo(np.float32).max)
    return replace(found, low=-largest, high=largest, total=largest * found.count)


def measurable(model: Model) -> Iterator[Value]:
    """Inputs and computed values, in the order in which they come to be."""

    def within(graph: Graph) -> Iterator[Value]:
        yield from (value for value in graph.inputs if value.tensor is None)
        for node in graph:
            for subgraph in node.subgraphs():
                yield from within(subgraph)
            if literal_of(node) is None:
                yield from node.results

    return within(model.graph)


def measure_on(
    runner: Runner, scratch: Instrumented, values: Sequence[Value], sets: Sequence[Feeds], *, finite: bool = False
) -> dict[Value, Range]:
    return Meter(runner, scratch, values, finite=finite).measure(sets)


class Meter:
    """Measures numeric values of a copy, which is used up. Unless `finite`, infinities count in the range."""

    def __init__(self, runner: Runner, scratch: Instrumented, values: Sequence[Value], *, finite: bool = False) -> None:
        unrounded = runner.emulate(scratch)
        probes = _Probes(scratch, {value: unrounded.get(value, value) for value in values}, finite)
        self._values = values
        self._measured, columns = probes.graph(scratch.model.graph)
        scratch.compute_only(columns)
        self._loaded = runner.load(scratch) if columns else None

    def measure(self, sets: Sequence[Feeds]) -> dict[Value, Range]:
        ranges: dict[Value, Range] = {}
        for feeds in sets:
            columns = [column.tolist() for column in self._loaded.run(feeds)] if self._loaded else []
            for value, low, high, total, count in zip(self._measured, *columns):
                if count:
                    found = Range(low, high, total, count, math.isnan(total), math.isinf(low) or math.isinf(high))
                    ranges[value] = ranges[value] | found if value in ranges else found
        return {value: ranges[value] for value in self._values if value in ranges}


class _Originals:
    """Finds the value that a value of a lifted snapshot stands for, even after inlining has copied it.

    A copied node keeps its `origin`, and a lifted one has an origin of its own.
    """

    def __init__(self, model: Model, copy: Model) -> None:
        self._nodes = {
            id(twin.origin): (node, twin.origin)  # holding the origin keeps its id unique
            for graph, twin_graph in zip(model.graphs(), copy.graphs(), strict=True)
            for node, twin in zip(list(graph)[::-1], list(twin_graph)[::-1])  # a function's weights became nodes
        }
        self._inputs = {value.name: value for value in model.graph.inputs}

    def __getitem__(self, value: Value) -> Value | None:
        if value.producer is not None:
            node = self._node(value.producer)
            return node.output(value.producer.outputs.index(value)) if node else None
        assert value.owner is not None
        if (parent := value.owner.parent) is None:
            return self._inputs[value.name]
        node, region = self._node(parent), parent.subgraphs().index(value.owner)
        if node is None or region >= len(node.subgraphs()):
            return None
        return node.subgraphs()[region].inputs[value.owner.inputs.index(value)]

    def _node(self, twin: Node) -> Node | None:
        node, _ = self._nodes.get(id(twin.origin), (None, None))
        return node if node is not None and node.op.key == twin.op.key else None


_Table = tuple[list[Value], list[Value]]
"""Some values, and the four vectors that hold their measurements."""


class _Probes:
    def __init__(self, scratch: Instrumented, probed: Mapping[Value, Value], finite: bool) -> None:
        self.scratch = scratch
        self.probed = probed
        self.finite = finite
        self.flat = scratch.constant(np.array([-1], np.int64))
        self.zero = scratch.constant(np.zeros((), np.float32))

    def graph(self, graph: Graph) -> _Table:
        nodes, first = list(graph), graph.sink.next
        own = [self._value(value, first) for value in graph.inputs if value in self.probed]
        tables = []
        for node in nodes:
            anchor = node.next
            own += [self._value(value, anchor) for value in node.results if value in self.probed]
            if node.subgraphs():
                tables += self._regions(node, anchor)
        if own:
            *columns, counts = self._joined(own, graph.sink)[1]
            counts = self.scratch.emit(graph.sink, "Cast", [counts], to=DType.f32)
            tables.append(([values[0] for values, _ in own], [*columns, counts]))
        return self._joined(tables, graph.sink) if tables else ([], [])

    def _value(self, value: Value, anchor: Node) -> _Table:
        emit = self.scratch.emit
        flat = emit(anchor, "Reshape", [self.probed[value], self.flat])
        if value.dtype is not DType.f32:
            flat = emit(anchor, "Cast", [flat], to=DType.f32)
        if self.finite:
            flat = emit(anchor, "Where", [emit(anchor, "IsNaN", [emit(anchor, "Sub", [flat, flat])]), self.zero, flat])
        return [value], [emit(anchor, name, [flat]) for name in ("ReduceMin", "ReduceMax", "ReduceL1", "Shape")]

    def _joined(self, tables: Sequence[_Table], anchor: Node) -> _Table:
        columns = [self.scratch.emit(anchor, "Concat", parts, axis=0) for parts in zip(*(c for _, c in tables))]
        for column in columns:
            column.type = TensorType(DType.f32)
        return [value for values, _ in tables for value in values], columns

    def _regions(self, node: Node, anchor: Node) -> list[_Table]:
        """Measurements leave a subgraph as extra outputs of its node."""
        tables: list[_Table] = []
        if not node.op.traits & {"branches", "iterates"}:
            return tables
        for graph in node.subgraphs():
            values, columns = self.graph(graph)
            if not values:
                continue
            for other in node.subgraphs():
                given = columns if other is graph else self._nothing(len(values), other.sink)
                other.outputs = [*other.outputs, *given]
            results = [self.scratch.value() for _ in columns]
            for result in results:
                node.outputs.append(None)
                node.set_output(len(node.outputs) - 1, result)
            if "iterates" in node.op.traits:
                results = self._over_iterations(node, results, len(values), anchor)
            tables.append((values, results))
        return tables

    def _nothing(self, size: int, anchor: Node) -> list[Value]:
        blanks = [self.scratch.constant(np.full(size, neutral, np.float32)) for neutral in _NEUTRAL]
        return [self.scratch.emit(anchor, "Identity", [blank]) for blank in blanks]

    def _over_iterations(self, node: Node, stacks: list[Value], size: int, anchor: Node) -> list[Value]:
        for name in ("scan_output_axes", "scan_output_directions"):
            if name in node.attrs:
                node.attrs[name] = Attribute(AttrKind.INTS, [*node.attr(name), *[0] * len(stacks)])
        emit, constant = self.scratch.emit, self.scratch.constant
        reduced = []
        for stack, name, neutral in zip(stacks, _COMBINE, _NEUTRAL):
            rows = emit(anchor, "Reshape", [stack, constant(np.array([-1, size], np.int64))])
            rows = emit(anchor, "Concat", [rows, constant(np.full((1, size), neutral, np.float32))], axis=0)
            if "axes" in self.scratch.registry.version("", name, self.scratch.model.opsets[""]).attrs:
                reduced.append(emit(anchor, name, [rows], axes=[0], keepdims=0))
            else:
                reduced.append(emit(anchor, name, [rows, constant(np.zeros(1, np.int64))], keepdims=0))
        return reduced
