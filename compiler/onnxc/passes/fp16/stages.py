"""Runs a model in stages, so that trying a few units in a narrow type rebuilds only the stages that hold them.

Making a session costs far more than running it. The other stages keep theirs, and run only if an input has changed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from typing import Any

from onnxc.analysis.dataflow import all_operands
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import DType, Graph, Node, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.runners import runner_of
from onnxc.rewrite.casts import Unit, Units, retype
from onnxc.rewrite.excerpt import Excerpt, dense_literal, outermost
from onnxc.rewrite.rewriter import Rewriter
from onnxc.runtime.verify.comparison import Trial
from onnxc.schema import Registry
from onnxc.target import Target

_MOST_STAGES, _FEWEST_NODES = 32, 64
_MOST_KEPT_BYTES = 1 << 28
"""The values between stages are kept for as many sets of inputs as fit in this. The rest are computed again."""
_PASSABLE = frozenset({DType.f32, DType.f64, DType.i64, DType.i32, DType.i8, DType.u8, DType.bool})
"""A cut falls only where all that crosses it are tensors of these types."""

_Values = dict[Value, Any]


class Stages:
    """The compilation's model, which has no functions and must stay as it is. `expected` holds its outputs."""

    def __init__(self, compilation: Compilation, expected: Trial) -> None:
        self.compilation, self.expected = compilation, expected
        self.graph = compilation.model.graph
        self.runs = list(_cut(self.graph))
        self._stage_of = {node: index for index, nodes in enumerate(self.runs) for node in nodes}
        self._parts = [_Part(compilation, nodes) for nodes in self.runs]
        self._known: list[_Values] = []
        kept = 0
        for feeds in expected.sets:
            known = {value: feeds[value.name] for value in self.graph.inputs if value.name in feeds}
            if kept <= _MOST_KEPT_BYTES:
                known = _run(self._parts, known, None)
                kept += sum(getattr(data, "nbytes", 0) for data in known.values())
            self._known.append(known)

    def trial(self, units: Units, moving: Set[Unit]) -> Trial:
        """The model's outputs if these units, of which none is in the interface, change their type."""
        touched = [self._stage_of[outermost(node)] for unit in moving for node in unit.places]
        first, end = min(touched), max(touched) + 1
        part = _Part(self.compilation, [node for nodes in self.runs[first:end] for node in nodes], units, moving)
        parts, outputs = [*self._parts[:first], part, *self._parts[end:]], []
        for known, expected in zip(self._known, self.expected.outputs):
            found = _run(parts, known, part)
            computed = {value.name: found[value] for value in self.graph.outputs if value.producer and value in found}
            outputs.append(expected | computed)
        return Trial(part.runner, self.expected.sets, outputs)


def is_worth_staging(graph: Graph) -> bool:
    return len(list(_cut(graph))) > 2


class _Part:
    """Consecutive nodes of the main graph, with a session of their own."""

    def __init__(
        self, compilation: Compilation, nodes: Sequence[Node], units: Units | None = None, moving: Collection[Unit] = ()
    ) -> None:
        excerpt = Excerpt(compilation.model, nodes)
        if units is not None:
            _retype(excerpt, compilation.registry, units, moving)
        self.inputs, self.outputs = excerpt.inputs, excerpt.outputs
        self.runner = runner_of(compilation, excerpt.model)

    def run(self, values: _Values) -> _Values:
        results = self.runner.run({name: values[value] for value, name in self.inputs.items() if value in values})
        return {value: results[name] for value, name in self.outputs.items()}


def _run(parts: Sequence[_Part], known: _Values, edited: _Part | None) -> _Values:
    values, changed = dict(known), set[Value]()
    for part in parts:
        is_affected = part is edited or not changed.isdisjoint(part.inputs)
        if part.outputs and (is_affected or not part.outputs.keys() <= values.keys()):
            values |= part.run(values)
            changed.update(part.outputs if is_affected else ())
    return values


def _cut(graph: Graph) -> Iterator[list[Node]]:
    nodes = [node for node in graph if dense_literal(node) is None]
    last_reader = {value: node for node in nodes for value in all_operands(node)}
    length = max(len(nodes) // _MOST_STAGES, _FEWEST_NODES)
    run: list[Node] = []
    awaited = set[Node]()
    for node in nodes:
        run.append(node)
        awaited.discard(node)
        awaited.update(last_reader[v] for v in node.results if v.dtype not in _PASSABLE and v in last_reader)
        if len(run) >= length and not awaited:
            yield run
            run = []
    if run:
        yield run


def _retype(excerpt: Excerpt, registry: Registry, units: Units, moving: Collection[Unit]) -> None:
    copies: Mapping[Value, Any] = excerpt.copies
    inference = Inference(model := excerpt.model, registry)
    twins = Units(model.graph, units.old, units.new, inference.constants)
    chosen = {twins.of_value[copies[value]] for unit in moving for value in unit.defines}
    chosen |= {twins.of_node[copies[node.result].producer] for unit in moving for node in unit.nodes}
    retype(twins, chosen, Rewriter(model), Target(inference, model.opsets))
