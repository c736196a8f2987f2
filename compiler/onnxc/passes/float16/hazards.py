"""Finds what a narrow float type would get wrong, and says why."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import ml_dtypes
import numpy as np

from onnxc.analysis.ranges import Estimate
from onnxc.analysis.ranges.flow import CASTS, channels, data_operands, holds_floats
from onnxc.ir import DType, Node, Value
from onnxc.ir.dtypes import INTEGERS
from onnxc.passes.compilation import Compilation
from onnxc.rewrite.precision import Unit, Units
from onnxc.runtime.ranges import Range

Reasons: TypeAlias = dict[Node | Value, str]
"""A node that must compute in float32, or a value that control flow must carry in it."""

HEADROOM = 4
"""Other inputs may give values this many times as large, or as small, as those that are known."""

_SCALING = frozenset({"range_multiplies", "range_divides", "range_inverts", "range_raises", "range_roots"})


class Hazards:
    """Judges the main graph, whatever type its floats have now."""

    def __init__(self, compilation: Compilation, narrow: DType, measured: Mapping[Value, Range]) -> None:
        self.root = compilation.model.graph
        self.narrow = narrow
        self.measured = measured
        self.reasons: Reasons = {}
        self._limits = ml_dtypes.finfo(narrow.numpy)  # type: ignore[no-untyped-call]
        self._exact: set[Value] = set()
        for rule, mark in compilation.apply(compilation.builtin_rules("fp16/regions")).marks:
            self.add(mark.nodes, f"rule {rule.name} matches it")
        self.estimate = Estimate(self.root, compilation.infer().constants, measured)
        nodes = list(self.root.walk())
        for node in nodes:
            if reason := self._own_reason(node):
                self.add([node], reason)
            for value in (value for route in channels(node) for value in route.defines):
                if reason := self._risk(value):
                    self.add([value], reason)
        for node in nodes:
            if operands := _sensitive_operands(node):
                self.keep_exact(operands, f"{node.label} ({node.op.name}) would magnify its rounding error")

    def add(self, places: Iterable[Node | Value], reason: str) -> None:
        for place in places:
            self.reasons.setdefault(place, reason)

    def keep_exact(self, values: Iterable[Value], reason: str, also: Callable[[Node], bool] = lambda _: False) -> None:
        """Widen the arithmetic that leads to these values, back to the heavy ops. Those that are `also` go too."""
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
        """So that `keep_exact` may go further than it did before."""
        self._exact.clear()

    def of_units(self, units: Units) -> dict[Unit, str]:
        """The units that must be wide. So must those that only prepare constants for them."""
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
        """Why the value is known not to fit, from constants or by measurement; not merely feared."""
        span, seen = self.estimate[value], self.measured.get(value)
        sizes = [(span.scale, "holds" if span.is_fixed else "is scaled by constants to")]
        for size, verb in [(seen.peak, "was measured at"), *sizes] if seen else sizes:
            if size * HEADROOM > float(self._limits.max):
                return f"'{value.name}' {verb} {size:.3g}, too large for {self.narrow}"
            if 0 < size < float(self._limits.smallest_normal) * HEADROOM and not may_vanish:
                return f"'{value.name}' {verb} {size:.3g} at most, too small for {self.narrow}"
        return ""

    def _risk(self, value: Value) -> str:
        span = self.estimate[value]
        return self.misfit(value) or ("" if span.is_safe else f"it handles {span.cause or 'extreme values'}")

    def _own_reason(self, node: Node) -> str:
        traits = node.op.traits
        if node.subgraphs() or node.op.key == "Constant":
            return ""
        operands = [value for value in data_operands(node) if holds_floats(value)]
        results = [value for value in node.results if holds_floats(value)]
        if "heavy" in traits:  # a bias that vanishes does no harm
            reasons = [self.misfit(value, may_vanish=index > 1) for index, value in enumerate(operands)]
            reasons += map(self._risk, results)
        else:
            reasons = [self._risk(value) for value in (*operands, *results)]
        if traits & _SCALING:
            reasons += map(self._lost_factors, operands)
        if "wide_inside" in traits:
            reasons.append(f"{node.op.name} may overflow or lose digits inside")
        return next(filter(None, reasons), "")

    def _lost_factors(self, value: Value) -> str:
        """A weight's tiny elements drown in a sum, but each factor or divisor counts alone."""
        if (tensor := self.estimate.constants.stored(value)) is None:
            return ""
        sizes = np.abs(tensor.numpy().astype(np.float32))
        is_lost = (sizes > 0) & (sizes < float(self._limits.smallest_normal) / 16)
        return f"'{value.name}' has factors too small for {self.narrow}" if is_lost.any() else ""

    def _has_risky_data(self, node: Node) -> bool:
        spans = [self.estimate[value] for value in node.operands]
        return any(not (span.is_safe or span.is_fixed) for span in spans)


def _sensitive_operands(node: Node) -> list[Value]:
    traits = node.op.traits
    if "float_settings" in traits:
        params = ((node.op.input_param(slot), value) for slot, value in enumerate(node.inputs))
        return [value for p, value in params if p and value and p.type_var != node.op.outputs[0].type_var]
    truncates = node.op.key in CASTS and node.op.known and node.result.dtype in INTEGERS
    return data_operands(node) if truncates or "magnifies_error" in traits else []
