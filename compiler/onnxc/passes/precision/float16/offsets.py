"""Keeps a signal wide while it may ride on an offset, where a narrow type would round it away.

Generated inputs show what an offset does between two heavy ops. They cannot before the first and after the last,
where numbers are in the user's units: a latitude, a year, a price.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from onnxc.analysis.dataflow import data_operands, holds_floats, reachable
from onnxc.ir import Array, Node, Value
from onnxc.passes.precision.float16.hazards import Hazards

_LEAST_OFFSET = 32.0
"""On an offset this large, float16 keeps 5 bits of a signal of size 1."""
_LARGEST_PIXEL = 255
_FEWEST_SAMPLES = 8


class Offsets:
    def __init__(self, hazards: Hazards) -> None:
        self.hazards = hazards
        self.estimate = hazards.estimate
        self.nodes = list(hazards.root.walk())
        self.users: dict[Value, list[Value]] = {}
        for value in (value for graph in hazards.root.graphs() for value in graph.values() if holds_floats(value)):
            for source in self.estimate.sources(value):
                self.users.setdefault(source, []).append(value)
        inputs = [value for value in hazards.root.inputs if holds_floats(value) and value.tensor is None]
        self.raw = reachable(inputs, self._onward)
        """The values that keep an input's offset."""
        self.final = reachable(filter(holds_floats, hazards.root.outputs), self._backward)
        """Those whose offset reaches an output."""
        self.learnt = reachable((v for n in self.nodes if "heavy" in n.op.traits for v in n.results), self._users)

    def keep_signals_exact(self, *, has_real_data: bool) -> None:
        """Real data shows the offsets that heavy ops take away, so those are then left to calibration."""
        for node in self.nodes:
            operands = _float_operands(node)
            raw = [value for value in operands if value in self.raw]
            is_first = self._is_first(operands)
            if is_first and (node.op.traits & {"range_adds", "subtracts_mean"} or self._is_steady(raw)):
                self._keep(node, raw, f"{node.label} may take an offset from the input")
            elif is_first and not has_real_data and "heavy" in node.op.traits and self._has_large_bias(node):
                self._keep(node, raw, f"the bias of {node.label} may take an offset from the input")
                self.hazards.add(_sums_of(node), f"it may take an offset from the result of {node.label}")
            elif raw and "gives_shares" in node.op.traits:
                self._keep(node, raw, f"an input, which may hold a mask's fill, reaches {node.label}")
            if node.results and node.result in self.final and self._adds_offset(node):
                self._keep_to_outputs(node)

    def shown(self) -> set[Value]:
        """The values at either end whose offset is shown by constants, and not only possible."""
        taken, added = [], []
        for node in self.nodes:
            operands = _float_operands(node)
            if self._is_first(operands) and self._takes_offset(node):
                taken += operands
            terms, signal = self._terms_and_signal(node)
            if any(self._is_offset(term, signal) for term in terms):
                added.append(node.result)
        return (reachable(taken, self._backward) & self.raw) | (reachable(added, self._onward) & self.final)

    def _is_first(self, operands: list[Value]) -> bool:
        return not self.raw.isdisjoint(operands) and self.learnt.isdisjoint(operands)

    def _takes_offset(self, node: Node) -> bool:
        if "heavy" in node.op.traits:
            return self._has_large_bias(node)
        return self._has_distant_mean(node) or self._is_offset_once_scaled(node)

    def _is_offset_once_scaled(self, node: Node) -> bool:
        """In (x - mean) / deviation, the two constants give the offset in units of the signal."""
        if "range_adds" not in node.op.traits or (mean := self._constant_of(node)) is None:
            return False
        for user in node.result.users():
            if user.op.key in ("Mul", "Div") and (factor := self._constant_of(user)) is not None:
                mean, factor = abs(mean), abs(factor)
                is_far = mean * factor > _LEAST_OFFSET if user.op.key == "Mul" else mean > _LEAST_OFFSET * factor
                return bool(is_far.any())
        return bool((abs(mean) > _LARGEST_PIXEL).any())

    def _constant_of(self, node: Node) -> Array | None:
        return next((data for v in node.operands if (data := self.estimate.constants.of(v)) is not None), None)

    def _adds_offset(self, node: Node) -> bool:
        """Whether it adds an input, or a constant that is large in itself or beside the signal."""
        terms, signal = self._terms_and_signal(node)
        return any(term in self.raw or self._is_offset(term, min(signal, 1.0)) for term in terms)

    def _terms_and_signal(self, node: Node) -> tuple[list[Value], float]:
        """What a node adds, and about how large the part of its result is that varies."""
        operands = _float_operands(node)
        if "heavy" in node.op.traits:
            return _biases(node), math.prod(map(self._peak, operands[:2])) or 1.0
        if "range_adds" in node.op.traits:
            return operands, max((self._peak(v) for v in operands if not self.estimate[v].is_fixed), default=0) or 1.0
        return [], 1.0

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
        for value in reachable([node.result], lambda value: filter(self.final.__contains__, self._onward(value))):
            self.hazards.add([value if self.estimate.sources.is_routed(value) else value.producer or value], reason)
        self.hazards.keep_exact([value for value in node.operands if value in self.raw], reason)

    def _users(self, value: Value) -> list[Value]:
        return self.users.get(value, [])

    def _onward(self, value: Value) -> Iterator[Value]:
        return filter(_keeps_offsets, self._users(value))

    def _backward(self, value: Value) -> Iterable[Value]:
        return filter(holds_floats, self.estimate.sources(value)) if _keeps_offsets(value) else ()


def _keeps_offsets(value: Value) -> bool:
    return value.producer is None or not value.producer.op.traits & {"heavy", "range_settles"}


def _float_operands(node: Node) -> list[Value]:
    return [value for value in data_operands(node) if holds_floats(value)]


def _biases(node: Node) -> list[Value]:
    return node.operands[2:] if "adds_bias" in node.op.traits else []


def _sums_of(node: Node) -> list[Node]:
    return [user for user in node.result.users() if user.op.traits & {"range_adds", "subtracts_mean"}]
