"""Runs a model in segments, so that trying an edit of a few nodes rebuilds only the segments that hold them.

Making a session costs far more than running it. The other segments keep theirs, and run only if an input has changed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from onnxc.analysis.dataflow import all_operands
from onnxc.ir import DType, Graph, Model, Node, Value
from onnxc.ir.clone import Twins
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.comparison import Trial
from onnxc.search.excerpt import Excerpt, dense_literal, outermost

_MOST_SEGMENTS, _FEWEST_NODES = 32, 64
_MOST_KEPT_BYTES = 1 << 28
"""The values between segments are kept for as many sets of inputs as fit in this. The rest are computed again."""
_PASSABLE = frozenset({DType.f32, DType.f64, DType.i64, DType.i32, DType.i8, DType.u8, DType.bool})
"""A cut falls only where all that crosses it are tensors of these types."""

_Values = dict[Value, Any]
_Part = tuple[Excerpt, Runner]


class Segments:
    def __init__(self, model: Model, expected: Trial, backend: Callable[[Model], Runner]) -> None:
        self._model, self._expected, self._backend = model, expected, backend
        self.nodes = list(segment(model.graph))
        self._index = {node: index for index, nodes in enumerate(self.nodes) for node in nodes}
        excerpts = (Excerpt(model, nodes) for nodes in self.nodes)
        self._parts = [(excerpt, backend(excerpt.model)) for excerpt in excerpts]
        self._known: list[_Values] = []
        kept = 0
        for feeds in expected.sets:
            known = {value: feeds[value.name] for value in model.graph.inputs if value.name in feeds}
            if kept <= _MOST_KEPT_BYTES:
                known = _run(self._parts, known, None)
                kept += sum(getattr(data, "nbytes", 0) for data in known.values())
            self._known.append(known)

    def trial(self, nodes: Sequence[Node], edit: Callable[[Model, Twins], None]) -> Trial:
        """The model's outputs once `edit` has changed an excerpt that holds these nodes."""
        touched = [self._index[outermost(node)] for node in nodes]
        first, end = min(touched), max(touched) + 1
        excerpt = Excerpt(self._model, [node for each in self.nodes[first:end] for node in each])
        edit(excerpt.model, excerpt.twins)
        parts = [*self._parts[:first], (excerpt, runner := self._backend(excerpt.model)), *self._parts[end:]]
        computed, outputs = [value for value in self._model.graph.outputs if value.producer], []
        for known, expected in zip(self._known, self._expected.outputs):
            found = _run(parts, known, excerpt)
            outputs.append(dict(expected) | {value.name: found[value] for value in computed if value in found})
        return Trial(runner, self._expected.sets, outputs)


def _run(parts: Sequence[_Part], known: _Values, edited: Excerpt | None) -> _Values:
    values, changed = dict(known), set[Value]()
    for excerpt, runner in parts:
        is_affected = excerpt is edited or not changed.isdisjoint(excerpt.inputs)
        if excerpt.outputs and (is_affected or not excerpt.outputs.keys() <= values.keys()):
            results = runner.run({name: values[value] for value, name in excerpt.inputs.items() if value in values})
            values |= {value: results[name] for value, name in excerpt.outputs.items()}
            changed.update(excerpt.outputs if is_affected else ())
    return values


def segment(graph: Graph) -> Iterator[list[Node]]:
    nodes = [node for node in graph if dense_literal(node) is None]
    last_reader = {value: node for node in nodes for value in all_operands(node)}
    length = max(len(nodes) // _MOST_SEGMENTS, _FEWEST_NODES)
    current: list[Node] = []
    awaited = set[Node]()
    for node in nodes:
        current.append(node)
        awaited.discard(node)
        awaited.update(last_reader[v] for v in node.results if v.dtype not in _PASSABLE and v in last_reader)
        if len(current) >= length and not awaited:
            yield current
            current = []
    if current:
        yield current
