"""Finds what a narrow float type would get wrong, and says why."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from onnxc.analysis.dataflow import CASTS, channels, data_operands, holds_floats
from onnxc.analysis.ranges import Estimate
from onnxc.ir import DType, Node, Value
from onnxc.ir.dtypes import INTEGERS
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.casts import Unit, Units
from onnxc.runtime.ranges import Range

Reasons: TypeAlias = dict[Node | Value, str]
"""A node that must compute in float32, or a value that must pass through control flow in float32."""

HEADROOM = 4
"""Other inputs may give values this many times as large as those that are known."""
STREAM_HEADROOM = 64
"""The same for a residual stream, since in flan-t5 a layer's result varies widely from one sentence to another."""
STREAM_LAYERS = 4
_SUBNORMAL = 16
"""This far below the smallest normal number, 6 bits are left."""
_NORMAL_NUMBERS = {DType.f16: (2.0**-14, 65504.0), DType.bf16: (2.0**-126, 3.38e38)}

_SCALING = frozenset({"range_multiplies", "range_divides", "range_inverts", "range_raises", "range_roots"})


class Hazards:
    """Judges the main graph, whatever type its floats have now. `masks` may overflow, but only in the last Cast."""

    def __init__(
        self,
        compilation: Compilation,
        narrow: DType,
        measured: Mapping[Value, Range],
        peaks: Mapping[Value, float],
        *,
        has_real_data: bool,
        masks: Collection[Value] = (),
        pixel_ranges: Mapping[Value, Range] | None = None,
    ) -> None:
        self.root = compilation.model.graph
        self.narrow = narrow
        self.measured = measured
        self.reasons: Reasons = {}
        self._smallest, self._largest = _NORMAL_NUMBERS[narrow]
        self._has_real_data = has_real_data
        self._masks = masks
        self._pixel_ranges = pixel_ranges or {}
        self._exact: set[Value] = set()
        for rule, mark in compilation.apply(compilation.builtin_rules("precision/fp16/regions")).marks:
            self.add(mark.nodes, f"rule {rule.name} matches it")
        fitting = {value for value, seen in measured.items() if self._smallest < seen.peak < self._largest / HEADROOM}
        nodes = list(self.root.walk())
        selecting = {node for node in nodes if "heavy" in node.op.traits and _selects(node, measured)}
        self.estimate = Estimate(self.root, compilation.infer().constants, fitting, peaks, selecting)
        for node in nodes:
            if reason := self._own_reason(node):
                self.add([node], reason)
            for value in (value for route in channels(node) for value in route.defines):
                if reason := self._risk(value):
                    self.add([value], reason)
        self._widen_streams(nodes)
        self.keep_exact(masks, "it prepares a mask")
        for node in nodes:
            if node.graph is not self.root and "range_multiplies" in node.op.traits:
                self._keep_factors_exact(node)
            if operands := _sensitive_operands(node):
                if "float_settings" not in node.op.traits:
                    self.add([node], f"{node.op.name} magnifies the rounding error of its operand")
                self.keep_exact(operands, f"{node.label} ({node.op.name}) would magnify its rounding error")

    def add(self, places: Iterable[Node | Value], reason: str) -> None:
        for place in places:
            self.reasons.setdefault(place, reason)

    def keep_exact(self, values: Iterable[Value], reason: str, also: Callable[[Node], bool] = lambda _: False) -> None:
        """Widen the arithmetic that leads to these values. It stops at heavy ops, except those that `also` accepts."""
        pending = list(values)
        while pending:
            value = pending.pop()
            if value in self._exact or not holds_floats(value):
                continue
            node = value.producer
            if self.estimate.sources.is_routed(value):
                self.add([value], reason)
            elif (
                node is None
                or not node.op.known
                or "keeps_type" in node.op.traits
                or (
                    "heavy" in node.op.traits and not (node in self.reasons or also(node) or self._has_risky_data(node))
                )
            ):
                continue
            else:
                self.add([node], reason)
            self._exact.add(value)
            pending += self.estimate.sources(value)

    def forget_walks(self) -> None:
        """Let `keep_exact` visit values again, so that it can pass heavy ops at which it stopped."""
        self._exact.clear()

    def of_units(self, units: Units) -> dict[Unit, str]:
        """The units that must be wide, with those that compute constants for them, but not large lookups."""
        gaining = (node for unit in units if units.gains(unit) for node in unit.nodes)
        self._exact.update(node.result for node in gaining if "looks_up" in node.op.traits)
        for node, reason in list(self.reasons.items()):
            if isinstance(node, Node):
                self.keep_exact([value for value in data_operands(node) if self.estimate[value].is_fixed], reason)
        found: dict[Unit, str] = {}
        for place, reason in self.reasons.items():
            if isinstance(place, Value):
                unit = units.of_value.get(place)
            else:  # a cast between floats computes nothing, and follows its neighbours
                is_bridge = place.op.key in CASTS and holds_floats(place.operands[0])
                unit = None if is_bridge else units.of_node.get(place)
            if unit is not None:
                found.setdefault(unit, reason)
        return found

    def misfit(self, value: Value, *, may_vanish: bool = False) -> str:
        """Why the value is known not to fit, from constants or by measurement."""
        span, seen = self.estimate[value], self.measured.get(value)
        measurement = [(seen.peak, "was measured at")] if seen else []
        scale = [(span.scale, "holds" if span.is_fixed else "is scaled by constants to")]
        for size, verb in measurement + scale:  # measuring misses a fill value if the inputs mask nothing
            if size * HEADROOM > self._largest:
                return f"'{value.name}' {verb} {size:.3g}, too large for {self.narrow}"
        if (pixels := self._pixel_ranges.get(value)) and pixels.peak > self._largest:
            return f"'{value.name}' reaches {pixels.peak:.3g} on inputs from 0 to 255, too large for {self.narrow}"
        # Generated inputs may be far smaller than real ones, so a value measured on them must be tiny to count.
        floor = self._smallest if span.is_fixed or (seen and self._has_real_data) else self._smallest / _SUBNORMAL
        for size, verb in measurement or (scale if span.large < 1 else []):
            if 0 < size < floor and not may_vanish:
                return f"'{value.name}' {verb} {size:.3g} at most, too small for {self.narrow}"
        return ""

    def _widen_streams(self, nodes: list[Node]) -> None:
        """In a residual stream with large values, any layer may give them: which one does varies with the input."""
        visited: set[Node] = set()
        for last in reversed(nodes):
            seen = self.measured.get(last.result) if "range_adds" in last.op.traits and last not in visited else None
            if not seen or seen.peak * STREAM_HEADROOM < self._largest or not self.estimate[last.result].scale < 2**10:
                continue
            stream = [last]
            for node in stream:
                producers = (value.producer for value in data_operands(node) if holds_floats(value))
                terms = [term for term in dict.fromkeys(producers) if term and term not in visited and _is_term(term)]
                if "heavy" not in node.op.traits:
                    visited.update(terms)
                    stream += terms
            if sum("heavy" in node.op.traits for node in stream) >= STREAM_LAYERS:
                self.add(stream, f"it adds to '{last.result.name}', a residual stream measured at {seen.peak:.3g}")

    def _keep_factors_exact(self, node: Node) -> None:
        """The rounding error of a decay factor compounds with each step of a loop."""
        if any(self.estimate[value].is_unbounded for value in node.operands):
            factors = [value for value in node.operands if not self.estimate[value].is_unbounded]
            self.keep_exact(factors, f"its rounding error would compound at {node.label}")

    def _risk(self, value: Value) -> str:
        span = self.estimate[value]
        return self.misfit(value) or ("" if span.is_safe else f"it handles {span.cause or 'extreme values'}")

    def _own_reason(self, node: Node) -> str:
        traits = node.op.traits
        if node.subgraphs() or node.op.key == "Constant":
            return ""
        operands = [value for value in data_operands(node) if holds_floats(value)]
        if "heavy" in traits:
            operands = [value for value in operands if value not in self._masks]
        results = [value for value in node.results if holds_floats(value)]
        if "heavy" in traits:  # a bias that vanishes does no harm
            reasons = [self.misfit(value, may_vanish=index > 1) for index, value in enumerate(operands)]
            reasons += map(self._risk, [*results, *(value for value in operands if self.estimate[value].is_unbounded)])
        else:
            reasons = [self._risk(value) for value in (*operands, *results)]
        if traits & _SCALING:
            reasons += map(self._lost_factors, operands)
        if "scores_inside" in traits:
            reasons.append(self._large_scores(node))
        if "wide_inside" in traits:
            reasons.append(f"{node.op.name} may overflow or lose digits inside")
        return next(filter(None, reasons), "")

    def _large_scores(self, node: Node) -> str:
        """The scores cannot be measured, so the largest product of a query's element and a key's stands for them."""
        for ranges in (self.measured, self._pixel_ranges):
            size = math.prod(ranges[v].peak if v in ranges else self.estimate[v].scale for v in node.operands[:2])
            if size * HEADROOM > self._largest:
                return f"its scores may reach {size:.3g}, too large for {self.narrow}"
        return ""

    def _lost_factors(self, value: Value) -> str:
        """A sum can lose a weight's tiny elements without harm, but a product or a quotient cannot."""
        if (tensor := self.estimate.constants.stored(value)) is None:
            return ""
        sizes = np.abs(tensor.numpy().astype(np.float32))
        is_lost = (sizes > 0) & (sizes < self._smallest / _SUBNORMAL)
        return f"'{value.name}' has factors too small for {self.narrow}" if is_lost.any() else ""

    def _has_risky_data(self, node: Node) -> bool:
        spans = [self.estimate[value] for value in node.operands]
        return any(not (span.is_safe or span.is_fixed) for span in spans)


def _selects(node: Node, measured: Mapping[Value, Range]) -> bool:
    """Whether a product was seen only to pick elements, as one with a one-hot alignment does."""
    found = [measured.get(value) for value in (*node.operands, *node.results)]
    if len(ranges := [seen for seen in found if seen]) != 3 or len(found) != 3:
        return False
    *operands, result = ranges
    pairs = (operands, operands[::-1])
    return any((picks.low, picks.high) == (0, 1) and 0 < result.peak <= data.peak for picks, data in pairs)


def _is_term(node: Node) -> bool:
    return bool(node.op.traits & {"heavy", "range_adds", "rearranges"}) or node.op.key in CASTS


def _sensitive_operands(node: Node) -> list[Value]:
    traits = node.op.traits
    if "float_settings" in traits:
        params = ((node.op.input_param(slot), value) for slot, value in enumerate(node.inputs))
        return [value for p, value in params if p and value and p.type_var != node.op.outputs[0].type_var]
    truncates = node.op.key in CASTS and node.op.known and node.result.dtype in INTEGERS
    return data_operands(node) if truncates or "magnifies_error" in traits else []
