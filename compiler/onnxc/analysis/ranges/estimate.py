"""Propagates spans forward through a graph and its subgraphs."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from dataclasses import replace

from onnxc.analysis.dataflow import CASTS, Channel, Sources, channels, data_operands, holds_floats, reachable, read
from onnxc.analysis.fold.constants import Constants
from onnxc.analysis.ranges.growth import has_free_steps
from onnxc.analysis.ranges.spans import ORDINARY, Span, join, span_of, up_to
from onnxc.analysis.ranges.transfer import TOTAL, from_integers, transfer
from onnxc.ir import Graph, Node, Tensor, Value
from onnxc.ir.dtypes import INTEGERS


class Estimate:
    """The span of each float value. Each weight is read once.

    A heavy op whose result was measured, and found `fitting`, passes no scale on: the measurement is the better guide.
    Nor does one that was found `selecting` elements add them up, whatever its dims.
    `peaks` holds the largest magnitude of some inputs. An infinite one marks integers that nothing limits.
    """

    def __init__(
        self,
        root: Graph,
        constants: Constants,
        fitting: Container[Value] = (),
        peaks: Mapping[Value, float] | None = None,
        selecting: Container[Node] = (),
    ) -> None:
        self.constants = constants
        self.sources = Sources(root)
        self._fitting = fitting
        self._selecting = selecting
        self._peaks = dict(peaks or {})
        self._bounded = {value for value, peak in self._peaks.items() if peak < math.inf}
        self._spans = {
            value: up_to(peak).because(f"the input '{value.name}'")
            for value, peak in self._peaks.items()
            if holds_floats(value)
        }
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
            elif node.op.key in CASTS and holds_floats(node.result) and not holds_floats(source := node.operands[0]):
                self._spans[node.result] = from_integers(source, self._peaks.get(source))
            elif (results := [v for v in node.results if holds_floats(v)]) and node.op.key != "Constant":
                spans = [self[v] for v in data_operands(node) if holds_floats(v)]
                span = join(spans) if node in self._selecting else transfer(node, spans, self.constants)
                if "heavy" in node.op.traits and results[0] in self._fitting:
                    span = replace(span, scale=1.0)
                self._spans.update(dict.fromkeys(results, span))
            else:
                self._follow_integers(node)

    def _follow_integers(self, node: Node) -> None:
        """A copy keeps an input's peak. Arithmetic keeps only the lack of one."""
        is_copy = bool(node.op.traits & {"rearranges", "converts"})
        sources = node.operands[:1] if is_copy else data_operands(node)
        peaks = [self._peaks[value] for value in sources if value in self._peaks and value.dtype in INTEGERS]
        if peaks and (is_copy or max(peaks) == math.inf):
            self._peaks |= {value: max(peaks) for value in node.results if value.dtype in INTEGERS}

    def _control_flow(self, node: Node) -> None:
        routes = [route for route in channels(node) if route.reads and any(map(holds_floats, route.defines))]
        for route in routes:
            if route.inside is not None:
                span = self[route.sources[0]]
                if route.is_carried:
                    span = join([span, self._growth(node, route)])
                self._spans[route.inside] = span
        for _ in range(2):  # what an iteration gives the next may be riskier than what the first was given
            for body in node.subgraphs():
                self._graph(body)
            is_stable = True
            for route in routes:
                span = join([self[value] for value in route.sources])
                if route.is_carried and route.inside is not None:
                    is_stable &= span.is_safe or not self[route.inside].is_safe
                    is_stable &= self[route.inside].is_unbounded or not span.is_unbounded
                    span = join([self[route.inside], span])
                self._spans.update(dict.fromkeys(route.defines, span))
            if is_stable:
                break

    def _growth(self, node: Node, route: Channel) -> Span:
        """A weight's rounding error compounds too, but where the number of steps is fixed a run shows by how much."""
        if has_free_steps(node, self.constants, self._bounded) and self._grows(route, through_heavy=True):
            return replace(TOTAL, is_unbounded=True, cause=f"what {node.label} builds up in any number of steps")
        return TOTAL.because(f"a total that {node.label} builds up") if self._grows(route) else ORDINARY

    def _grows(self, route: Channel, *, through_heavy: bool = False) -> bool:
        """Whether each iteration adds to the carried value, or multiplies it, with nothing to bring it back."""
        growing, body = {"heavy", "range_adds", "range_multiplies", "range_divides"}, route.exits[0][0].graph
        settling = {"range_settles"} if through_heavy else {"range_settles", "heavy"}

        def earlier(state: tuple[Value, bool]) -> list[tuple[Value, bool]]:
            value, has_grown = state
            traits = value.producer.op.traits if value.producer else frozenset()
            if value is route.inside or traits & settling or not _is_within(value, body):
                return []
            has_grown |= bool(traits & growing)
            return [(source, has_grown) for source in self.sources(value) if holds_floats(source)]

        ends = [(read(use), False) for use in route.reads if use != route.entry]
        return (route.inside, True) in reachable(ends, earlier)


def _is_within(value: Value, body: Graph | None) -> bool:
    graph = value.graph
    while graph is not None and graph is not body:
        graph = graph.outer
    return graph is not None
