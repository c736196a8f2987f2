"""Works out the bounds of a value when asked, from those of all that it depends on."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import TypeAlias

from onnxc.analysis.bounds.intervals import ANYTHING, FINITE, ZERO, Bounds, in_type, of_array, of_type
from onnxc.analysis.bounds.transfer import MOST_ELEMENTS, TRANSFERS, Operands, Transfer
from onnxc.analysis.dataflow import channels, data_operands, is_loop_counter
from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.weights import chunks
from onnxc.diagnostics import did_you_mean
from onnxc.ir import Diagnostic, Dim, DType, Node, OnnxcError, Tensor, Value

Premise: TypeAlias = Callable[[Value], Bounds | None]
"""Gives the bounds that are taken for granted of some values."""


class BoundsAnalysis:
    """What holds in every run in which no sum or product overflows. An input may hold anything, NaN included, unless
    the user gave its range. What is found stays true under rewrites that keep results, so it is remembered.
    """

    def __init__(
        self,
        inference: Inference,
        input_ranges: Mapping[str, tuple[float, float]] | None = None,
        weights: dict[Tensor, Bounds] | None = None,
        premise: Premise | None = None,
        established: Mapping[Value, Bounds] | None = None,
    ) -> None:
        """`established` has what was shown of some values in other ways, or of an earlier form of the model."""
        self._established = established or {}
        self._inference = inference
        self._input_ranges = input_ranges or {}
        self._weights = {} if weights is None else weights
        self._premise = premise
        self._known: dict[Value, Bounds] = {}
        self._variants: dict[Premise, BoundsAnalysis] = {}

    def given(self, premise: Premise) -> BoundsAnalysis:
        """The analysis under a premise. Equal premises share their results."""
        if premise not in self._variants:
            self._variants[premise] = BoundsAnalysis(
                self._inference, self._input_ranges, self._weights, premise, self._established
            )
        return self._variants[premise]

    def of(self, value: Value) -> Bounds:
        known, stack = self._known, [(value, False)]
        while stack:
            top, is_ready = stack.pop()
            if is_ready:
                known[top] = self._settled(top, self._computed(top))
            elif top not in known:
                found = self._at_hand(top)
                known[top] = self._settled(top, found) if found else of_type(top.dtype)  # for a cycle to find
                if found is None:
                    stack += [(top, True), *((source, False) for source in self._sources(top))]
        return known[value]

    def equate(self, new: Value, old: Value) -> None:
        """Keeps what is known of `old` for an equal value, whose own form may not show it."""
        self._known[new] = self.of(new) & self.of(old)

    def _settled(self, value: Value, found: Bounds) -> Bounds:
        bounds = in_type(found, value.dtype)
        return bounds & self._established[value] if value in self._established else bounds

    def _at_hand(self, value: Value) -> Bounds | None:
        """The bounds that need no other value's."""
        if self._premise and (granted := self._premise(value)):
            return granted
        if value.data is not None:
            return of_array(value.data)
        if isinstance(tensor := self._inference.constants.stored(value), Tensor):
            return self._of_weight(tensor)
        if (sizes := self._inference.elements(value)) and None not in sizes:
            return reduce(operator.or_, map(_of_expression, sizes))
        if is_loop_counter(value) and value.owner and value.owner.parent:
            count = value.owner.parent.input(0)
            return Bounds.between(0, max(self.of(count).high - 1, 0) if count else 2**63 - 1)
        if (node := value.producer) is None:
            is_given = value.owner is self._inference.model.graph and value.name in self._input_ranges
            return Bounds.between(*self._input_ranges[value.name]) if is_given else ANYTHING
        if "gives_positions_too" in node.op.traits and value is not node.outputs[0]:
            return TRANSFERS["sizes"](Operands(node, self.of))
        is_followed = node.subgraphs() or (self._transfer(node) and not node.depends_on_caller)
        return None if is_followed and value.dtype not in (None, DType.bool, DType.string) else ANYTHING

    def _sources(self, value: Value) -> list[Value]:
        node = value.producer
        assert node is not None
        if node.subgraphs():
            return [source for route in channels(node) if route.result is value for source in route.sources]
        return data_operands(node)

    def _computed(self, value: Value) -> Bounds:
        node = value.producer
        assert node is not None
        if node.subgraphs():
            sources = self._sources(value)
            return reduce(operator.or_, map(self.of, sources)) if sources else ANYTHING
        transfer = self._transfer(node)
        assert transfer is not None
        if None in (source.dtype for source in node.operands):
            return ANYTHING
        first = transfer(Operands(node, self.of))
        if value is node.outputs[0] or len(node.op.outputs) == 1:
            return first
        return FINITE if first == FINITE else ANYTHING

    def _transfer(self, node: Node) -> Transfer | None:
        name = self._inference.registry.facts_of(node.op).bounds if node.op.known else None
        if name is not None and name not in TRANSFERS:
            remedy = did_you_mean(name, list(TRANSFERS)) or "see docs/dialects.md for the names"
            raise OnnxcError(Diagnostic("bad-dialect", f"there is no rule '{name}'", f"bounds.{name}", remedy))
        return None if name is None else TRANSFERS[name]

    def _of_weight(self, tensor: Tensor) -> Bounds:
        if tensor not in self._weights:
            parts = [*map(of_array, chunks(tensor))] if tensor.dtype else [ANYTHING]
            self._weights[tensor] = reduce(operator.or_, parts or [ZERO])
        return self._weights[tensor]


def _of_expression(size: Dim) -> Bounds:
    assert size is not None
    if isinstance(size, int):
        return Bounds.between(size, size)
    if size.atom and not size.atom.args:
        return Bounds.between(0, MOST_ELEMENTS)
    return Bounds.between(max(size.low, -(2**63)), min(size.high, 2**63 - 1))
