"""Keeps a signal wide while it may ride on an offset, where a narrow type would round it away.

Generated inputs show what an offset does between two heavy ops. They cannot before the first and after the last,
where numbers are in the user's units: a latitude, a year, a price.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator

from onnxc.analysis.dataflow import data_operands, holds_floats
from onnxc.ir import Node, Value
from onnxc.passes.fp16.hazards import Hazards

_LEAST_OFFSET = 32.0
"""Beside this, float16 keeps 5 bits of a signal of size 1."""
_FEWEST_SAMPLES = 8


def keep_signals_exact(hazards: Hazards, *, has_real_data: bool) -> None:
    """Real data shows the offsets that heavy ops take away, so those are then left to calibration."""
    _Offsets(hazards).widen(has_real_data)


class _Offsets:
    def __init__(self, hazards: Hazards) -> None:
        self.hazards = hazards
        self.estimate = hazards.estimate
        self.nodes = list(hazards.root.walk())
        self.users: dict[Value, list[Value]] = {}
        for value in (value for graph in hazards.root.graphs() for value in graph.values() if holds_floats(value)):
            for source in self.estimate.sources(value):
                self.users.setdefault(source, []).append(value)
        inputs = [value for value in hazards.root.inputs if holds_floats(value) and value.tensor is None]
        self.raw = _reach(inputs, self._onward)
        """The values into which an input's offset carries."""
        self.final = _reach(filter(holds_floats, hazards.root.outputs), self._backward)
        """Those whose offset carries into an output."""
        self.learnt = _reach((v for n in self.nodes if "heavy" in n.op.traits for v in n.results), self._users)

    def widen(self, has_real_data: bool) -> None:
        for node in self.nodes:
            operands = [value for value in data_operands(node) if holds_floats(value)]
            raw = [value for value in operands if value in self.raw]
            is_first = bool(raw) and self.learnt.isdisjoint(operands)
            if is_first and (node.op.traits & {"range_adds", "subtracts_mean"} or self._is_steady(raw)):
                self._keep(node, raw, f"{node.label} may take an offset from the input")
            elif is_first and not has_real_data and "heavy" in node.op.traits and self._has_large_bias(node):
                self._keep(node, raw, f"the bias of {node.label} may take an offset from the input")
                self.hazards.add(_sums_of(node), f"it may take an offset from the result of {node.label}")
            elif raw and "gives_shares" in node.op.traits:
                self._keep(node, raw, f"an input, which may hold a mask's fill, reaches {node.label}")
            if node.results and node.result in self.final and self._adds_offset(node, operands):
                self._keep_to_outputs(node)

    def _adds_offset(self, node: Node, operands: list[Value]) -> bool:
        """Whether it adds an input, or a constant that is large in itself or beside the signal."""
        if "heavy" in node.op.traits:
            terms, signal = _biases(node), math.prod(map(self._peak, operands[:2]))
        elif "range_adds" in node.op.traits:
            varying = [value for value in operands if not self.estimate[value].is_fixed]
            terms, signal = operands, max(map(self._peak, varying), default=1.0)
        else:
            return False
        return any(term in self.raw or self._is_offset(term, min(signal, 1.0) or 1.0) for term in terms)

    def _has_large_bias(self, node: Node) -> bool:
        sums = _sums_of(node)
        terms = (value for user in sums if "range_adds" in user.op.traits for value in user.operands)
        return any(map(self._is_offset, (*_biases(node), *terms))) or any(map(self._has_distant_mean, sums))

    def _has_distant_mean(self, norm: Node) -> bool:
        if norm.op.key != "BatchNormalization":
            return False
        mean, variance = map(self.estimate.constants.of, norm.operands[3:])
        if mean is None or variance is None:
            return False
        return bool((abs(mean) > _LEAST_OFFSET * abs(variance + norm.attr("epsilon")) ** 0.5).any())

    def _is_offset(self, value: Value, signal: float = 1.0) -> bool:
        return self.estimate[value].is_fixed and self.estimate[value].large >= _LEAST_OFFSET * signal

    def _peak(self, value: Value) -> float:
        seen, span = self.hazards.measured.get(value), self.estimate[value]
        return seen.peak if seen else span.scale

    def _is_steady(self, values: list[Value]) -> bool:
        """Whether one was measured to vary, but by little beside its size."""
        ranges = [seen for value in values if (seen := self.hazards.measured.get(value))]
        return any(r.count >= _FEWEST_SAMPLES and 0 < (r.high - r.low) * _LEAST_OFFSET < r.peak for r in ranges)

    def _keep(self, node: Node, operands: list[Value], reason: str) -> None:
        self.hazards.add([node], reason)
        self.hazards.keep_exact(operands, reason)

    def _keep_to_outputs(self, node: Node) -> None:
        reason = f"its signal rides on the offset at {node.label}"
        for value in _reach([node.result], lambda value: self.final.intersection(self._onward(value))):
            self.hazards.add([value if self.estimate.sources.is_routed(value) else value.producer or value], reason)
        self.hazards.keep_exact([value for value in node.operands if value in self.raw], reason)

    def _users(self, value: Value) -> list[Value]:
        return self.users.get(value, [])

    def _onward(self, value: Value) -> Iterator[Value]:
        return filter(_carries_offsets, self._users(value))

    def _backward(self, value: Value) -> Iterable[Value]:
        return filter(holds_floats, self.estimate.sources(value)) if _carries_offsets(value) else ()


def _carries_offsets(value: Value) -> bool:
    return value.producer is None or not value.producer.op.traits & {"heavy", "range_settles"}


def _biases(node: Node) -> list[Value]:
    return node.operands[2:] if "adds_bias" in node.op.traits else []


def _sums_of(node: Node) -> list[Node]:
    return [user for user in node.result.users() if user.op.traits & {"range_adds", "subtracts_mean"}]


def _reach(start: Iterable[Value], step: Callable[[Value], Iterable[Value]]) -> set[Value]:
    found = set(start)
    pending = list(found)
    while pending:
        fresh = set(step(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found
