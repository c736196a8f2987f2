"""Carries spans forward through a graph and its subgraphs."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace

from onnxc.analysis.dataflow import Channel, Sources, channels, data_operands, holds_floats, read
from onnxc.analysis.fold.constants import Constants
from onnxc.analysis.ranges.spans import ORDINARY, Span, join, span_of
from onnxc.analysis.ranges.transfer import transfer
from onnxc.ir import Graph, Node, Tensor, Value

_TOTAL = Span(ORDINARY.small, ORDINARY.large * 2**16)


class Estimate:
    """The span of each float value. Each weight is read once.

    A heavy op whose result was measured, and found `fitting`, passes no scale on: the measurement is the better guide.
    """

    def __init__(self, root: Graph, constants: Constants, fitting: Container[Value] = ()) -> None:
        self.constants = constants
        self.sources = Sources(root)
        self._fitting = fitting
        self._spans: dict[Value, Span] = {}
        self._graph(root)

    def __getitem__(self, value: Value) -> Span:
        if value not in self._spans:
            tensor = value.tensor or self.constants.stored(value)
            if tensor is None or not holds_floats(value):
                return ORDINARY
            data = (tensor if isinstance(tensor, Tensor) else tensor.values).numpy()
            self._spans[value] = span_of(data).because(f"the constant '{value.name}'")
        return self._spans[value]

    def _graph(self, graph: Graph) -> None:
        for node in graph:
            if node.subgraphs():
                self._control_flow(node)
            elif (results := [v for v in node.results if holds_floats(v)]) and node.op.key != "Constant":
                span = transfer(node, [self[v] for v in data_operands(node) if holds_floats(v)], self.constants)
                if "heavy" in node.op.traits and results[0] in self._fitting:
                    span = replace(span, scale=1.0)
                self._spans.update(dict.fromkeys(results, span))

    def _control_flow(self, node: Node) -> None:
        routes = [route for route in channels(node) if route.reads and any(map(holds_floats, route.defines))]
        for route in routes:
            if route.inside is not None:
                span = self[route.sources[0]]
                if route.is_carried:
                    total = _TOTAL.because(f"a total that {node.label} builds up") if self._grows(route) else ORDINARY
                    span = join([span, total])
                self._spans[route.inside] = span
        for _ in range(2):  # what an iteration gives the next may be riskier than what the first was given
            for body in node.subgraphs():
                self._graph(body)
            is_stable = True
            for route in routes:
                span = join([self[value] for value in route.sources])
                if route.is_carried and route.inside is not None:
                    is_stable &= span.is_safe or not self[route.inside].is_safe
                    span = join([self[route.inside], span])
                self._spans.update(dict.fromkeys(route.defines, span))
            if is_stable:
                break

    def _grows(self, route: Channel) -> bool:
        """Whether each iteration adds to the carried value, or multiplies it, with nothing to bring it back."""
        pending = [(read(use), False) for use in route.reads if use != route.entry]
        seen = set(pending)
        while pending:
            value, has_grown = pending.pop()
            if value is route.inside:
                if has_grown:
                    return True
                continue
            traits = value.producer.op.traits if value.producer else frozenset()
            if traits & {"heavy", "range_settles"} or not _is_within(value, route.exits[0][0].graph):
                continue
            has_grown |= bool(traits & {"range_adds", "range_multiplies", "range_divides"})
            steps = [(source, has_grown) for source in self.sources(value) if holds_floats(source)]
            pending += [step for step in steps if step not in seen]
            seen.update(steps)
        return False


def _is_within(value: Value, body: Graph | None) -> bool:
    graph = value.graph
    while graph is not None and graph is not body:
        graph = graph.outer
    return graph is not None
