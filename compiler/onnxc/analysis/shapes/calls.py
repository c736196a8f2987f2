"""Inference through local functions: each call for itself, then each body for all of its calls."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from onnxc.analysis.order import callers_first
from onnxc.analysis.shapes.lattice import Known, forget, join_known, mentions, without_shapes
from onnxc.analysis.shapes.site import Nested, Result
from onnxc.analysis.shapes.state import State
from onnxc.ir import Attribute, AttrKind, AttrRef, Dim, Function, Graph, Node, OnnxcError, Shape, TensorType, Value


@dataclass(slots=True)
class _Arguments:
    """An input that is left out is None. An attribute that varies is still a reference."""

    inputs: list[Known | None]
    attrs: dict[str, Attribute]
    optional: list[bool]
    key: Hashable = field(init=False)

    def __post_init__(self) -> None:
        attrs = [(name, _hashable(attribute)) for name, attribute in self.attrs.items()]
        self.key = tuple([known and known.key for known in self.inputs]), tuple(attrs), tuple(self.optional)


class _Summary(NamedTuple):
    results: list[Known]
    local: set[str]
    """The symbols that stand for sizes within this one call."""
    was_checked: bool


class Calls:
    def __init__(self, state: State) -> None:
        self.state = state
        self._summaries: dict[tuple[Function, Hashable], _Summary] = {}
        self._latest: dict[Function, Hashable] = {}
        self._attrs: dict[Graph, dict[str, Attribute]] = {}
        self._absent: set[Value] = set()
        self._active: set[Function] = set()
        self._settled: dict[Function, _Arguments] = {}
        self._dirty: dict[Function, None] = {}

    def bound(self, node: Node) -> Node:
        """The node as the current call of its function makes it. Its results are the node's own."""
        has_refs = node.attrs and node.has_attr_refs
        if not has_refs and self._absent.isdisjoint(node.inputs):
            return node
        twin = copy.copy(node)
        twin.inputs = [None if value in self._absent else value for value in node.inputs]
        if has_refs and node.graph and (given := self._attrs.get(node.graph.root)) is not None:
            pairs = ((n, given.get(a.value.name) if isinstance(a.value, AttrRef) else a) for n, a in node.attrs.items())
            twin.attrs = {name: attribute for name, attribute in pairs if attribute is not None}
        return twin

    def call(self, node: Node, function: Function) -> Nested:
        if function in self._active:
            return []
        arguments = self._arguments(node, function)
        key, is_certain = arguments.key, self.state.is_certain
        summary = self._summaries.get((function, key))
        if summary is None or (is_certain and not summary.was_checked):
            start = len(self.state.symbols.issued)
            yield from self._enter(function, arguments)
            results = [self.state.contents.known(value) for value in function.body.outputs]
            summary = _Summary(results, set(self.state.symbols.issued[start:]), is_certain)
            self._summaries[function, key] = summary
            del self.state.symbols.issued[start:]
        return self._returned(node, summary)

    def settle(self) -> Iterator[Graph]:
        """Leave each body with what holds for all of its calls."""
        model = self.state.model
        try:
            order = callers_first(model)
        except OnnxcError:  # recursion, which the verifier reports
            order = list(model.functions.values())
        seen: dict[Function, dict[Hashable, _Arguments]] = {function: {} for function in order}
        self._collect(model.graph, seen)
        for function in order:
            arguments = self._settled[function] = self._common(function, list(seen[function].values()))
            if self._latest.get(function) != arguments.key:
                yield from self._enter(function, arguments)
            self._collect(function.body, seen)
        self._dirty.clear()

    def restore(self) -> Iterator[Graph]:
        """Undo what inferring a single call did to the bodies."""
        while self._dirty:
            function = next(iter(self._dirty))
            if function in self._settled and self._latest[function] != self._settled[function].key:
                yield from self._enter(function, self._settled[function])
            del self._dirty[function]

    def _enter(self, function: Function, arguments: _Arguments) -> Iterator[Graph]:
        body = function.body
        for value, known, optional in zip(body.inputs, arguments.inputs, arguments.optional):
            self.state.bind(value, known)
            value.optional = optional
            (self._absent.add if known is None else self._absent.discard)(value)
        self._attrs[body], self._latest[function], self._dirty[function] = arguments.attrs, arguments.key, None
        self._active.add(function)
        yield body
        self._active.remove(function)

    def _arguments(self, node: Node, function: Function) -> _Arguments:
        given = [node.input(index) for index in range(len(function.body.inputs))]
        inputs = [self.state.contents.known(value) if value else None for value in given]
        if self.state.is_over_budget:
            inputs = [known and Known(without_shapes(known.type)) for known in inputs]
        attrs = {name: found for name, default in function.attrs.items() if (found := node.attrs.get(name, default))}
        for name, attribute in attrs.items():
            if attribute.kind in (AttrKind.GRAPH, AttrKind.GRAPHS):  # it belongs to the caller's scope
                attrs[name] = Attribute(attribute.kind, AttrRef(name))
        return _Arguments(inputs, attrs, [value is None or value.optional for value in given])

    def _collect(self, graph: Graph, seen: dict[Function, dict[Hashable, _Arguments]]) -> None:
        for node in graph.walk():
            if not node.op.known and (function := self.state.model.callee(node)):
                arguments = self._arguments(self.bound(node), function)
                seen[function].setdefault(arguments.key, arguments)

    def _common(self, function: Function, calls: Sequence[_Arguments]) -> _Arguments:
        if len(calls) == 1:
            return calls[0]
        attrs = {}
        for name in function.attrs:
            given = [call.attrs.get(name) for call in calls]
            if len({attribute and _hashable(attribute) for attribute in given}) != 1:
                attrs[name] = Attribute(AttrKind.UNDEFINED, AttrRef(name))
            elif given[0] is not None:
                attrs[name] = given[0]
        shared: dict[tuple[Dim, ...], Dim] = {}
        inputs = [
            self._common_input(value, [call.inputs[index] for call in calls], shared)
            for index, value in enumerate(function.body.inputs)
        ]
        return _Arguments(inputs, attrs, [any(call.optional[i] for call in calls) for i in range(len(inputs))])

    def _common_input(self, value: Value, given: list[Known | None], shared: dict[Shape, Dim]) -> Known | None:
        """Dims that vary between calls get symbols, and one symbol where they vary together."""
        if not (present := [known for known in given if known is not None]):
            return None if given else Known(None)
        common = reduce(join_known, present)
        if len(present) < len(given):
            return Known(common.type)
        if not isinstance(common.type, TensorType) or not common.type.shape or None not in common.type.shape:
            return common
        columns = zip(*(known.type.shape or () for known in present if isinstance(known.type, TensorType)))
        dims = [
            shared.setdefault(column, self.state.symbols.fresh(value, axis))
            if dim is None and None not in column
            else dim
            for axis, (dim, column) in enumerate(zip(common.type.shape, columns))
        ]
        return Known(TensorType(common.type.dtype, tuple(dims)))

    def _returned(self, node: Node, summary: _Summary) -> list[Result]:
        """The results, with symbols of this call's own in place of the body's."""
        if not summary.local:
            return list(summary.results)
        renamed: dict[Dim, Dim] = {}
        results: list[Result] = []
        for value, known in zip(node.outputs, summary.results):
            type_ = known.type
            if value and isinstance(type_, TensorType) and any(mentions(d, summary.local) for d in type_.shape or ()):
                for axis, dim in enumerate(type_.shape or ()):
                    if mentions(dim, summary.local) and dim not in renamed:
                        renamed[dim] = self.state.symbols.fresh(value, axis)
                results.append(TensorType(type_.dtype, tuple(renamed.get(dim, dim) for dim in type_.shape or ())))
            else:
                results.append(forget(known, summary.local))
        return results


def _hashable(attribute: Attribute) -> Hashable:
    value: Hashable = tuple(attribute.value) if isinstance(attribute.value, list) else attribute.value
    return value
